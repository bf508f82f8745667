"""Gaze and pupil size as BIDS physio files, whose rows follow SamplingFrequency exactly."""

import gzip
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from eyetrack_vr.analysis.gaze_export import headset_samples, read_gaze
from eyetrack_vr.analysis.recording import eye_columns
from eyetrack_vr.analysis.tables import number_lines
from eyetrack_vr.analysis.timebase import Timebase
from eyetrack_vr.export.study import Member
from eyetrack_vr.files import write_json
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.quality.measures import fick_angles_deg
from eyetrack_vr.recording.tables import DETAILS_CSV, GAZE_CSV, PUPIL_TRACE_CSV, table_in
from eyetrack_vr.recording.typed_tables import read_numbers

MISSING = "n/a"
RECORDINGS = {"right": "eye1", "left": "eye2", "cyclopean": "eye3"}
COLUMNS = {
    "timestamp": {"Description": "The row's time, on Pupil's clock as it ran at the start.", "Units": "s"},
    "x_coordinate": {"Description": "Fick azimuth of gaze in the headset's frame, rightwards.", "Units": "deg"},
    "y_coordinate": {"Description": "Fick elevation of gaze in the headset's frame, upwards.", "Units": "deg"},
    "confidence": {"Description": "From 0 to 1. Under 0.6, the coordinates are n/a."},
    "pupil_size": {"Description": "Pupil diameter, corrected for refraction and angle.", "Units": "mm"},
    "distance": {"Description": "From the headset's origin to where the eyes' rays meet.", "Units": "m"},
    "sample_timestamp": {"Description": "When the gaze in this row was stamped, on Pupil's clock.", "Units": "s"},
}


def write_physio(member: Member, timebase: Timebase, task: str, stem: Path) -> list[str]:
    """Writes a file for each eye and one for both together, and returns their `recording` labels."""
    eye_ids = {name: eye_id for eye_id, name in EYE_NAMES.items() if name in member.report["cameras"]}
    eyes = [name for name in RECORDINGS if name in eye_ids or (name == "cyclopean" and len(eye_ids) == 2)]
    for eye in eyes:
        tables = timebase.resample_blocks(_gaze(member.folder, eye_ids.get(eye)), "sample_timestamp")
        if eye in eye_ids:
            pupils = timebase.resample_blocks(_pupil(member.folder, eye_ids[eye]), "timestamp")
            tables = (table.assign(pupil_size=pupil.measured_mm) for table, pupil in zip(tables, pupils))
        columns = [name for name in COLUMNS if name != ("distance" if eye in eye_ids else "pupil_size")]
        name = f"{stem.name}_recording-{RECORDINGS[eye]}_physio"
        write_packed(stem.with_name(f"{name}.tsv.gz"), (_text(table, columns) for table in tables))
        write_json(stem.with_name(f"{name}.json"), _sidecar(member.report, eye, task, columns))
    return [RECORDINGS[eye] for eye in eyes]


def _gaze(folder: Path, eye_id: int | None) -> Iterator[pd.DataFrame]:
    confidences = [f"eye{one}_confidence" for one in EYE_NAMES]
    all_details = read_numbers(table_in(folder, DETAILS_CSV), confidences)
    for gaze, details in zip(read_gaze(table_in(folder, GAZE_CSV)), all_details):
        times_s, directions, distances_m = headset_samples(gaze)[:3]
        if eye_id is None:
            right_deg, down_deg = fick_angles_deg(directions).T
            own = {"confidence": gaze.confidence.to_numpy(), "distance": distances_m}
        else:
            angles = eye_columns(gaze)
            right_deg, down_deg = angles[f"eye{eye_id}_azimuth_deg"], angles[f"eye{eye_id}_elevation_deg"]
            own = {"confidence": details[confidences[eye_id]].to_numpy()}
        table = pd.DataFrame({"sample_timestamp": times_s, "x_coordinate": right_deg, "y_coordinate": -down_deg, **own})
        yield table.dropna(subset="confidence")


def _pupil(folder: Path, eye_id: int) -> Iterator[pd.DataFrame]:
    for block in read_numbers(table_in(folder, PUPIL_TRACE_CSV), ["timestamp", "eye_id", "measured_mm"]):
        yield block.loc[block.eye_id == eye_id, ["timestamp", "measured_mm"]]


def _text(table: pd.DataFrame, columns: Iterable[str]) -> str:
    table = table.assign(timestamp=table.index.to_numpy().round(6))
    lines = number_lines({name: table[name].to_numpy(float) for name in columns})
    return re.sub(r",(?=[,\n])", f",{MISSING}", "\n".join(lines) + "\n").replace(",", "\t")


def write_packed(path: Path, parts: Iterable[str]) -> None:
    """Writes gzip with no name or time in it, so that the same text gives the same bytes."""
    with path.open("wb") as file, gzip.GzipFile("", "wb", 4, file, 0) as packed:
        packed.writelines(part.encode() for part in parts)


def _sidecar(report: dict[str, Any], eye: str, task: str, columns: Iterable[str]) -> dict[str, Any]:
    error_deg = report["calibrations"][-1]["leave_one_out_error_deg"] if report["calibrations"] else None
    return {
        "TaskName": task,
        "PhysioType": "eyetrack",
        "RecordedEye": eye,
        "SampleCoordinateSystem": "eye-in-head",
        "SamplingFrequency": report["rate_hz"],
        "StartTime": 0,
        "Columns": list(columns),
        **{name: COLUMNS[name] for name in columns},
        "SoftwareVersions": f"eyetrack_vr {report['eyetrack_vr_version']}",
        "PupilFitMethod": "ellipse",
        "RawDataFilters": "none",
        **({} if error_deg is None else {"AverageCalibrationError": error_deg}),
    }
