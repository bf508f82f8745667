"""Plans a recording's timeline from what Capture recorded and what the user chose. Player and `process` both do."""

import math
from typing import Dict, List, NamedTuple, Optional, Sequence, Tuple

from eyetrack_vr.calibration.profile import DEFAULT_NAME
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.recentre import LARGEST_UNFORCED_SHIFT_DEG, largest_shift_deg, shifts_of, undo_recentring
from eyetrack_vr.pipeline.methods import BOTH_EYES, CORNEAL, METHODS, Calibration, CornealCalibration, GazeMethod
from eyetrack_vr.pipeline.pupil_data import PupilData
from eyetrack_vr.pipeline.refit import STOCK_DATA, has_same_detector, recentred_again, run_with_data
from eyetrack_vr.pipeline.scoring import median_misses_deg, same_wearer
from eyetrack_vr.pipeline.timeline import Stage
from eyetrack_vr.protocol.recorded import (
    Activation,
    Deactivation,
    Event,
    RecordedCalibration,
    RecordedValidation,
    UnusableCalibration,
)
from eyetrack_vr.protocol.runs import Rigs, Run

FAR_FROM_RECORDING_S = 1.0
NOT_IN_USE = (
    "Capture was not using it, as after a crash, so it may be another person's. If it is not, choose that profile."
)
STOCK_RESULT = "it is the stock gazer's, and its targets are not in the recording. Choose a profile."


class Choices(NamedTuple):
    calibration: Optional[Calibration] = None  # maps everything, whatever is recorded
    method: Optional[GazeMethod] = None  # fits every run with this method
    refit: bool = False  # fits the runs that Capture fitted again, each with its own method
    rigs: Optional[Rigs] = None  # in place of those that Capture started from
    aspect: Optional[float] = None
    recentrings: bool = True
    eye_ids: Optional[Tuple[int, ...]] = None  # in place of the recorded choice


class TimelinePlan(NamedTuple):
    stages: List[Stage]  # in order; there may be none
    failures: List[str]  # the calibrations that cannot be used
    warnings: List[str]


def plan_timeline(events: Sequence[Event], data: PupilData, choices: Choices) -> TimelinePlan:
    """Returns the stages. Each calibration applies from its own time until Capture replaced it or gave it up.

    The first also maps what came before it, unless Capture gave up another there.
    """
    planner = _Planner(data, choices)
    if choices.calibration:
        planner.add(-math.inf, choices.calibration, BOTH_EYES, "from a profile file")
    else:
        planner.follow(events)
    return TimelinePlan(planner.stages(), planner.failures, planner.warnings)


def with_validation_runs(events: Sequence[Event], numbers: Sequence[int]) -> List[Event]:
    """Makes the numbered runs validations, even if Capture fitted them."""
    events = list(events)
    runs = [
        (index, event)
        for index, event in enumerate(events)
        if isinstance(event, (RecordedCalibration, RecordedValidation)) and event.time_s > -math.inf
    ]
    unwanted = set()
    for number in numbers:
        if not 1 <= number <= len(runs):
            raise InputError(f"it has no run number {number}: {len(runs)} runs of targets are recorded")
        index, event = runs[number - 1]
        result = _result_of(events, index)
        if result:
            unwanted.add(_load(result).identity)
        events[index] = RecordedValidation(event.time_s, event.run)
    ours = [one for one in events if unwanted and isinstance(one, Activation) and one.gazer_class_name in METHODS]
    dropped = {id(one) for one in ours if _load(one).identity in unwanted}
    return [event for event in events if id(event) not in dropped]


def _result_of(events: Sequence[Event], index: int) -> Optional[Activation]:
    """Returns what one of our gazers made of a calibration in Capture, however long the fit took."""
    event, following = events[index], events[index + 1] if index + 1 < len(events) else None
    if isinstance(event, RecordedCalibration) and not event.failed and isinstance(following, Activation):
        return following if following.gazer_class_name in METHODS else None
    return None


def _load(activation: Activation) -> Calibration:
    return METHODS[activation.gazer_class_name].load(activation.params)


class _Change(NamedTuple):
    steady_s: float
    stage: Optional[Stage]  # None ends the gaze


class _Replacement(NamedTuple):
    """A new fit that takes the place of one of Capture's, and Capture's as it last was."""

    ours: Optional[Calibration]  # None if Capture's does not suit the data and no new fit could be made
    captures: Optional[Calibration] = None


class _Planner:
    def __init__(self, data: PupilData, choices: Choices) -> None:
        self.failures: List[str] = []
        self.warnings: List[str] = []
        self._data, self._choices = data, choices
        self._changes: List[_Change] = []
        self._replacements: Dict[Tuple[str, str, float], _Replacement] = {}
        self._fitted: List[Tuple[str, str, float]] = []
        self._eye_ids: Sequence[int] = BOTH_EYES
        self._last: Optional[Calibration] = None  # of Capture's

    def follow(self, events: Sequence[Event]) -> None:
        if Deactivation(-math.inf) in events:
            self._fail(-math.inf, NOT_IN_USE)
            events = [event for event in events if event.time_s > -math.inf]
        events = [self._dated(event) for event in events]
        for index, event in enumerate(events):
            previous = events[index - 1] if index else None
            try:
                if isinstance(event, RecordedCalibration):
                    self._on_calibration(event, _result_of(events, index))
                elif isinstance(event, Activation) and event.gazer_class_name in METHODS:
                    fitted = isinstance(previous, RecordedCalibration) and not previous.failed
                    self._on_activation(event, _filmed(previous) if fitted else None)
                elif isinstance(event, Activation) and previous is None and event.time_s == -math.inf:
                    raise InputError(STOCK_RESULT)
                elif isinstance(event, UnusableCalibration):
                    raise InputError(event.reason)
                elif isinstance(event, Deactivation):
                    self._stop(event.time_s)
            except InputError as error:
                self._fail(event.time_s, str(error))
                if isinstance(event, Activation) and event.time_s > -math.inf:
                    self._stop(event.time_s)  # Capture did not go on with the calibration before it

    def add(
        self, time_s: float, calibration: Calibration, eye_ids: Sequence[int], origin: str, run: Optional[Run] = None
    ) -> None:
        if isinstance(calibration, CornealCalibration):
            if not self._data.from_our_detector:
                raise InputError(STOCK_DATA)
            if not self._choices.recentrings:
                calibration = calibration.with_profile(undo_recentring(calibration.profile))
        available = [eye_id for eye_id in self._data.eye_ids if eye_id in calibration.eye_ids]
        if not available:
            raise InputError(f"the profile {calibration.name!r} has none of the eyes that are tracked.")
        chosen = [eye_id for eye_id in available if eye_id in (self._choices.eye_ids or eye_ids)]
        steady_s = self._data.clock.steady_s(time_s)
        stage = Stage(
            steady_s,
            math.inf,
            steady_s,
            calibration,
            tuple(chosen or available),
            origin,
            run,
            calibration.identity in self._fitted,
        )
        self._changes.append(_Change(steady_s, stage))

    def stages(self) -> List[Stage]:
        changes = sorted(self._changes, key=lambda change: change.steady_s)
        ends_s = [change.steady_s for change in changes[1:]] + [math.inf]
        stages: List[Stage] = []
        for index, ((start_s, stage), end_s) in enumerate(zip(changes, ends_s)):
            if stage and end_s > start_s:
                if index == 0:
                    start_s = -math.inf
                elif stage.run and changes[index - 1].stage is None:  # its own targets are surely this wearer's
                    start_s = max(self._data.clock.steady_s(stage.run.start_s()), changes[index - 1].steady_s)
                stages.append(stage._replace(start_s=start_s, end_s=end_s))
        self._name_gaps(stages)
        return stages

    def _dated(self, event: Event) -> Event:
        may_be_earlier = isinstance(event, RecordedCalibration) and event.may_be_earlier
        earlier = may_be_earlier and self._data.clock.distance_s(event.time_s) > FAR_FROM_RECORDING_S
        return event._replace(time_s=-math.inf) if earlier else event

    def _on_calibration(self, event: RecordedCalibration, result: Optional[Activation]) -> None:
        choices = self._choices
        if result is None:
            fitted = self._fit(event, choices.method or CORNEAL, DEFAULT_NAME)
            self.add(event.time_s, fitted, self._eye_ids, "fitted to the recorded targets", _filmed(event))
            return
        captures = _load(result)
        # A scene-volume calibration rests on the eye model of the detector that it was made with.
        unsuited = captures.method is not CORNEAL and has_same_detector(event.run, self._data) is False
        if unsuited:
            self._replacements[captures.identity] = _Replacement(None)
        if unsuited or choices.refit or choices.method:
            if event.time_s == -math.inf and captures.method is CORNEAL and not _was_fitted_to(captures, event.run):
                return  # another profile had been chosen since
            fitted = self._fit(event, choices.method or captures.method, captures.name)
            self._replacements[captures.identity] = _Replacement(fitted)

    def _fit(self, event: RecordedCalibration, method: GazeMethod, name: str) -> Calibration:
        run = run_with_data(event, method, self._data)
        run = run._replace(rigs=self._choices.rigs or run.rigs, aspect=self._choices.aspect or run.aspect)
        fitted = method.fit(run, name)
        self._fitted.append(fitted.identity)
        return fitted

    def _on_activation(self, event: Activation, run: Optional[Run]) -> None:
        captures, self._eye_ids = _load(event), event.params.get("eye_ids", BOTH_EYES)
        origin, self._last = self._origin(event, captures, run), captures
        calibration = captures
        if captures.identity in self._replacements:
            calibration, origin = self._replaced(captures, event.time_s), f"{origin}, fitted again"
        elif self._choices.refit or self._choices.method:
            self.warnings.append(f"The profile {captures.name!r} is used as Capture had it, and was not fitted again.")
        self.add(event.time_s, calibration, self._eye_ids, origin, run)
        shift_deg = largest_shift_deg(captures.profile) if captures.profile else 0.0
        if shift_deg > LARGEST_UNFORCED_SHIFT_DEG and self._choices.recentrings:
            self.warnings.append(
                f"A recentring shifts the gaze by {shift_deg:.1f}°. If the wearer was not looking at its target, "
                "leave the recentrings out (process --no-recentring)."
            )

    def _origin(self, event: Activation, captures: Calibration, run: Optional[Run]) -> str:
        last = self._last if self._last and self._last.identity == captures.identity else None
        if run:
            return "fitted in Capture"
        if event.time_s == -math.inf:
            return "active in Capture when the recording began"
        if isinstance(last, CornealCalibration) and isinstance(captures, CornealCalibration):
            if shifts_of(last.profile) != shifts_of(captures.profile):
                return "recentred in Capture"
            if last.wearer != captures.wearer:
                return "wearer doubted by Capture" if captures.wearer.in_doubt else "wearer confirmed in Capture"
        return "chosen in Capture"

    def _replaced(self, captures: Calibration, time_s: float) -> Calibration:
        ours, earlier = self._replacements[captures.identity]
        if ours is None:
            raise InputError("it was made with another detector.")
        if isinstance(ours, CornealCalibration) and isinstance(captures, CornealCalibration):
            profile = ours.profile
            if not (earlier and earlier.profile and shifts_of(earlier.profile) == shifts_of(captures.profile)):
                profile = recentred_again(profile, captures.profile, time_s, self._data)
            ours = CornealCalibration(profile, captures.wearer)
        self._replacements[captures.identity] = _Replacement(ours, captures)
        return ours

    def _stop(self, time_s: float) -> None:
        self._changes.append(_Change(self._data.clock.steady_s(time_s), None))

    def _fail(self, time_s: float, reason: str) -> None:
        when = "before the recording" if time_s == -math.inf else self._when(self._data.clock.steady_s(time_s))
        self.failures.append(f"The calibration {when} cannot be used: {reason}")

    def _name_gaps(self, stages: Sequence[Stage]) -> None:
        for stage, next_s in zip(stages, [*(stage.start_s for stage in stages[1:]), self._data.clock.span_s[1]]):
            if stage.end_s < next_s:
                self.warnings.append(
                    f"Capture gave up the profile {stage.calibration.name!r} {self._when(stage.end_s)}, as it does "
                    f"for a new wearer, so the next {next_s - stage.end_s:.0f} s have no gaze."
                )

    def _when(self, steady_s: float) -> str:
        return f"at {steady_s - self._data.clock.span_s[0]:.0f} s"


def _filmed(event: Optional[Event]) -> Optional[Run]:
    return event.run if isinstance(event, RecordedCalibration) and event.time_s > -math.inf else None


def _was_fitted_to(calibration: Calibration, run: Run) -> bool:
    """Returns whether a calibration explains a run. The two that lead a recording need not belong together."""
    return same_wearer(median_misses_deg(calibration, run), 2 * calibration.report.error_deg)
