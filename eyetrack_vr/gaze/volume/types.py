"""What the estimators take and give. The scene frame is the targets' own, with z forward."""

from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array

MIN_TARGETS, MAX_TARGETS = 6, 400
WIDEST_SLOPE = 1.5  # 56°, past what an eye can turn

# One eye's reading: its pupil's centre in the image, from 0 to 1, then the pupil's normal in the camera's frame.
# A sample is (2, 5), right eye first, with NaN for an eye that was not seen.
CENTRE, NORMAL = slice(0, 2), slice(2, 5)


class EyeSample(NamedTuple):
    eye_id: int
    timestamp_s: float
    confidence: float
    reading: Array


class TargetFixations(NamedTuple):
    """One sample for each calibration target."""

    readings: Array  # (n, 2, 5)
    targets_mm: Array  # (n, 3)

    def select(self, chosen: Array) -> "TargetFixations":
        return TargetFixations(self.readings[chosen], self.targets_mm[chosen])


class EyePrior(NamedTuple):
    """Where the eyes are expected in the scene frame, right eye first."""

    positions_mm: Array
    sd_mm: float


BESIDE_THE_CAMERA = EyePrior(np.array([[32.0, 0.0, 0.0], [-32.0, 0.0, 0.0]]), 20.0)


class Estimate(NamedTuple):
    """Points of regard as direction and depth apart, with their uncertainty."""

    slopes: Array  # (n, 2): x / z and y / z, seen from between the eyes
    log_depth: Array  # of z in mm, from between the eyes
    slope_sd: Array  # root of the summed variances of the two slopes
    log_depth_sd: Array


def seen(readings: Array) -> Array:
    """Returns which eyes each sample has, as (..., 2)."""
    return np.asarray(np.isfinite(readings).all(axis=-1) & readings[..., NORMAL].any(axis=-1))


def slopes_of(vectors: Array) -> Array:
    # The floor keeps a wild reading in front of the wearer.
    slopes: Array = vectors[..., :2] / np.maximum(vectors[..., 2:], 0.2 * np.linalg.norm(vectors, axis=-1)[..., None])
    return slopes


def at_unit_depth(slopes: Array) -> Array:
    return np.concatenate([slopes, np.ones_like(slopes[..., :1])], axis=-1)
