"""Reads the files of `process` into pandas tables."""

from pathlib import Path
from typing import Any

import pandas as pd

from eyetrack_vr.analysis.gaze_export import POINT
from eyetrack_vr.analysis.recording import eye_columns
from eyetrack_vr.analysis.tables import NAMES, unguarded
from eyetrack_vr.processing.mapping import DETAILS_CSV
from eyetrack_vr.quality.measures import fick_angles_deg


def read_samples(path: Path) -> pd.DataFrame:
    """Returns a table in which only an empty cell is missing: a profile may be called NA, or 007."""
    return pd.read_csv(path, dtype=dict.fromkeys(NAMES, str), keep_default_na=False, na_values=[""], low_memory=False)


def read_gaze(path: Path) -> pd.DataFrame:
    """Returns Player's table of gaze, joined with ours beside it."""
    gaze = read_samples(path).join(read_samples(path.with_name(DETAILS_CSV)).drop(columns="gaze_timestamp"))
    if "object" in gaze:
        gaze["object"] = gaze.object.map(unguarded, na_action="ignore")
    gaze[["azimuth_deg", "elevation_deg"]] = fick_angles_deg(gaze[POINT].to_numpy(float))
    return gaze if "binocular" in gaze else gaze.assign(**eye_columns(gaze))  # release 0.1.0 wrote none of these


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
