"""Calibrates one eye: the steps around the least-squares fit, and the verdict on it."""

import math
from typing import NamedTuple, Sequence, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration import unknowns
from eyetrack_vr.calibration.adjustment import GLINT_ROWS, MISS, Adjustment
from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.fixations import find_fixations
from eyetrack_vr.calibration.model import EyeModel, Noise, provisional_model
from eyetrack_vr.calibration.targets import Target
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.forward import CENTRE, GLINTS, SHAPE

MIN_TARGETS = 5
MIN_SHARE_OF_TARGETS = 0.5
LOOKED_ELSEWHERE_DEG, LOOKED_ELSEWHERE_MEDIANS, NEVER_ON_TARGET_DEG = 1.5, 4.0, 4.0
FAILED_DEG = 2.5
STATED_LOG_FOCAL_SD = 0.03
MOST_ANATOMY_SDS = 6.0
# However clean the calibration's frames were, a glint that crosses the pupil's edge later is this unsure.
LEAST_NOISE = Noise(shape_px=0.1, centre_px=0.05, glint_px=0.1)


class EyeResult(NamedTuple):
    model: EyeModel
    misses_deg: Array  # (targets, 2) when left out; NaN where the eye was not seen
    kept: Array  # (targets,)


class EyeFit:
    def __init__(
        self,
        targets: Sequence[Target],
        features: Sequence[EyeFeatures],
        unity_eye_headset_mm: Array,
        prior: unknowns.RigPrior,
        *,
        aspect_known: bool,
    ) -> None:
        self._count = len(targets)
        self._needed = max(MIN_TARGETS, math.ceil(MIN_SHARE_OF_TARGETS * len(targets)))
        self._fixations = fixations = find_fixations(targets, features, self._needed)
        if len(fixations.example.glints_px) != len(prior.rig.leds_mm):
            raise CalibrationError(Failure.NO_GLINTS, "the rig and the network differ in their number of LEDs")
        start = provisional_model(prior.rig, fixations.example, fixations.vectors_px)
        start = start._replace(display=start.display._replace(unity_eye_headset_mm=unity_eye_headset_mm))
        targets_mm = np.array([targets[index].position_headset_mm for index in fixations.target_indices])
        self._fit = fit = Adjustment(start, prior, fixations.vectors_px, targets_mm)
        if not aspect_known:
            fit.prior_sd[unknowns.LOG_ASPECT] = unknowns.FREE_LOG_ASPECT_SD
        fit.solve(loosened=15.0, steps=4)
        fit.solve(loosened=3.0, steps=4)
        self._settle()
        self._drop_looks_elsewhere()

    def log_aspect(self) -> Tuple[float, float]:
        """What the eye's own turns say of the targets' vertical scale: estimate and standard deviation."""
        return self._estimate(unknowns.LOG_ASPECT)

    def finish(self, log_aspect: float) -> EyeResult:
        fit = self._fit
        fit.prior_mean[unknowns.LOG_ASPECT], fit.prior_sd[unknowns.LOG_ASPECT] = log_aspect, unknowns.FIXED
        # Pupil's focal length is either about right or far off. It counts only where the eye agrees with it.
        stated_px, (log_focal, log_focal_sd) = (
            self._fixations.example.stated_focal_px,
            self._estimate(unknowns.LOG_FOCAL),
        )
        if stated_px and abs(math.log(stated_px) - log_focal) < 2.5 * log_focal_sd:
            fit.prior_mean[unknowns.LOG_FOCAL] = math.log(stated_px)
            fit.prior_sd[unknowns.LOG_FOCAL] = STATED_LOG_FOCAL_SD
        self._settle()

        misses_deg, kept = np.full((self._count, 2), np.nan), np.zeros(self._count, bool)
        misses_deg[self._fixations.target_indices] = fit.left_out_misses_deg()
        kept[self._fixations.target_indices] = fit.used[:, MISS.start]
        error_deg = float(np.linalg.norm(misses_deg[kept], axis=1).mean())
        strangeness = np.abs((fit.shared - fit.prior_mean) / fit.prior_sd)[unknowns.ANATOMY].max()
        if not (error_deg < FAILED_DEG and strangeness < MOST_ANATOMY_SDS):
            raise CalibrationError(Failure.POOR_FIT, f"no real eye fits them; the error is {error_deg:.1f}°")
        jitter_px = [np.nanmedian(self._fixations.jitter_px[part]) for part in (SHAPE, CENTRE, GLINTS)]
        parts_px = np.array([np.nan_to_num(jitter_px), fit.sd[: GLINT_ROWS + 1], LEAST_NOISE])
        noise = Noise(*np.linalg.norm(parts_px, axis=0).tolist())
        return EyeResult(fit.model()._replace(noise=noise, error_deg=error_deg), misses_deg, kept)

    def _estimate(self, index: int) -> Tuple[float, float]:
        return float(self._fit.shared[index]), math.sqrt(self._fit.covariance()[index, index])

    def _settle(self) -> None:
        for _ in range(3):
            self._fit.solve(steps=3)
            self._fit.estimate_noise()
        self._fit.solve()

    def _drop_looks_elsewhere(self) -> None:
        """Such a target still shows the rig and the eye, so only its link to the gaze is cut."""
        for _ in range(2):
            errors_deg = np.linalg.norm(self._fit.left_out_misses_deg(), axis=1)
            limit_deg = np.clip(
                LOOKED_ELSEWHERE_MEDIANS * np.median(errors_deg), LOOKED_ELSEWHERE_DEG, NEVER_ON_TARGET_DEG
            )
            on_target = errors_deg < limit_deg
            if on_target.sum() < self._needed:
                raise CalibrationError(Failure.POOR_FIT, f"they were on {on_target.sum()} of {self._count}")
            if (on_target == self._fit.used[:, MISS.start]).all():
                return
            self._fit.used[:, MISS] = on_target[:, None]
            self._settle()
