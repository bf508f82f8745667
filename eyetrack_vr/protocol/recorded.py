"""What a recording's notifications say happened: calibrations, validations, and changes of the gazer."""

import math
from typing import Iterable, List, NamedTuple, Optional, Union

from eyetrack_vr.protocol import Received
from eyetrack_vr.protocol.runs import Run, read_references, read_run
from eyetrack_vr.protocol.subjects import (
    ADD_REF_DATA,
    FAILED,
    RESULT,
    SETUP,
    SHOULD_START,
    SHOULD_STOP,
    VALIDATION_RESULT,
)


class Calibration(NamedTuple):
    """`run.pupil_datums` is empty if the recording has only the client's messages."""

    time_s: float  # when it ended; -inf if that was before the recording
    run: Run


class RecordedValidation(NamedTuple):
    time_s: float
    run: Run


class Activation(NamedTuple):
    """A gazer took over: after a calibration, a recentring, or a choice of profile or eye."""

    time_s: float
    gazer_class_name: str
    params: Received


Event = Union[Calibration, RecordedValidation, Activation]


def recorded_events(notifications: Iterable[Received]) -> List[Event]:
    """In the order of `notify.pldata`. Runs that were aborted, or have no 3D target, are left out."""
    events: List[Event] = []
    running: Optional[Run] = None
    stopped: Optional[Run] = None
    # The recorder begins with the last setup and result that it knows, whose times may be from another boot.
    leading = [SETUP, RESULT]
    for note in notifications:
        subject = note.get("subject", None)
        before = subject in leading
        leading = leading[leading.index(subject) + 1 :] if before else []
        if subject == SHOULD_START:
            running, stopped = read_run(note), None
        elif subject == ADD_REF_DATA and running:
            running.references.extend(read_references(note.get("ref_data", None)))
        elif subject == SHOULD_STOP and running:
            events.append(Calibration(_end_s(running), running))
            running, stopped = None, running
        elif subject == RESULT:
            events.append(
                Activation(-math.inf if before else note["timestamp"], note["gazer_class_name"], note["params"])
            )
        elif subject in (SETUP, VALIDATION_RESULT) or (subject == FAILED and note.get("not_a_calibration", False)):
            # Pupil's word on the run takes the place of the client's messages.
            events = [event for event in events if isinstance(event, Activation) or event.run is not stopped]
            if subject == SETUP:
                run = read_run(note["calib_data"])
                if stopped and not run.unity_eyes_headset_mm:
                    run = run._replace(unity_eyes_headset_mm=stopped.unity_eyes_headset_mm)
                events.append(Calibration(-math.inf if before else _end_s(run), run))
            elif subject == VALIDATION_RESULT:
                events.append(RecordedValidation(_end_s(read_run(note)), read_run(note)))
            stopped = None
    return [event for event in events if isinstance(event, Activation) or math.isfinite(_end_s(event.run))]


def _end_s(run: Run) -> float:
    times_s = (time_s for time_s, position_mm in run.references if math.isfinite(time_s + sum(position_mm)))
    return max(times_s, default=math.nan)
