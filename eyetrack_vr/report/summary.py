"""report.json. Calibration and validation stay under keys of their own."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from eyetrack_vr import __version__
from eyetrack_vr.gaze.types import Status
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.processing.destination import file_digest
from eyetrack_vr.processing.findings import Findings, profile_file_names
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.report.methods import methods_paragraph
from eyetrack_vr.report.runs import STOCK, ScoredRun, run_to_dict

FORMAT, VERSION = "eyetrack_vr.report", 1
WORTH_A_WARNING_SHARE = 0.25
TROUBLES = (Status.SWAPPED, Status.OTHER_CAMERA, Status.POOR_FIT, Status.PUPIL_ONLY, Status.NO_PUPIL, Status.UNCLEAR)


def summarise(
    findings: Findings, name: str, calibrations: Sequence[ScoredRun], validations: Sequence[ScoredRun]
) -> dict[str, Any]:
    info, (start_s, end_s) = findings.recording.info, findings.ours.span_s
    period_s = 1 / findings.rate_hz if math.isfinite(findings.rate_hz) else 0.0
    cameras = _cameras(findings)
    summary = {
        "format": FORMAT,
        "version": VERSION,
        "name": name,
        "source": str(findings.recording.folder),
        "simulated": findings.recording.simulated,
        "pupil_version": str(info.get("recording_software_version", "")) or None,
        "eyetrack_vr_version": __version__,
        "model_sha256": file_digest(findings.options.model),
        "start_s": start_s,
        "duration_s": end_s - start_s + period_s,
        "rate_hz": _finite(findings.rate_hz),
        "cameras": cameras,
        "whole_recording": _whole(findings, end_s - start_s + period_s),
        "calibrations": _calibrations(findings, calibrations),
        "validations": _validations(findings, validations),
        "unreadable": findings.unreadable,
        "warnings": list(dict.fromkeys([*findings.warnings, *_warnings(findings, cameras)])),
    }
    return {**summary, "methods": methods_paragraph(summary)}


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _cameras(findings: Findings) -> dict[str, Any]:
    counts = findings.ours.statuses
    return {
        EYE_NAMES[eye.spool.eye_id]: {
            "frames": eye.frames,
            "size_px": list(eye.size_px),
            "rate_hz": _finite(eye.rate_hz),
            "stated_focal_px": eye.stated_focal_px,
            "frames_by_status": {status.name.lower(): counts[eye.spool.eye_id, status] for status in Status},
        }
        for eye in findings.eyes
    }


def _whole(findings: Findings, duration_s: float) -> dict[str, Any]:
    """Blinks and gaps count as loss. The stock gazer cannot map what came before its calibration, so that does not."""
    usable = findings.ours.usable.tolist()
    whole = {COMBINED: _rates(usable[0], duration_s, findings.rate_hz)}
    for eye in findings.eyes:
        if any(eye.spool.eye_id in set(stage.eye_ids) & set(stage.profile.eyes) for stage in findings.stages):
            whole[EYE_NAMES[eye.spool.eye_id]] = _rates(usable[1 + eye.spool.eye_id], duration_s, eye.rate_hz)
    if findings.stock.usable[0]:
        active_s = findings.stock.last_s - findings.stock.first_s + 1 / findings.rate_hz
        whole[STOCK] = _rates(int(findings.stock.usable[0]), active_s, findings.rate_hz)
    return whole


def _rates(samples: int, duration_s: float, rate_hz: float) -> dict[str, Any]:
    return {
        "samples": samples,
        "loss_pct": max(100 * (1 - samples / (duration_s * rate_hz)), 0.0) if rate_hz > 0 else None,
        "effective_rate_hz": samples / duration_s if duration_s else None,
    }


def _calibrations(findings: Findings, scored: Sequence[ScoredRun]) -> list[dict[str, Any]]:
    fitted = {run.stage_index: run_to_dict(run) for run in scored}
    return [
        {
            "applies_from_s": stage.start_s if index else findings.ours.span_s[0],
            "origin": stage.origin,
            "profile": stage.profile.name,
            "file": file,
            "eyes": [EYE_NAMES[eye_id] for eye_id in stage.eye_ids if eye_id in stage.profile.eyes],
            "targets": len(stage.profile.report.targets),
            "leave_one_out_error_deg": stage.profile.report.error_deg,
            "poor": stage.profile.report.poor,
            "aspect": stage.profile.report.aspect,
            "recentre_deg": {
                EYE_NAMES[one]: float(np.hypot(*eye.recentre_deg)) for one, eye in stage.profile.eyes.items()
            },
            "on_fitted_targets": fitted.get(index),
        }
        for index, (stage, file) in enumerate(zip(findings.stages, profile_file_names(findings.stages)))
    ]


def _validations(findings: Findings, scored: Sequence[ScoredRun]) -> list[dict[str, Any]]:
    """Slip is the change from the baseline: the first validation of the same fit (Niehorster et al. 2020)."""
    runs, baselines = [run_to_dict(run) for run in scored], dict[str, int]()
    for index, (run, fields) in enumerate(zip(scored, runs)):
        eyes = findings.stages[run.stage_index].profile.eyes
        baseline = baselines.setdefault(repr([eye.anatomy for eye in eyes.values()]), index)
        before = scored[baseline].scores.overall
        fields["baseline"] = baseline + 1
        fields["accuracy_change_deg"] = {
            name: _finite(measures.accuracy_deg - before[name].accuracy_deg) if name in before else None
            for name, measures in run.scores.overall.items()
        }
    return runs


def _warnings(findings: Findings, cameras: dict[str, Any]) -> list[str]:
    lines = [line for stage in findings.stages for line in stage.profile.report.warnings if stage.run or "poor" in line]
    for name, camera in cameras.items():
        for status in TROUBLES:
            share = camera["frames_by_status"][status.name.lower()] / camera["frames"]
            if share > WORTH_A_WARNING_SHARE:
                lines.append(f"In {share:.0%} of the {name} eye's frames, {status.value}.")
        if camera["stated_focal_px"] is None:
            lines.append(
                "An eye camera's intrinsics are dummies or missing, so millimetres rest on the rig's size alone."
            )
    return lines
