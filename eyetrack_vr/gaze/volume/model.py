"""Fits either estimator to whichever eyes the calibration saw."""

import enum
from typing import Dict, Optional, Union

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.volume.eyeball import NormalSight, Sight, fit_centre_sight, fit_normal_sight
from eyetrack_vr.gaze.volume.regression import Regression
from eyetrack_vr.gaze.volume.robust import RMS_PER_MEDIAN_LENGTH
from eyetrack_vr.gaze.volume.types import (
    BESIDE_THE_CAMERA,
    MAX_TARGETS,
    MIN_TARGETS,
    Estimate,
    EyePrior,
    Fixations,
    at_unit_depth,
    seen,
    slopes_of,
)
from eyetrack_vr.gaze.volume.vergence import Vergence


class Method(enum.Enum):
    GEOMETRIC = "geometric"
    REGRESSION = "regression"


class VolumeModel:
    """The same fixations always give the same model, so they are all that needs storing."""

    def __init__(self, method: Method, fixations: Fixations, eye_prior: EyePrior = BESIDE_THE_CAMERA) -> None:
        present = seen(fixations.readings)
        if len(present) > MAX_TARGETS:
            raise InputError(f"The scene-volume estimators take up to {MAX_TARGETS} targets, not {len(present)}.")
        if present.sum(axis=0).max() < MIN_TARGETS:
            raise InputError(f"The scene-volume estimators need one eye seen on {MIN_TARGETS} targets or more.")
        self.method, self.fixations, self.eye_prior = method, fixations, eye_prior
        self.origins_mm = np.array(eye_prior.positions_mm, dtype=float)
        self.sights: Dict[int, Sight] = {}
        by_normals: Dict[int, NormalSight] = {}
        for eye_id in (0, 1):
            readings, targets_mm = fixations.select(present[:, eye_id])
            if len(readings) >= MIN_TARGETS:
                own = readings[:, eye_id]
                sight = by_normals[eye_id] = fit_normal_sight(own, targets_mm, self.origins_mm[eye_id], eye_prior.sd_mm)
                self.origins_mm[eye_id] = sight.origin_mm
                self.sights[eye_id] = (
                    sight if method is Method.GEOMETRIC else fit_centre_sight(own, targets_mm, sight.origin_mm)
                )
        self.middle_mm = self.origins_mm.mean(axis=0)
        self.usual_log_depth = float(np.log(np.median(fixations.targets_mm[:, 2]) - self.middle_mm[2]))

        self.binocular: Optional[Union[Vergence, Regression]] = None
        both = fixations.select(present[:, 0] & present[:, 1])
        if len(both.readings) >= MIN_TARGETS:
            self.binocular = Vergence((by_normals[0], by_normals[1]), both, self.middle_mm)
            if method is Method.REGRESSION:
                by_centres = Vergence((self.sights[0], self.sights[1]), both, self.middle_mm)
                self.binocular = Regression(by_centres, self.binocular, both, self.middle_mm)

    def monocular(self, eye_id: int, readings: Array, log_depth: Array) -> Estimate:
        """One eye's ray, cut at a depth from elsewhere."""
        sight = self.sights[eye_id]
        from_middle_mm = sight.origin_mm - self.middle_mm
        reach_mm = np.exp(log_depth)[:, None] - from_middle_mm[2]
        slopes = slopes_of(from_middle_mm + reach_mm * at_unit_depth(sight.slopes(readings[:, eye_id])))
        slope_sd = np.full(len(slopes), RMS_PER_MEDIAN_LENGTH * sight.to_slopes.typical_error)
        return Estimate(slopes, log_depth, slope_sd, np.full(len(slopes), np.inf))

    def points_mm(self, estimate: Estimate) -> Array:
        points_mm: Array = self.middle_mm + at_unit_depth(estimate.slopes) * np.exp(estimate.log_depth)[:, None]
        return points_mm
