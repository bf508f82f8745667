"""Fits of recorded targets, and what Capture did to its own fit afterwards, done again to ours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.recentre import DURATION_S, recentre, undo_recentring
from eyetrack_vr.gaze.types import Gaze
from eyetrack_vr.optics.rig import Rig, load_rig
from eyetrack_vr.processing.options import Options
from eyetrack_vr.processing.spool import Spool, in_time_order
from eyetrack_vr.protocol.recorded import Calibration
from eyetrack_vr.protocol.runs import Run
from eyetrack_vr.quality.tracks import COMBINED, tracks_of
from eyetrack_vr.quality.validation import validate, validation_targets

MARGIN_S = 1.0
SAME_WEARER_DEG = 0.5  # beyond twice the profile's own error
Offsets = dict[int, tuple[float, float]]


def run_span_s(run: Run) -> tuple[float, float]:
    times_s = [reference.timestamp_s for reference in run.references if math.isfinite(reference.timestamp_s)]
    return min(times_s) - MARGIN_S, max(times_s) + MARGIN_S


def offsets_deg(profile: Profile) -> Offsets:
    return {eye_id: model.recentre_deg for eye_id, model in profile.eyes.items()}


@dataclass
class Fitter:
    spools: Sequence[Spool]
    start_s: float  # of the frames
    model_rig: Rig
    options: Options
    # By the `created` of Capture's profile: ours in its place, and the offsets that Capture's last had.
    _replacements: dict[str, tuple[Profile, Offsets | None]] = field(default_factory=dict)

    def fit(self, event: Calibration, captures: Profile | None = None) -> Profile:
        """With `captures`, the fit takes that profile's place from here on."""
        # Late, because SciPy takes longer to import than a short recording takes to map.
        from eyetrack_vr.calibration.calibrate import calibrate
        from eyetrack_vr.calibration.unknowns import RigPrior, measured_rig

        features = self._features(event)
        if captures and event.time_s == -math.inf and not _explains(captures, event.run, features):
            raise InputError("another profile had been chosen since.")
        prior = measured_rig(load_rig(self.options.rig)) if self.options.rig else RigPrior(self.model_rig)
        profile = calibrate(
            event.run.references,
            features,
            unity_eyes_headset_mm=event.run.unity_eyes_headset_mm,
            rigs={0: prior, 1: prior},
            aspect=self.options.aspect or event.run.aspect,
        )
        if captures:
            self._replacements[captures.created] = profile._replace(name=captures.name), None
        return profile

    def replacement(self, captures: Profile, time_s: float) -> Profile | None:
        """A recentring corrects one fit and not another, so it is done again, on the point that it aimed at."""
        if captures.created not in self._replacements:
            return None
        (profile, earlier), offsets = self._replacements[captures.created], offsets_deg(captures)
        if offsets != earlier:
            features = list(in_time_order(self.spools, time_s - DURATION_S, time_s))
            points_mm = [gaze.point_headset_mm for gaze in _usable_gaze(captures, features)]
            if points_mm and any(map(any, offsets.values())):
                profile = recentre(profile, features, np.median(points_mm, axis=0).tolist()).profile
            else:
                eyes = {one: eye._replace(recentre_deg=offsets.get(one, (0, 0))) for one, eye in profile.eyes.items()}
                profile = profile._replace(eyes=eyes)
        self._replacements[captures.created] = profile, offsets
        return profile

    def _features(self, event: Calibration) -> list[EyeFeatures]:
        start_s, end_s = run_span_s(event.run)
        began_earlier = event.time_s == -math.inf or start_s + MARGIN_S < self.start_s
        if began_earlier and (features := event.run.features()):
            return features
        if event.time_s == -math.inf:
            raise InputError("it has no eye video and was made with another detector. Pass a profile with --profile.")
        # With no frame near the targets, a far one lets the fit say that the clocks are apart.
        return list(in_time_order(self.spools, start_s, end_s)) or [next(in_time_order(self.spools))]


def _usable_gaze(profile: Profile, features: Sequence[EyeFeatures]) -> list[Gaze]:
    mapper = GazeMapper(profile)
    return [gaze for one in features for gaze in mapper.update(one) if gaze.confidence >= USABLE_CONFIDENCE]


def _explains(profile: Profile, run: Run, features: Sequence[EyeFeatures]) -> bool:
    """A recording begins with Capture's last targets and its last profile, which need not belong together."""
    tracks = tracks_of(_usable_gaze(undo_recentring(profile), features))
    scores = validate(tracks, validation_targets(run.references, profile.report.aspect, run.aspect))
    misses_deg = np.nan_to_num([one.offset_deg for one in scores.by_target[COMBINED]], nan=180)
    return bool(np.median(misses_deg) < 2 * profile.report.error_deg + SAME_WEARER_DEG)
