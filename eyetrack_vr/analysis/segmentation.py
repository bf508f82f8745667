"""Cuts a stretch of gaze into fixations, saccades, pursuit and what cannot be told."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d

from eyetrack_vr.analysis.pursuit import PursuitRules, find_pursuit
from eyetrack_vr.analysis.saccades import SaccadeRules, find_jumps
from eyetrack_vr.analysis.sampling import Grid, covered, on_grid, runs, typical_period_s
from eyetrack_vr.arrays import Array

FIXATION, SACCADE, PURSUIT, BLINK = TYPES = ("fixation", "saccade", "pursuit", "blink")
LONGEST_BRIDGED_S = 0.075  # of lost samples inside a fixation or pursuit
LONGEST_SACCADE_STEP_S = 0.045  # between two samples; over a longer one, its time is not known
LONGEST_RESOLVED_STEP_S = 0.0105  # about 100 Hz: slower samples miss a saccade's peak and its ends
FASTEST_DEG_S = 1200.0  # no eye turns faster
SHORTEST_FIXATION_S = 0.04
LONGEST_BLINK_LOSS_S, LEAST_LID_THROW_DEG = 0.5, 1.0


@dataclass(frozen=True)
class Rules:
    saccades: SaccadeRules = SaccadeRules()
    pursuit: PursuitRules = PursuitRules()


class Span(NamedTuple):
    """An event, by the indices of its first and last sample."""

    type: str
    first: int
    last: int
    period_s: float
    peak_velocity_deg_s: float = np.nan  # of a saccade that the samples resolve


def find_spans(times_s: Array, directions: Array, blinks_s: Array | None, rules: Rules) -> list[Span]:
    """Takes increasing times, and unit directions with NaN where lost. Without `blinks_s`, it finds blinks too."""
    shut = covered(times_s, blinks_s) if blinks_s is not None else np.zeros(len(times_s), bool)
    usable = np.flatnonzero(np.isfinite(directions[:, 0]) & ~shut)
    if len(usable) < 3:
        return []
    # Of the usable samples alone: stock Pupil puts the rows of an unclear eye between those of the other.
    period_s = typical_period_s(times_s[usable])
    grid = on_grid(times_s[usable], directions[usable], period_s)
    if len(grid.seen) < 3:
        return []
    lost = _gaps(grid, blinks_s)
    gaps, between = lost.copy(), ~lost
    near_gap = maximum_filter1d(lost, 3)
    speed = np.linalg.norm(grid.velocity_deg_s(), axis=1)
    spans = []
    for first, last in find_jumps(grid, rules.saccades):
        between[first : last + 1] = False
        if near_gap[first : last + 1].any():
            gaps[first : last + 1] = True
            continue
        start, end = np.searchsorted(grid.rows, first, "right") - 1, np.searchsorted(grid.rows, last)
        between[grid.rows[start] : grid.rows[end] + 1] = False
        step_s = np.diff(grid.rows[start : end + 1]).max() * grid.period_s
        peak_deg_s = _peak_deg_s(speed, first, last)
        if step_s <= max(LONGEST_SACCADE_STEP_S, grid.period_s) and peak_deg_s < FASTEST_DEG_S:
            resolved = step_s <= LONGEST_RESOLVED_STEP_S
            spans.append(Span(SACCADE, usable[start], usable[end], period_s, peak_deg_s if resolved else np.nan))
    for start, stop in runs(~grid.seen).tolist():
        # Interpolated rows count only inside an interval: at its ends they hold a part of the jump.
        between[start:stop] &= between[max(start - 1, 0)] & between[min(stop, len(between) - 1)]
    pursuit = find_pursuit(grid, between, gaps, rules.pursuit)
    for name, mask in ((FIXATION, between & ~pursuit), (PURSUIT, pursuit)):
        for start, stop in np.searchsorted(grid.rows, runs(mask)).tolist():
            if stop > start and times_s[usable[stop - 1]] - times_s[usable[start]] + period_s >= SHORTEST_FIXATION_S:
                spans.append(Span(name, usable[start], usable[stop - 1], period_s))
    if blinks_s is None:
        spans += _blinks_in_gaze(grid, lost, gaps, times_s, usable)
    return sorted(spans, key=lambda span: span.first)


def _gaps(grid: Grid, blinks_s: Array | None) -> Array:
    """The rows that no event may cross."""
    gaps = ~grid.seen
    shut = covered(grid.times_s, np.zeros((0, 2)) if blinks_s is None else blinks_s)
    for start, stop in runs(gaps).tolist():
        if (stop - start) * grid.period_s <= LONGEST_BRIDGED_S and not shut[start:stop].any():
            gaps[start:stop] = False
    return gaps


def _peak_deg_s(speed: Array, first: int, last: int) -> float:
    """The top of the parabola whose means over three steps are those measured."""
    top = first + int(speed[first:last].argmax())
    before, middle, after = speed[max(top - 1, 0)], speed[top], speed[min(top + 1, len(speed) - 1)]
    bend = 2 * middle - before - after
    if middle <= max(before, after):
        return float(middle)
    return float(middle + (after - before) ** 2 / (8 * bend) + bend / 24)


def _blinks_in_gaze(grid: Grid, lost: Array, gaps: Array, times_s: Array, usable: Array) -> list[Span]:
    """A lid covers the pupil from above, which throws the gaze up or down into a short loss."""
    spans = []
    for start, stop in runs(gaps).tolist():
        missing = start + np.flatnonzero(lost[start:stop])
        before, after = np.searchsorted(grid.rows, (start, stop)).tolist()
        first, after = usable[before - 1] + 1 if before else 0, usable[after] if after < len(usable) else len(times_s)
        thrown = [
            np.abs(grid.points_deg[inner] - grid.points_deg[outer])
            for outer, inner in ((start, missing[0] - 1), (stop - 1, missing[-1] + 1))
            if start <= inner < stop
        ]
        vertical = any(y_deg > max(np.hypot(x_deg, z_deg), LEAST_LID_THROW_DEG) for x_deg, y_deg, z_deg in thrown)
        filmed = after - first > (stop - start) / 2  # and not dropped
        if vertical and filmed and len(missing) * grid.period_s <= LONGEST_BLINK_LOSS_S:
            spans.append(Span(BLINK, first, after - 1, grid.period_s))
    return spans
