"""Fits either estimator to whichever eyes the calibration saw."""

import enum
from typing import Dict, Optional, Union

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.volume.eyeball import CentreSight, Sight, fit_centre_sight, fit_normal_sight
from eyetrack_vr.gaze.volume.regression import Regression
from eyetrack_vr.gaze.volume.robust import RMS_PER_MEDIAN_LENGTH
from eyetrack_vr.gaze.volume.types import (
    BESIDE_THE_CAMERA,
    MAX_TARGETS,
    MIN_TARGETS,
    Estimate,
    EyePrior,
    TargetFixations,
    at_unit_depth,
    seen,
    slopes_of,
)
from eyetrack_vr.gaze.volume.vergence import Vergence

_FROZEN_WITHIN_TIMES_THE_ERROR = 1.2
_HELD_DEPTH_SD_PER_MM = 0.5e-3  # half a dioptre


class Method(enum.Enum):
    GEOMETRIC = "geometric"
    REGRESSION = "regression"


class VolumeModel:
    """The same fixations always give the same model, so they are all that needs storing."""

    def __init__(self, method: Method, fixations: TargetFixations, eye_prior: EyePrior = BESIDE_THE_CAMERA) -> None:
        present = seen(fixations.readings)
        if len(present) > MAX_TARGETS:
            raise InputError(f"The scene-volume estimators take up to {MAX_TARGETS} targets, not {len(present)}.")
        if present.sum(axis=0).max() < MIN_TARGETS:
            raise InputError(f"The scene-volume estimators need one eye seen on {MIN_TARGETS} targets or more.")
        self.method, self.fixations, self.eye_prior = method, fixations, eye_prior
        self._own = {
            eye_id: fixations.select(present[:, eye_id]) for eye_id in (0, 1) if present[:, eye_id].sum() >= MIN_TARGETS
        }
        self._both = fixations.select(present[:, 0] & present[:, 1])
        by_normals = self._fit_normal_sights(frozen=False)
        self.origins_mm = np.array(eye_prior.positions_mm, dtype=float)
        for eye_id, sight in by_normals.items():
            self.origins_mm[eye_id] = sight.origin_mm
        self.middle_mm = self.origins_mm.mean(axis=0)
        self.usual_log_depth = float(np.log(np.median(fixations.targets_mm[:, 2]) - self.middle_mm[2]))
        self.sights: Dict[int, Sight] = by_normals
        self.binocular: Optional[Union[Vergence, Regression]] = None
        if method is Method.GEOMETRIC:
            self._fit_geometric(by_normals)
        else:
            self._fit_regression(by_normals)

    def _fit_normal_sights(self, *, frozen: bool) -> Dict[int, Sight]:
        positions_mm, sd_mm = self.eye_prior
        return {
            eye_id: fit_normal_sight(readings[:, eye_id], targets_mm, positions_mm[eye_id], sd_mm, frozen=frozen)
            for eye_id, (readings, targets_mm) in self._own.items()
        }

    def refit_sight(self, eye_id: int, fixations: TargetFixations) -> Sight:
        """Fits one eye's kind of line of sight to other targets."""
        sight, readings = self.sights[eye_id], fixations.readings[:, eye_id]
        if isinstance(sight, CentreSight):
            return fit_centre_sight(readings, fixations.targets_mm, sight.origin_mm)
        expected_mm, frozen = self.eye_prior.positions_mm[eye_id], sight.frozen_eye is not None
        return fit_normal_sight(readings, fixations.targets_mm, expected_mm, self.eye_prior.sd_mm, frozen=frozen)

    def _vergence(self, sights: Dict[int, Sight]) -> Vergence:
        return Vergence((sights[0], sights[1]), self._both, self.middle_mm)

    def _fit_geometric(self, by_normals: Dict[int, Sight]) -> None:
        if len(self._both.readings) < MIN_TARGETS:
            return
        by_frozen_normals = self._fit_normal_sights(frozen=True)
        self.binocular, frozen = self._vergence(by_normals), self._vergence(by_frozen_normals)
        # Each refit of a live eye model upsets vergence, so it stays only where it is clearly the better.
        if frozen.sd_dioptres < _FROZEN_WITHIN_TIMES_THE_ERROR * self.binocular.sd_dioptres:
            self.sights, self.binocular = by_frozen_normals, frozen

    def _fit_regression(self, by_normals: Dict[int, Sight]) -> None:
        self.sights = {
            eye_id: fit_centre_sight(readings[:, eye_id], targets_mm, self.origins_mm[eye_id])
            for eye_id, (readings, targets_mm) in self._own.items()
        }
        if len(self._both.readings) >= MIN_TARGETS:
            vergences = self._vergence(self.sights), self._vergence(by_normals)
            self.binocular = Regression(*vergences, self._both, self.middle_mm)

    def monocular(self, eye_id: int, reading: Array, log_depth: Array) -> Estimate:
        """Returns one eye's ray, cut at a depth from elsewhere."""
        sight = self.sights[eye_id]
        from_middle_mm = sight.origin_mm - self.middle_mm
        reach_mm = np.exp(log_depth)[:, None] - from_middle_mm[2]
        slopes = slopes_of(from_middle_mm + reach_mm * at_unit_depth(sight.slopes(reading[None])))
        parallax_sd = abs(from_middle_mm[0]) * _HELD_DEPTH_SD_PER_MM
        slope_sd = np.full(len(slopes), np.hypot(RMS_PER_MEDIAN_LENGTH * sight.to_slopes.typical_error, parallax_sd))
        return Estimate(slopes, log_depth, slope_sd, np.full(len(slopes), np.inf))

    def points_mm(self, estimate: Estimate) -> Array:
        points_mm: Array = self.middle_mm + at_unit_depth(estimate.slopes) * np.exp(estimate.log_depth)[:, None]
        return points_mm
