"""The tables, the prediction files and the top-down plot."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from eyetrack_vr.arrays import Array
from eyetrack_vr.benchmarking.volume.trials import Prediction, mean_errors
from eyetrack_vr.files import replacing

ByUser = Mapping[int, Sequence[Prediction]]

# Table 2 of the paper: means, then standard deviations.
_TABLE_2 = {
    "geometric": ((0.538, 5.105, 0.585), (0.171, 2.594, 0.173)),
    "regression": ((0.194, 4.911, 0.266), (0.118, 2.878, 0.103)),
}


def heading(title: str) -> str:
    return f"\n{title:<44}{'Depth, m':>17}{'Angle, deg':>17}{'Distance, m':>17}"


def _row(label: str, means: Array | Sequence[float], sds: Array | Sequence[float]) -> str:
    return f"{label:<44}" + "".join(f"{f'{mean:.3f} ({sd:.3f})':>17}" for mean, sd in zip(means, sds))


def paper_row(name: str) -> str:
    return _row(f"{name}, the paper's table 2", *_TABLE_2[name])


def row(label: str, by_user: ByUser) -> str:
    errors = np.array([mean_errors(predictions) for predictions in by_user.values() if predictions])
    return _row(label, errors.mean(axis=0), errors.std(axis=0))


def write_predictions(path: Path, by_user: ByUser) -> None:
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["user", "plane", "target", "sample", "x", "y", "z"])
        for user, predictions in by_user.items():
            for target, points_mm in predictions:
                for sample, point_m in enumerate((points_mm / 1000).round(5).tolist()):
                    writer.writerow([user, target.plane_m, target.number, sample, *point_m])


def plot_top_down(path: Path, results: Mapping[str, ByUser]) -> None:
    figure = Figure(figsize=(5.5 * len(results), 6), layout="constrained")
    panels = figure.subplots(1, len(results), sharex=True, sharey=True, squeeze=False)[0]
    tested = [target for by_user in results.values() for own in by_user.values() for target, _ in own]
    true_m = np.array([np.median(target.positions_mm, axis=0) for target in tested]) / 1000
    side_m, _, far_m = np.abs(true_m).max(axis=0) + 0.6
    for axes, (name, by_user) in zip(panels, results.items()):
        predictions = [prediction for own in by_user.values() for prediction in own]
        for plane_m in sorted({target.plane_m for target, _ in predictions}):
            points_m = np.concatenate([points for target, points in predictions if target.plane_m == plane_m]) / 1000
            axes.plot(points_m[:, 0], points_m[:, 2], ".", markersize=2, label=f"gaze at {plane_m:g} m")
        axes.plot(true_m[:, 0], true_m[:, 2], "k+", markersize=4, label="targets")
        axes.set(title=f"{name}, all users, from above", xlabel="x, m", ylabel="z, m")
        axes.set(aspect="equal", xlim=(-side_m, side_m), ylim=(0, far_m))
    panels[-1].legend(loc="lower right", markerscale=3)
    with replacing(path) as scratch:
        figure.savefig(scratch, dpi=110)
