"""The measures on each run of targets."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from eyetrack_vr.arrays import Array, degrees_between
from eyetrack_vr.calibration.targets import Target, group_targets
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.types import Status
from eyetrack_vr.pipeline.refit import check_clock, run_span_s
from eyetrack_vr.pipeline.scoring import run_targets
from eyetrack_vr.pipeline.timeline import Stage
from eyetrack_vr.processing.findings import Findings
from eyetrack_vr.processing.gaze_summary import GazeSummary
from eyetrack_vr.quality.measures import mean_over_targets
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.quality.validation import (
    Validation,
    measures_to_dict,
    validate,
    validation_to_dict,
)

STOCK = "stock"
ECCENTRICITY_STEP_DEG = 5
AHEAD = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True)
class ScoredRun:
    stage_index: int
    scores: Validation
    shifts_mm: list[Array]  # of the headset, on each target


def scored_validations(findings: Findings) -> list[ScoredRun]:
    """On the very samples that were exported."""
    scored = []
    for window, run in enumerate(findings.validations):
        stage_index = findings.stage_index(sum(run_span_s(run)) / 2)
        try:
            check_clock(run, findings.frames.clock)
            if stage_index is None:
                raise InputError("no calibration applies at its time.")
            stated = run._replace(aspect=findings.options.aspect or run.aspect)
            targets = run_targets(stated, findings.stages[stage_index].calibration)
        except InputError as error:
            findings.warnings.append(f"A validation cannot be scored: {error}")
            continue
        tracks = findings.ours.tracks(window)
        stock = findings.stock.tracks(window)[COMBINED]
        if len(stock.during(targets[0].start_s, targets[-1].end_s).timestamps_s):
            tracks[STOCK] = stock
        shifts_mm = [findings.ours.shifts_mm(window, *target[:2]) for target in targets]
        scored.append(ScoredRun(stage_index, validate(tracks, targets, findings.rate_hz), shifts_mm))
    return scored


def scored_calibrations(findings: Findings) -> list[ScoredRun]:
    """Each calibration's own frames, mapped with its own result."""
    scored = []
    for stage_index, stage in enumerate(findings.stages):
        if stage.run:
            summary, window = _own_gaze(findings, stage, run_span_s(stage.run))
            targets = [one.with_aspect(stage.calibration.report.aspect) for one in group_targets(stage.run.references)]
            tracks, shifts_mm = summary.tracks(window), [summary.shifts_mm(window, *one[:2]) for one in targets]
            scored.append(ScoredRun(stage_index, validate(tracks, targets, findings.rate_hz), shifts_mm))
    return scored


def _own_gaze(findings: Findings, stage: Stage, span_s: tuple[float, float]) -> tuple[GazeSummary, int]:
    """Returns a summary and its window: of the exported gaze, unless another calibration or a doubt shaped that."""
    doubted = any(status is Status.OTHER_WEARER for _, status in findings.ours.statuses)
    if stage.start_s == -math.inf and not doubted:
        return findings.ours, len(findings.validations)
    mapper = stage.calibration.mapper(stage.eye_ids, check_wearer=False)
    summary = GazeSummary(span_s, [span_s], findings.frames.clock)
    datums = findings.frames.datums(*span_s, stage.calibration.profile)
    summary.add(gaze for datum in datums for gaze in mapper.map(datum))
    return summary, 0


def run_to_dict(run: ScoredRun) -> dict[str, Any]:
    fields = validation_to_dict(run.scores)
    for target, own, shifts_mm in zip(run.scores.targets, fields["targets"], run.shifts_mm):
        own.update(eccentricity_deg=_eccentricity_deg(target), headset_shift_mm=_mean(shifts_mm))
    return {
        "calibration": run.stage_index + 1,
        "headset_shift_mm": _mean(np.concatenate(run.shifts_mm)),
        "overall": fields["overall"],
        "by_eccentricity_deg": _grouped(
            run.scores, lambda target: ECCENTRICITY_STEP_DEG * round(_eccentricity_deg(target) / ECCENTRICITY_STEP_DEG)
        ),
        "by_depth_m": _grouped(run.scores, lambda target: round(float(target.position_headset_mm[2]) / 1000, 1)),
        "targets": fields["targets"],
    }


def _eccentricity_deg(target: Target) -> float:
    return float(degrees_between(target.position_headset_mm, AHEAD))


def _mean(values: Array) -> float | None:
    return float(values.mean()) if len(values) else None


def _grouped(scores: Validation, key: Callable[[Target], float]) -> dict[str, Any]:
    groups = defaultdict(list)
    for index, target in enumerate(scores.targets):
        groups[key(target)].append(index)
    return {
        f"{value:g}": {
            name: measures_to_dict(mean_over_targets([rows[index] for index in groups[value]]))
            for name, rows in scores.by_target.items()
        }
        for value in sorted(groups)
    }
