"""Collects gaze datums of any gazer into tracks that can be scored."""

from array import array
from typing import Dict

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.gaze.types import Status
from eyetrack_vr.gaze.wearer_check import WITHHELD_CONFIDENCE_SHARE
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.protocol import Received
from eyetrack_vr.protocol.gaze_datums import eye_samples
from eyetrack_vr.quality.tracks import COMBINED, Track, point_track

_POINT = np.dtype([("time_s", float), ("confidence", float), ("point_mm", float, 3), ("eyes", float)])
_RAY = np.dtype([("time_s", float), ("confidence", float), ("direction", float, 3)])
_WITHHELD = Status.OTHER_WEARER.name.lower()


class TrackBuilder:
    def __init__(self, *, restore_withheld: bool = False) -> None:
        """With `restore_withheld`, gaze that was withheld from a doubted wearer counts as if it had not been."""
        self._restore = restore_withheld
        self._points, self._rays = array("d"), {eye_id: array("d") for eye_id in EYE_NAMES}
        self._origins_mm: Dict[int, Array] = {}

    def add(self, gaze: Received) -> None:
        if "gaze_point_3d" not in gaze:
            return
        eyes = eye_samples(gaze) if gaze["base_data"] else []
        withheld = self._restore and any(eye.status == _WITHHELD for eye in eyes)
        share = WITHHELD_CONFIDENCE_SHARE if withheld else 1.0
        self._points.extend(
            (gaze["timestamp"], gaze["confidence"] / share, *gaze["gaze_point_3d"], 1 + ("eye_centers_3d" in gaze))
        )
        for eye in eyes:
            self._rays[eye.eye_id].extend((eye.timestamp_s, eye.confidence / share, *eye.ray.direction))
            self._origins_mm[eye.eye_id] = eye.ray.origin_mm

    def extend(self, later: "TrackBuilder") -> None:
        self._points.extend(later._points)
        for eye_id, rays in later._rays.items():
            self._rays[eye_id].extend(rays)
        self._origins_mm.update(later._origins_mm)

    def tracks(self) -> Dict[str, Track]:
        """Returns tracks keyed "combined", "right" and "left". An eye that gave no gaze has no track."""
        points = np.array(self._points).view(_POINT)
        tracks = {
            COMBINED: point_track(points["time_s"], points["confidence"], points["point_mm"], points["eyes"] == 2)
        }
        for eye_id, origin_mm in sorted(self._origins_mm.items()):
            rays = np.array(self._rays[eye_id]).view(_RAY)
            rays = rays[np.unique(rays["time_s"], return_index=True)[1]]  # the stock gazer uses samples twice
            tracks[EYE_NAMES[eye_id]] = Track(rays["time_s"], rays["confidence"], rays["direction"], origin_mm)
        return tracks
