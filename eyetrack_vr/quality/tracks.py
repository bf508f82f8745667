"""Gaze as arrays, ready to be scored."""

from typing import Dict, NamedTuple, Optional, Sequence

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.gaze.types import Gaze
from eyetrack_vr.optics.camera import EYE_NAMES

COMBINED = "combined"
SHORT_STEP_QUANTILE = 0.04  # enough while up to 80% of the frames are dropped at random
JITTER_PERIODS = 0.4
LONGEST_SINGLE_STEP_PERIODS = 1.65  # Windows stamps some frames half a period late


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
    """Makes a track of gaze points, seen from the headset's origin. One eye alone measures no depth."""
    order = np.argsort(timestamps_s, kind="stable")
    distances_mm = np.where(binocular, np.linalg.norm(points_headset_mm, axis=1), np.nan)
    return Track(timestamps_s[order], confidences[order], points_headset_mm[order], np.zeros(3), distances_mm[order])


def tracks_of(gazes: Sequence[Gaze]) -> Dict[str, Track]:
    """Returns tracks keyed "combined", "right" and "left". An eye that sent nothing has no track."""
    times_s, confidences = np.array([gaze.timestamp_s for gaze in gazes]), np.array([gaze.confidence for gaze in gazes])
    points_mm = np.reshape([gaze.point_headset_mm for gaze in gazes], (-1, 3))
    tracks = {COMBINED: point_track(times_s, confidences, points_mm, np.array([len(gaze.eyes) == 2 for gaze in gazes]))}
    for eye_id, name in EYE_NAMES.items():
        states = [state for gaze in gazes for state in gaze.sources if state.eye_id == eye_id]
        if states:
            states.sort(key=lambda state: state.timestamp_s)
            tracks[name] = Track(
                np.array([state.timestamp_s for state in states]),
                np.array([state.confidence for state in states]),
                np.array([state.ray_headset.direction for state in states]),
                states[-1].ray_headset.origin_mm,
            )
    return tracks


def camera_rate_hz(timestamps_s: Array) -> float:
    """Estimates the rate that a camera was set to, whatever frames it dropped; NaN if there are too few to tell.

    Dropped frames lengthen steps, so the period is that of the shortest. A frame that was stamped late also makes a
    short step, but only after a long one, so two short steps have to follow each other.
    """
    steps_s = np.diff(timestamps_s)
    steps_s = steps_s[np.nan_to_num(steps_s) > 0]
    if not len(steps_s):
        return float("nan")
    period_s = np.sort(np.maximum(steps_s, np.roll(steps_s, 1)))[int(SHORT_STEP_QUANTILE * len(steps_s))]
    for _ in range(4):
        period_s = steps_s[np.abs(steps_s - period_s) <= JITTER_PERIODS * period_s].mean()
    # A late stamp lengthens one step and shortens the next, so the mean of all single steps is exact.
    return float(1 / steps_s[steps_s < LONGEST_SINGLE_STEP_PERIODS * period_s].mean())
