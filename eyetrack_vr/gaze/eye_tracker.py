"""Follows one calibrated eye through its frames."""

import math
from typing import Optional, Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.model import EyeModel
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.gaze.pose_solver import FREE_SD_MM, PoseSolver, Solution
from eyetrack_vr.gaze.rays import Ray
from eyetrack_vr.gaze.surrogate import DIAMETER, GAZE_ANGLES, OPTICAL_AXIS, PUPIL_CENTRE, ROTATION_CENTRE, VARIABLES
from eyetrack_vr.gaze.types import EyeState, Status
from eyetrack_vr.optics.camera import focal_ratio

WORTH_SOLVING = 0.2  # confidence in the pupil
SLIP_SD_MM, SLIP_SD_MM_PER_S = 0.2, 20.0
DRIFT_MM2_PER_S = 0.01
MOVED_CHI2, MOVEMENT_MEMORY_S = 12.0, 0.08
TIME_JUMP_S = 0.5
HALF_CONFIDENCE_SD_DEG, HALF_CONFIDENCE_MISFIT = 2.0, 9.0
PUPIL_ONLY_CONFIDENCE, PUPIL_ONLY_FADE_S, UNANCHORED_CONFIDENCE = 0.75, 15.0, 0.4
DISPUTED_CONFIDENCE, DISPUTED_MISFIT = 0.5, 2.0
PUPIL_DIAMETER_RANGE_MM = (1.0, 9.0)
SD_PER_MEAN_ERROR = 0.8  # of a round Gaussian
_IDENTITY = np.eye(3)


class EyeTracker:
    """Only the centre of rotation is steadied over time. The gaze itself is never smoothed."""

    def __init__(self, model: EyeModel) -> None:
        self.model, self._solver = model, PoseSolver(model)
        self._forget()
        ahead, centre_mm = np.array([0.0, 0.0, 1.0]), model.rotation_centre_mm
        self._last = EyeState(
            eye_id=model.display.eye_id,
            timestamp_s=-math.inf,
            status=Status.NO_PUPIL,
            confidence=0.0,
            ray_headset=Ray(model.display.unity_eye_headset_mm, ahead),
            sd_deg=model.error_deg,
            pupil_diameter_mm=None,
            openness=0.0,
            glints_used=0,
            misfit=0.0,
            rotation_centre_lens_mm=centre_mm,
            optical_axis_lens=ahead,
            pupil_centre_lens_mm=centre_mm + ahead * (model.anatomy.rotation_depth_mm - model.anatomy.pupil_depth_mm),
        )

    def update(self, features: EyeFeatures) -> EyeState:
        if not 0 <= features.timestamp_s - self._last.timestamp_s < TIME_JUMP_S:
            self._forget()
        self._last = self._track(features)
        return self._last

    def _forget(self) -> None:
        self._variables = np.zeros(VARIABLES)
        self._centre_mm, self._centre_covariance = self.model.rotation_centre_mm, _IDENTITY * FREE_SD_MM**2
        self._anchored_s, self._movement_mm2 = -math.inf, 0.0

    def _track(self, features: EyeFeatures) -> EyeState:
        if features.swapped:
            return self._lost(features, Status.SWAPPED)
        if features.pupil is None or not math.isfinite(sum(features.pupil)):
            return self._lost(features, Status.NO_PUPIL)
        if not features.confidence >= WORTH_SOLVING:
            return self._lost(features, Status.UNCLEAR)
        vector_px = self._in_calibrated_pixels(features)
        if vector_px is None:
            return self._lost(features, Status.OTHER_CAMERA)
        moved_sd_mm = min(SLIP_SD_MM + SLIP_SD_MM_PER_S * (features.timestamp_s - self._anchored_s), FREE_SD_MM)
        solution = self._solver.solve(vector_px, self._variables, self._centre_mm, moved_sd_mm)
        if not math.isfinite(solution.misfit):
            self._variables = np.zeros(VARIABLES)
            return self._lost(features, Status.POOR_FIT)

        self._variables, outputs = solution.variables, solution.outputs
        angle_slopes = solution.derivatives[:, GAZE_ANGLES]
        variance_rad2 = float((solution.covariance @ angle_slopes * angle_slopes).sum()) / 2
        sd_deg = math.degrees(math.sqrt(max(variance_rad2, 0))) * max(solution.misfit, 1)
        # Before a calibration the model is loose on purpose, which says nothing against this frame.
        tolerated_deg = max(HALF_CONFIDENCE_SD_DEG, self.model.error_deg)
        trust = 1 / (1 + (sd_deg / tolerated_deg) ** 4 + (solution.misfit / HALF_CONFIDENCE_MISFIT) ** 4)
        if _disputed(solution):
            trust = min(trust, DISPUTED_CONFIDENCE)
        if solution.glints_used >= 2:
            status, confidence = Status.TRACKING, features.confidence * trust
            if confidence >= USABLE_CONFIDENCE:
                outputs = self._steady(solution, features.timestamp_s)
        else:
            fading = PUPIL_ONLY_CONFIDENCE * math.exp((self._anchored_s - features.timestamp_s) / PUPIL_ONLY_FADE_S)
            status, confidence = Status.PUPIL_ONLY, min(features.confidence * trust, max(fading, UNANCHORED_CONFIDENCE))
        if min(features.confidence, features.confidence * trust) < USABLE_CONFIDENCE:
            status = Status.UNCLEAR if features.confidence < trust else Status.POOR_FIT

        diameter_mm = float(outputs[DIAMETER])
        measurable = PUPIL_DIAMETER_RANGE_MM[0] <= diameter_mm <= PUPIL_DIAMETER_RANGE_MM[1]
        return EyeState(
            eye_id=features.eye_id,
            timestamp_s=features.timestamp_s,
            status=status,
            confidence=confidence,
            ray_headset=Ray(self.model.display.unity_eye_headset_mm, self._direction(outputs[GAZE_ANGLES].tolist())),
            sd_deg=math.hypot(sd_deg, SD_PER_MEAN_ERROR * self.model.error_deg),
            pupil_diameter_mm=diameter_mm if measurable and status in (Status.TRACKING, Status.PUPIL_ONLY) else None,
            openness=features.openness,
            glints_used=solution.glints_used,
            misfit=solution.misfit,
            rotation_centre_lens_mm=outputs[ROTATION_CENTRE],
            optical_axis_lens=outputs[OPTICAL_AXIS],
            pupil_centre_lens_mm=outputs[PUPIL_CENTRE],
        )

    def _lost(self, features: EyeFeatures, status: Status) -> EyeState:
        return self._last._replace(
            timestamp_s=features.timestamp_s,
            status=status,
            confidence=0.0,
            pupil_diameter_mm=None,
            openness=features.openness,
            glints_used=0,
        )

    def _in_calibrated_pixels(self, features: EyeFeatures) -> Optional[Array]:
        vector_px, size_px = features.upright_vector_px(), self.model.camera.size_px
        if len(features.glints_px) != len(self.model.rig.leds_mm):
            return None
        if features.size_px == size_px:
            return vector_px
        ratio = focal_ratio(size_px, self.model.stated_focal_px, features.size_px, features.stated_focal_px)
        if ratio is None:
            return None
        points_px = (vector_px[3:].reshape(-1, 2) - (np.array(features.size_px) - 1) / 2) * ratio
        return np.concatenate([vector_px[:3] * ratio, (points_px + (np.array(size_px) - 1) / 2).ravel()])

    def _steady(self, solution: Solution, timestamp_s: float) -> Array:
        """A Kalman filter on the centre of rotation, which lets go as soon as the headset moves."""
        elapsed_s = min(timestamp_s - self._anchored_s, 60.0)
        slopes = solution.derivatives[:, ROTATION_CENTRE]
        shared = solution.covariance @ slopes * max(solution.misfit, 1) ** 2
        measured = slopes.T @ shared
        surprise_mm = self._centre_mm - solution.outputs[ROTATION_CENTRE]
        self._movement_mm2 *= math.exp(-elapsed_s / MOVEMENT_MEMORY_S)
        total = measured + self._centre_covariance + _IDENTITY * (DRIFT_MM2_PER_S * elapsed_s + self._movement_mm2)
        inverse = cv2.invert(total)[1]
        if surprise_mm @ inverse @ surprise_mm > MOVED_CHI2:
            self._movement_mm2 = 4 * float(surprise_mm @ surprise_mm)
            inverse = cv2.invert(total + _IDENTITY * self._movement_mm2)[1]
        outputs: Array = solution.outputs + (shared @ (inverse @ surprise_mm)) @ solution.derivatives
        self._centre_mm, self._anchored_s = outputs[ROTATION_CENTRE], timestamp_s
        self._centre_covariance = measured - measured @ inverse @ measured
        return outputs

    def _direction(self, angles_rad: Tuple[float, float]) -> Array:
        x = math.sin(angles_rad[0] + math.radians(self.model.recentre_deg[0]))
        y = math.sin(angles_rad[1] + math.radians(self.model.recentre_deg[1]))
        z = math.sqrt(max(1 - x * x - y * y, 0.1))
        direction: Array = np.array([x, y, z]) / math.sqrt(x * x + y * y + z * z)
        return direction


def _disputed(solution: Solution) -> bool:
    """Most glints were false, or the headset has jumped, or two glints fit only loosely and no third can decide."""
    if solution.glints_used == 2:
        return solution.glints_seen > 3 or solution.misfit > DISPUTED_MISFIT
    return solution.glints_used < 2 <= solution.glints_seen
