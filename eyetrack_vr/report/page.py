"""report.html: one file that holds its own scripts, and may ask no network for anything."""

import base64
import hashlib
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from eyetrack_vr.analysis.recording import MEASURES, Analysis
from eyetrack_vr.analysis.trials import TRIAL_COLUMNS
from eyetrack_vr.gaze.types import Status
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.processing.findings import Findings
from eyetrack_vr.report.error_charts import accuracy_chart, magnification, offset_chart
from eyetrack_vr.report.event_charts import main_sequence_chart, pupil_response_chart
from eyetrack_vr.report.figures import Figure
from eyetrack_vr.report.object_chart import object_chart
from eyetrack_vr.report.runs import ScoredRun
from eyetrack_vr.report.trace_chart import trace_chart

MOST_SHOWN_FIELDS = 3


def render(template: str, **values: Any) -> str:
    """Fills in one of the pages, with all values escaped."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["fixed"] = lambda value, digits=2: "–" if pd.isna(value) else f"{value:.{digits}f}"
    return environment.get_template(template).render(**values)


def render_page(
    summary: dict[str, Any], findings: Findings, analysis: Analysis, runs: dict[str, Sequence[ScoredRun]], folder: Path
) -> str:
    """Returns a recording's page. `runs` holds its calibrations and validations, by their kind."""
    figures = {
        **_error_charts(summary),
        "traces": trace_chart(findings, analysis, runs, folder),
        "objects": object_chart(analysis.objects),
        "main-sequence": main_sequence_chart(analysis.events),
        "pupil-response": pupil_response_chart(analysis.epochs),
    }
    sources = (files("plotly") / "package_data/plotly.min.js", Path(__file__).with_name("page.js"))
    scripts = [source.read_text(encoding="utf-8") for source in sources]
    clock, start_s = findings.frames.clock, summary["start_s"]
    return render(
        "page.html",
        report=summary,
        statuses={status.name.lower(): status.value for status in Status},
        figures={name: figure for name, figure in figures.items() if figure},
        scripts=scripts,
        script_hashes=[_base64(hashlib.sha256(script.encode()).digest()) for script in scripts],
        trials=analysis.trials.to_dict("records"),
        fields=[name for name in analysis.trials if name not in (*TRIAL_COLUMNS, *MEASURES, "field_trial")][
            :MOST_SHOWN_FIELDS
        ],
        from_start_s=lambda time_s: clock.steady_s(time_s) - start_s,
        pictures=[
            (EYE_NAMES[eye.spool.eye_id], time_s, _base64(jpeg))
            for eye in findings.eyes
            for time_s, jpeg in eye.pictures
        ],
    )


def _error_charts(summary: dict[str, Any]) -> dict[str, Figure]:
    kinds = {
        "validation": summary["validations"],
        "calibration": [one["on_fitted_targets"] for one in summary["calibrations"]],
    }
    runs = {f"{kind}-{number}": run for kind, own in kinds.items() for number, run in enumerate(own, 1) if run}
    factor = magnification(list(runs.values()))
    return {
        **{f"{name}-offsets": offset_chart(run, factor) for name, run in runs.items()},
        **{f"{name}-accuracy": accuracy_chart(run) for name, run in runs.items()},
    }


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
