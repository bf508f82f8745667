"""Finds the AprilTag in a world frame and places it in 3D."""

from functools import lru_cache
from typing import Any, NamedTuple, Optional

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.gaze.volume.marker import LONGEST_GAP_S, position_from_depth_mm, position_from_size_mm

FAMILY = "tag36h11"


class MarkerDetection(NamedTuple):
    corners_px: Optional[Array]
    position_camera_mm: Optional[Array]
    note: str  # what the distance comes from, or why there is none


NO_FRAMES = MarkerDetection(None, None, "No frames from the world camera")


@lru_cache(maxsize=None)
def _detector() -> Any:
    """Makes the tag detector on first use: that takes long, and the eye processes never need it."""
    import pupil_apriltags

    return pupil_apriltags.Detector(families=FAMILY, quad_decimate=2.0)


class MarkerFinder:
    def __init__(self) -> None:
        self._depth_mm: Optional[Array] = None
        self._depth_s = -np.inf

    def find(self, frame: Any, depth_frame: Any, intrinsics: Any, side_mm: float) -> MarkerDetection:
        """Locates the marker in a frame.

        Pupil's RealSense sources give `depth_frame.depth` in millimetres, though not with every frame.
        """
        if depth_frame is not None:
            self._depth_mm, self._depth_s = depth_frame.depth, frame.timestamp
        if intrinsics.cam_type == "dummy":
            return MarkerDetection(None, None, "Run Camera Intrinsics Estimation first")
        tags = _detector().detect(np.ascontiguousarray(frame.gray))
        if len(tags) != 1:
            return MarkerDetection(None, None, "Show one marker only" if tags else "No marker in view")
        corners_px = tags[0].corners - 0.5  # AprilTag counts from a pixel's corner
        corner_rays = intrinsics.unprojectPoints(corners_px).astype(float)
        if self._depth_mm is None or abs(frame.timestamp - self._depth_s) > LONGEST_GAP_S:
            return MarkerDetection(corners_px, position_from_size_mm(corner_rays, side_mm), "by its size")
        if self._depth_mm.shape != frame.gray.shape:
            return MarkerDetection(
                corners_px, position_from_size_mm(corner_rays, side_mm), "by its size: depth is not aligned"
            )
        position_mm = position_from_depth_mm(corner_rays, corners_px, self._depth_mm)
        return MarkerDetection(corners_px, position_mm, "No depth on the marker" if position_mm is None else "by depth")
