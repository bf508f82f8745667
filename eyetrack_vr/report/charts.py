"""Charts as inline SVG. A plotting library would take longer to import than a short recording takes to track."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from markupsafe import Markup

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.quality.measures import fick_angles_deg
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.report.runs import STOCK, ScoredRun

LEFT_PX, RIGHT_PX, TOP_PX, BOTTOM_PX = 52, 14, 22, 38
MOST_DOTS = 2000
LONGEST_JOINED_S = 0.08  # a longer stretch without samples shows as a gap


class Trace(NamedTuple):
    style: str  # a class of the page
    lowest: Array  # in each bin of time
    highest: Array


class _Axes:
    def __init__(self, size_px: tuple[int, int], across: tuple[float, float], down: tuple[float, float]) -> None:
        """`down` runs from the top edge's value to the bottom edge's."""
        self._size_px, self._across, self._down = size_px, across, down
        self._right_px, self._bottom_px = size_px[0] - RIGHT_PX, size_px[1] - BOTTOM_PX

    def x_px(self, values: Array | Sequence[float]) -> list[float]:
        return _scaled(values, self._across, LEFT_PX, self._right_px)

    def y_px(self, values: Array | Sequence[float]) -> list[float]:
        return _scaled(values, self._down, TOP_PX, self._bottom_px)

    def svg(self, title: str, x_label: str, marks: Sequence[str]) -> Markup:
        (width_px, height_px), right_px, bottom_px = self._size_px, self._right_px, self._bottom_px
        frame = []
        for value, x in zip(ticks := _ticks(*self._across, 10), self.x_px(ticks)):
            frame.append(f'<path class="grid" d="M{x} {TOP_PX}V{bottom_px}"/>')
            frame.append(f'<text x="{x}" y="{bottom_px + 15}" text-anchor="middle">{value:g}</text>')
        for value, y in zip(ticks := _ticks(min(self._down), max(self._down), height_px // 35), self.y_px(ticks)):
            frame.append(f'<path class="grid" d="M{LEFT_PX} {y}H{right_px}"/>')
            frame.append(f'<text x="{LEFT_PX - 6}" y="{y + 4}" text-anchor="end">{value:g}</text>')
        return Markup(
            '<svg viewBox="0 0 {0} {1}" width="{0}" role="img" aria-label="{2}">'
            '<text class="title" x="{3}" y="13">{2}</text><text x="{4}" y="{5}" text-anchor="end">{6}</text>{7}</svg>'
        ).format(
            width_px, height_px, title, LEFT_PX, right_px, height_px - 6, x_label, Markup("".join([*frame, *marks]))
        )


def _scaled(values: Array | Sequence[float], span: tuple[float, float], first_px: int, last_px: int) -> list[float]:
    shares = np.clip((np.asarray(values) - span[0]) / (span[1] - span[0]), 0, 1)
    return list((first_px + shares * (last_px - first_px)).round(1).tolist())


def _ticks(low: float, high: float, most: int) -> list[float]:
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(power * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (power * factor) <= most)
    return [round(index * step, 6) for index in range(math.ceil(low / step), math.floor(high / step) + 1)]


def trace_chart(
    title: str, traces: Sequence[Trace], duration_s: float, bands: Sequence[tuple[str, float, float]], least_span: float
) -> Markup:
    """Nothing if there are no values. The rare extremes lie on the edge, so that the rest can be read."""
    values = np.concatenate([np.concatenate(trace[1:]) for trace in traces])
    if np.isnan(values).all():
        return Markup()
    low, high = np.nanpercentile(values, [0.5, 99.5]).tolist()
    margin = max(0.08 * (high - low), (least_span - (high - low)) / 2)
    duration_s = max(duration_s, 0.1)
    axes = _Axes((980, 180), (0, duration_s), (high + margin, max(low - margin, 0) if low >= 0 else low - margin))
    marks = []
    for style, *band_s in bands:
        first_px, last_px = axes.x_px(band_s)
        marks.append(f'<path class="band {style}" d="M{first_px} {TOP_PX}H{last_px}V{180 - BOTTOM_PX}H{first_px}z"/>')
    for style, lowest, highest in traces:
        bins = np.flatnonzero(np.isfinite(lowest))
        times_s = bins * duration_s / (len(lowest) - 1)
        apart = (np.diff(bins, prepend=-2) > 1) & (np.diff(times_s, prepend=-math.inf) > LONGEST_JOINED_S)
        steps = zip(apart, axes.x_px(times_s), axes.y_px(lowest[bins]), axes.y_px(highest[bins]))
        path = "".join(f"{'M' if gap else 'L'}{x} {low_px}V{high_px}" for gap, x, low_px, high_px in steps)
        marks.append(f'<path class="line {style}" d="{path}"/>')
    return axes.svg(title, "seconds from the first frame", marks)


def target_charts(run: ScoredRun) -> list[Markup]:
    """One for each depth, if there are few: targets at different depths often lie in one direction."""
    depths_m = [round(float(target.position_headset_mm[2]) / 1000, 1) for target in run.scores.targets]
    planes_m = sorted(set(depths_m))
    if len(planes_m) > 6:
        return [_target_chart("Degrees down, at all depths", run, range(len(depths_m)))]
    return [
        _target_chart(f"Degrees down, at {plane_m:g} m", run, [at for at, one in enumerate(depths_m) if one == plane_m])
        for plane_m in planes_m
    ]


def _target_chart(title: str, run: ScoredRun, indices: Sequence[int]) -> Markup:
    wanted_deg = fick_angles_deg(np.array([target.position_headset_mm for target in run.scores.targets]))
    reach_deg = float(np.abs(wanted_deg).max()) + 4
    axes, marks = _Axes((326, 320), (-reach_deg, reach_deg), (-reach_deg, reach_deg)), []
    for index in indices:
        (x,), (y,) = axes.x_px(wanted_deg[index, :1]), axes.y_px(wanted_deg[index, 1:])
        marks.append(
            f'<path class="target" d="M{x - 7} {y}h14m-7 -7v14"/><text x="{x + 6}" y="{y - 6}">{index + 1}</text>'
        )
    for name in (name for name in (STOCK, COMBINED) if name in run.tracks):
        parts = [run.tracks[name].during(*run.scores.targets[index][:2]) for index in indices]
        seen = np.concatenate([part.directions_headset[part.confidences >= USABLE_CONFIDENCE] for part in parts])
        right_deg, down_deg = fick_angles_deg(seen[np.isfinite(seen).all(axis=1)][:: len(seen) // MOST_DOTS + 1]).T
        dots = "".join(f"M{x} {y}h0" for x, y in zip(axes.x_px(right_deg), axes.y_px(down_deg)))
        marks.append(f'<path class="dots {name}" d="{dots}"/>')
    return axes.svg(title, "degrees right", marks)
