"""What the eyes did in each trial."""

import numpy as np
import pandas as pd

from eyetrack_vr.analysis.segmentation import BLINK, FIXATION, LONGEST_BRIDGED_S, PURSUIT, SACCADE
from eyetrack_vr.arrays import Array

COUNTS = {"fixations": FIXATION, "saccades": SACCADE, "pursuits": PURSUIT, "blinks": BLINK}
EVENT_MEASURES = (*COUNTS, "mean_fixation_ms", "first_saccade_latency_ms", "first_saccade_amplitude_deg")
LEAST_FIRST_SACCADE_DEG = 1.0  # smaller ones are part of fixating


class SpanMeans:
    """Counts and averages values within spans of time, from blocks of samples."""

    def __init__(self, start_s: Array, end_s: Array) -> None:
        known = np.isfinite(start_s + end_s)
        self._edges_s = np.where(known, np.array([start_s, end_s], float), np.inf)
        self.counts, self._sums = np.where(known, 0.0, np.nan), np.zeros(len(known))

    def add(self, times_s: Array, values: Array) -> None:
        """Takes samples in any order, and leaves out NaN."""
        given = np.flatnonzero(np.isfinite(values))
        order = given[np.argsort(times_s[given], kind="stable")]
        first, stop = np.searchsorted(times_s[order], self._edges_s)
        totals = np.r_[0.0, np.cumsum(values[order])]
        self.counts += stop - first
        self._sums += totals[stop] - totals[first]

    @property
    def means(self) -> Array:
        return np.asarray(self._sums / np.where(self.counts > 0, self.counts, np.nan))

    def loss_pct(self, rate_hz: float) -> Array:
        """Returns the share of the samples due that did not come. A span's ends can cost one sample, which is none."""
        with np.errstate(invalid="ignore", divide="ignore"):
            due = np.floor((self._edges_s[1] - self._edges_s[0]) * rate_hz)
            return np.asarray(np.maximum(100 * (1 - self.counts / due), 0))


def over_trials(trials: pd.DataFrame) -> SpanMeans:
    return SpanMeans(trials.start_timestamp.to_numpy(), trials.end_timestamp.to_numpy())


def event_measures(trials: pd.DataFrame, events: pd.DataFrame, with_gaze: Array, period_s: float) -> pd.DataFrame:
    """Returns the counts and the first saccade. An event counts in the trial in which it begins."""
    table = pd.DataFrame(index=trials.index, columns=EVENT_MEASURES, dtype=float)
    for column, name in COUNTS.items():
        own, durations = events[events.type == name], over_trials(trials)
        durations.add(own.start_timestamp.to_numpy(float), own.duration_ms.fillna(0).to_numpy(float))
        table[column] = np.where(with_gaze | (name == BLINK), durations.counts, np.nan)
        if name == FIXATION:
            table["mean_fixation_ms"] = durations.means
    table[list(EVENT_MEASURES[-2:])] = _first_saccades(trials, events[events.type != BLINK], period_s)
    return table.astype(dict.fromkeys(COUNTS, "Int64"))


def _first_saccades(trials: pd.DataFrame, events: pd.DataFrame, period_s: float) -> Array:
    """Empty where the gaze was lost between the onset and the saccade, since an earlier one may be hidden there."""
    start_s, end_s, amplitude_deg = events[["start_timestamp", "end_timestamp", "amplitude_deg"]].to_numpy(float).T
    after_gap = start_s - np.r_[-np.inf, end_s[:-1]] > LONGEST_BRIDGED_S + period_s
    seen_since_s = np.maximum.accumulate(np.where(after_gap, start_s - period_s, -np.inf))
    large = (events.type == SACCADE).to_numpy() & (amplitude_deg >= LEAST_FIRST_SACCADE_DEG)
    onset_s = trials.onset_timestamp.to_numpy()
    candidates = np.vstack([np.column_stack([start_s, seen_since_s, amplitude_deg])[large], np.full(3, np.nan)])
    first_s, since_s, first_deg = candidates[np.searchsorted(start_s[large], onset_s)].T
    found = (first_s < trials.end_timestamp.to_numpy()) & (since_s <= onset_s)
    return np.where(found[:, None], np.column_stack([1000 * (first_s - onset_s), first_deg]), np.nan)
