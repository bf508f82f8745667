"""What a recording's notifications say happened: calibrations, validations, and changes of the gazer."""

import math
from typing import Iterable, List, NamedTuple, Optional, Union

from eyetrack_vr.protocol import Received, subjects
from eyetrack_vr.protocol.runs import Run, lacks_targets, read_references, read_run, stated_purpose

FLAT_TARGETS = "its targets are 2D, as for a screen marker, and gaze in a headset needs 3D targets from Unity."


class RecordedCalibration(NamedTuple):
    """A run of targets that was to be fitted.

    `run.pupil_datums` is empty if the recording has only the client's messages.
    """

    time_s: float  # when it ended; -inf if that was before the recording
    run: Run
    failed: bool = False  # in Capture
    may_be_earlier: bool = False  # Pupil 1.x does not mark the calibration that it copies into a recording


class RecordedValidation(NamedTuple):
    time_s: float
    run: Run


class UnusableCalibration(NamedTuple):
    time_s: float
    reason: str


class Activation(NamedTuple):
    """A gazer took over: after a calibration, a recentring, or a choice of profile or eye."""

    time_s: float
    gazer_class_name: str
    params: Received


class Deactivation(NamedTuple):
    """Capture gave up its calibration, as it does for a new profile name."""

    time_s: float


class ClockStep(NamedTuple):
    time_s: float  # on the new clock
    step_s: float


Event = Union[RecordedCalibration, RecordedValidation, UnusableCalibration, Activation, Deactivation, ClockStep]


def recorded_events(notifications: Iterable[Received]) -> List[Event]:
    """Reads the events in the order of `notify.pldata`. Runs that were aborted, or have no target, are left out."""
    reader = _EventReader()
    # The recorder begins with the last setup and result that it knows, whose times may be from another boot.
    leading = [subjects.SETUP, subjects.RESULT]
    for note in notifications:
        subject = note.get("subject", None)
        before = subject in leading
        leading = leading[leading.index(subject) + 1 :] if before else []
        reader.read(subject, note, before)
    return reader.events


class _EventReader:
    """A run first counts as the client sent it. Pupil's word on it, if one follows, takes its place."""

    def __init__(self) -> None:
        self.events: List[Event] = []
        self._start: Optional[Received] = None
        self._running = Run([], (), {})
        self._unanswered_s = math.nan  # the end of the last run

    def read(self, subject: str, note: Received, before: bool) -> None:
        if subject == subjects.SHOULD_START:
            self._start, self._running = note, read_run(note)
        elif subject == subjects.ADD_REF_DATA and self._start:
            self._running.references.extend(read_references(note.get("ref_data", None)))
        elif subject == subjects.SHOULD_STOP and self._start:
            self._stop(self._start, note)
        elif subject == subjects.SETUP:
            self._setup(note["calib_data"], -math.inf if before else note.get("timestamp", math.inf), before)
        elif subject == subjects.SETUP_1X and "ref_list" in note:
            self._setup(note, note["timestamp"], before, may_be_earlier=not self.events)
        elif subject == subjects.VALIDATION_RESULT:
            run = read_run(note)
            self._take(run.end_s())
            self._add(RecordedValidation(run.end_s(), run))
        elif subject in (subjects.FAILED, subjects.SUCCESSFUL):
            self._answer(note, failed=subject == subjects.FAILED)
        elif subject == subjects.RESULT:
            self._add(Activation(-math.inf if before else note["timestamp"], note["gazer_class_name"], note["params"]))
        elif subject == subjects.GAZE_STOPPED:
            self._add(Deactivation(note["timestamp"]))
        elif subject == subjects.CLOCK_STEP:
            self._add(ClockStep(note["timestamp"], note["step_s"]))

    def _add(self, event: Event) -> None:
        if not math.isnan(event.time_s):
            self.events.append(event)

    def _stop(self, start: Received, stop: Received) -> None:
        run, self._start = self._running, None
        self._unanswered_s = run.end_s()
        if stop.get("aborted", False) is not True and not lacks_targets(start, run):
            self._add((RecordedValidation if stated_purpose(start) else RecordedCalibration)(run.end_s(), run))

    def _setup(self, fields: Received, time_s: float, before: bool, may_be_earlier: bool = False) -> None:
        run = read_run(fields)
        if math.isnan(run.end_s()):
            if any("norm_pos" in sample or "screen_pos" in sample for sample in fields.get("ref_list", ())):
                self._add(UnusableCalibration(time_s, FLAT_TARGETS))
            return
        sent = self._take(run.end_s())
        if sent and not run.unity_eyes_headset_mm:
            run = run._replace(unity_eyes_headset_mm=sent.unity_eyes_headset_mm)
        self._unanswered_s = run.end_s()
        self._add(RecordedCalibration(-math.inf if before else run.end_s(), run, may_be_earlier=may_be_earlier))

    def _answer(self, note: Received, *, failed: bool) -> None:
        end_s, self._unanswered_s = note.get("run_end_s", self._unanswered_s), math.nan
        if note.get("not_a_calibration", False) or not note.get("in_use", True):
            self._take(end_s)
        elif failed:
            self.events = [
                one._replace(failed=True) if isinstance(one, RecordedCalibration) and one.time_s == end_s else one
                for one in self.events
            ]

    def _take(self, end_s: Optional[float]) -> Optional[Run]:
        """Removes the run that ended then."""
        for index, event in reversed(list(enumerate(self.events))):
            if isinstance(event, (RecordedCalibration, RecordedValidation)) and event.time_s == end_s:
                del self.events[index]
                return event.run
        return None
