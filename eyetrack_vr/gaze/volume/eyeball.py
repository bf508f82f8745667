"""One eye's line of sight in the scene, from its pupil's normal or from its pupil's centre."""

from typing import NamedTuple, Optional, Tuple, Union

import numpy as np
from scipy.optimize import least_squares

from eyetrack_vr.arrays import Array, dot, unit
from eyetrack_vr.gaze.rays import Ray
from eyetrack_vr.gaze.volume.robust import (
    REWEIGHTINGS,
    SD_PER_MEDIAN_DEVIATION,
    Polynomial,
    cauchy_weights,
    fit_polynomial,
)
from eyetrack_vr.gaze.volume.types import CENTRE, NORMAL, WIDEST_SLOPE, at_unit_depth, slopes_of

_PAIRS_PER_TARGET = 4


def _normals(readings: Array, frozen_eye: Optional[Polynomial]) -> Array:
    return unit(readings[:, NORMAL] if frozen_eye is None else frozen_eye(readings[:, CENTRE]))


class NormalSight(NamedTuple):
    """A line of sight by equation 2, and a stretch.

    Without refraction in the eye model, normals turn less than the eye does.
    """

    origin_mm: Array
    scene_from_camera: Array
    to_slopes: Polynomial
    frozen_eye: Optional[Polynomial]  # from centre to normal, to stand in for an eye model that keeps changing

    def slopes(self, readings: Array) -> Array:
        turned = _normals(readings, self.frozen_eye) @ self.scene_from_camera.T
        return np.clip(self.to_slopes(slopes_of(turned)), -WIDEST_SLOPE, WIDEST_SLOPE)


class CentreSight(NamedTuple):
    origin_mm: Array
    to_slopes: Polynomial

    def slopes(self, readings: Array) -> Array:
        return np.clip(self.to_slopes(readings[:, CENTRE]), -WIDEST_SLOPE, WIDEST_SLOPE)


Sight = Union[NormalSight, CentreSight]


def ray_along(sight: Sight, slopes: Array) -> Ray:
    return Ray(sight.origin_mm, unit(at_unit_depth(slopes)))


def _pairs(count: int) -> Tuple[Array, Array]:
    """Returns the indices of pairs of targets.

    The paper pairs each target with the next. Partners farther down the list also span the depths.
    """
    steps = np.linspace(1, count // 2, _PAIRS_PER_TARGET).astype(int)
    return np.tile(np.arange(count), len(steps)), ((np.arange(count) + steps[:, None]) % count).ravel()


def locate_eyeball_mm(normals: Array, targets_mm: Array, expected_mm: Array, sd_mm: float) -> Array:
    """Solves equation 1: the point from which the targets lie as far apart as the normals do, up to one gain.

    Without the gain, the fit makes up for normals that turn too little by moving the eye up to a metre back.
    """
    first, second = _pairs(len(normals))
    normal_chords = np.linalg.norm(normals[first] - normals[second], axis=1)

    def disparities(unknowns: Array) -> Array:
        directions = unit(targets_mm - unknowns[:3])
        target_chords = np.linalg.norm(directions[first] - directions[second], axis=1)
        differences: Array = normal_chords - unknowns[3] * target_chords
        return differences

    def residuals(unknowns: Array, weights: Array) -> Array:
        return np.append(weights * disparities(unknowns), (unknowns[:3] - expected_mm) / sd_mm)

    def jacobian(unknowns: Array, weights: Array) -> Array:
        distances_mm = np.linalg.norm(targets_mm - unknowns[:3], axis=1, keepdims=True)
        directions = (targets_mm - unknowns[:3]) / distances_mm
        chords = directions[first] - directions[second]
        lengths = np.linalg.norm(chords, axis=1, keepdims=True) + 1e-12
        along = chords / lengths
        turns = [
            (along - dot(along, directions[i])[:, None] * directions[i]) / distances_mm[i] for i in (first, second)
        ]
        by_unknown = np.hstack([unknowns[3] * (turns[0] - turns[1]), -lengths])
        return np.vstack([weights[:, None] * by_unknown, np.eye(3, 4) / sd_mm])

    unknowns = np.append(expected_mm, 1.0)
    for _ in range(4):
        errors = np.abs(disparities(unknowns))
        noise = SD_PER_MEDIAN_DEVIATION * np.median(errors) + 1e-6
        weights = np.sqrt(cauchy_weights(errors) / _PAIRS_PER_TARGET) / noise
        unknowns = least_squares(residuals, unknowns, args=(weights,), jac=jacobian, method="lm", ftol=1e-4).x
    return unknowns[:3]


def align(normals: Array, directions: Array) -> Array:
    """Solves equation 3 in closed form. The matrix may mirror, as normals and targets can differ in handedness."""
    weights = np.ones(len(normals))
    for _ in range(REWEIGHTINGS):
        left, _, right = np.linalg.svd(directions.T * weights @ normals)
        scene_from_camera: Array = left @ right
        weights = cauchy_weights(np.linalg.norm(normals @ scene_from_camera.T - directions, axis=1))
    return scene_from_camera


def fit_normal_sight(
    readings: Array, targets_mm: Array, expected_mm: Array, sd_mm: float, *, frozen: bool = False
) -> NormalSight:
    frozen_eye = fit_polynomial(readings[:, CENTRE], readings[:, NORMAL], quadratic=True) if frozen else None
    normals = _normals(readings, frozen_eye)
    origin_mm = locate_eyeball_mm(normals, targets_mm, expected_mm, sd_mm)
    scene_from_camera = align(normals, unit(targets_mm - origin_mm))
    stretch = fit_polynomial(slopes_of(normals @ scene_from_camera.T), slopes_of(targets_mm - origin_mm))
    return NormalSight(origin_mm, scene_from_camera, stretch, frozen_eye)


def fit_centre_sight(readings: Array, targets_mm: Array, origin_mm: Array) -> CentreSight:
    slopes = slopes_of(targets_mm - origin_mm)
    return CentreSight(origin_mm, fit_polynomial(readings[:, CENTRE], slopes, quadratic=True))
