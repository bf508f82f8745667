"""Decides which object is looked at: the first on the ray, unless vergence speaks for a nearer or farther one."""

import math
from collections.abc import Iterable

import numpy as np

from eyetrack_vr.analysis.ray_hits import Approach
from eyetrack_vr.arrays import Array

NOTHING = -1
LEAST_SD_DEG = 0.5  # of the gaze along each axis. A calibration's own error understates that of later viewing
REACH_SDS = 2.0  # an object this close to the ray lies within the gaze's error
MEAN_MISS_SDS = math.sqrt(math.pi / 2)  # the mean of a Rayleigh distribution
EYES_APART_M = 0.063


def gaze_sd_deg(errors_deg: Iterable[float]) -> float:
    """Returns the error along each axis to reckon with, from the mean errors of a recording's calibrations."""
    return max([LEAST_SD_DEG, *(error_deg / MEAN_MISS_SDS for error_deg in errors_deg if math.isfinite(error_deg))])


def first_on_ray(approach: Approach) -> Array:
    """Takes a row for each sample and a column for each object, and returns a column for each row, or NOTHING."""
    hit = approach.miss_rad <= 0
    return np.where(hit.any(axis=1), np.where(hit, approach.distance_m, np.inf).argmin(axis=1), NOTHING)


def choose_objects(approach: Approach, vergence_per_m: Array, sd_rad: float) -> Array:
    """Does what `first_on_ray` does, but between depths that vergence can tell apart it takes the likelier object.

    An object costs the squared error of direction that would put the gaze on its visible part, plus that of vergence,
    each in standard deviations. Lying behind another costs no more than the reach: outlines are often not solid.
    """
    plain, rows = first_on_ray(approach), np.arange(len(vergence_per_m))
    reach_rad, sd_per_m = REACH_SDS * sd_rad, math.sqrt(2) * sd_rad / EYES_APART_M
    near_first = rows[:, None], approach.distance_m.argsort(axis=1)
    cover_rad = np.maximum.accumulate(np.clip(-approach.miss_rad[near_first], 0, reach_rad), axis=1)
    hidden_rad = np.zeros_like(cover_rad)
    hidden_rad[near_first[0], near_first[1][:, 1:]] = cover_rad[:, :-1]

    within = approach.miss_rad <= reach_rad
    per_m = 1 / approach.distance_m
    cost = (np.maximum(approach.miss_rad, hidden_rad) / sd_rad) ** 2 + (
        (per_m - vergence_per_m[:, None]) / sd_per_m
    ) ** 2
    best = np.where(within, cost, np.inf).argmin(axis=1)
    other_depth = within & (np.abs(per_m - per_m[rows, best, None]) > sd_per_m)
    contested = np.where(plain == NOTHING, other_depth.any(axis=1), other_depth[rows, plain])
    return np.where(contested & np.isfinite(vergence_per_m), best, plain)
