"""What the charts have in common. Each is a Plotly figure as plain data, which the page draws."""

import base64
import html
from typing import Any

import numpy as np

from eyetrack_vr.arrays import Array

Figure = dict[str, Any]
COLOURS = {
    "combined": "#0066b3",
    "stock": "#c2570a",
    "right": "#00805c",
    "left": "#a3489b",
    "fixation": "#0066b3",
    "saccade": "#d1495b",
    "pursuit": "#00805c",
    "blink": "#1c2430",
    "trial": "#d98e00",
    "calibration": "#6b7280",
    "validation": "#2b8a3e",
}
AXIS = {"gridcolor": "#e3e7ed", "zeroline": False, "automargin": True, "ticklabelstandoff": 3}


def figure(title: str, traces: list[dict[str, Any]], height_px: int, **layout: Any) -> Figure:
    """Returns a figure in the page's style."""
    style = {
        "title": {"text": title, "x": 0.01, "y": 1, "yanchor": "top", "pad": {"t": 8}, "font": {"size": 14}},
        "height": height_px,
        "margin": {"l": 60, "r": 10, "t": 56 if title else 30, "b": 45},
        "font": {"family": "system-ui, sans-serif", "size": 12, "color": "#1c2430"},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
    }
    return {"data": traces, "layout": {**style, **layout}}


def axis(title: str, **options: Any) -> dict[str, Any]:
    return {**AXIS, "title": {"text": title, "font": {"size": 12}}, **options}


def log_axis(title: str, ticks: list[float]) -> dict[str, Any]:
    """Returns an axis that runs from the first tick to the last whatever the data, so that reports can be compared."""
    span = (np.log10([ticks[0], ticks[-1]]) + [-0.05, 0.05]).tolist()
    return axis(title, type="log", range=span, tickvals=ticks, ticktext=[f"{tick:g}" for tick in ticks])


def numbers(values: Array) -> dict[str, str]:
    """Packs an array as Plotly's 32-bit floats. NaN breaks a line."""
    return {"dtype": "f4", "bdata": base64.b64encode(np.asarray(values, "<f4").tobytes()).decode()}


def segments(starts: Array, ends: Array) -> Array:
    """Returns the coordinates of separate lines, for one trace."""
    return np.column_stack([starts, ends, np.full(len(starts), np.nan)]).ravel()


def plain(text: object) -> str:
    """Escapes users' text, in which Plotly would follow tags and links."""
    return html.escape(str(text), quote=False)
