"""report.json. Calibration and validation stay under keys of their own."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from eyetrack_vr import __version__
from eyetrack_vr.analysis.recording import Analysis
from eyetrack_vr.analysis.segmentation import TYPES
from eyetrack_vr.analysis.trials import COMPLETE
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.calibration.verdict import targets_used
from eyetrack_vr.gaze.recentre import shifts_of
from eyetrack_vr.gaze.types import Status
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.pipeline.timeline import Stage
from eyetrack_vr.processing.destination import file_digest
from eyetrack_vr.processing.findings import Findings, profile_file_names
from eyetrack_vr.processing.spool import FeatureSource
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.report.methods import methods_paragraph
from eyetrack_vr.report.runs import STOCK, ScoredRun, run_to_dict
from eyetrack_vr.report.verdict import TRIAL_LOSS_PCT, judge

FORMAT, VERSION = "eyetrack_vr.report", 1
WORTH_A_WARNING_SHARE = 0.25
TROUBLES = (Status.SWAPPED, Status.OTHER_CAMERA, Status.POOR_FIT, Status.PUPIL_ONLY, Status.NO_PUPIL, Status.UNCLEAR)


def summarise(
    findings: Findings,
    analysis: Analysis,
    name: str,
    calibrations: Sequence[ScoredRun],
    validations: Sequence[ScoredRun],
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
        "events": {kind: int((analysis.events.type == kind).sum()) for kind in TYPES},
        "trials": _trials(analysis.trials, "loss_pct" if findings.stages else "pupil_loss_pct"),
        "unreadable": findings.unreadable,
        "warnings": list(dict.fromkeys([*findings.warnings, *_warnings(findings, cameras)])),
    }
    return {**summary, "verdict": judge(summary), "methods": methods_paragraph(summary)}


def _trials(trials: pd.DataFrame, loss: str) -> dict[str, Any]:
    complete = trials[trials.status == COMPLETE]
    lossy = complete.trial[complete[loss] > TRIAL_LOSS_PCT]
    return {"complete": len(complete), "incomplete": len(trials) - len(complete), "with_much_loss": lossy.tolist()}


def _finite(value: float) -> float | None:
    return value if math.isfinite(value) else None


def _cameras(findings: Findings) -> dict[str, Any]:
    counts = findings.ours.statuses
    return {
        EYE_NAMES[eye.spool.eye_id]: {
            "frames": eye.frames,
            "frames_by_source": {one.name.lower(): int((eye.sources == one).sum()) for one in FeatureSource if one},
            "size_px": list(eye.size_px),
            "rate_hz": _finite(eye.rate_hz),
            "stated_focal_px": eye.stated_focal_px,
            "frames_by_status": {status.name.lower(): counts[eye.spool.eye_id, status] for status in Status},
        }
        for eye in findings.eyes
    }


def _whole(findings: Findings, duration_s: float) -> dict[str, Any]:
    """Blinks and gaps count as loss. The stock gazer cannot map what came before its calibration, so that does not."""
    usable = findings.ours.usable
    whole = {COMBINED: _rates(usable[COMBINED], duration_s, findings.rate_hz)}
    for eye in findings.eyes:
        if any(eye.spool.eye_id in stage.eye_ids for stage in findings.stages):
            name = EYE_NAMES[eye.spool.eye_id]
            whole[name] = _rates(usable[name], duration_s, eye.rate_hz)
    if findings.stock.usable[COMBINED]:
        active_s = findings.stock.last_s - findings.stock.first_s + 1 / findings.rate_hz
        whole[STOCK] = _rates(findings.stock.usable[COMBINED], active_s, findings.rate_hz)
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
            "applies_from_s": max(stage.start_s, findings.ours.span_s[0]),
            "applies_until_s": min(stage.end_s, findings.ours.span_s[1]),
            "method": stage.calibration.method.word,
            "origin": stage.origin,
            "profile": stage.calibration.name,
            "file": file,
            "eyes": [EYE_NAMES[eye_id] for eye_id in stage.eye_ids],
            "targets": len(stage.calibration.report.targets),
            "targets_used": targets_used(stage.calibration.report),
            "leave_one_out_error_deg": stage.calibration.report.error_deg,
            "poor": stage.calibration.report.poor,
            "aspect": stage.calibration.report.aspect,
            "recentre_deg": _shifts_deg(stage.calibration.profile),
            "recentre_step_deg": _step_deg(findings.stages[index - 1], stage) if index else None,
            "on_fitted_targets": fitted.get(index),
        }
        for index, (stage, file) in enumerate(zip(findings.stages, profile_file_names(findings.stages)))
    ]


def _shifts_deg(profile: Profile | None) -> dict[str, float]:
    return {EYE_NAMES[one]: math.hypot(*shift) for one, shift in shifts_of(profile).items()} if profile else {}


def _step_deg(before: Stage, after: Stage) -> float | None:
    """Returns how far a recentring, or its undoing, moved the gaze of the eye that it moved most."""
    old, new = before.calibration, after.calibration
    if not (old.profile and new.profile and old.identity == new.identity):
        return None
    old_deg = shifts_of(old.profile)
    return max(math.dist(shift_deg, old_deg[eye_id]) for eye_id, shift_deg in shifts_of(new.profile).items()) or None


def _validations(findings: Findings, scored: Sequence[ScoredRun]) -> list[dict[str, Any]]:
    """Slip is the change from the baseline: the first validation of the same fit (Niehorster et al. 2020)."""
    runs, baselines = [run_to_dict(run) for run in scored], dict[object, int]()
    for index, (run, fields) in enumerate(zip(scored, runs)):
        baseline = baselines.setdefault(findings.stages[run.stage_index].calibration.identity, index)
        before = scored[baseline].scores.overall
        fields["baseline"] = baseline + 1
        fields["accuracy_change_deg"] = {
            name: _finite(measures.accuracy_deg - before[name].accuracy_deg) if name in before else None
            for name, measures in run.scores.overall.items()
        }
    return runs


def _warnings(findings: Findings, cameras: dict[str, Any]) -> list[str]:
    lines = [
        line for stage in findings.stages for line in stage.calibration.report.warnings if stage.run or "poor" in line
    ]
    for name, camera in cameras.items():
        if withheld := camera["frames_by_status"][Status.OTHER_WEARER.name.lower()]:
            lines.append(f"Gaze is withheld for {withheld} frames of the {name} eye: {Status.OTHER_WEARER.value}.")
        for status in TROUBLES:
            share = camera["frames_by_status"][status.name.lower()] / camera["frames"]
            if share > WORTH_A_WARNING_SHARE:
                lines.append(f"In {share:.0%} of the {name} eye's frames, {status.value}.")
        if camera["stated_focal_px"] is None:
            lines.append(
                "An eye camera's intrinsics are dummies or missing, so millimetres rest on the rig's size alone."
            )
    return lines
