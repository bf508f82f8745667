"""A study's gaze as a BIDS 1.11 data set: one physio file for each eye, and one for the combined gaze."""

import csv
import gzip
import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from eyetrack_vr import __version__
from eyetrack_vr.errors import InputError
from eyetrack_vr.export.summary_table import read_report
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.files import read_json, replacing, write_json
from eyetrack_vr.processing.mapping import DETAILS_CSV, GAZE_CSV

MISSING = "n/a"
LONGEST_FILLED_GAP_S = 600.0  # beyond it, the clock has stepped
RECORDINGS = {"right": ("eye1", 0), "left": ("eye2", 1), "cyclopean": ("eye3", None)}
COLUMNS = {
    "timestamp": {"Description": "Time on Pupil's clock.", "Units": "s"},
    "x_coordinate": {"Description": "Fick azimuth of gaze in the headset's frame, rightwards.", "Units": "deg"},
    "y_coordinate": {"Description": "Fick elevation of gaze in the headset's frame, upwards.", "Units": "deg"},
    "confidence": {"Description": "From 0 to 1. Under 0.6, the coordinates are n/a."},
}
PUPIL_SIZE = {"pupil_size": {"Description": "Pupil diameter, corrected for refraction and angle.", "Units": "mm"}}
DISTANCE = {"distance": {"Description": "From the headset's origin to where the eyes' rays meet.", "Units": "m"}}
README = """Gaze recorded in a VR headset with Pupil Capture, and computed by eyetrack_vr.

Each recording is one subject here; participants.tsv gives its name. recording-eye1 is the right eye,
recording-eye2 the left, and recording-eye3 their combination. Gaze is unfiltered. Lost samples are n/a.
"""


def write_bids(folders: Sequence[Path], root: Path) -> None:
    """From finished results. Subjects keep their labels, and the description and README keep the user's edits."""
    description, participants = root / "dataset_description.json", root / "participants.tsv"
    generator = {"Name": "eyetrack_vr", "Version": __version__}
    if not description.exists():
        fields = {"Name": root.absolute().parent.name, "BIDSVersion": "1.11.0", "DatasetType": "raw"}
        write_json(description, {**fields, "GeneratedBy": [generator]})
        write_json(root / "participants.json", {"recording": {"Description": "The name of the folder of results."}})
        with replacing(root / "README") as scratch:
            scratch.write_text(README, encoding="utf-8")
    elif "eyetrack_vr" not in read_json(description, str, "BIDS description"):
        raise InputError(f"{root} holds another BIDS data set: choose another --out")
    subjects = _subjects(participants, [folder.name for folder in folders])
    for folder in folders:
        report, subject = read_report(folder), subjects[folder.name]
        for eye, (label, eye_id) in RECORDINGS.items():
            stem = root / subject / "beh" / f"{subject}_task-vr_recording-{label}_physio"
            data, sidecar = stem.with_suffix(".tsv.gz"), stem.with_suffix(".json")
            if not report["rate_hz"] or not set(report["whole_recording"]) >= (
                {"right", "left"} if eye_id is None else {eye}
            ):
                data.unlink(missing_ok=True)
                sidecar.unlink(missing_ok=True)
            elif (
                not sidecar.exists() or not data.exists() or data.stat().st_mtime <= (folder / GAZE_CSV).stat().st_mtime
            ):
                write_json(sidecar, _sidecar(report, eye))
                with (
                    replacing(data) as scratch,
                    scratch.open("wb") as file,
                    gzip.GzipFile("", "wb", 6, file, 0) as packed,
                ):
                    for cells in _regular(_samples(folder, eye_id), report["rate_hz"]):
                        packed.write("\t".join(cells).encode() + b"\n")


def _subjects(participants: Path, names: Sequence[str]) -> dict[str, str]:
    rows: list[dict[str, str]] = []
    if participants.exists():
        with participants.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file, delimiter="\t"))
    if any("recording" not in row or "participant_id" not in row for row in rows):
        raise InputError(f"{participants} has lost its column participant_id or recording")
    # With ./ in front, a spreadsheet takes the name for neither a number nor a formula.
    subjects = {row["recording"].removeprefix("./"): row["participant_id"] for row in rows}
    taken = {subject.lower() for subject in subjects.values()}
    for name in (name for name in names if name not in subjects):
        subject = "sub-" + (re.sub("[^A-Za-z0-9]", "", unicodedata.normalize("NFKD", name)) or "x")
        while subject.lower() in taken:
            subject += "x"
        taken.add(subject.lower())
        subjects[name] = subject
        rows.append({"participant_id": subject, "recording": f"./{name}"})
    with replacing(participants) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]), MISSING, delimiter="\t", lineterminator="\n")
        writer.writeheader()
        writer.writerows(sorted(rows, key=lambda row: row["participant_id"]))
    return subjects


def _sidecar(report: dict[str, Any], eye: str) -> dict[str, Any]:
    columns = {**COLUMNS, **(DISTANCE if eye == "cyclopean" else PUPIL_SIZE)}
    return {
        "TaskName": "vr",
        "PhysioType": "eyetrack",
        "RecordedEye": eye,
        "SampleCoordinateSystem": "eye-in-head",
        "SamplingFrequency": report["rate_hz"],
        "StartTime": 0,
        "Columns": list(columns),
        **columns,
        "SoftwareVersions": f"eyetrack_vr {report['eyetrack_vr_version']}",
        "EyeTrackingMethod": "P–CR",
        "PupilFitMethod": "ellipse",
        "RawDataFilters": "none",
        "AverageCalibrationError": report["calibrations"][-1]["leave_one_out_error_deg"],
    }


def _samples(folder: Path, eye_id: int | None) -> Iterator[list[str]]:
    vector = "gaze_point_3d" if eye_id is None else f"gaze_normal{eye_id}"
    with (
        (folder / GAZE_CSV).open(newline="") as first,
        (folder / DETAILS_CSV).open(newline="", encoding="utf-8") as second,
    ):
        for gaze, details in zip(csv.DictReader(first), csv.DictReader(second)):
            confidence = gaze["confidence"] if eye_id is None else details[f"eye{eye_id}_confidence"]
            if not confidence:
                continue
            angles, last = [MISSING, MISSING], ""
            if float(confidence) >= USABLE_CONFIDENCE:
                x, y, z = (float(gaze[f"{vector}_{axis}"]) for axis in "xyz")
                angles = [f"{math.degrees(math.atan2(*sides)):.4f}" for sides in ((x, z), (-y, math.hypot(x, z)))]
                if eye_id is not None:
                    last = details[f"eye{eye_id}_pupil_diameter_mm"]
                elif gaze["gaze_normal0_z"] and gaze["gaze_normal1_z"]:
                    last = str(math.hypot(x, y, z) / 1000)
            yield [
                gaze["gaze_timestamp"],
                *angles,
                f"{float(confidence):.3f}",
                f"{float(last):.4f}" if last else MISSING,
            ]


def _regular(samples: Iterator[list[str]], rate_hz: float) -> Iterator[list[str]]:
    """BIDS expects a row for every period, so dropped frames get one."""
    last_s = math.nan
    for cells in samples:
        time_s = float(cells[0])
        if 0 < time_s - last_s < LONGEST_FILLED_GAP_S:
            periods = round((time_s - last_s) * rate_hz)
            for step in range(1, periods):
                yield [f"{last_s + (time_s - last_s) * step / periods:.6f}", *[MISSING] * (len(cells) - 1)]
        last_s = time_s
        yield cells
