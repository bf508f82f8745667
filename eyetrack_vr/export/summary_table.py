"""summary.csv: one row for each recording of a study."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from eyetrack_vr.errors import InputError
from eyetrack_vr.export.ledger import Ledger
from eyetrack_vr.processing.batch import JobOutcome, Result
from eyetrack_vr.processing.destination import SUMMARY_CSV, read_stamp
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.recording.tables import as_text, csv_writer
from eyetrack_vr.recording.typed_tables import find_header
from eyetrack_vr.report import REPORT_JSON

VALIDATION_MEASURES = (
    *("accuracy_deg", "offset_deg", "rms_s2s_deg", "sd_deg", "bcea_deg2", "loss_pct"),
    *("depth_error_m", "depth_error_dioptres"),
)
COLUMNS = (
    *("recording", "status", "duration_s", "rate_hz", "eyes", "loss_pct", "effective_rate_hz"),
    *("calibrations", "calibration_leave_one_out_deg", "validations"),
    *(f"validation_{name}" for name in VALIDATION_MEASURES),
    *("message", "source"),
)


def read_report(folder: Path) -> dict[str, Any]:
    return dict(json.loads((folder / REPORT_JSON).read_bytes()))


def finished_folders(out: Path) -> list[Path]:
    """Those of earlier calls too, so that a study can grow a recording at a time."""
    folders = (path.parent for path in sorted(out.glob(f"*/{REPORT_JSON}")))
    return [
        folder for folder in folders if not folder.name.count(".partial-") and read_stamp(folder).get("fingerprint")
    ]


def claim_summary(ledger: Ledger) -> None:
    """Raises if summary.csv is the user's own. One from release 0.1.0 is in no ledger, and is known by its columns."""
    path = ledger.folder / SUMMARY_CSV
    if path.is_file():
        with suppress(InputError):
            find_header(path, COLUMNS)
            ledger.adopt(path)
    ledger.check_ours(path)


def remember_failures(ledger: Ledger, outcomes: Sequence[JobOutcome]) -> dict[str, dict[str, str]]:
    """Returns the message and source of each recording whose last attempt failed, in this call or an earlier one."""
    attempted = {str(outcome.source) for outcome in outcomes}
    failures = {name: row for name, row in ledger.notes.get("failures", {}).items() if row["source"] not in attempted}
    for outcome in outcomes:
        failures.pop(outcome.folder.name, None)
        if outcome.result is Result.FAILED:
            failures[outcome.folder.name] = {"message": outcome.reason, "source": str(outcome.source)}
    ledger.notes["failures"] = failures
    return failures


def write_summary(ledger: Ledger, failures: Mapping[str, Mapping[str, str]]) -> None:
    rows = {folder.name: _row(read_report(folder)) for folder in finished_folders(ledger.folder)}
    rows |= {name: {"status": "failed", **failure} for name, failure in failures.items()}
    with ledger.writing(ledger.folder / SUMMARY_CSV) as scratch, csv_writer(scratch, COLUMNS) as writer:
        for name in sorted(rows):
            cells = map({**rows[name], "recording": name}.get, COLUMNS)
            writer.writerow([f"{cell:.6g}" if isinstance(cell, float) else as_text(cell) for cell in cells])


def _row(report: dict[str, Any]) -> dict[str, Any]:
    """The last calibration, and the mean of the validations."""
    row = {
        **report,
        **report["whole_recording"][COMBINED],
        "status": "incomplete" if report["unreadable"] else "done" if report["calibrations"] else "pupils only",
        "eyes": " ".join(report["cameras"]),
        "calibrations": len(report["calibrations"]),
        "calibration_leave_one_out_deg": report["calibrations"][-1]["leave_one_out_error_deg"]
        if report["calibrations"]
        else None,
        "validations": len(report["validations"]),
        "message": " ".join(report["unreadable"] + report["warnings"]),
    }
    for name in VALIDATION_MEASURES:
        values = [value for run in report["validations"] if (value := run["overall"][COMBINED][name]) is not None]
        row[f"validation_{name}"] = sum(values) / len(values) if values else None
    return row
