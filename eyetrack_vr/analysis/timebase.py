"""Samples at a fixed rate, for the formats that count time in rows."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd

from eyetrack_vr.analysis.sampling import DROPPED_FROM_PERIODS
from eyetrack_vr.arrays import Array
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.recording.long_tables import BLOCK_ROWS


class Timebase:
    """A row for every period from the first frame to the last, through dropped frames and steps of the clock."""

    def __init__(self, frame_times_s: Array, rate_hz: float) -> None:
        self.clock, self.rate_hz = RecordingClock(frame_times_s), rate_hz
        self.start_s, end_s = self.clock.span_s
        self.times_s = self.start_s + np.arange(round((end_s - self.start_s) * rate_hz) + 1) / rate_hz

    def resample(self, samples: pd.DataFrame, time_column: str) -> pd.DataFrame:
        """Gives each row the nearest sample, unchanged. The row of a dropped frame stays empty."""
        return pd.concat(self.resample_blocks([samples], time_column)).reset_index(drop=True)

    def resample_blocks(self, blocks: Iterable[pd.DataFrame], time_column: str) -> Iterator[pd.DataFrame]:
        """Does the same for one or more blocks in order. Yields blocks of a fixed size, labelled by the rows' times."""
        steady_s = self.clock.follower()
        timed = (block.set_axis(np.fromiter(map(steady_s, block[time_column]), float)) for block in blocks)
        held = next(timed)
        for start in range(0, len(self.times_s), BLOCK_ROWS):
            times_s = self.times_s[start : start + BLOCK_ROWS]
            while not (held.index > times_s[-1]).any() and (block := next(timed, None)) is not None:
                held = pd.concat([held, block])
            held = held.sort_index(kind="stable")
            rows = self._nearest(held.index.to_numpy(), times_s)
            yield held.reset_index(drop=True).reindex(rows).set_axis(times_s)
            held = held[held.index > times_s[-1] - 2 / self.rate_hz]

    def _nearest(self, samples_s: Array, times_s: Array) -> Array:
        """The index of each time's sample, or -1."""
        edges_s = np.r_[-np.inf, samples_s, np.inf]
        after = np.searchsorted(edges_s, times_s)
        nearest = after - (times_s - edges_s[after - 1] < edges_s[after] - times_s)
        near = np.abs(edges_s[nearest] - times_s) * self.rate_hz <= 0.5
        unbroken = (edges_s[after] - edges_s[after - 1]) * self.rate_hz < DROPPED_FROM_PERIODS
        return np.where(near | unbroken, nearest - 1, -1)
