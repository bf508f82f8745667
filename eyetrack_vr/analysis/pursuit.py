"""Tells pursuit from fixation: by how far the gaze travels between saccades, and whether it keeps going across them."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d

from eyetrack_vr.analysis.sampling import Grid, runs
from eyetrack_vr.arrays import Array

SETTLING_S = 0.03  # of the eye after a saccade
LID_BEFORE_S, LID_AFTER_S = 0.05, 0.15  # around a blink or a gap, where a lid may drag the gaze
PATH_SMOOTHING_S, STILL_SMOOTHING_S, CONTEXT_SMOOTHING_S = 0.03, 0.1, 0.4  # standard deviations
USUAL_NOISE_DEG_ROOT_S = 0.01  # 0.14 degrees at 200 Hz: those suit gaze that is no noisier


@dataclass(frozen=True)
class PursuitRules:
    """Thresholds, tuned on people's gaze by `benchmarks/events.py`."""

    travel_deg: float = 0.7  # that makes pursuit, where the gaze around it moves at 2 deg/s
    context_power: float = 0.3  # how much faster surroundings lower that
    still_deg_s: float = 1.5
    still_s: float = 0.5  # so long under that speed is a fixation, even with no saccade to end it


def find_pursuit(grid: Grid, between: Array, gaps: Array, rules: PursuitRules) -> Array:
    """Returns which rows are pursuit, of those that lie `between` saccades and the rows in `gaps`."""
    path_deg, weights = grid.points_deg.copy(), np.zeros(len(between))
    widening = _widening(grid)
    velocity, still = np.zeros_like(path_deg), np.zeros(len(between), bool)
    for start, stop in runs(between).tolist():
        settled = start + round((LID_AFTER_S if gaps[max(start - 1, 0)] else SETTLING_S) / grid.period_s)
        end = stop - (grid.steps(LID_BEFORE_S) if gaps[stop : stop + 1].any() else 0)
        if end - settled < 3:
            path_deg[start:stop] = path_deg[start]
            continue
        path_deg[settled:end] = _smoothed(path_deg[settled:end], widening * PATH_SMOOTHING_S / grid.period_s)
        path_deg[start:settled], path_deg[end:stop] = path_deg[settled], path_deg[end - 1]
        velocity[settled + 1 : end] = np.diff(path_deg[settled:end], axis=0) / grid.period_s
        weights[settled + 1 : end] = 1.0
    context_deg_s = _speed(velocity, weights, CONTEXT_SMOOTHING_S / grid.period_s)
    slow = between & (_speed(velocity, weights, widening * STILL_SMOOTHING_S / grid.period_s) < rules.still_deg_s)
    for start, stop in runs(slow).tolist():
        still[start:stop] = stop - start >= grid.steps(rules.still_s)
    pursuit = np.zeros(len(between), bool)
    for start, stop in runs(between & ~still).tolist():
        travel_deg = np.linalg.norm(np.ptp(path_deg[start:stop], axis=0))
        support = (context_deg_s[start:stop].mean() / 2) ** rules.context_power
        pursuit[start:stop] = travel_deg * support > rules.travel_deg
    return pursuit


def _widening(grid: Grid) -> float:
    """How much longer the smoothing must be for noisier gaze to give as steady a velocity."""
    bends_deg = np.linalg.norm(np.diff(grid.points_deg[grid.seen], 2, axis=0), axis=1)
    noise_deg = np.median(bends_deg) / 2.9 if len(bends_deg) else 0.0  # the standard deviation along each axis
    return max(float(noise_deg * np.sqrt(grid.period_s) / USUAL_NOISE_DEG_ROOT_S) ** (2 / 3), 1.0)


def _smoothed(values: Array, sd_rows: float) -> Array:
    return np.asarray(gaussian_filter1d(values, sd_rows, axis=0, mode="nearest", truncate=3.0))


def _speed(velocity: Array, weights: Array, sd_rows: float) -> Array:
    """Of the mean velocity around each row, so that drifts in different directions cancel."""
    sums = np.vstack([velocity.T, weights])
    for _ in range(3):  # three running means are near enough to a Gaussian, and cost the same at any width
        sums = uniform_filter1d(sums, 2 * round(sd_rows) + 1, mode="nearest")
    return np.asarray(np.linalg.norm(sums[:3], axis=0) / (np.abs(sums[3]) + 1e-6))
