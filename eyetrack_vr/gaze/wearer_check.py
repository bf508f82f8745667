"""Notices that the eyes in the headset are not those of the profile.

Another person shows in two ways: the features fit the calibrated eyes worse, and the two rays differ in height, which
one person's rays do not. The limits are set on simulated wearers: `benchmarks/wearer_check.py` measures them.
"""

import abc
import math
from collections import deque
from typing import Deque, Dict, Iterable, NamedTuple, Optional, Sequence

import numpy as np

from eyetrack_vr.calibration.baseline import WearerBaseline
from eyetrack_vr.calibration.model import EyeModel
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.gaze.types import EyeState, Status

SAMPLE_INTERVAL_S = 0.095  # just under a whole number of frames at the usual rates
WINDOW_SAMPLES = 50
SAMPLES_PER_VERDICT = 5
WIDEST_GAZE_DEG = 22.0  # beyond it, the wearer's own eyes leave what the calibration saw
DISPARITY_LIMIT_DEG = 1.8  # on top of the baseline's
MISFIT_RATIO_LIMIT = 1.7  # to the baseline's, as the mean of the eyes
WORSE_EYE_SHARE = 0.35  # of the limit: the most that the worse eye adds, as glare or make-up seldom spoils both
OWN_MISFIT_MM = 0.032  # what the model misses of the wearer's own eye once the headset has moved; sharp cameras see it
ONE_EYE_WEIGHT = 0.6  # one eye has no second to vouch for it, so it has to be further off
LEAST_MISFIT = 0.7  # the noise of a profile has a floor, so cleaner frames than this say nothing more
WITHHELD_CONFIDENCE_SHARE = 0.5  # takes every confidence under 0.6, and can be undone for a validation
# For a profile without a baseline. Its noise was fitted so that its wearer's misfit is at most about 1.
TYPICAL_BASELINE = WearerBaseline({0: 1.0, 1: 1.0}, 0.3)


class WearerSample(NamedTuple):
    misfits: Dict[int, float]
    disparity_deg: float  # NaN without both eyes


class WearerSampler(abc.ABC):
    """Takes a sample of how the eyes fit about ten times a second, until the wearer is in doubt."""

    def __init__(self, *, in_doubt: bool = False) -> None:
        self.in_doubt, self._sampled_s = in_doubt, -math.inf

    def update(self, timestamp_s: float, eyes: Sequence[EyeState]) -> None:
        if self.in_doubt or abs(timestamp_s - self._sampled_s) < SAMPLE_INTERVAL_S:
            return
        sample = _sample(eyes)
        if sample:
            self._sampled_s = timestamp_s
            self.add(sample)

    @abc.abstractmethod
    def add(self, sample: WearerSample) -> None: ...


class WearerCheck(WearerSampler):
    """Judges the last five seconds in which the eyes were seen. Once raised, the doubt stays."""

    def __init__(self, profile: Profile, *, in_doubt: bool = False) -> None:
        super().__init__(in_doubt=in_doubt)
        self._profile, self._count = profile, 0
        self._window: Deque[WearerSample] = deque(maxlen=WINDOW_SAMPLES)

    def add(self, sample: WearerSample) -> None:
        self._window.append(sample)
        self._count += 1
        if self._count >= WINDOW_SAMPLES and self._count % SAMPLES_PER_VERDICT == 0:
            self.in_doubt = mismatch(_medians(self._window), self._profile) > 1


def measure_baseline(moments: Iterable[Sequence[EyeState]]) -> WearerBaseline:
    """Summarises how the eyes fitted, given the one or two states of each gaze sample."""
    return _medians([sample for sample in map(_sample, moments) if sample])


def mismatch(measured: WearerBaseline, profile: Profile) -> float:
    """Returns how far the eyes are from the profile's baseline. Over 1 is another person."""
    baseline = profile.baseline or TYPICAL_BASELINE
    by_eye = [
        math.log(
            max(misfit / max(baseline.misfits.get(eye_id, 1.0), LEAST_MISFIT), 1.0), _ratio_limit(profile.eyes[eye_id])
        )
        for eye_id, misfit in measured.misfits.items()
    ]
    better = min(by_eye, default=0.0)
    by_fit = min(sum(by_eye) / 2, better + WORSE_EYE_SHARE) if len(by_eye) == 2 else ONE_EYE_WEIGHT * better
    by_rays = measured.disparity_deg / (DISPARITY_LIMIT_DEG + baseline.disparity_deg)
    # A moved headset raises both a little for the wearer too, so they add up less than in a plain distance.
    return math.pow(by_fit**3 + by_rays**3, 1 / 3)


def widened(baseline: Optional[WearerBaseline], confirmed: WearerBaseline) -> WearerBaseline:
    """Returns a baseline that also admits the eyes as they were while a check confirmed their gaze."""
    baseline = baseline or TYPICAL_BASELINE
    misfits = {eye_id: max(misfit, confirmed.misfits.get(eye_id, 0.0)) for eye_id, misfit in baseline.misfits.items()}
    return WearerBaseline(misfits, max(baseline.disparity_deg, confirmed.disparity_deg))


def withheld(eye: EyeState) -> EyeState:
    if eye.confidence < USABLE_CONFIDENCE:
        return eye
    return eye._replace(status=Status.OTHER_WEARER, confidence=eye.confidence * WITHHELD_CONFIDENCE_SHARE)


def _ratio_limit(model: EyeModel) -> float:
    mm_per_px = float(np.linalg.norm(model.rotation_centre_mm - model.rig.camera_mm)) / model.camera.focal_px
    return math.hypot(MISFIT_RATIO_LIMIT, OWN_MISFIT_MM / (model.noise.glint_px * mm_per_px))


def _sample(eyes: Sequence[EyeState]) -> Optional[WearerSample]:
    narrow = math.cos(math.radians(WIDEST_GAZE_DEG))
    # Without a ring's glints, a headset that has slipped would pass for another person.
    seen = [eye for eye in eyes if eye.confidence >= USABLE_CONFIDENCE and eye.status is Status.TRACKING]
    if not any(eye.ray_headset.direction[2] > narrow for eye in seen):
        return None
    heights_deg = [math.degrees(math.atan2(*eye.ray_headset.direction[1:].tolist())) for eye in seen]
    disparity_deg = abs(heights_deg[0] - heights_deg[1]) if len(seen) == 2 else math.nan
    return WearerSample({eye.eye_id: float(eye.misfit) for eye in seen}, disparity_deg)


def _medians(samples: Sequence[WearerSample]) -> WearerBaseline:
    """What shows in under a third of the samples is left out."""
    enough = max(len(samples) / 3, 1)
    by_eye = {eye_id: [one.misfits[eye_id] for one in samples if eye_id in one.misfits] for eye_id in (0, 1)}
    disparities_deg = [one.disparity_deg for one in samples if not math.isnan(one.disparity_deg)]
    return WearerBaseline(
        {eye_id: float(np.median(misfits)) for eye_id, misfits in by_eye.items() if len(misfits) >= enough},
        float(np.median(disparities_deg)) if len(disparities_deg) >= enough else 0.0,
    )
