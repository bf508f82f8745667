"""Where two lines of sight meet. Takes one pair of rays or a batch; directions have unit length."""

from typing import Any, NamedTuple, Tuple

import numpy as np

from eyetrack_vr.arrays import Array, stack

NEAREST_GAZE_MM = 50.0
FARTHEST_GAZE_MM = 20_000.0
_Components = Tuple[Any, Any, Any]  # floats, or arrays that broadcast


class Ray(NamedTuple):
    origin_mm: Array
    direction: Array


class ClosestApproach(NamedTuple):
    """The shortest segment between two lines. `reach_mm` is negative if they diverge, and zero if parallel."""

    midpoint_mm: Array
    gap_mm: Array
    reach_mm: Array


class _Pair:
    """Two rays as their mean and their difference. These are orthogonal, so each unknown is one division.

    Vectors are kept as their three components, which for a single pair are floats: numpy is slow on three numbers.
    """

    def __init__(self, first: Ray, second: Ray) -> None:
        (x0, y0, z0), (x1, y1, z1) = _components(first.origin_mm), _components(second.origin_mm)
        (u0, v0, w0), (u1, v1, w1) = _components(first.direction), _components(second.direction)
        self.baseline_mm = baseline_mm = x1 - x0, y1 - y0, z1 - z0
        self.convergence = u0 - u1, v0 - v1, w0 - w1
        self.ahead = ahead = (u0 + u1) / 2, (v0 + v1) / 2, (w0 + w1) / 2
        # How much farther the first ray has to go than the second.
        self.lead_mm = _dot(baseline_mm, ahead) / (_dot(ahead, ahead) + 1e-30)
        self._start_mm = _moved(((x0 + x1) / 2, (y0 + y1) / 2, (z0 + z1) / 2), self.lead_mm / 4, self.convergence)

    def point_mm(self, reach_mm: Any) -> Array:
        x_mm, y_mm, z_mm = point_mm = _moved(self._start_mm, reach_mm, self.ahead)
        return np.array(point_mm) if isinstance(x_mm, float) else stack(x_mm, y_mm, z_mm)

    def nearness_per_mm(self) -> Any:
        across_mm2 = _dot(self.baseline_mm, _moved(self.baseline_mm, -self.lead_mm, self.ahead))
        return _dot(self.baseline_mm, self.convergence) / (across_mm2 + 1e-30)


def _components(vectors: Array) -> Any:
    return vectors.tolist() if vectors.ndim == 1 else (vectors[..., 0], vectors[..., 1], vectors[..., 2])


def _dot(a: _Components, b: _Components) -> Any:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


def _moved(start: _Components, factor: Any, step: _Components) -> _Components:
    return start[0] + factor * step[0], start[1] + factor * step[1], start[2] + factor * step[2]


def closest_approach(first: Ray, second: Ray) -> ClosestApproach:
    """Finds the midpoint of the rays, as in Elmadjian et al. (2018). For gaze, `vergence_point_mm` is safer."""
    pair = _Pair(first, second)
    reach_mm = _dot(pair.baseline_mm, pair.convergence) / (_dot(pair.convergence, pair.convergence) + 1e-30)
    gap_mm = _moved(_moved(pair.baseline_mm, -reach_mm, pair.convergence), -pair.lead_mm, pair.ahead)
    return ClosestApproach(pair.point_mm(reach_mm), np.sqrt(_dot(gap_mm, gap_mm)), np.asarray(reach_mm))


def vergence_point_mm(first: Ray, second: Ray, farthest_mm: float = FARTHEST_GAZE_MM) -> Array:
    """Returns the point of regard: exact where the rays cross, and `farthest_mm` ahead where they never would.

    Only convergence along the baseline counts. With the midpoint, a vertical disagreement between
    nearly parallel rays would pull the point up to the face.
    """
    pair = _Pair(first, second)
    per_mm, least, most = pair.nearness_per_mm(), 1 / farthest_mm, 1 / NEAREST_GAZE_MM
    return pair.point_mm(1 / (min(max(per_mm, least), most) if isinstance(per_mm, float) else per_mm.clip(least, most)))


def nearness_per_mm(first: Ray, second: Ray) -> Array:
    """Returns one over the distance to the point of regard, without limits: negative where the rays diverge."""
    return np.asarray(_Pair(first, second).nearness_per_mm())
