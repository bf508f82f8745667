"""Notices that the frames come from another unit than the calibrated one, or from the other eye's camera."""

from typing import Optional

from eyetrack_vr.calibration.model import EyeModel
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.gaze.pose_solver import Solution
from eyetrack_vr.gaze.types import Status
from eyetrack_vr.optics.mounting import OTHER_UNIT, mounting_of

CONFIRMING_GLINTS, CONFIRMING_MISFIT = 4, 2.5  # no other ring puts so many glints so exactly in place
SURE_UP_LOGIT, UP_MEMORY_FRAMES = 1.5, 30
STRAY_GLINTS = 2


class UnitCheck:
    """For one unbroken stream of frames: plugging in a camera leaves a gap, after which there is a new check."""

    def __init__(self, model: EyeModel) -> None:
        self._leds, mounting = len(model.rig.leds_mm), mounting_of(model.rig)
        self._can_look_swapped = mounting.unit == OTHER_UNIT  # even when it is not
        self._up = complex(*model.rig.up_in_image(model.rotation_centre_mm))
        self._knows_up = model.up_logit > SURE_UP_LOGIT
        self._confirmed, self._frames, self._upright_logit = False, 0, 0.0

    def update(self, features: EyeFeatures, solution: Solution, likely_lights: int) -> Optional[Status]:
        """Returns what is wrong, or None."""
        fits = solution.glints_used >= CONFIRMING_GLINTS and solution.misfit < CONFIRMING_MISFIT
        self._confirmed |= fits
        self._frames += 1
        logit = (features.upright_up() * self._up.conjugate()).real
        self._upright_logit += (logit - self._upright_logit) / min(self._frames, UP_MEMORY_FRAMES)
        if fits:
            return None
        if features.swapped and not self._can_look_swapped and not self._confirmed:
            return Status.SWAPPED
        strays = self._leds >= 3 and min(likely_lights, self._leds) - solution.glints_used >= STRAY_GLINTS
        turned = self._knows_up and self._upright_logit < -SURE_UP_LOGIT
        return Status.OTHER_CAMERA if not self._confirmed and (strays or turned) else None
