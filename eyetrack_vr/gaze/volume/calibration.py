"""From a client's targets and the pupil readings of that time to a fitted model."""

from typing import List, Mapping, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.calibrate import check_spread, unity_eye_mm
from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.profile import Report
from eyetrack_vr.calibration.targets import Reference, Target, aspect_from_circles, aspect_if_square, group_targets
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.gaze.volume.eyeball import fit_centre_sight, fit_normal_sight
from eyetrack_vr.gaze.volume.model import Method, VolumeModel
from eyetrack_vr.gaze.volume.report import volume_report
from eyetrack_vr.gaze.volume.types import (
    BESIDE_THE_CAMERA,
    MIN_TARGETS,
    EyePrior,
    EyeSample,
    TargetFixations,
    seen,
    slopes_of,
)
from eyetrack_vr.optics.camera import EYE_NAMES

_MIN_SAMPLES = 3
_UNITY_EYE_SD_MM = 1.0
_ELSEWHERE_DEG, _ELSEWHERE_MEDIANS = 3.0, 5.0
_FAILED_DEG, _FAILED_SHARE_OF_SPREAD = 6.0, 0.4
_DOUBTFUL_LOG_ASPECT = 0.06


class VolumeFit(NamedTuple):
    model: VolumeModel
    report: Report


def _median_readings(targets: Sequence[Target], samples: Sequence[EyeSample]) -> Array:
    if not samples:
        raise CalibrationError(Failure.NO_PUPILS)
    times_s = np.array([sample.timestamp_s for sample in samples])
    during = [(target.start_s <= times_s) & (times_s <= target.end_s) for target in targets]
    if not np.any(during):
        raise CalibrationError(Failure.CLOCKS_APART, f"they start {abs(targets[0].start_s - times_s[0]):.1f} s apart")
    values = np.array([sample.reading for sample in samples])
    readings = np.full((len(targets), 2, 5), np.nan)
    for eye_id in EYE_NAMES:
        usable = seen(values) & [one.eye_id == eye_id and one.confidence >= USABLE_CONFIDENCE for one in samples]
        for index, now in enumerate(during):
            if (usable & now).sum() >= _MIN_SAMPLES:
                readings[index, eye_id] = np.median(values[usable & now], axis=0)
    most = seen(readings).sum(axis=0).max()
    if most < MIN_TARGETS:
        raise CalibrationError(Failure.LOW_CONFIDENCE, f"it showed on {most} of {len(targets)} targets")
    return readings


def _followed(fixations: TargetFixations, eye_id: int, eye_mm: Array) -> Array:
    """Returns the targets that one eye looked at: none, if it strayed on most."""
    followed = seen(fixations.readings)[:, eye_id]
    if followed.sum() >= MIN_TARGETS:
        readings, targets_mm = fixations.select(followed)
        errors_deg = np.degrees(fit_centre_sight(readings[:, eye_id], targets_mm, eye_mm).to_slopes.errors)
        spread_deg = np.degrees(np.linalg.norm(slopes_of(targets_mm).std(axis=0)))
        typical_deg = np.median(errors_deg)
        steady = typical_deg < min(_FAILED_DEG, _FAILED_SHARE_OF_SPREAD * spread_deg)
        followed[followed.copy()] = steady & (errors_deg < max(_ELSEWHERE_DEG, _ELSEWHERE_MEDIANS * typical_deg))
    return followed if followed.sum() >= MIN_TARGETS else np.zeros_like(followed)


def _drop_strays(fixations: TargetFixations, eye_prior: EyePrior) -> Tuple[TargetFixations, List[str]]:
    readings, warnings = fixations.readings.copy(), []
    for eye_id, name in EYE_NAMES.items():
        followed = _followed(fixations, eye_id, eye_prior.positions_mm[eye_id])
        readings[~followed, eye_id] = np.nan
        if not followed.any():
            warnings.append(f"The {name} eye is not calibrated, so gaze has no depth.")
        elif not followed.all():
            dropped = ", ".join(str(index + 1) for index in np.flatnonzero(~followed))
            warnings.append(f"Targets dropped for the {name} eye, which was shut or elsewhere: {dropped}.")
    if not seen(readings).any():
        raise InputError("The eyes did not follow the targets. Check that the pupils are found, and try again.")
    return fixations._replace(readings=readings), warnings


def _log_aspect_by_eyes(fixations: TargetFixations, eye_prior: EyePrior) -> float:
    """Estimates the log of the client's aspect ratio.

    An eye turns alike across and down, so targets that move less one way were divided.
    """
    ratios = []
    for eye_id in np.flatnonzero(seen(fixations.readings).any(axis=0)):
        readings, targets_mm = fixations.select(seen(fixations.readings)[:, eye_id])
        stretch = fit_normal_sight(readings[:, eye_id], targets_mm, eye_prior.positions_mm[eye_id], eye_prior.sd_mm)
        gains = np.abs(stretch.to_slopes.coefficients[1:].diagonal()) / stretch.to_slopes.scale + 1e-9
        ratios.append(np.log(gains[0] / gains[1]))
    return float(np.mean(ratios))


def calibrate(
    method: Method,
    references: Sequence[Reference],
    samples: Sequence[EyeSample],
    *,
    unity_eyes_headset_mm: Optional[Mapping[int, Sequence[float]]] = None,
    aspect: Optional[float] = None,
) -> VolumeFit:
    """Raises `InputError`. Pass `aspect` where the client's is known: 1 if it divides y by none."""
    targets = group_targets(references)
    check_spread(targets)
    eye_prior = BESIDE_THE_CAMERA
    if unity_eyes_headset_mm:
        eye_prior = EyePrior(np.array([unity_eye_mm(i, unity_eyes_headset_mm) for i in EYE_NAMES]), _UNITY_EYE_SD_MM)
    shown = TargetFixations(
        _median_readings(targets, samples), np.array([target.position_headset_mm for target in targets])
    )
    sent, warnings = _drop_strays(shown, eye_prior)
    aspect = aspect or aspect_from_circles(targets)
    if not aspect:
        by_eyes = _log_aspect_by_eyes(sent, eye_prior)
        aspect = min((1.0, aspect_if_square(targets) or 1.0), key=lambda guess: abs(np.log(guess) - by_eyes))
        if abs(np.log(aspect) - by_eyes) > _DOUBTFUL_LOG_ASPECT:
            warnings.append(
                f"The eyes suggest that the client divided y by {np.exp(by_eyes):.2f}; {aspect:.2f} was undone. "
                "From Unity, use targets on circles or on a square grid."
            )
    targets_mm = sent.targets_mm * [1, aspect, 1]
    model = VolumeModel(method, sent._replace(targets_mm=targets_mm), eye_prior)
    return VolumeFit(model, volume_report(model, aspect, warnings, shown._replace(targets_mm=targets_mm)))
