"""Trials and annotations as BIDS events, and eye movements as physio events."""

import csv
from pathlib import Path

import pandas as pd

from eyetrack_vr.analysis.recording import MEASURES
from eyetrack_vr.analysis.tables import ANNOTATIONS_CSV, EVENTS_CSV, TRIALS_CSV, read_cells, read_table
from eyetrack_vr.analysis.timebase import Timebase
from eyetrack_vr.analysis.trials import ANNOTATION_COLUMNS, COMPLETE, TRIAL_COLUMNS
from eyetrack_vr.export.bids.physio import MISSING, write_packed
from eyetrack_vr.files import write_json

# BIDS gives these a meaning and a type of their own.
RESERVED = ("onset", "duration", "trial_type", "trial", "response_time", "stim_file", "HED", "sample", "channel")
TASK_COLUMNS = {
    "trial_type": {"Description": "The annotation's label, or 'trial' for a whole trial."},
    "trial": {"Description": "The number of the trial."},
}
MOVEMENT_COLUMNS = {
    "onset": {"Description": "The event's first sample, on the clock of the physio file's timestamp.", "Units": "s"},
    "duration": {"Description": "Not given for a saccade that the rate does not resolve.", "Units": "s"},
    "trial_type": {"Description": "fixation, saccade, pursuit or blink."},
    "amplitude": {"Description": "From the first sample to the last.", "Units": "deg"},
    "peak_velocity": {"Description": "Of a saccade.", "Units": "deg/s"},
}


def write_events(folder: Path, timebase: Timebase, task: str, stem: Path, recording: str) -> None:
    """Writes both kinds, where there are any. The eye movements go with the physio file of `recording`."""
    if len(marks := _task_events(folder, timebase)):
        stem.with_name(f"{stem.name}_events.tsv").write_bytes(_tsv(marks, header=True).encode())
        fields = {name: {"Description": "A custom field of the annotations."} for name in marks.columns[2:]}
        write_json(stem.with_name(f"{stem.name}_events.json"), {**fields, **TASK_COLUMNS, "TaskName": task})
    if len(events := read_table(folder / EVENTS_CSV)):
        onsets_s = timebase.clock.steady_times_s(events.start_timestamp.to_numpy(float))
        values = (onsets_s, events.duration_ms / 1000, events.type, events.amplitude_deg, events.peak_velocity_deg_s)
        table = pd.DataFrame(dict(zip(MOVEMENT_COLUMNS, values))).sort_values("onset", kind="stable").round(6)
        name = f"{stem.name}_recording-{recording}_physioevents"
        write_packed(stem.with_name(f"{name}.tsv.gz"), [_tsv(table, header=False)])
        about = {"Description": "Eye movements found by eyetrack_vr.", "OnsetSource": "timestamp", "TaskName": task}
        write_json(stem.with_name(f"{name}.json"), {**about, "Columns": list(MOVEMENT_COLUMNS), **MOVEMENT_COLUMNS})


def _task_events(folder: Path, timebase: Timebase) -> pd.DataFrame:
    trials, marks = read_cells(folder / TRIALS_CSV), read_cells(folder / ANNOTATIONS_CSV)
    trials = trials[trials.status == COMPLETE]
    kinds = (
        (trials, (*TRIAL_COLUMNS, *MEASURES), (trials.start_timestamp, trials.duration_s, "trial", trials.trial)),
        (marks, ANNOTATION_COLUMNS, (marks.timestamp, marks.duration, marks.label, marks.in_trial)),
    )
    parts = []
    for table, ours, values in kinds:
        fields = table.drop(columns=list(ours)).rename(columns=_column_name)
        parts.append(pd.DataFrame(dict(zip(RESERVED, values))).join(fields.loc[:, ~fields.columns.duplicated()]))
    table = pd.concat(parts).replace(r"\s", " ", regex=True)
    table["onset"] = (timebase.clock.steady_times_s(table.onset.to_numpy(float)) - timebase.start_s).round(6)
    table["duration"] = table.duration.where(table.duration.astype(float) >= 0)
    return table.sort_values("onset", kind="stable")


def _column_name(name: str) -> str:
    return f"field_{name}" if name in (*RESERVED, "TaskName") else "_".join(name.split()) or "field_"


def _tsv(table: pd.DataFrame, *, header: bool) -> str:
    options = {"sep": "\t", "na_rep": MISSING, "index": False, "lineterminator": "\n", "quoting": csv.QUOTE_MINIMAL}
    return str(table.replace("", None).to_csv(header=header, **options))
