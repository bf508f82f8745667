"""Puts samples with software timestamps, dropped frames and gaps on the camera's regular grid."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import median_filter, uniform_filter1d

from eyetrack_vr.arrays import Array

SHORTEST_PERIOD_S = 0.005  # faster samples are averaged: stock Pupil uses each frame twice
# On Windows a frame can be stamped half a period late for good, so a step counts as two periods only from here.
DROPPED_FROM_PERIODS = 1.65
PAUSE_S = 0.5
LATE_FRAMES_WINDOW, JITTER_WINDOW = 5, 25  # samples


@dataclass(frozen=True)
class Grid:
    """A stretch of gaze with a row for every period. Lost rows are interpolated."""

    times_s: Array  # when the frames were exposed, as near as can be told
    points_deg: Array  # (rows, 3) on a sphere whose radius makes short chords read in degrees
    seen: Array  # whether a sample fell on the row
    rows: Array  # of each sample that was given
    period_s: float

    def steps(self, seconds: float) -> int:
        """Returns the number of rows that span so long, at least one."""
        return max(round(seconds / self.period_s), 1)

    def velocity_deg_s(self) -> Array:
        """Returns the velocity of each step from one row to the next."""
        return np.asarray(np.diff(self.points_deg, axis=0) / np.diff(self.times_s)[:, None])


def runs(mask: Array) -> Array:
    """Returns the first index of each run of true values, and the index after its last."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def covered(times_s: Array, spans_s: Array) -> Array:
    """Returns which times lie in any of the spans, ends included. The spans may overlap and come in any order."""
    begun = np.searchsorted(np.sort(spans_s[:, 0]), times_s, "right")
    return np.asarray(begun > np.searchsorted(np.sort(spans_s[:, 1]), times_s, "left"))


def stretches(times_s: Array, pause_s: float = PAUSE_S) -> list[Array]:
    """Returns the indices of each stretch between pauses and steps of the clock, in order and without repeats."""
    parts = np.split(np.arange(len(times_s)), np.flatnonzero(np.abs(np.diff(times_s)) > pause_s) + 1)
    ordered = (part[np.unique(times_s[part], return_index=True)[1]] for part in parts if len(part) > 1)
    return [part for part in ordered if len(part) > 1]


def typical_period_s(times_s: Array) -> float:
    """Returns the time between frames, leaving out dropped ones. NaN for fewer than two different times."""
    steps_s = np.diff(times_s)
    steps_s = steps_s[steps_s > 0]
    if not len(steps_s):
        return np.nan
    period_s = np.quantile(steps_s, 0.25)
    for _ in range(3):
        period_s = steps_s[steps_s < DROPPED_FROM_PERIODS * period_s].mean()
    return float(period_s)


def frame_numbers(times_s: Array, period_s: float) -> Array:
    """Counts the camera's frames. A late frame is made up for by the next ones, and a dropped frame is not."""
    behind = (times_s - times_s[0]) / period_s - np.arange(len(times_s))
    dropped = np.diff(median_filter(behind, LATE_FRAMES_WINDOW, mode="nearest"), prepend=0.0)
    numbers: Array = np.cumsum(np.maximum(np.floor(dropped + 3 - DROPPED_FROM_PERIODS), 1).astype(int))
    return numbers - int(numbers[0])


def on_grid(times_s: Array, directions: Array, period_s: float) -> Grid:
    """Takes increasing times and unit directions of the usable samples."""
    frames = frame_numbers(times_s, period_s)
    together = max(round(SHORTEST_PERIOD_S / period_s), 1)
    rows = frames // together
    every = np.arange(rows[-1] + 1)
    counts = np.bincount(rows, minlength=len(every))
    seen = counts > 0
    means = [np.bincount(rows, axis, len(every))[seen] / counts[seen] for axis in directions.T]
    points = np.column_stack([np.interp(every, every[seen], axis) for axis in means])
    drift_s = uniform_filter1d(times_s - times_s[0] - frames * period_s, JITTER_WINDOW, mode="nearest")
    even_s = times_s[0] + every * together * period_s + np.interp(every * together, frames, drift_s)
    return Grid(even_s, np.degrees(points), seen, rows, together * period_s)
