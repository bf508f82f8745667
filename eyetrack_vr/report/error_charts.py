"""Charts of the error on each target, from the figures in report.json."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.quality.measures import fick_angles_deg
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.report.figures import COLOURS, Figure, axis, figure, log_axis, numbers, segments

LONGEST_LINE_DEG = 8.0


def magnification(runs: Sequence[dict[str, Any]]) -> int:
    """Returns how much longer than life the offsets are drawn: the same in all of a page's runs."""
    offsets_deg = np.concatenate([np.zeros(1), *(_measures(run, COMBINED, "offset_deg") for run in runs)])
    largest_deg = np.nanpercentile(offsets_deg, 90)
    return next((factor for factor in (20, 10, 5, 2) if factor * largest_deg <= LONGEST_LINE_DEG), 1)


def offset_chart(run: dict[str, Any], factor: int) -> Figure:
    """Draws each target, with a line towards where the gaze was on average."""
    targets_deg = fick_angles_deg(np.array([target["position_headset_mm"] for target in run["targets"]]))
    offsets_deg = np.column_stack([_measures(run, COMBINED, f"offset_{side}_deg") for side in ("right", "down")])
    ends_deg = targets_deg + factor * offsets_deg
    lines = {name: numbers(segments(targets_deg[:, at], ends_deg[:, at])) for at, name in enumerate("xy")}
    labels = [
        f"target {number}, at {target['position_headset_mm'][2] / 1000:.1f} m: off by {np.hypot(*offset_deg):.2f}°"
        for number, (target, offset_deg) in enumerate(zip(run["targets"], offsets_deg), 1)
    ]
    dots = {"mode": "markers", "text": labels, "hoverinfo": "text"}
    cross = {"symbol": "cross-thin", "size": 11, "line": {"width": 1, "color": "#1c2430"}}
    traces = [
        {**dots, **_points(targets_deg), "name": "target", "marker": cross},
        {**lines, "mode": "lines", "line": {"color": COLOURS[COMBINED]}, "showlegend": False, "hoverinfo": "skip"},
        {**dots, **_points(ends_deg), "name": "mean gaze", "marker": {"color": COLOURS[COMBINED], "size": 5}},
    ]
    title = f"Offsets, drawn {factor} times as long" if factor > 1 else "Offsets, to scale"
    down = axis("degrees down", autorange="reversed", scaleanchor="x")
    return figure(title, traces, 380, xaxis=axis("degrees right"), yaxis=down)


def accuracy_chart(run: dict[str, Any]) -> Figure:
    """Draws each target's accuracy, on a scale that is the same in every report."""
    ticks_deg = [0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30]
    traces = [
        {
            "name": name,
            "x0": 1,
            "y": numbers(_measures(run, name, "accuracy_deg").clip(ticks_deg[0], ticks_deg[-1])),
            "mode": "markers",
            "marker": {"color": COLOURS[name], "size": 5 if name in ("right", "left") else 9},
            "hovertemplate": "target %{x}: %{y:.2f}°",
        }
        for name in run["overall"]
    ]
    across = axis("target", dtick=len(run["targets"]) // 10 + 1, tick0=1)
    return figure("Accuracy on each target", traces, 380, xaxis=across, yaxis=log_axis("degrees", ticks_deg))


def _measures(run: dict[str, Any], name: str, measure: str) -> Array:
    return np.array([target["measures"][name][measure] for target in run["targets"]], float)


def _points(angles_deg: Array) -> dict[str, Any]:
    return {"x": numbers(angles_deg[:, 0]), "y": numbers(angles_deg[:, 1])}
