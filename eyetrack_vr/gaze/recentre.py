"""The bias correction of Chugh 2020 (6.1): two seconds on one target. It doubles as a check of the profile."""

from typing import Dict, List, NamedTuple, Sequence

import numpy as np

from eyetrack_vr.arrays import unit
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.gaze.eye_tracker import EyeTracker

DURATION_S, SETTLE_S = 2.0, 0.3
DEFAULT_TARGET_HEADSET_MM = (0.0, 0.0, 1000.0)
MIN_FRAMES, MIN_USABLE_SHARE = 5, 0.3
WANDERING_DEG, LARGEST_OFFSET_DEG = 2.0, 10.0
SUSPECT_OFFSET_DEG, SUSPECT_MISFIT = 1.5, 3.0
WRONG_PERSON = "The profile may be another person's, or from another headset. If so, calibrate."


class Recentring(NamedTuple):
    profile: Profile
    offsets_deg: Dict[int, float]
    warnings: List[str]


def recentre(
    profile: Profile, features: Sequence[EyeFeatures], target_headset_mm: Sequence[float] = DEFAULT_TARGET_HEADSET_MM
) -> Recentring:
    """`features` are both eyes' frames from the start of the look. It replaces any earlier recentring."""
    target_mm = np.array(target_headset_mm, float)
    if target_mm.shape != (3,) or not np.isfinite(target_mm).all() or target_mm[2] <= 0:
        raise InputError("the target of a recentring must be three numbers in mm, in front of the viewer")
    eyes, offsets_deg, suspect = dict(undo_recentring(profile).eyes), {}, False
    for eye_id, model in list(eyes.items()):
        frames, tracker = [frame for frame in features if frame.eye_id == eye_id], EyeTracker(model)
        states = [
            state for state in map(tracker.update, frames) if state.timestamp_s >= frames[0].timestamp_s + SETTLE_S
        ]
        usable = [state for state in states if state.confidence >= USABLE_CONFIDENCE]
        if len(usable) < max(MIN_FRAMES, MIN_USABLE_SHARE * len(states)):
            suspect |= sum(frame.confidence >= USABLE_CONFIDENCE for frame in frames) > len(frames) / 2
            continue
        wanted = unit(target_mm - model.display.unity_eye_headset_mm)
        misses_deg = np.degrees(
            np.arcsin(wanted[:2]) - np.arcsin([state.ray_headset.direction[:2] for state in usable])
        )
        offset_deg = np.median(misses_deg, axis=0)
        offsets_deg[eye_id] = float(np.linalg.norm(offset_deg))
        if np.median(np.linalg.norm(misses_deg - offset_deg, axis=1)) > WANDERING_DEG:
            raise InputError("The gaze did not rest. Look at the target for two seconds, and try again.")
        if offsets_deg[eye_id] > LARGEST_OFFSET_DEG:
            raise InputError(f"The gaze was {offsets_deg[eye_id]:.0f}° from the target. {WRONG_PERSON}")
        suspect |= offsets_deg[eye_id] > SUSPECT_OFFSET_DEG
        suspect |= bool(np.median([state.misfit for state in usable]) > SUSPECT_MISFIT)
        eyes[eye_id] = model._replace(recentre_deg=(float(offset_deg[0]), float(offset_deg[1])))
    if not offsets_deg:
        raise InputError(f"No eye fitted the profile. {WRONG_PERSON}" if suspect else "No eye was seen. Try again.")
    return Recentring(profile._replace(eyes=eyes), offsets_deg, [WRONG_PERSON] if suspect else [])


def undo_recentring(profile: Profile) -> Profile:
    eyes = {eye_id: model._replace(recentre_deg=(0.0, 0.0)) for eye_id, model in profile.eyes.items()}
    return profile._replace(eyes=eyes)
