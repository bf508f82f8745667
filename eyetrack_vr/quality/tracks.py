"""Gaze as arrays, ready to be scored."""

from typing import Dict, NamedTuple, Optional, Sequence

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.gaze.types import Gaze
from eyetrack_vr.optics.camera import EYE_NAMES

COMBINED = "combined"


class Track(NamedTuple):
    """One eye's samples, or the combined ones, in order of time."""

    timestamps_s: Array
    confidences: Array
    directions_headset: Array  # (n, 3), of any length
    origin_headset_mm: Array  # (3,), from which directions and targets are seen
    distances_mm: Optional[Array] = None  # NaN where the depth was not measured

    def during(self, start_s: float, end_s: float) -> "Track":
        part = slice(*np.searchsorted(self.timestamps_s, [start_s, end_s]))
        distances_mm = None if self.distances_mm is None else self.distances_mm[part]
        directions = self.directions_headset[part]
        return Track(self.timestamps_s[part], self.confidences[part], directions, self.origin_headset_mm, distances_mm)


def point_track(timestamps_s: Array, confidences: Array, points_headset_mm: Array, binocular: Array) -> Track:
    """Gaze points seen from the headset's origin. One eye alone measures no depth."""
    order = np.argsort(timestamps_s, kind="stable")
    distances_mm = np.where(binocular, np.linalg.norm(points_headset_mm, axis=1), np.nan)
    return Track(timestamps_s[order], confidences[order], points_headset_mm[order], np.zeros(3), distances_mm[order])


def tracks_of(gazes: Sequence[Gaze]) -> Dict[str, Track]:
    """Keyed "combined", "right" and "left". An eye that sent nothing has no track."""
    rows = np.array([(g.timestamp_s, g.confidence, *g.point_headset_mm, len(g.eyes)) for g in gazes]).reshape(-1, 6)
    tracks = {COMBINED: point_track(rows[:, 0], rows[:, 1], rows[:, 2:5], rows[:, 5] == 2)}
    for eye_id, name in EYE_NAMES.items():
        states = [state for gaze in gazes for state in gaze.sources if state.eye_id == eye_id]
        if states:
            rows = np.array([(s.timestamp_s, s.confidence, *s.ray_headset.direction) for s in states])
            rows = rows[np.argsort(rows[:, 0], kind="stable")]
            tracks[name] = Track(rows[:, 0], rows[:, 1], rows[:, 2:], states[-1].ray_headset.origin_mm)
    return tracks


def camera_rate_hz(timestamps_s: Array) -> float:
    """The rate that a camera was set to, whatever frames it dropped; NaN if there are too few to tell."""
    steps_s = np.diff(timestamps_s)
    steps_s = steps_s[steps_s > 0]
    if not len(steps_s):
        return float("nan")
    return float(1 / steps_s[steps_s < 1.5 * np.median(steps_s)].mean())
