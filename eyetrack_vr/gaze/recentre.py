"""The bias correction of Chugh 2020 (6.1): two seconds on one target. It doubles as a check of the profile."""

import math
from typing import Dict, List, Mapping, NamedTuple, Sequence, Tuple

import numpy as np

from eyetrack_vr.arrays import unit
from eyetrack_vr.calibration.baseline import WearerBaseline
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.wearer_check import measure_baseline

DURATION_S, SETTLE_S = 2.0, 0.3
DEFAULT_TARGET_HEADSET_MM = (0.0, 0.0, 1000.0)
MIN_FRAMES, MIN_USABLE_SHARE = 5, 0.3
WANDERING_DEG, LARGEST_OFFSET_DEG = 2.0, 10.0
LARGEST_UNFORCED_SHIFT_DEG = 3.0
LARGEST_EYE_DIFFERENCE_DEG = 1.5  # a look at 0.7 m or at 1.7 m, where the target is at 1 m
SUSPECT_OFFSET_DEG, SUSPECT_MISFIT = 1.5, 3.0
WRONG_PERSON = "The profile may be another person's, or from another headset. If so, calibrate."
Shifts = Mapping[int, Tuple[float, float]]  # by eye: degrees rightwards and downwards


class Recentring(NamedTuple):
    profile: Profile  # shifted onto the target
    offsets_deg: Dict[int, float]
    warnings: List[str]
    baseline: WearerBaseline  # of this look


def recentre(
    profile: Profile,
    features: Sequence[EyeFeatures],
    target_headset_mm: Sequence[float] = DEFAULT_TARGET_HEADSET_MM,
    *,
    force: bool = False,
) -> Recentring:
    """Measures a look, and raises if its shift is more likely a look elsewhere than a bias of the tracker."""
    found = measure_look(profile, features, target_headset_mm)
    shifts_deg = [found.profile.eyes[eye_id].recentre_deg for eye_id in found.offsets_deg]
    apart_deg = float(np.linalg.norm(np.subtract(shifts_deg[0], shifts_deg[-1])))
    if apart_deg > LARGEST_EYE_DIFFERENCE_DEG:
        raise InputError(
            f"The eyes did not converge on the target: their misses differ by {apart_deg:.1f}°. "
            "Look at the target, and check that mm_pos gives its distance."
        )
    largest_deg = max(found.offsets_deg.values())
    if largest_deg > LARGEST_UNFORCED_SHIFT_DEG and not force:
        raise InputError(
            f"The gaze was {largest_deg:.1f}° from the target, and a recentring shifts it by "
            f"{LARGEST_UNFORCED_SHIFT_DEG:.0f}° at most. Look at the target, calibrate, or send force: true."
        )
    return found


def measure_look(
    profile: Profile, features: Sequence[EyeFeatures], target_headset_mm: Sequence[float] = DEFAULT_TARGET_HEADSET_MM
) -> Recentring:
    """Measures each eye's miss, without any earlier recentring. `features` are both eyes' frames of the look."""
    target_mm = np.array(target_headset_mm, float)
    if target_mm.shape != (3,) or not np.isfinite(target_mm).all() or target_mm[2] <= 0:
        raise InputError("the target of a recentring must be three numbers in mm, in front of the viewer")
    profile = undo_recentring(profile)
    mapper = GazeMapper(profile, check_wearer=False)
    gazes = [gaze for frame in features for gaze in mapper.update(frame)] + mapper.flush()
    moments = [gaze.sources for gaze in gazes if gaze.timestamp_s >= gazes[0].timestamp_s + SETTLE_S]
    shifts_deg, suspect = {}, False
    for eye_id, model in profile.eyes.items():
        states = [state for eyes in moments for state in eyes if state.eye_id == eye_id]
        usable = [state for state in states if state.confidence >= USABLE_CONFIDENCE]
        if len(usable) < max(MIN_FRAMES, MIN_USABLE_SHARE * len(states)):
            clear = [frame.confidence >= USABLE_CONFIDENCE for frame in features if frame.eye_id == eye_id]
            suspect |= sum(clear) > len(clear) / 2
            continue
        wanted = unit(target_mm - model.display.unity_eye_headset_mm)
        misses_deg = np.degrees(
            np.arcsin(wanted[:2]) - np.arcsin([state.ray_headset.direction[:2] for state in usable])
        )
        right_deg, down_deg = shifts_deg[eye_id] = tuple(np.median(misses_deg, axis=0).tolist())
        offset_deg = math.hypot(right_deg, down_deg)
        if np.median(np.linalg.norm(misses_deg - shifts_deg[eye_id], axis=1)) > WANDERING_DEG:
            raise InputError("The gaze did not rest. Look at the target for two seconds, and try again.")
        if offset_deg > LARGEST_OFFSET_DEG:
            raise InputError(f"The gaze was {offset_deg:.0f}° from the target. {WRONG_PERSON}")
        suspect |= offset_deg > SUSPECT_OFFSET_DEG
        suspect |= bool(np.median([state.misfit for state in usable]) > SUSPECT_MISFIT)
    if not shifts_deg:
        raise InputError(f"No eye fitted the profile. {WRONG_PERSON}" if suspect else "No eye was seen. Try again.")
    return Recentring(
        with_shifts(profile, shifts_deg),
        {eye_id: math.hypot(*shift_deg) for eye_id, shift_deg in shifts_deg.items()},
        [WRONG_PERSON] if suspect else [],
        measure_baseline(moments),
    )


def shifts_of(profile: Profile) -> Shifts:
    return {eye_id: model.recentre_deg for eye_id, model in profile.eyes.items()}


def largest_shift_deg(profile: Profile) -> float:
    return max(math.hypot(*shift_deg) for shift_deg in shifts_of(profile).values())


def with_shifts(profile: Profile, shifts_deg: Shifts) -> Profile:
    eyes = {one: model._replace(recentre_deg=shifts_deg.get(one, (0.0, 0.0))) for one, model in profile.eyes.items()}
    return profile._replace(eyes=eyes)


def undo_recentring(profile: Profile) -> Profile:
    return with_shifts(profile, {})
