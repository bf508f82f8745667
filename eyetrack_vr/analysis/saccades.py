"""Finds saccades: peaks of velocity that stand out from the local noise and from any pursuit beneath them."""

from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, uniform_filter1d

from eyetrack_vr.analysis.sampling import Grid
from eyetrack_vr.arrays import Array

PURSUIT_WINDOW_S = 0.25  # over twice a large saccade, so that the median velocity in it is the pursuit's
PURSUIT_SMOOTHING_S = 0.04
PEAK_WINDOW_S = 0.01
NOISE_WINDOW_S, NOISE_WINDOW_ROWS = 1.0, 90  # the longer of the two
LONGEST_HALF_S = 0.12  # from the peak to either end
AT_REST_DEG_S = 2.0
LEAST_PEAK_DEG_S, LEAST_AMPLITUDE_DEG = 20.0, 0.1  # however clean the gaze
REST_WINDOW_S = 0.025  # on either side, over which the eye must have stayed elsewhere
OSCILLATION_S = 0.04  # in which the wobble after a saccade fades to 1/e


@dataclass(frozen=True)
class SaccadeRules:
    """Thresholds, tuned on people's gaze by `benchmarks/events.py`. A noise is the local median speed."""

    peak_noises: float = 4.0
    onset_deg_s: float = 14.0
    onset_noises: float = 1.2
    amplitude_noises: float = 1.5
    oscillation_share: float = 0.7  # of a saccade's fading amplitude, under which a movement is its wobble


class Jump(NamedTuple):
    """A fast movement, by its first and last row on the grid."""

    first: int
    last: int


def running_median(values: Array, rows: int) -> Array:
    """Filters each column, over an odd number of rows."""
    columns = [median_filter(column, rows | 1, mode="reflect") for column in values.reshape(len(values), -1).T]
    return np.column_stack(columns).reshape(values.shape)


def find_jumps(grid: Grid, rules: SaccadeRules) -> list[Jump]:
    """Returns the fast movements in order. Those that touch lost samples are among them."""
    velocity = grid.velocity_deg_s()
    if not (grid.seen[1:] & grid.seen[:-1]).any():
        return []
    slow = uniform_filter1d(velocity, grid.steps(PURSUIT_SMOOTHING_S), axis=0)
    velocity -= running_median(slow, grid.steps(PURSUIT_WINDOW_S))
    smooth = uniform_filter1d(velocity, grid.steps(PEAK_WINDOW_S), axis=0)
    speed = np.linalg.norm(smooth, axis=1)
    peaks = np.flatnonzero(speed == maximum_filter1d(speed, 3))
    peaks = peaks[speed[peaks] > np.maximum(rules.peak_noises * _noise(grid, speed)[peaks], LEAST_PEAK_DEG_S)]
    step_noise = _noise(grid, np.linalg.norm(velocity, axis=1))
    reach, rest = grid.steps(LONGEST_HALF_S), max(grid.steps(REST_WINDOW_S), 2)
    taken, earlier_deg = np.zeros(len(grid.seen), bool), np.zeros(len(grid.seen))
    fading = np.exp(-np.arange(4 * grid.steps(OSCILLATION_S)) / grid.steps(OSCILLATION_S))
    jumps = []
    for peak in peaks[np.argsort(-speed[peaks], kind="stable")].tolist():
        if taken[peak] or taken[peak + 1]:
            continue
        heading, low = smooth[peak] / speed[peak], max(peak - reach, 0)
        along = velocity[low : peak + reach] @ heading
        onset_deg_s = rules.onset_deg_s + rules.onset_noises * step_noise[peak]
        first, last = _extent(along.tolist(), taken[low:], peak - low, onset_deg_s)
        moved_deg = along[first:last].sum() * grid.period_s
        first, last = first + low, last + low
        before, after = grid.points_deg[max(first - rest, 0) : first + 1], grid.points_deg[last : last + rest + 1]
        stayed_deg = median((after @ heading).tolist()) - median((before @ heading).tolist())
        least_deg = LEAST_AMPLITUDE_DEG + rules.amplitude_noises * step_noise[peak] * grid.period_s
        if min(moved_deg, stayed_deg) >= max(least_deg, rules.oscillation_share * earlier_deg[first]):
            taken[first : last + 1] = True
            following = earlier_deg[last : last + len(fading)]
            np.maximum(following, moved_deg * fading[: len(following)], out=following)
            jumps.append(Jump(first, last))
    return sorted(jumps)


def _noise(grid: Grid, speed: Array) -> Array:
    measured = np.flatnonzero(grid.seen[1:] & grid.seen[:-1])
    typical = running_median(speed[measured], max(grid.steps(NOISE_WINDOW_S), NOISE_WINDOW_ROWS))
    return np.asarray(np.interp(np.arange(len(speed)), measured, typical))


def _extent(along_deg_s: list[float], taken: Array, peak: int, onset_deg_s: float) -> tuple[int, int]:
    """Walks back from the fastest step until the eye is slow, and on until it stops or turns back."""
    near = [step for step in (peak - 1, peak) if step >= 0 and not taken[step]]
    first = last = max(near, key=along_deg_s.__getitem__)
    while first > 0 and along_deg_s[first - 1] > onset_deg_s and not taken[first - 1]:
        first -= 1
    while last < len(along_deg_s) and along_deg_s[last] > AT_REST_DEG_S and not taken[last + 1]:
        last += 1
    return first, last
