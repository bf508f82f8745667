"""Targets and features in, profile out."""

import math
from contextlib import contextmanager
from datetime import datetime, timezone
from typing import Dict, Iterator, Mapping, Optional, Sequence

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.eye_fit import MIN_TARGETS, EyeFit, EyeResult
from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.model import typical_unity_eye_mm
from eyetrack_vr.calibration.profile import DEFAULT_NAME, Profile, Report, TargetReport
from eyetrack_vr.calibration.targets import Reference, Target, aspect_from_circles, aspect_if_square, group_targets
from eyetrack_vr.calibration.unknowns import RigPrior
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.optics.rig import nominal_rig

MIN_SPREAD_DEG = 2.0
FARTHEST_EYE_MM = 100.0
POOR_DEG = 0.8


def calibrate(
    references: Sequence[Reference],
    features: Sequence[EyeFeatures],
    *,
    unity_eyes_headset_mm: Optional[Mapping[int, Sequence[float]]] = None,
    rigs: Optional[Mapping[int, RigPrior]] = None,
    aspect: Optional[float] = None,
    name: str = DEFAULT_NAME,
) -> Profile:
    """Calibrates each eye that can be, and raises `CalibrationError` if neither can.

    `features` holds both eyes' frames in any order. Pass `aspect` where the client's is known: 1 if it divides by none.
    """
    targets = group_targets(references)
    check_spread(targets)
    known_aspect = aspect or aspect_from_circles(targets)
    targets = [target.with_aspect(known_aspect or 1.0) for target in targets]
    fits: Dict[int, EyeFit] = {}
    errors: Dict[int, CalibrationError] = {}
    results: Dict[int, EyeResult] = {}
    with np.errstate(all="ignore"):  # a wild trial step is rejected by its cost
        for eye_id in EYE_NAMES:
            frames = [frame for frame in features if frame.eye_id == eye_id]
            known = [*filter(None, [(rigs or {}).get(eye_id)]), RigPrior(nominal_rig())]
            eye_mm = unity_eye_mm(eye_id, unity_eyes_headset_mm or {})
            with _collecting(errors, eye_id):
                fits[eye_id] = EyeFit(targets, frames, eye_mm, known, aspect_known=bool(known_aspect))
        # One eye alone may also turn with the other because it squints.
        if fits and all(fit.looks_swapped() for fit in fits.values()):
            raise CalibrationError(Failure.SWAPPED)
        for eye_id, fit in fits.items():
            with _collecting(errors, eye_id):
                fit.drop_looks_elsewhere()
        fits = {eye_id: fit for eye_id, fit in fits.items() if eye_id not in errors}
        log_aspect = 0.0 if known_aspect or not fits else _choose_log_aspect(targets, list(fits.values()))
        for eye_id, fit in fits.items():
            with _collecting(errors, eye_id):
                results[eye_id] = fit.finish(log_aspect)
    if not results:
        # Failures are listed in the order of the steps, so this is the reason of the eye that got further.
        raise max(errors.values(), key=lambda error: list(Failure).index(error.failure))
    targets = [target.with_aspect(math.exp(log_aspect)) for target in targets]
    return Profile(
        name=name,
        created=datetime.now(timezone.utc).isoformat(timespec="seconds"),
        eyes={eye_id: result.model for eye_id, result in results.items()},
        report=_report(targets, results, errors, known_aspect or math.exp(log_aspect), rigs or {}),
    )


@contextmanager
def _collecting(errors: Dict[int, CalibrationError], eye_id: int) -> Iterator[None]:
    try:
        yield
    except CalibrationError as error:
        errors[eye_id] = error
    except np.linalg.LinAlgError:
        errors[eye_id] = CalibrationError(Failure.POOR_FIT, "the features fit no eye")


def check_spread(targets: Sequence[Target]) -> None:
    if len(targets) < MIN_TARGETS:
        raise CalibrationError(Failure.TOO_FEW_TARGETS, f"{len(targets)} arrived and {MIN_TARGETS} are needed")
    positions_mm = np.array([target.position_headset_mm for target in targets])
    if np.degrees(np.ptp(positions_mm[:, :2] / positions_mm[:, 2:], axis=0).min()) < MIN_SPREAD_DEG:
        raise CalibrationError(Failure.TOO_FEW_TARGETS, f"they must span {MIN_SPREAD_DEG:.0f}° across and down")


def unity_eye_mm(eye_id: int, given: Mapping[int, Sequence[float]]) -> Array:
    """Unity reports both eyes at the origin when it runs without a headset."""
    position_mm, typical_mm = np.array(given.get(eye_id, ()), float), typical_unity_eye_mm(eye_id)
    usable = position_mm.shape == (3,) and bool(np.isfinite(position_mm).all())
    usable = usable and np.abs(position_mm).max() < FARTHEST_EYE_MM and position_mm[0] / typical_mm[0] > 0.3
    return position_mm if usable else typical_mm


def _choose_log_aspect(targets: Sequence[Target], fits: Sequence[EyeFit]) -> float:
    """The eyes give the ratio to a few percent. If no division, or a square layout, agrees with them, it is exact."""
    estimates, sds = np.array([fit.log_aspect() for fit in fits]).T
    estimate = float(np.average(estimates, weights=sds**-2))
    nearest = min((0.0, math.log(aspect_if_square(targets) or 1.0)), key=lambda guess: abs(guess - estimate))
    return nearest if abs(nearest - estimate) < 2.5 * sds.min() else estimate


def _rig_warnings(eye_name: str, result: EyeResult, given: Optional[RigPrior]) -> Iterator[str]:
    if given and given.is_measured and result.known_rig is not given:
        yield f"The {eye_name} eye's glints do not fit the rig file, so it was not used."
    if not len(result.model.rig.leds_mm):
        yield f"The {eye_name} eye showed no LED reflections, so its gaze holds only while the headset stays in place."


def _report(
    targets: Sequence[Target],
    results: Mapping[int, EyeResult],
    errors: Mapping[int, CalibrationError],
    aspect: float,
    rigs: Mapping[int, RigPrior],
) -> Report:
    warnings = [f"The {EYE_NAMES[eye_id]} eye is not calibrated. {error}" for eye_id, error in sorted(errors.items())]
    for eye_id, result in results.items():
        warnings += _rig_warnings(EYE_NAMES[eye_id], result, rigs.get(eye_id))
        dropped = ", ".join(str(index + 1) for index in np.flatnonzero(~result.kept))
        if dropped:
            warnings.append(f"Targets dropped for the {EYE_NAMES[eye_id]} eye, which was shut or elsewhere: {dropped}.")
    error_deg = float(np.mean([result.model.error_deg for result in results.values()]))
    poor = max(result.model.error_deg for result in results.values()) > POOR_DEG
    if poor:
        warnings.append("The calibration is poor. Seat the headset so that all LEDs show, and calibrate again.")
    rows = [
        TargetReport(
            position_headset_mm=target.position_headset_mm.tolist(),
            misses_deg={
                eye_id: result.misses_deg[index].tolist()
                for eye_id, result in results.items()
                if np.isfinite(result.misses_deg[index]).all()
            },
            dropped_eyes=[eye_id for eye_id, result in results.items() if not result.kept[index]],
        )
        for index, target in enumerate(targets)
    ]
    return Report(error_deg, poor, aspect, rows, warnings)
