"""The paper's two estimators with none of our changes, as far as its text defines them."""

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import least_squares, minimize
from scipy.spatial.distance import cdist

from eyetrack_vr.arrays import Array, dot, unit
from eyetrack_vr.gaze.rays import Ray, closest_approach
from eyetrack_vr.gaze.volume.eyeball import align
from eyetrack_vr.gaze.volume.types import CENTRE, NORMAL, TargetFixations, at_unit_depth, slopes_of


def _eyeball_mm(normals: Array, targets_mm: Array) -> Array:
    def equation_1(eyeball_m: Array) -> Array:
        directions = unit(targets_mm - 1000 * eyeball_m)
        disparities: Array = dot(normals[:-1], normals[1:]) - dot(directions[:-1], directions[1:])
        return disparities

    eyeball_mm: Array = 1000 * least_squares(equation_1, np.zeros(3), loss="soft_l1", f_scale=1e-3).x
    return eyeball_mm


def geometric(fixations: TargetFixations, streams: Array) -> Array:
    """Equations 1 to 7 for (targets, samples, 2, 5) readings."""
    rays = []
    for eye_id in (0, 1):
        normals = unit(fixations.readings[:, eye_id, NORMAL])
        origin_mm = _eyeball_mm(normals, fixations.targets_mm)
        scene_from_camera = align(normals, unit(fixations.targets_mm - origin_mm))
        rays.append(Ray(origin_mm, unit(streams[..., eye_id, NORMAL]) @ scene_from_camera.T))
    return closest_approach(*rays).midpoint_mm


def _regress(known: Array, outputs: Array, asked: Array) -> Array:
    def equation_8(inputs: Array, logs: Array) -> Array:
        kernel: Array = np.exp(2 * logs[0] - cdist(inputs, known, "sqeuclidean") / (2 * np.exp(2 * logs[1])))
        return kernel

    def precision(logs: Array) -> tuple[Array, float]:
        return _invert(equation_8(known, logs) + np.exp(2 * logs[2]) * np.eye(len(known)))

    def surprise(logs: Array) -> float:
        inverse, log_determinant = precision(logs)
        return float(np.vdot(centred, inverse @ centred) + centred.shape[1] * log_determinant)

    centred = outputs - outputs.mean(axis=0)
    # From the paper's start alone, the search can end with all of vergence taken for noise.
    starts = np.log([[1.5, 1.0, 0.1], [50.0, 0.5, 0.1]])
    fits = [minimize(surprise, start, bounds=[(-6, 6)] * 3, options={"ftol": 1e-5}) for start in starts]
    logs = min(fits, key=lambda fit: fit.fun).x
    predicted: Array = equation_8(asked, logs) @ (precision(logs)[0] @ centred) + outputs.mean(axis=0)
    return predicted


def regression(fixations: TargetFixations, streams: Array) -> Array:
    """One process for direction and one for depth on the four pupil coordinates; depth is a running mean."""
    known, asked = (readings[..., CENTRE].reshape(-1, 4) for readings in (fixations.readings, streams))
    slopes = _regress(known, slopes_of(fixations.targets_mm), asked).reshape(*streams.shape[:2], 2)
    depths_m = _regress(known, fixations.targets_mm[:, 2:] / 1000, asked).reshape(streams.shape[:2])
    filtered_m = depths_m.cumsum(axis=1) / np.arange(1, streams.shape[1] + 1)
    points_mm: Array = at_unit_depth(slopes) * 1000 * filtered_m[..., None]
    return points_mm


def _invert(covariance: Array) -> tuple[Array, float]:
    """Returns the inverse and the log determinant. The paper's fit has no priors, and gets close to singular."""
    factor, _ = lapack.dpotrf(covariance, lower=True)
    lower, _ = lapack.dpotri(factor, lower=True)
    return lower + np.tril(lower, -1).T, 2 * float(np.log(factor.diagonal()).sum())
