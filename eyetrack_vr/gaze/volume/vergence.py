"""Direction and depth from two lines of sight."""

from typing import Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.gaze.rays import FARTHEST_GAZE_MM, NEAREST_GAZE_MM, nearness_per_mm
from eyetrack_vr.gaze.volume.eyeball import Sight, ray_along
from eyetrack_vr.gaze.volume.robust import RMS_PER_MEDIAN_LENGTH, SD_PER_MEDIAN_DEVIATION, fit_polynomial
from eyetrack_vr.gaze.volume.types import Estimate, TargetFixations, slopes_of

CUE_COUNT = 4
_ONE_PLANE_LOG_DEPTH_SD = 0.1
_RESOLVED_SDS = 3.0


class Vergence:
    """The meeting point of equations 4 to 7, with its depth trusted as far as the targets bear it out.

    Half a degree of noise sends the bare midpoint behind the head. So one over the depth is regressed on the
    measured value: exact rays pass unchanged, and noisy ones are drawn towards the depths of the targets.
    """

    def __init__(self, sights: Tuple[Sight, Sight], fixations: TargetFixations, middle_mm: Array) -> None:
        self._sights = sights
        offsets_mm = fixations.targets_mm - middle_mm
        dioptres = 1000 / offsets_mm[:, 2:]
        cues = self.cues(fixations.readings)
        self.spans_depths = bool(np.log(dioptres).std() > _ONE_PLANE_LOG_DEPTH_SD)
        # Targets on one plane say nothing about how disparity changes with depth.
        self._used = slice(None) if self.spans_depths else slice(0, 2)
        self._correction = fit_polynomial(cues[:, self._used], dioptres - cues[:, 3:])
        self.sd_dioptres = SD_PER_MEDIAN_DEVIATION * self._correction.typical_error + 1e-6
        # Beyond the farthest target, go only as far as vergence can tell from infinity.
        farthest_mm = min(1000 / min(dioptres.min(), _RESOLVED_SDS * self.sd_dioptres), FARTHEST_GAZE_MM)
        self._dioptre_limits = 1000 / farthest_mm, 1000 / NEAREST_GAZE_MM
        self.log_depth_limits = np.log([NEAREST_GAZE_MM, farthest_mm])
        self._slope_sd = (
            float(np.median(np.linalg.norm(cues[:, :2] - slopes_of(offsets_mm), axis=1))) * RMS_PER_MEDIAN_LENGTH
        )
        self._widest_disparity = np.abs(cues[:, 2]).max()

    def discord(self, cues: Array) -> Array:
        """Returns the error that the rays' difference in height implies, beyond that of any calibration target."""
        excess: Array = np.maximum(np.abs(cues[:, 2]) - self._widest_disparity, 0)
        return excess / 2

    def cues(self, readings: Array) -> Array:
        """(n, 4): the two slopes of the mean ray, the vertical disparity, and one over the depth in dioptres."""
        right, left = (sight.slopes(readings[:, eye_id]) for eye_id, sight in enumerate(self._sights))
        rays = ray_along(self._sights[0], right), ray_along(self._sights[1], left)
        dioptres = 1000 * nearness_per_mm(*rays) * 2 / (rays[0].direction[:, 2] + rays[1].direction[:, 2])
        return np.column_stack([(right + left) / 2, right[:, 1] - left[:, 1], dioptres])

    def estimate(self, readings: Array) -> Estimate:
        return self.estimate_from(self.cues(readings))

    def estimate_from(self, cues: Array) -> Estimate:
        dioptres = cues[:, 3] + self._correction(cues[:, self._used])[:, 0]
        dioptres = np.clip(dioptres, *self._dioptre_limits)
        slope_sd = np.hypot(self._slope_sd, self.discord(cues))
        return Estimate(cues[:, :2], np.log(1000 / dioptres), slope_sd, self.sd_dioptres / dioptres)
