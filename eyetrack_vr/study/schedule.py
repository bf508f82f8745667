"""Which profile maps which part of a recording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.recentre import DURATION_S, SETTLE_S, recentre
from eyetrack_vr.optics.rig import Rig, load_rig
from eyetrack_vr.protocol.params import CORNEAL_GAZER, read_params
from eyetrack_vr.protocol.recorded import Activation, Calibration, Event, Validation
from eyetrack_vr.protocol.runs import Run
from eyetrack_vr.recording.folder import Warn
from eyetrack_vr.study.options import Options
from eyetrack_vr.study.spool import Spool, in_time_order

LONGEST_FIT_S = 30.0  # from a run's end to Capture's result
MARGIN_S = 1.0
NO_CALIBRATION = "no calibration is recorded in it: pass a profile with --profile, or calibrate while recording"


@dataclass(frozen=True)
class Stage:
    start_s: float
    profile: Profile
    eye_ids: tuple[int, ...]
    origin: str  # in the user's words
    run: Run | None = None  # the recorded targets that it was fitted to


def run_span_s(run: Run) -> tuple[float, float]:
    times_s = [reference.timestamp_s for reference in run.references if math.isfinite(reference.timestamp_s)]
    return min(times_s) - MARGIN_S, max(times_s) + MARGIN_S


def with_validation_runs(events: Sequence[Event], numbers: Sequence[int]) -> list[Event]:
    """The numbered runs are scored and not fitted, even if Capture fitted them."""
    events = list(events)
    runs = [(at, one) for at, one in enumerate(events) if not isinstance(one, Activation) and one.time_s > -math.inf]
    fits = set()
    for number in numbers:
        if not 1 <= number <= len(runs):
            raise InputError(f"it has no run number {number}: {len(runs)} runs of targets are recorded")
        at, event = runs[number - 1]
        if isinstance(event, Calibration) and (fit := _captures_fit(events, at)):
            fits.add(read_params(fit.params)[0].created)
        events[at] = Validation(event.time_s, event.run)
    return [one for one in events if not (_is_ours(one) and read_params(one.params)[0].created in fits)]  # type: ignore[union-attr]


def check_calibrated(events: Sequence[Event]) -> None:
    """Before the slow part."""
    if not any(isinstance(event, Calibration) or _is_ours(event) for event in events):
        raise InputError(NO_CALIBRATION)


def _is_ours(event: Event) -> bool:
    return isinstance(event, Activation) and event.gazer_class_name == CORNEAL_GAZER


def _captures_fit(events: Sequence[Event], at: int) -> Activation | None:
    for after in events[at + 1 : at + 2]:
        if isinstance(after, Activation) and _is_ours(after) and after.time_s <= events[at].time_s + LONGEST_FIT_S:
            return after
    return None


@dataclass
class Planner:
    spools: Sequence[Spool]
    start_s: float  # of the frames
    model_rig: Rig
    options: Options
    warn: Warn
    _refitted: dict[str, Profile] = field(default_factory=dict)  # by the `created` of Capture's profile
    _recorded_offsets: dict[str, dict[int, tuple[float, float]]] = field(default_factory=dict)

    def stages(self, events: Sequence[Event]) -> list[Stage]:
        """In order. The first also maps what comes before it."""
        if profile := self.options.load_profile():
            return [self._for_these_eyes(Stage(-math.inf, profile, (0, 1), "from a profile file"))]
        stages: list[Stage] = []
        failures: list[str] = []
        for at, event in enumerate(events):
            try:
                if isinstance(event, Calibration):
                    stages += self._calibrated(event, _captures_fit(events, at), stages)
                elif isinstance(event, Activation) and _is_ours(event):
                    stages += self._activated(event, stages)
            except InputError as error:
                when = (
                    "before the recording" if event.time_s == -math.inf else f"at {event.time_s - self.start_s:.0f} s"
                )
                failures.append(f"The calibration {when} cannot be used: {error}")
        if not stages:
            raise InputError(failures[-1] if failures else NO_CALIBRATION)
        for failure in failures:
            self.warn(failure)
        stages = [one for one, after in zip(stages, stages[1:]) if after.start_s > -math.inf] + stages[-1:]
        return [self._for_these_eyes(stage) for stage in stages]

    def _for_these_eyes(self, stage: Stage) -> Stage:
        seen = [spool.eye_id for spool in self.spools]
        chosen = [eye_id for eye_id in seen if eye_id in stage.eye_ids and eye_id in stage.profile.eyes]
        return replace(stage, eye_ids=tuple(chosen or seen))

    def _calibrated(self, event: Calibration, fit: Activation | None, earlier: Sequence[Stage]) -> list[Stage]:
        run = event.run if event.time_s > -math.inf else None
        if fit is None:
            eye_ids = earlier[-1].eye_ids if earlier else (0, 1)
            return [Stage(event.time_s, self._fit(event), eye_ids, "fitted to the recorded targets", run)]
        profile, eye_ids = read_params(fit.params)
        if not self.options.refits:
            return [Stage(fit.time_s, profile, eye_ids, "fitted in Capture", run)]
        refitted = self._refitted[profile.created] = self._fit(event)._replace(name=profile.name)
        return [Stage(fit.time_s, refitted, eye_ids, "fitted again to the recorded targets", run)]

    def _activated(self, event: Activation, earlier: Sequence[Stage]) -> list[Stage]:
        if earlier and earlier[-1].start_s == event.time_s > -math.inf:
            return []  # the result of the calibration just before
        profile, eye_ids = read_params(event.params)
        if refitted := self._refitted.get(profile.created):
            profile = self._refitted[profile.created] = self._recentred_like(refitted, profile, event.time_s)
        elif self.options.refits:
            self.warn(f"The profile {profile.name!r} is used as Capture had it, and was not fitted again.")
        origin = "active in Capture when the recording began" if event.time_s == -math.inf else "chosen in Capture"
        if (
            earlier
            and earlier[-1].profile.created == profile.created
            and _offsets(earlier[-1].profile) != _offsets(profile)
        ):
            origin = "recentred in Capture"
        return [Stage(event.time_s, profile, eye_ids, origin)]

    def _fit(self, event: Calibration) -> Profile:
        # Late, because SciPy takes longer to import than a short recording takes to map.
        from eyetrack_vr.calibration.calibrate import calibrate
        from eyetrack_vr.calibration.unknowns import RigPrior, measured_rig

        start_s, end_s = run_span_s(event.run)
        features: list[EyeFeatures] = []
        if event.time_s == -math.inf or start_s + MARGIN_S < self.start_s:
            features = event.run.features()
        if not features and event.time_s == -math.inf:
            raise InputError("it has no eye video and was made with another detector. Pass a profile with --profile.")
        prior = measured_rig(load_rig(self.options.rig)) if self.options.rig else RigPrior(self.model_rig)
        # With no frame near the targets, a far one lets the fit say that the clocks are apart.
        features = features or list(in_time_order(self.spools, start_s, end_s)) or [next(in_time_order(self.spools))]
        return calibrate(
            event.run.references,
            features,
            unity_eyes_headset_mm=event.run.unity_eyes_headset_mm,
            rigs={0: prior, 1: prior},
            aspect=self.options.aspect or event.run.aspect,
        )

    def _recentred_like(self, refitted: Profile, recorded: Profile, time_s: float) -> Profile:
        """A recentring corrects one fit and not another, so it is done again, on the point that it aimed at."""
        offsets = _offsets(recorded)
        if offsets == self._recorded_offsets.get(recorded.created):
            return refitted
        self._recorded_offsets[recorded.created] = offsets
        features = list(in_time_order(self.spools, time_s - DURATION_S - SETTLE_S, time_s))
        mapper = GazeMapper(recorded)
        seen = [gaze for one in features for gaze in mapper.update(one) if gaze.confidence >= USABLE_CONFIDENCE]
        if seen and any(map(any, offsets.values())):
            return recentre(
                refitted, features, np.median([gaze.point_headset_mm for gaze in seen], axis=0).tolist()
            ).profile
        eyes = {one: eye._replace(recentre_deg=offsets.get(one, (0.0, 0.0))) for one, eye in refitted.eyes.items()}
        return refitted._replace(eyes=eyes)


def _offsets(profile: Profile) -> dict[int, tuple[float, float]]:
    return {eye_id: model.recentre_deg for eye_id, model in profile.eyes.items()}
