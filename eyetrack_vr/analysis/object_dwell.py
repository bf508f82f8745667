"""How long, how often and how soon each object was looked at."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from eyetrack_vr.analysis.sampling import typical_period_s
from eyetrack_vr.analysis.segmentation import FIXATION, LONGEST_BRIDGED_S, PURSUIT
from eyetrack_vr.analysis.trials import COMPLETE
from eyetrack_vr.arrays import Array

COLUMNS = {
    "trial": "Int64",
    "object": object,
    "dwell_s": float,
    "visits": int,
    "fixations": int,
    "fixation_time_s": float,
    "time_to_first_fixation_s": float,
}
Presence = Sequence[tuple[float, float, frozenset[str]]]


def look_spans(times_s: Array, objects: pd.Series) -> pd.DataFrame:
    """Returns the start, end and object of each run of samples on one object. A sample lasts until the next."""
    codes, names = pd.factorize(objects)
    steps_s = np.diff(times_s, append=np.inf)
    joined = (steps_s >= 0) & (steps_s <= LONGEST_BRIDGED_S)
    ends_s = times_s + np.where(joined, steps_s, np.nan_to_num(typical_period_s(times_s)))
    lasts = np.flatnonzero(~joined | (np.diff(codes, append=-1) != 0))
    firsts = np.r_[0, lasts + 1][:-1]
    firsts, lasts = firsts[codes[lasts] >= 0], lasts[codes[lasts] >= 0]
    return pd.DataFrame({"start_s": times_s[firsts], "end_s": ends_s[lasts], "object": names[codes[lasts]]})


class Looks:
    """When the gaze was on each object."""

    def __init__(self, spans: Sequence[pd.DataFrame]) -> None:
        table = pd.concat(spans).sort_values("start_s")
        self._starts_s, self._ends_s = table.start_s.to_numpy(), table.end_s.to_numpy()
        self._latest_s, self._objects = np.maximum.accumulate(self._ends_s), table.object.to_numpy(object)

    def dwell_s(self, start_s: float, end_s: float) -> dict[str, float]:
        """Returns the time on each object between two times."""
        rows = slice(np.searchsorted(self._latest_s, start_s, "right"), np.searchsorted(self._starts_s, end_s))
        shares_s = np.minimum(self._ends_s[rows], end_s) - np.maximum(self._starts_s[rows], start_s)
        totals_s: dict[str, float] = {}
        for name, share_s in zip(self._objects[rows], shares_s.tolist()):
            totals_s[name] = totals_s.get(name, 0.0) + max(share_s, 0.0)
        return totals_s

    def main_object(self, start_s: float, end_s: float) -> str | None:
        """Returns the object that had the most time, unless more was spent on none."""
        totals_s = self.dwell_s(start_s, end_s)
        name = max(totals_s, key=totals_s.__getitem__, default=None)
        return name if name and totals_s[name] >= end_s - start_s - sum(totals_s.values()) else None


def object_table(trials: pd.DataFrame, events: pd.DataFrame, looks: Looks, presence: Presence) -> pd.DataFrame:
    """Returns a row for each trial and each object that was there. Without trials, the recording counts as one."""
    complete = trials[trials.status == COMPLETE]
    periods = list(zip(complete.trial, complete.start_timestamp, complete.end_timestamp, complete.onset_timestamp))
    if not periods and presence:
        periods = [(None, -math.inf, math.inf, min(start_s for start_s, _, _ in presence))]
    looking = events[events.type.isin((FIXATION, PURSUIT))]
    starts_s, names = looking.start_timestamp.to_numpy(float), looking.object.to_numpy(object)
    ends_s = starts_s + looking.duration_ms.to_numpy(float) / 1000
    present_s = np.array([span[:2] for span in presence]).reshape(-1, 2)
    rows = []
    for trial, start_s, end_s, onset_s in periods:
        dwell_s, inside = looks.dwell_s(start_s, end_s), (ends_s > start_s) & (starts_s < end_s)
        there = np.flatnonzero((present_s[:, 1] > start_s) & (present_s[:, 0] < end_s)).tolist()
        visits, fixations = _by_object(names[inside], np.clip([starts_s[inside], ends_s[inside]], start_s, end_s).T)
        for name in sorted(set(dwell_s).union(*(presence[span][2] for span in there))):
            own_s = fixations.get(name, [])
            first_s = next((max(since_s - onset_s, 0.0) for since_s, until_s in own_s if until_s > onset_s), math.nan)
            total_s = sum(until_s - since_s for since_s, until_s in own_s)
            rows.append((trial, name, dwell_s.get(name, 0.0), visits.get(name, 0), len(own_s), total_s, first_s))
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def _by_object(names: Array, spans_s: Array) -> tuple[dict[str, int], dict[str, list[list[float]]]]:
    """A visit lasts until a fixation on something else, or on nothing."""
    visits: dict[str, int] = {}
    fixations: dict[str, list[list[float]]] = {}
    for earlier, name, span_s in zip([None, *names], names, spans_s.tolist()):
        visits[name] = visits.get(name, 0) + (name != earlier)
        fixations.setdefault(name, []).append(span_s)
    return visits, fixations
