"""Cuts a recording into trials at its annotations. What does not pair up is named, and never guessed at."""

import bisect
import json
import math
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from eyetrack_vr.arrays import Array
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.processing.trial_rules import TrialRules
from eyetrack_vr.recording.annotations import Annotation

COMPLETE, NO_END, STARTED_AGAIN, NO_START, CLOCK_STEP = "complete", "no_end", "started_again", "no_start", "clock_step"
TROUBLES = {
    NO_END: "{start!r} at {at} has no {end!r}",
    STARTED_AGAIN: "{start!r} at {at} is followed by another, with no {end!r} between them",
    NO_START: "{end!r} at {at} has no {start!r}",
    CLOCK_STEP: "{start!r} at {at} lies too near a step of that clock",
}
TRIAL_COLUMNS = ("trial", "status", "start_timestamp", "end_timestamp", "onset_timestamp", "duration_s")
ANNOTATION_COLUMNS = ("timestamp", "label", "duration", "in_trial")
UNBROKEN_CLOCK = RecordingClock(np.zeros(0))
MOST_FIELDS = 200  # rarer ones share one column, as JSON


@dataclass
class _Marks:
    status: str
    start: Annotation | None
    end: Annotation | None = None
    onset: Annotation | None = None

    @property
    def first(self) -> Annotation:
        return next(filter(None, (self.start, self.end)))


def find_trials(
    annotations: Sequence[Annotation],
    rules: TrialRules,
    reserved: Collection[str],
    warn: Callable[[str], None],
    clock: RecordingClock = UNBROKEN_CLOCK,
) -> pd.DataFrame:
    """Returns a row for each trial, with its times and fields. A `reserved` name gets `field_` in front."""
    labels = Counter(annotation.label for annotation in annotations)
    if rules.start not in labels and (labels or rules.start != TrialRules.start):
        found = ", ".join(f"{label!r:.40}" for label, _ in labels.most_common(8)) or "none"
        warn(f"No annotation is labelled {rules.start!r}, so there are no trials. The labels are: {found}.")
        return find_trials([], TrialRules(), reserved, warn)
    annotations = sorted(annotations, key=lambda one: clock.steady_s(one.time_s))
    starts = (one for one in annotations if one.label == rules.start)
    marks = [_Marks(COMPLETE, start) for start in starts] if rules.window_s else _paired(annotations, rules)
    onsets, rows = sorted((one for one in annotations if one.label == rules.onset), key=lambda one: one.time_s), []
    for number, trial in zip(_numbers(marks), marks):
        start_s, end_s = (mark.time_s if mark else math.nan for mark in (trial.start, trial.end))
        onset_s = start_s
        if rules.window_s:
            start_s, end_s = (start_s + offset_s for offset_s in rules.window_s)
        if trial.status == COMPLETE and _meets_a_step(start_s, end_s, clock):
            trial.status, end_s = CLOCK_STEP, math.nan
        if trial.status != COMPLETE:
            at = f"{trial.first.time_s:.3f} s on Pupil's clock"
            warn(TROUBLES[trial.status].format(start=rules.start, end=rules.end, at=at) + ": it makes no trial.")
        elif rules.onset:
            following = onsets[(index := bisect.bisect_left(onsets, start_s, key=lambda one: one.time_s)) : index + 1]
            trial.onset = next((one for one in following if one.time_s < end_s), None)
            onset_s = trial.onset.time_s if trial.onset else math.nan
            if not trial.onset:
                warn(f"Trial {number} has no {rules.onset!r}, so it has no latency and no epoch.")
        rows.append((number, trial.status, start_s, end_s, onset_s, end_s - start_s))
    types = {**dict.fromkeys(TRIAL_COLUMNS, float), "trial": "Int64", "status": str}
    table = pd.DataFrame(rows, columns=TRIAL_COLUMNS).astype(types)
    return table.join(_field_table(_trial_fields(marks), {*TRIAL_COLUMNS, *reserved}))


def _paired(annotations: Sequence[Annotation], rules: TrialRules) -> list[_Marks]:
    marks: list[_Marks] = []
    for annotation in annotations:
        running = marks[-1] if marks and marks[-1].status == NO_END else None
        if rules.start == rules.end == annotation.label:
            if running:
                running.status, running.end = COMPLETE, annotation._replace(fields={})
            marks.append(_Marks(NO_END, annotation))
        elif annotation.label == rules.start:
            if running and _may_be_one_trial(running.first, annotation):
                running.status = STARTED_AGAIN
            marks.append(_Marks(NO_END, annotation))
        elif annotation.label == rules.end:
            # The next trial's start may have been stamped first, where both were sent in one frame.
            waiting = [one for one in marks[-2:] if one.status == NO_END and _may_be_one_trial(one.first, annotation)]
            if waiting and (waiting[-1] is marks[-1] or "trial" in annotation.fields):
                waiting[-1].status, waiting[-1].end = COMPLETE, annotation
            else:
                marks.append(_Marks(NO_START, None, annotation))
    return marks


def _meets_a_step(start_s: float, end_s: float, clock: RecordingClock) -> bool:
    """Whether the clock stepped in the trial, or showed some of its times twice."""
    touched = sum(epoch.start_s <= end_s and start_s <= epoch.end_s for epoch in clock.epochs)
    return touched > 1 or not math.isclose(
        clock.steady_s(end_s) - clock.steady_s(start_s), end_s - start_s, abs_tol=0.1
    )


def _may_be_one_trial(first: Annotation, second: Annotation) -> bool:
    return len({str(one.fields["trial"]) for one in (first, second) if "trial" in one.fields}) < 2


def _numbers(marks: Sequence[_Marks]) -> list[int | None]:
    """The user's own, if their field `trial` tells the trials apart: their other logs go by it. Otherwise from 1."""
    own = [one.first.fields.get("trial") for one in marks]
    whole = [int(str(value)) if str(value).isdecimal() and len(str(value)) < 16 else None for value in own]
    complete = [number for number, one in zip(whole, marks) if one.status == COMPLETE]
    if not complete or None in complete or len(set(complete)) < len(complete):
        return list(range(1, len(marks) + 1))
    counts = Counter(whole)
    return [number if one.status == COMPLETE or counts[number] == 1 else None for number, one in zip(whole, marks)]


def _trial_fields(marks: Sequence[_Marks]) -> list[dict[str, Any]]:
    """Of the start, the onset and the end. A field that changes within any trial gets a column for each."""
    fields = [dict(one.start.fields) if one.start else {} for one in marks]
    for role in ("onset", "end"):
        later: list[dict[str, Any]] = [mark.fields if (mark := getattr(one, role)) else {} for one in marks]
        changed = {key for old, new in zip(fields, later) for key in new if old.get(key, new[key]) != new[key]}
        for old, new in zip(fields, later):
            for key, value in new.items():
                old[_free_name(key, old, f"{role}_") if key in changed and key in old else key] = value
    return fields


def annotation_table(annotations: Sequence[Annotation], trials: pd.DataFrame) -> pd.DataFrame:
    """Returns a row for each annotation, with a column for each custom field."""
    table = pd.DataFrame([one[:3] for one in annotations], columns=ANNOTATION_COLUMNS[:3])
    table["in_trial"] = pd.array(trial_at(table.timestamp.to_numpy(float), trials, with_end=True), dtype="Int64")
    return table.astype({"duration": object}).join(_field_table([one.fields for one in annotations], set(table)))


def _field_table(rows: Sequence[Mapping[str, Any]], reserved: Collection[str]) -> pd.DataFrame:
    counts = Counter(key for row in rows for key in row)
    common = dict(counts.most_common(MOST_FIELDS))
    columns = {key: [row.get(key) for row in rows] for key in counts if key in common}
    if len(counts) > MOST_FIELDS:
        rare = ({key: value for key, value in row.items() if key not in common} for row in rows)
        columns[_free_name("other_fields", columns)] = [json.dumps(row) if row else None for row in rare]
    taken = {*reserved, *columns, ""}
    names = {key: _free_name(key, taken) for key in columns if key in reserved or not key}
    return pd.DataFrame(columns, dtype=object).rename(columns=names)


def _free_name(name: str, taken: Collection[str], prefix: str = "field_") -> str:
    return _free_name(prefix + name, taken, prefix) if name in taken else name


def trial_at(times_s: Array, trials: pd.DataFrame, *, with_end: bool = False) -> Array:
    """Returns the number of the trial that each time lies in, or NaN. Of windows that overlap, the later one counts."""
    complete = trials[trials.status == COMPLETE].sort_values("start_timestamp")
    index = np.searchsorted(complete.start_timestamp.to_numpy(float), times_s, "right")
    end_s = np.r_[-np.inf, complete.end_timestamp.to_numpy(float)][index]
    inside = times_s <= end_s if with_end else times_s < end_s
    return np.where(inside, np.r_[np.nan, complete.trial.to_numpy(float)][index], np.nan)
