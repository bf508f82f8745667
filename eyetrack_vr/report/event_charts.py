"""Charts of the saccades and of the pupil's response."""

import pandas as pd

from eyetrack_vr.report.figures import COLOURS, Figure, axis, figure, log_axis, numbers

MOST_DOTS = 3000


def main_sequence_chart(events: pd.DataFrame) -> Figure | None:
    """Draws peak velocity against amplitude, or nothing where the rate gave no peak velocity."""
    saccades = events.dropna(subset="peak_velocity_deg_s")
    if saccades.empty:
        return None
    shown = saccades.iloc[:: len(saccades) // MOST_DOTS + 1]
    dots = {
        "x": numbers(shown.amplitude_deg.to_numpy()),
        "y": numbers(shown.peak_velocity_deg_s.to_numpy()),
        "mode": "markers",
        "marker": {"color": COLOURS["saccade"], "size": 5, "opacity": 0.6},
        "hovertemplate": "%{x:.1f}°, %{y:.0f}°/s<extra></extra>",
    }
    return figure(
        f"Main sequence: {len(shown)} of {len(saccades)} saccades",
        [dots],
        360,
        xaxis=log_axis("amplitude, degrees", [0.2, 0.5, 1, 2, 5, 10, 20, 50]),
        yaxis=log_axis("peak velocity, degrees a second", [10, 20, 50, 100, 200, 500, 1000]),
    )


def pupil_response_chart(epochs: pd.DataFrame) -> Figure | None:
    """Draws the mean over the trials and its standard error, for as long as half of them last."""
    response = epochs.groupby("time_s").change_mm.agg(["mean", "sem", "count"])
    response = response[response["count"] >= max(response["count"].max() / 2, 1)]
    if response.empty:
        return None
    line = {"x": numbers(response.index.to_numpy()), "mode": "lines", "showlegend": False}
    edge = {**line, "line": {"width": 0}, "hoverinfo": "skip", "fillcolor": "rgba(0, 102, 179, 0.18)"}
    mean_mm, error_mm = response["mean"].to_numpy(), response["sem"].to_numpy()
    traces = [
        {**edge, "y": numbers(mean_mm - error_mm)},
        {**edge, "y": numbers(mean_mm + error_mm), "fill": "tonexty"},
        {**line, "y": numbers(mean_mm), "line": {"color": COLOURS["combined"]}, "hoverinfo": "x+y"},
    ]
    title = f"Pupil response: mean and standard error of {response['count'].max()} trials"
    return figure(title, traces, 360, xaxis=axis("seconds from the onset"), yaxis=axis("change from baseline, mm"))
