"""Which profile maps which part of a recording."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeGuard

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.errors import InputError
from eyetrack_vr.processing.refit import Fitter, offsets_deg
from eyetrack_vr.protocol.params import CORNEAL_GAZER, read_params
from eyetrack_vr.protocol.recorded import Activation, Calibration, Event, RecordedValidation
from eyetrack_vr.protocol.runs import Run
from eyetrack_vr.recording.folder import Warn

LONGEST_FIT_S = 30.0  # from a run's end to Capture's result
NO_CALIBRATION = "no calibration is recorded in it: pass a profile with --profile, or calibrate while recording"


@dataclass(frozen=True)
class Stage:
    start_s: float
    profile: Profile
    eye_ids: tuple[int, ...]
    origin: str  # in the user's words
    run: Run | None = None  # the targets that it was fitted to, if the recording has their frames


def with_validation_runs(events: Sequence[Event], numbers: Sequence[int]) -> list[Event]:
    """The numbered runs are scored and not fitted, even if Capture fitted them."""
    events = list(events)
    runs = [(at, one) for at, one in enumerate(events) if not isinstance(one, Activation) and one.time_s > -math.inf]
    unwanted = set()
    for number in numbers:
        if not 1 <= number <= len(runs):
            raise InputError(f"it has no run number {number}: {len(runs)} runs of targets are recorded")
        at, event = runs[number - 1]
        if fit := _captures_fit(events, at):
            unwanted.add(fit.created)
        events[at] = RecordedValidation(event.time_s, event.run)
    return [one for one in events if not (unwanted and (profile := _profile_of(one)) and profile.created in unwanted)]


def has_calibration(events: Sequence[Event]) -> bool:
    return any(isinstance(event, Calibration) or _is_ours(event) for event in events)


def _profile_of(event: Event) -> Profile | None:
    return read_params(event.params)[0] if _is_ours(event) else None


def _is_ours(event: Event) -> TypeGuard[Activation]:
    return isinstance(event, Activation) and event.gazer_class_name == CORNEAL_GAZER


def _captures_fit(events: Sequence[Event], at: int) -> Profile | None:
    """What Capture's corneal gazer made of this event, if it is a calibration."""
    if at < 0 or at + 1 == len(events) or not isinstance(events[at], Calibration):
        return None
    return _profile_of(events[at + 1]) if events[at + 1].time_s <= events[at].time_s + LONGEST_FIT_S else None


def plan_stages(events: Sequence[Event], fitter: Fitter, warn: Warn) -> list[Stage]:
    """In order. The first also maps what comes before it."""
    if profile := fitter.options.load_profile():
        return [_for_recorded_eyes(Stage(-math.inf, profile, (0, 1), "from a profile file"), fitter)]
    stages: list[Stage] = []
    failures: list[str] = []
    for at, event in enumerate(events):
        try:
            if isinstance(event, Calibration):
                if not (captures := _captures_fit(events, at)):
                    eye_ids = stages[-1].eye_ids if stages else (0, 1)
                    fitted = fitter.fit(event)
                    stages.append(
                        Stage(event.time_s, fitted, eye_ids, "fitted to the recorded targets", _filmed(event))
                    )
                elif fitter.options.refits:
                    fitter.fit(event, captures)
            elif _is_ours(event):
                run = _filmed(events[at - 1]) if _captures_fit(events, at - 1) else None
                stages.append(_activated(event, run, stages[-1].profile if stages else None, fitter, warn))
        except InputError as error:
            when = "before the recording" if event.time_s == -math.inf else f"at {event.time_s - fitter.start_s:.0f} s"
            failures.append(f"The calibration {when} cannot be used: {error}")
    if not stages:
        raise InputError(failures[-1] if failures else NO_CALIBRATION)
    for failure in failures:
        warn(failure)
    stages = [one for one, after in zip(stages, stages[1:]) if after.start_s > -math.inf] + stages[-1:]
    return [_for_recorded_eyes(stage, fitter) for stage in stages]


def _filmed(event: Event) -> Run | None:
    return event.run if isinstance(event, Calibration) and event.time_s > -math.inf else None


def _activated(event: Activation, run: Run | None, earlier: Profile | None, fitter: Fitter, warn: Warn) -> Stage:
    captures, eye_ids = read_params(event.params)
    profile = fitter.replacement(captures, event.time_s) or captures
    if run:
        origin = "fitted in Capture"
    elif earlier and earlier.created == profile.created and offsets_deg(earlier) != offsets_deg(profile):
        origin = "recentred in Capture"
    else:
        origin = "active in Capture when the recording began" if event.time_s == -math.inf else "chosen in Capture"
    if profile is not captures:
        origin += ", fitted again"
    elif fitter.options.refits:
        warn(f"The profile {profile.name!r} is used as Capture had it, and was not fitted again.")
    return Stage(event.time_s, profile, eye_ids, origin, run)


def _for_recorded_eyes(stage: Stage, fitter: Fitter) -> Stage:
    seen = [spool.eye_id for spool in fitter.spools]
    chosen = [eye_id for eye_id in seen if eye_id in stage.eye_ids and eye_id in stage.profile.eyes]
    return replace(stage, eye_ids=tuple(chosen or seen))
