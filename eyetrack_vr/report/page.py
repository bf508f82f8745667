"""report.html: one file that needs no network and runs no script."""

import base64
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from eyetrack_vr.gaze.types import Status
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.processing.findings import Findings
from eyetrack_vr.processing.gaze_summary import TRACES, GazeSummary
from eyetrack_vr.report.charts import Trace, target_charts, trace_chart
from eyetrack_vr.report.runs import ScoredRun


def render_page(
    summary: dict[str, Any], findings: Findings, calibrations: Sequence[ScoredRun], validations: Sequence[ScoredRun]
) -> str:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["fixed"] = lambda value, digits=2: "–" if value is None else f"{value:.{digits}f}"
    start_s = summary["start_s"]
    bands = [
        (style, run.scores.targets[0].start_s - start_s, run.scores.targets[-1].end_s - start_s)
        for style, runs in (("fitted", calibrations), ("validated", validations))
        for run in runs
    ]
    return environment.get_template("page.html").render(
        report=summary,
        statuses={status.name.lower(): status.value for status in Status},
        validation_charts=[target_charts(run) for run in validations],
        calibration_charts={run.stage_index + 1: target_charts(run) for run in calibrations},
        traces=_traces(findings, bands),
        pictures=[
            (EYE_NAMES[eye.spool.eye_id], time_s - start_s, base64.b64encode(jpeg).decode())
            for eye in findings.eyes
            for time_s, jpeg in eye.pictures
        ],
    )


def _traces(findings: Findings, bands: Sequence[tuple[str, float, float]]) -> list[Markup]:
    def trace(style: str, digest: GazeSummary, name: str) -> Trace:
        return Trace(style, digest.lowest[:, TRACES.index(name)], digest.highest[:, TRACES.index(name)])

    def gaze(name: str) -> list[Trace]:
        return [trace("stock", findings.stock, name), trace("combined", findings.ours, name)]

    def eyes(name: str) -> list[Trace]:
        return [trace(eye, findings.ours, f"{eye} {name}") for eye in EYE_NAMES.values()]

    start_s, end_s = findings.ours.span_s
    charts = (
        ("Gaze, degrees right", gaze("azimuth"), 4.0),
        ("Gaze, degrees down", gaze("elevation"), 4.0),
        ("Depth of gaze, dioptres (1 / metres)", gaze("dioptres"), 1.0),
        ("Pupil diameter, mm", eyes("pupil"), 1.0),
        ("Headset slip: mm from the eye's place in the calibration", eyes("shift"), 2.0),
    )
    return [trace_chart(title, traces, end_s - start_s, bands, least_span) for title, traces, least_span in charts]
