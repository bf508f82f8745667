"""Samples at a fixed rate, for the formats that count time in rows."""

import numpy as np
import pandas as pd

from eyetrack_vr.analysis.sampling import DROPPED_FROM_PERIODS
from eyetrack_vr.arrays import Array
from eyetrack_vr.pipeline.clock import RecordingClock


class Timebase:
    """A row for every period from the first frame to the last, through dropped frames and steps of the clock."""

    def __init__(self, frame_times_s: Array, rate_hz: float) -> None:
        self.clock, self.rate_hz = RecordingClock(frame_times_s), rate_hz
        self.start_s, end_s = self.clock.span_s
        self.times_s = self.start_s + np.arange(round((end_s - self.start_s) * rate_hz) + 1) / rate_hz

    def resample(self, samples: pd.DataFrame, time_column: str) -> pd.DataFrame:
        """Gives each row the nearest sample, unchanged. The row of a dropped frame stays empty."""
        steady_s = np.fromiter(map(self.clock.follower(), samples[time_column]), float)
        order = np.argsort(steady_s, kind="stable")
        edges_s = np.r_[-np.inf, steady_s[order], np.inf]
        after = np.searchsorted(edges_s, self.times_s)
        nearest = after - (self.times_s - edges_s[after - 1] < edges_s[after] - self.times_s)
        near = np.abs(edges_s[nearest] - self.times_s) * self.rate_hz <= 0.5
        unbroken = (edges_s[after] - edges_s[after - 1]) * self.rate_hz < DROPPED_FROM_PERIODS
        rows = np.where(near | unbroken, np.r_[-1, order, -1][nearest], -1)
        return samples.reset_index(drop=True).reindex(rows).reset_index(drop=True)
