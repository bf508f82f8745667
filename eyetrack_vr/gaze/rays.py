"""Where two lines of sight meet. Takes one pair of rays or a batch; directions have unit length."""

from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array, dot

NEAREST_GAZE_MM = 50.0
FARTHEST_GAZE_MM = 20_000.0


class Ray(NamedTuple):
    origin_mm: Array
    direction: Array


class ClosestApproach(NamedTuple):
    """The shortest segment between two lines. `reach_mm` is negative if they diverge, and zero if parallel."""

    midpoint_mm: Array
    gap_mm: Array
    reach_mm: Array


class _Pair(NamedTuple):
    """Two rays as their mean and their difference. These are orthogonal, so each unknown is one division."""

    baseline_mm: Array
    ahead: Array
    convergence: Array
    lead_mm: Array  # how much farther the first ray has to go than the second
    start_mm: Array

    def point_mm(self, reach_mm: Array) -> Array:
        point_mm: Array = self.start_mm + reach_mm[..., None] * self.ahead
        return point_mm

    def nearness_per_mm(self) -> Array:
        across_mm2 = dot(self.baseline_mm, self.baseline_mm - self.lead_mm * self.ahead)
        nearness: Array = dot(self.baseline_mm, self.convergence) / (across_mm2 + 1e-30)
        return nearness


def _pair(first: Ray, second: Ray) -> _Pair:
    baseline_mm = second.origin_mm - first.origin_mm
    convergence = first.direction - second.direction
    ahead = second.direction + 0.5 * convergence
    lead_mm = (dot(baseline_mm, ahead) / (dot(ahead, ahead) + 1e-30))[..., None]
    start_mm = first.origin_mm + 0.5 * baseline_mm + 0.25 * lead_mm * convergence
    return _Pair(baseline_mm, ahead, convergence, lead_mm, start_mm)


def closest_approach(first: Ray, second: Ray) -> ClosestApproach:
    """Finds the midpoint of the rays, as in Elmadjian et al. (2018). For gaze, `vergence_point_mm` is safer."""
    pair = _pair(first, second)
    reach_mm = dot(pair.baseline_mm, pair.convergence) / (dot(pair.convergence, pair.convergence) + 1e-30)
    gap_mm = pair.baseline_mm - reach_mm[..., None] * pair.convergence - pair.lead_mm * pair.ahead
    return ClosestApproach(pair.point_mm(reach_mm), np.sqrt(dot(gap_mm, gap_mm)), reach_mm)


def vergence_point_mm(first: Ray, second: Ray, farthest_mm: float = FARTHEST_GAZE_MM) -> Array:
    """Returns the point of regard: exact where the rays cross, and `farthest_mm` ahead where they never would.

    Only convergence along the baseline counts. With the midpoint, a vertical disagreement between
    nearly parallel rays would pull the point up to the face.
    """
    pair = _pair(first, second)
    return pair.point_mm(1 / np.minimum(np.maximum(pair.nearness_per_mm(), 1 / farthest_mm), 1 / NEAREST_GAZE_MM))


def nearness_per_mm(first: Ray, second: Ray) -> Array:
    """Returns one over the distance to the point of regard, without limits: negative where the rays diverge."""
    return _pair(first, second).nearness_per_mm()
