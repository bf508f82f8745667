"""Calibrates one eye: the steps around the least-squares fit, and the verdict on it."""

import math
from typing import NamedTuple, Optional, Sequence, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration import unknowns
from eyetrack_vr.calibration.adjustment import GLINT_ROWS, MISS, WOBBLE, Adjustment
from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.fixations import find_fixations
from eyetrack_vr.calibration.model import EyeModel, Noise
from eyetrack_vr.calibration.rig_search import find_start
from eyetrack_vr.calibration.targets import Target
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.display import Display
from eyetrack_vr.optics.forward import GLINTS

MIN_TARGETS = 5
MIN_SHARE_OF_TARGETS = 0.5
LOOKED_ELSEWHERE_DEG, LOOKED_ELSEWHERE_MEDIANS, NEVER_ON_TARGET_DEG = 1.5, 4.0, 4.0
FAILED_DEG = 2.5
SPECTACLES_SDS, WEAKEST_SPECTACLES_DIOPTRES = 2.5, 1.25
TELLING_PARALLAX_DEG = 1.0
SWAPPED_SLOPE = 1.4  # of the miss over the parallax: 2 for the other eye, and 1 for an eye that does not converge
STATED_LOG_FOCAL_SD = 0.03
MOST_ANATOMY_SDS = 6.0
# However clean the calibration's frames were, a glint that crosses the pupil's edge later is this unsure.
LEAST_NOISE = Noise(shape_px=0.1, centre_px=0.05, glint_px=0.1)


class EyeResult(NamedTuple):
    model: EyeModel
    misses_deg: Array  # (targets, 2) when left out; NaN where the eye was not seen
    kept: Array  # (targets,)
    known_rig: Optional[unknowns.RigPrior]  # the one that the lights fitted


class EyeFit:
    def __init__(
        self,
        targets: Sequence[Target],
        features: Sequence[EyeFeatures],
        unity_eye_headset_mm: Array,
        known: Sequence[unknowns.RigPrior],
        *,
        aspect_known: bool,
    ) -> None:
        self._count = len(targets)
        self._needed = max(MIN_TARGETS, math.ceil(MIN_SHARE_OF_TARGETS * len(targets)))
        self._fixations = fixations = find_fixations(targets, features, self._needed)
        self._targets_mm = targets_mm = np.array(
            [targets[index].position_headset_mm for index in fixations.target_indices]
        )
        display = Display(fixations.example.eye_id, unity_eye_headset_mm, known[0].rig.typical_cornea_centre_mm)
        start = find_start(fixations, display.screen_point_lens_mm(targets_mm), known)
        self._known_rig = start.known
        model = start.model._replace(display=start.model.display._replace(unity_eye_headset_mm=unity_eye_headset_mm))
        self._fit = fit = Adjustment(model, start.prior, start.vectors_px, targets_mm)
        if not aspect_known:
            fit.prior_sd[unknowns.LOG_ASPECT] = unknowns.FREE_LOG_ASPECT_SD
        fit.solve(loosened=15.0, steps=4)
        fit.solve(loosened=3.0, steps=4)
        self._settle()

    def looks_swapped(self) -> bool:
        """Tells whether this is the other eye: it turns the wrong way when targets come nearer.

        Where the targets cannot tell, the add-on does: its ring is mirrored, and it looks from the side of the nose.
        """
        model = self._fit.model()
        parallax_deg = np.degrees(model.display.unity_eye_headset_mm[0] / self._targets_mm[:, 2])
        parallax_deg -= parallax_deg.mean()
        if np.ptp(parallax_deg) > TELLING_PARALLAX_DEG:
            misses_deg = self._fit.left_out_misses_deg()[:, 0]
            first, second = np.nonzero(parallax_deg[:, None] - parallax_deg > TELLING_PARALLAX_DEG / 2)
            slopes = (misses_deg[first] - misses_deg[second]) / (parallax_deg[first] - parallax_deg[second])
            return bool(np.median(slopes) > SWAPPED_SLOPE)
        other_side = model.rig.camera_mm[0] < model.rotation_centre_mm[0] or model.anatomy.kappa_x_deg > 0
        return self._fixations.swapped_share > 0.5 and not model.rig.mirrored and bool(other_side)

    def log_aspect(self) -> Tuple[float, float]:
        """What the eye's own turns say of the targets' vertical scale: estimate and standard deviation."""
        return self._estimate(unknowns.LOG_ASPECT)

    def finish(self, log_aspect: float) -> EyeResult:
        fit = self._fit
        fit.prior_mean[unknowns.LOG_ASPECT], fit.prior_sd[unknowns.LOG_ASPECT] = log_aspect, unknowns.FIXED
        self._fit_spectacles()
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
        parts_px = np.array([self._fixations.jitter, fit.sd[: GLINT_ROWS + 1], LEAST_NOISE])
        noise = Noise(*np.linalg.norm(parts_px, axis=0).tolist())
        model = fit.model()
        up_logit = (self._fixations.up * complex(*model.rig.up_in_image(model.rotation_centre_mm)).conjugate()).real
        with_spectacles = fit.prior_sd[unknowns.SPECTACLES_DIOPTRES] > unknowns.FIXED
        power_dioptres = float(model.spectacles_dioptres) if with_spectacles else 0.0
        model = model._replace(noise=noise, error_deg=error_deg, spectacles_dioptres=power_dioptres, up_logit=up_logit)
        return EyeResult(model, misses_deg, kept, self._known_rig)

    def _fit_spectacles(self) -> None:
        """Most wearers have none, and an unknown that is not needed costs accuracy. So a weak lens counts as none."""
        fit, index = self._fit, unknowns.SPECTACLES_DIOPTRES
        fit.prior_sd[index] = unknowns.FREE_SPECTACLES_SD_DIOPTRES
        self._settle()
        power_dioptres, sd_dioptres = self._estimate(index)
        if abs(power_dioptres) < max(SPECTACLES_SDS * sd_dioptres, WEAKEST_SPECTACLES_DIOPTRES):
            fit.prior_sd[index] = unknowns.FIXED
            fit.solve(steps=3)

    def _estimate(self, index: int) -> Tuple[float, float]:
        return float(self._fit.shared[index]), math.sqrt(self._fit.covariance()[index, index])

    def _settle(self) -> None:
        for _ in range(3):
            self._fit.solve(steps=3)
            self._fit.estimate_noise()
        self._fit.solve()

    def drop_looks_elsewhere(self) -> None:
        """Cuts the link to the gaze of each target that the eye was not on. Such a target still shows the rig."""
        for _ in range(2):
            errors_deg = np.linalg.norm(self._fit.left_out_misses_deg(), axis=1)
            limit_deg = np.clip(
                LOOKED_ELSEWHERE_MEDIANS * np.median(errors_deg), LOOKED_ELSEWHERE_DEG, NEVER_ON_TARGET_DEG
            )
            # Without its glints, a target's gaze is less sure, and that is not the wearer's doing.
            with_glints = self._fit.used[:, GLINTS.start : WOBBLE.start].any(axis=1)
            on_target = errors_deg < np.where(with_glints | ~with_glints.any(), limit_deg, NEVER_ON_TARGET_DEG)
            if on_target.sum() < self._needed:
                raise CalibrationError(Failure.POOR_FIT, f"they were on {on_target.sum()} of {self._count}")
            if (on_target == self._fit.used[:, MISS.start]).all():
                return
            self._fit.used[:, MISS] = on_target[:, None]
            self._settle()
