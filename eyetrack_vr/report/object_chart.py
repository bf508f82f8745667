"""The chart of what was looked at."""

import numpy as np
import pandas as pd

from eyetrack_vr.report.figures import COLOURS, Figure, axis, figure, numbers, plain

MOST_OBJECTS, MOST_DOTS, LONGEST_NAME = 20, 4000, 30
MEASURES = {
    "dwell_s": "dwell, seconds",
    "visits": "visits",
    "time_to_first_fixation_s": "first fixation, seconds from the onset",
}


def object_chart(objects: pd.DataFrame | None) -> Figure | None:
    """Draws the mean and every trial for the objects with the most dwell, or nothing without any."""
    if objects is None or objects.empty:
        return None
    totals_s = objects.groupby("object").dwell_s.sum()
    names = totals_s.nlargest(MOST_OBJECTS).index
    shown = objects.assign(row=names.get_indexer(objects.object)).query("row >= 0")
    dots = shown.sample(min(len(shown), MOST_DOTS), random_state=0)
    traces: list[Figure] = []
    axes = {}
    for number, (measure, title) in enumerate(MEASURES.items(), 1):
        panel: Figure = {"xaxis": f"x{number}" if number > 1 else "x", "showlegend": False}
        means = shown.groupby("row")[measure].mean()
        bars: Figure = {"type": "bar", "orientation": "h", "marker": {"color": COLOURS["fixation"], "opacity": 0.35}}
        traces.append(
            {**panel, **bars, "x": numbers(means.to_numpy()), "y": numbers(means.index.to_numpy()), "hoverinfo": "x"}
        )
        traces.append(
            {
                **panel,
                "mode": "markers",
                "marker": {"color": COLOURS["fixation"], "size": 5, "opacity": 0.7},
                "x": numbers(dots[measure].to_numpy()),
                "y": numbers(dots.row.to_numpy() + np.random.default_rng(0).uniform(-0.25, 0.25, len(dots))),
                "text": ["" if pd.isna(trial) else f"trial {trial}" for trial in dots.trial],
                "hoverinfo": "x+text",
            }
        )
        domain = [(number - 1) / 3 + 0.01, number / 3 - 0.02]
        axes[f"xaxis{number}" if number > 1 else "xaxis"] = axis(title, domain=domain, rangemode="tozero", anchor="y")
    labels = [plain(name[:LONGEST_NAME]) for name in names]
    rows = axis("", tickvals=list(range(len(names))), ticktext=labels, range=[len(names) - 0.5, -0.5], showgrid=False)
    which = (
        f"the {len(names)} of {len(totals_s)} objects with the most dwell" if len(names) < len(totals_s) else "objects"
    )
    return figure(f"Looks at {which}: each trial, and the mean", traces, 120 + 26 * len(names), yaxis=rows, **axes)
