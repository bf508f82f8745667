"""Reads the files of `process` into pandas tables."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from eyetrack_vr.analysis.gaze_export import NORMALS, POINT
from eyetrack_vr.analysis.recording import eye_columns
from eyetrack_vr.errors import InputError
from eyetrack_vr.quality.measures import fick_angles_deg
from eyetrack_vr.recording.long_tables import column_names, read_blocks

Span = tuple[float, float] | None
GAZE_TIME, ANGLES = "gaze_timestamp", ["azimuth_deg", "elevation_deg"]
# Release 0.1.0 wrote none of these.
EYE_COLUMNS = ["binocular", "vergence_deg", *(f"eye{eye_id}_{angle}" for eye_id in (0, 1) for angle in ANGLES)]


def read_samples(path: Path, columns: Sequence[str] | None = None, span_s: Span = None) -> pd.DataFrame:
    """Returns these columns of a table of numbers, in the rows of that time. Nothing else is held in memory."""
    present = column_names(path)
    wanted = _checked(columns, present, path)
    times = [name for name in present if name.endswith("timestamp") and span_s][:1]
    return _joined(block[wanted] for block in read_blocks(path, list(dict.fromkeys([*times, *wanted])), span_s))


def read_gaze(path: Path, details: Path, columns: Sequence[str] | None = None, span_s: Span = None) -> pd.DataFrame:
    """Does the same for Player's table of gaze, joined with ours beside it."""
    players, ours = column_names(path), [name for name in column_names(details) if name != GAZE_TIME]
    lacking = [name for name in EYE_COLUMNS if name not in ours]
    wanted = _checked(columns, [*players, *ours, *ANGLES, *lacking], path)
    angles, eyes = (any(name in wanted for name in names) for names in (ANGLES, lacking))
    needed = {GAZE_TIME, *wanted, *POINT * angles, *["confidence", *NORMALS[0], *NORMALS[1]] * eyes}
    gaze = read_samples(path, [name for name in players if name in needed], span_s)
    if own := [name for name in ours if name in wanted]:
        gaze = gaze.join(read_samples(details, own, span_s))
    if angles:
        gaze[ANGLES] = fick_angles_deg(gaze[POINT].to_numpy(float))
    return (gaze.assign(**eye_columns(gaze)) if eyes else gaze)[wanted]


def _checked(columns: Sequence[str] | None, present: list[str], path: Path) -> list[str]:
    wanted = present if columns is None else [columns] if isinstance(columns, str) else list(dict.fromkeys(columns))
    if not wanted or (missing := [name for name in wanted if name not in present]):
        fault = f"has no column {missing[0]!r}" if wanted else "needs at least one column"
        raise InputError(f"{path.name} {fault}. It has {', '.join(present)}")
    return wanted


def _joined(blocks: Iterator[pd.DataFrame]) -> pd.DataFrame:
    """Leaves out empty blocks, whose types may differ."""
    parts = list(blocks)
    return pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)


def validation_table(report: dict[str, Any]) -> pd.DataFrame:
    """Returns a row for each run, target and kind of gaze."""
    return pd.DataFrame(
        {"run": run, "target": number, "gaze": name}
        | dict(zip(("x_mm", "y_mm", "z_mm"), target["position_headset_mm"]))
        | {key: target[key] for key in ("start_s", "end_s", "eccentricity_deg", "headset_shift_mm")}
        | measures
        for run, fields in enumerate(report["validations"], 1)
        for number, target in enumerate(fields["targets"], 1)
        for name, measures in target["measures"].items()
    )
