"""Targets without a headset display: a square marker seen by the world camera, in the camera's frame."""

from collections import deque
from typing import Deque, List, NamedTuple, Optional, Tuple

import numpy as np

from eyetrack_vr.arrays import Array, unit

AVERAGED_FRAMES = 5
SAMPLES_PER_TARGET = 30
LONGEST_GAP_S = 0.5
_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_DEPTH_SPREAD_SHARE = 0.15
_MOVED_SLOPE, _MOVED_DEPTH_SHARE = 0.05, 0.15


def centre_ray(corner_rays: Array) -> Array:
    """Returns where the diagonals cross, at z = 1. The four corners go round the marker."""
    crossing = np.cross(np.cross(corner_rays[0], corner_rays[2]), np.cross(corner_rays[1], corner_rays[3]))
    ray: Array = crossing / crossing[2]
    return ray


def position_from_size_mm(corner_rays: Array, side_mm: float) -> Array:
    """Locates a marker by its size in the image.

    Seen square on from the camera, a tilted marker shrinks one way only: the other way gives its distance.
    """
    ahead = unit(centre_ray(corner_rays))
    across = corner_rays / (corner_rays @ ahead)[:, None] - ahead
    # Each diagonal's harmonic mean undoes the perspective that makes its near half look longer.
    lengths = np.linalg.norm(across, axis=1, keepdims=True)
    opposite = np.roll(lengths, 2, axis=0)
    from_square = _SQUARE.T @ (across * 2 * opposite / (lengths + opposite))
    position_mm: Array = ahead * side_mm / np.linalg.norm(from_square, 2)
    return position_mm


def position_from_depth_mm(corner_rays: Array, corners_px: Array, depth_mm: Array) -> Optional[Array]:
    """Locates a marker in a depth image aligned with the frame.

    None where it has a hole (zeros) or an edge on the marker.
    """
    steps = np.linspace(0.25, 0.75, 7)[:, None]
    near_edge, far_edge = (corners_px[a] + steps * (corners_px[b] - corners_px[a]) for a, b in ((0, 1), (3, 2)))
    x, y = (near_edge + steps[:, None] * (far_edge - near_edge)).round().astype(int).reshape(-1, 2).T
    values_mm = depth_mm[y.clip(0, depth_mm.shape[0] - 1), x.clip(0, depth_mm.shape[1] - 1)]
    values_mm = values_mm[np.nan_to_num(values_mm, posinf=0) > 0]
    if len(values_mm) < len(x) / 2:
        return None
    low_mm, middle_mm, high_mm = np.percentile(values_mm, [10, 50, 90])
    return centre_ray(corner_rays) * middle_mm if high_mm - low_mm < _DEPTH_SPREAD_SHARE * middle_mm else None


def _moved(before_mm: Array, now_mm: Array) -> bool:
    turned = np.linalg.norm(unit(now_mm) - unit(before_mm)) > _MOVED_SLOPE
    return bool(turned or abs(now_mm[2] - before_mm[2]) > _MOVED_DEPTH_SHARE * before_mm[2])


class MarkerTarget(NamedTuple):
    timestamps_s: List[float]
    position_camera_mm: Array  # the median: a target is one place, however the head sways


class MarkerSession:
    """Collects a target on each trigger. A marker that is lost or moved meanwhile spoils that target alone."""

    def __init__(self) -> None:
        self.targets: List[MarkerTarget] = []
        self.samples: Optional[List[Tuple[float, Array]]] = None  # None between targets
        self.spoiled = False
        self._recent_mm: Deque[Array] = deque(maxlen=AVERAGED_FRAMES)
        self._seen_s = -np.inf

    @property
    def position_camera_mm(self) -> Optional[Array]:
        """The mean of the last frames, once there are enough of them."""
        return np.mean(self._recent_mm, axis=0) if len(self._recent_mm) == AVERAGED_FRAMES else None

    def covers(self, timestamp_s: float) -> bool:
        if self.samples and timestamp_s >= self.samples[0][0]:
            return True
        return any(times_s[0] <= timestamp_s <= times_s[-1] for times_s, _ in reversed(self.targets))

    def trigger(self) -> None:
        if self.samples is None and self.position_camera_mm is not None:
            self.samples, self.spoiled = [], False

    def redo(self) -> None:
        """Forgets the target in hand, or else the last one."""
        if self.samples is None and not self.spoiled:
            self.targets = self.targets[:-1]
        self.samples, self.spoiled = None, False

    def add_frame(self, timestamp_s: float, position_camera_mm: Optional[Array]) -> None:
        lost = not 0 <= timestamp_s - self._seen_s <= LONGEST_GAP_S
        earlier_mm = [*list(self._recent_mm)[-1:], *(first_mm for _, first_mm in (self.samples or [])[:1])]
        if lost or (position_camera_mm is not None and any(_moved(one, position_camera_mm) for one in earlier_mm)):
            self._recent_mm.clear()
            self.samples, self.spoiled = None, self.spoiled or self.samples is not None
        if position_camera_mm is None:
            return
        self._seen_s = timestamp_s
        self._recent_mm.append(position_camera_mm)
        if self.samples is not None:
            self.samples.append((timestamp_s, np.mean(self._recent_mm, axis=0)))
            if len(self.samples) == SAMPLES_PER_TARGET:
                timestamps_s, positions_mm = zip(*self.samples)
                self.targets.append(MarkerTarget(list(timestamps_s), np.median(positions_mm, axis=0)))
                self.samples = None
