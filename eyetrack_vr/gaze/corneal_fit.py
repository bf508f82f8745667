"""Fits a profile, and tries it on its own frames before anybody uses it."""

from datetime import datetime, timezone
from typing import Any, Dict, List, Sequence

import numpy as np

from eyetrack_vr.calibration.calibrate import calibrate
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.calibration.targets import Reference, group_targets
from eyetrack_vr.calibration.verdict import with_verdict
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.wearer_check import measure_baseline
from eyetrack_vr.optics.camera import EYE_NAMES

TRIAL_S = 0.15  # of each target; whole runs would double the time of a fit
LEAST_TRACKED_SHARE = 0.5
WRONG_RIG = (
    "The likely cause is the rig that it started from: check that a rig file lists the LEDs in the documented order, "
    "or remove the rig file or the learnt rig."
)
WRONG_GLINTS = "The likely cause is reflections that are not the LEDs', as from glasses. Seat the headset again."


def fit_profile(references: Sequence[Reference], features: Sequence[EyeFeatures], **options: Any) -> Profile:
    """Calls `calibrate` with these arguments, and leaves out an eye whose fit cannot track its own frames."""
    profile = calibrate(references, features, **options)
    likely_cause = WRONG_RIG if options.get("rigs") else WRONG_GLINTS
    profile = verified(profile, _middles_of_targets(references, features), likely_cause)
    # To the millisecond, because name and time identify a calibration.
    return profile._replace(created=datetime.now(timezone.utc).isoformat(timespec="milliseconds"))


def verified(profile: Profile, own_frames: Sequence[EyeFeatures], likely_cause: str) -> Profile:
    """Returns the profile with its wearer's baseline and its verdict, or raises if it tracks neither eye."""
    mapper = GazeMapper(profile, check_wearer=False)
    moments = [gaze.sources for frame in own_frames for gaze in mapper.update(frame)]
    problems: Dict[int, str] = {}
    for eye_id in profile.eyes:
        confidences = [eye.confidence for eyes in moments for eye in eyes if eye.eye_id == eye_id]
        share = sum(confidence >= USABLE_CONFIDENCE for confidence in confidences) / max(len(confidences), 1)
        if share < LEAST_TRACKED_SHARE:
            problems[eye_id] = f"The fit of the {EYE_NAMES[eye_id]} eye tracks only {share:.0%} of its own frames."
    if len(problems) == len(profile.eyes):
        raise InputError(" ".join([*problems.values(), likely_cause]))
    for eye_id, problem in problems.items():
        profile = _without_eye(profile, eye_id, f"{problem} That eye is not calibrated. {likely_cause}")
    return profile._replace(report=with_verdict(profile.report), baseline=measure_baseline(moments))


def _middles_of_targets(references: Sequence[Reference], features: Sequence[EyeFeatures]) -> List[EyeFeatures]:
    """Picks frames with a clear pupil, in order of time."""
    clear = sorted((one for one in features if one.confidence >= USABLE_CONFIDENCE), key=lambda one: one.timestamp_s)
    times_s = np.array([frame.timestamp_s for frame in clear])
    chosen: List[EyeFeatures] = []
    for target in group_targets(references):
        first = int(np.searchsorted(times_s, (target.start_s + target.end_s - TRIAL_S) / 2))
        if first < len(clear) and times_s[first] < target.end_s:
            chosen += clear[first : np.searchsorted(times_s, times_s[first] + TRIAL_S)]
    return chosen


def _without_eye(profile: Profile, eye_id: int, warning: str) -> Profile:
    eyes = {one: model for one, model in profile.eyes.items() if one != eye_id}
    targets = [
        target._replace(
            misses_deg={one: miss_deg for one, miss_deg in target.misses_deg.items() if one in eyes},
            dropped_eyes=[one for one in target.dropped_eyes if one in eyes],
        )
        for target in profile.report.targets
    ]
    (model,) = eyes.values()
    warnings = [warning, *profile.report.warnings]
    return profile._replace(
        eyes=eyes, report=profile.report._replace(error_deg=model.error_deg, targets=targets, warnings=warnings)
    )
