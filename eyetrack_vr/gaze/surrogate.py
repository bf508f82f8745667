"""The forward model of one calibrated eye as a polynomial, so that a frame costs a few matrix products.

Its variables are chosen to make the optics nearly polynomial: the direction and inverse distance of the cornea
from the camera, the optical axis, and the pupil's diameter. Each runs from about -1 to 1.
"""

import itertools
from functools import lru_cache
from typing import Tuple

import numpy as np

from eyetrack_vr.algebra import product, solve
from eyetrack_vr.arrays import Array, dot, stack, unit
from eyetrack_vr.calibration.model import EyeModel
from eyetrack_vr.optics.eye import Pose, lens_from_eye, point_on_optical_axis_mm
from eyetrack_vr.optics.forward import pupil_centre_eye_mm
from eyetrack_vr.optics.rig import MAX_LEDS

VARIABLES = 6
DEGREE, HIGHEST_POWERS = 5, (3, 3, 3, 5, 5, 3)
SAMPLES = 1800
SHIFT_MM, NEARNESS, AXIS_SINE = 12.0, 0.33, 0.62
MIDDLE_DIAMETER_MM, DIAMETER_MM = 4.7, 3.5
LEAST_FACING = 0.33  # cosine between the optical axis and the camera; beyond it the pupil's far edge is out of sight

# Outputs, counted from the end; the measured vector comes before them.
ROTATION_CENTRE, OPTICAL_AXIS, PUPIL_CENTRE = slice(-24, -21), slice(-21, -18), slice(-18, -15)
GAZE_ANGLES, DIAMETER = slice(-15, -13), -13
GLINT_RADII_SQUARED = slice(-MAX_LEDS, None)  # from the optical axis, by LED

_POWERS = np.array([p for p in itertools.product(*(range(top + 1) for top in HIGHEST_POWERS)) if sum(p) <= DEGREE])
_EXPONENTS = np.arange(DEGREE + 1.0)
_PICKS = (_POWERS + np.arange(VARIABLES) * (DEGREE + 1)).T.copy()


class Surrogate:
    def __init__(self, model: EyeModel) -> None:
        self._model = model
        ahead = Pose(model.rotation_centre_mm, np.array([0.0, 0.0, 1.0]))
        cornea_mm = point_on_optical_axis_mm(model.anatomy, ahead, model.anatomy.cornea_radius_mm)
        self._resting_camera_mm = (cornea_mm - model.rig.camera_mm) @ model.rig.lens_from_upright_camera
        variables, terms = _design()
        pose = self.pose(variables)
        facing = dot(pose.optical_axis, unit(model.rig.camera_mm - pose.rotation_centre_mm))
        # Poses near the edge of sight are rare and bend the most, so they count for less.
        weights = np.clip((facing - LEAST_FACING) / 0.3, 0, 1) ** 4 + 1e-6
        with np.errstate(all="ignore"):
            outputs = self.exact(pose)
        weighted = terms.T * (weights * np.isfinite(outputs).all(axis=1))
        self._coefficients = solve(product(weighted, terms), product(weighted, np.nan_to_num(outputs))).astype(
            np.float32
        )

    def __call__(self, variables: Array) -> Array:
        """(7, outputs): the values, then their derivatives by each variable."""
        terms = (variables[:, None] ** _EXPONENTS).astype(np.float32).take(_PICKS).prod(axis=0)
        lowered, factors = _derivatives()
        # With twelve LEDs this is still too small a product to wake a thread pool.
        table: Array = (terms.take(lowered) * factors).dot(self._coefficients).astype(float)
        return table

    def pose(self, variables: Array) -> Pose:
        across, down, nearer, axis_x, axis_y, diameter = np.moveaxis(variables, -1, 0)
        rig, anatomy = self._model.rig, self._model.anatomy
        camera_mm = (self._resting_camera_mm + SHIFT_MM * stack(across, down, 0.0)) / (1 + NEARNESS * nearer)[..., None]
        axis = stack(AXIS_SINE * axis_x, AXIS_SINE * axis_y, np.sqrt(1 - AXIS_SINE**2 * (axis_x**2 + axis_y**2)))
        cornea_mm = rig.camera_mm + camera_mm @ rig.lens_from_upright_camera.T
        centre_mm = cornea_mm - (anatomy.rotation_depth_mm - anatomy.cornea_radius_mm) * axis
        return Pose(centre_mm, axis, MIDDLE_DIAMETER_MM + DIAMETER_MM * diameter)

    def exact(self, pose: Pose) -> Array:
        """The outputs that the polynomial stands for, for (n,) poses."""
        anatomy, gaze = self._model.anatomy, self._model.gaze_direction_headset(pose)
        pupil_mm = (lens_from_eye(pose) @ pupil_centre_eye_mm(anatomy, pose)[..., None])[..., 0]
        image = self._model.image(pose)
        columns = (
            image.vector_px(),
            pose.rotation_centre_mm,
            pose.optical_axis,
            point_on_optical_axis_mm(anatomy, pose, 0.0) + pupil_mm,
            np.arcsin(gaze[:, :2]),
            pose.pupil_diameter_mm,
            np.pad(image.glint_radius_mm**2, ((0, 0), (0, MAX_LEDS - len(self._model.rig.leds_mm)))),
        )
        return np.column_stack(columns)


@lru_cache(maxsize=None)
def _design() -> Tuple[Array, Array]:
    # The legacy generator gives the same numbers in every numpy, and so the same gaze in Capture and afterwards.
    variables = np.random.RandomState(0).uniform(-1, 1, (2 * SAMPLES, VARIABLES))
    variables = variables[np.hypot(variables[:, 3], variables[:, 4]) < 1.05][:SAMPLES]
    powers = (variables[..., None] ** _EXPONENTS).reshape(SAMPLES, -1).T.copy()
    return variables, np.array([powers[picks].prod(axis=0) for picks in _PICKS.T]).T


@lru_cache(maxsize=None)
def _derivatives() -> Tuple[Array, Array]:
    """Each term, and its derivative by each variable, as the index of another term and a factor."""
    index = {tuple(powers): row for row, powers in enumerate(_POWERS.tolist())}
    steps = np.eye(VARIABLES + 1, VARIABLES, -1, int)
    lowered = [[index[tuple(powers)] for powers in np.maximum(_POWERS - step, 0).tolist()] for step in steps]
    return np.array(lowered), np.vstack([np.ones(len(_POWERS)), _POWERS.T]).astype(np.float32)
