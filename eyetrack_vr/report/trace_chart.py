"""The whole recording on one time axis that zooms: trials, events, gaze, depth, pupil size and slip."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from eyetrack_vr.analysis.recording import Analysis
from eyetrack_vr.analysis.segmentation import TYPES
from eyetrack_vr.analysis.trials import COMPLETE
from eyetrack_vr.arrays import Array
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.processing.findings import Findings
from eyetrack_vr.processing.gaze_summary import TRACES, GazeSummary
from eyetrack_vr.recording.tables import PUPIL_TRACE_CSV, table_in
from eyetrack_vr.recording.typed_tables import read_numbers
from eyetrack_vr.report.figures import AXIS, COLOURS, Figure, axis, figure, numbers, segments
from eyetrack_vr.report.runs import ScoredRun

LONGEST_JOINED_S = 0.12  # a longer stretch without samples shows as a gap
ROW_PX, STRIP_PX, BETWEEN_PX = 125, 115, 14
Trace = dict[str, Any]


def trace_chart(findings: Findings, analysis: Analysis, runs: dict[str, Sequence[ScoredRun]], folder: Path) -> Figure:
    """Draws the panels that have any value. `runs` holds the calibrations and validations, by their kind."""
    start_s, end_s = findings.ours.span_s
    times_s = np.linspace(0, end_s - start_s, len(findings.ours.lowest))

    def gaze(name: str) -> dict[str, Array]:
        return {"stock": _binned(findings.stock, name), "combined": _binned(findings.ours, name)}

    def from_start_s(stamps_s: Array) -> Array:
        return np.asarray(findings.frames.clock.steady_times_s(np.ravel(stamps_s).astype(float)) - start_s)

    panels = {
        "degrees right": (gaze("azimuth"), 4.0),
        "degrees down": (gaze("elevation"), -4.0),
        "depth, dioptres": (gaze("dioptres"), 1.0),
        "pupil, mm": (_pupils_mm(folder, from_start_s, times_s), 1.0),
        "slip, mm": ({eye: _binned(findings.ours, f"{eye} shift") for eye in EYE_NAMES.values()}, 2.0),
    }
    panels = {title: panel for title, panel in panels.items() if np.isfinite(list(panel[0].values())).any()}
    traces = list(_strips(analysis, runs, from_start_s))
    plot_px = STRIP_PX + len(panels) * (ROW_PX + BETWEEN_PX)
    rows = {"tickvals": list(range(len(traces))), "ticktext": [trace["name"] for trace in traces]}
    strip = {**AXIS, **rows, "range": [len(traces) - 0.4, -0.6], "domain": [1 - STRIP_PX / plot_px, 1]}
    axes, named = {"yaxis": {**strip, "fixedrange": True}}, set()
    for number, (title, (lines, least_span)) in enumerate(panels.items(), 2):
        bottom_px = (len(panels) + 1 - number) * (ROW_PX + BETWEEN_PX)
        domain = [bottom_px / plot_px, (bottom_px + ROW_PX) / plot_px]
        axes[f"yaxis{number}"] = axis(title, domain=domain, range=_range(list(lines.values()), least_span))
        for name, values in ((name, values) for name, values in lines.items() if np.isfinite(values).any()):
            traces.append({**_line(name, times_s, values), "yaxis": f"y{number}", "showlegend": name not in named})
            named.add(name)
    spike = {"showspikes": True, "spikemode": "across", "spikethickness": 1, "spikedash": "solid"}
    across = axis("seconds from the first frame", anchor="free", position=0, range=[0, max(times_s[-1], 0.1)], **spike)
    return figure("", traces, plot_px + 75, xaxis=across, **axes)


def _binned(summary: GazeSummary, name: str) -> Array:
    return np.asarray(summary.lowest[:, TRACES.index(name)] + summary.highest[:, TRACES.index(name)]) / 2


def _pupils_mm(folder: Path, from_start_s: Callable[[Array], Array], times_s: Array) -> dict[str, Array]:
    diameters_mm = np.full((len(EYE_NAMES), len(times_s)), np.nan)
    for block in read_numbers(table_in(folder, PUPIL_TRACE_CSV), ["timestamp", "eye_id", "diameter_mm"]):
        bins = np.searchsorted(times_s[1:], from_start_s(block.timestamp.to_numpy())).clip(max=len(times_s) - 1)
        diameters_mm[block.eye_id.to_numpy(int), bins] = block.diameter_mm
    return dict(zip(EYE_NAMES.values(), diameters_mm))


def _strips(
    analysis: Analysis, runs: dict[str, Sequence[ScoredRun]], from_start_s: Callable[[Array], Array]
) -> Iterator[Trace]:
    events, trials = analysis.events, analysis.trials[analysis.trials.status == COMPLETE]
    tables = {"trial": trials, **{name: events[events.type == name] for name in TYPES}}
    spans_s = {
        **{
            kind: np.array([(run.scores.targets[0].start_s, run.scores.targets[-1].end_s) for run in own])
            for kind, own in runs.items()
        },
        **{name: table[["start_timestamp", "end_timestamp"]].to_numpy(float) for name, table in tables.items()},
    }
    for row, name in enumerate(name for name in spans_s if len(spans_s[name])):
        x_s = segments(*from_start_s(spans_s[name]).reshape(-1, 2).T)
        labels = {"text": [f"trial {number}" for number in trials.trial.repeat(3)]} if name == "trial" else {}
        yield {
            "name": name,
            "x": numbers(x_s),
            "y": numbers(0 * x_s + row),
            "mode": "lines",
            "showlegend": False,
            **labels,
            "line": {"color": COLOURS[name], "width": 10, "simplify": False},
            "hoverinfo": "x+text" if labels else "x+name",
        }


def _line(name: str, times_s: Array, values: Array) -> Trace:
    given = np.flatnonzero(np.isfinite(values))
    gaps = np.flatnonzero((np.diff(given) > 1) & (np.diff(times_s[given]) > LONGEST_JOINED_S)) + 1
    x, y = (numbers(np.insert(one[given], gaps, np.nan)) for one in (times_s, values))
    style = {"line": {"color": COLOURS[name], "width": 1.2}, "hovertemplate": "%{x:.3f} s: %{y:.2f}"}
    return {"name": name, "legendgroup": name, "x": x, "y": y, "mode": "lines", **style}


def _range(lines: list[Array], least_span: float) -> list[float]:
    """Leaves out the rarest extremes, so that the rest can be read. A negative span turns the axis over."""
    low, high = np.nanpercentile(lines, [0.5, 99.5]).tolist()
    margin = max(0.08 * (high - low), (abs(least_span) - (high - low)) / 2)
    return sorted([low - margin, high + margin], reverse=least_span < 0)
