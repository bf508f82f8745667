"""Gaze for a whole recording in Player. Each calibration applies from its own time on, and the first from the start."""

import bisect
import math
from typing import Callable, Iterable, Iterator, List, Optional, Sequence, Tuple

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.errors import InputError
from eyetrack_vr.pipeline.mappers import Mapper
from eyetrack_vr.protocol import OURS, Message, Received
from eyetrack_vr.protocol.params import CORNEAL_GAZER, read_params
from eyetrack_vr.protocol.recorded import Activation, Calibration, Event
from eyetrack_vr.protocol.runs import Run

Stage = Tuple[float, Callable[[], Mapper]]  # from when on, and how to load it
MARGIN_S = 0.5
STOCK_DATA = "These pupil data are not from the eyetrack_vr detector. Press Detect pupils again."
BEFORE_RECORDING = "It was made with the stock detector before the recording began, so its frames are gone."
NO_TARGETS = "The recording has no calibration with 3D targets. Choose a profile."


def recorded_profile(events: Iterable[Event]) -> Optional[Profile]:
    """The recording's last, if it has only one wearer's."""
    profiles = [
        read_params(e.params)[0] for e in events if isinstance(e, Activation) and e.gazer_class_name == CORNEAL_GAZER
    ]
    return profiles[-1] if len({profile.name for profile in profiles}) == 1 else None


def with_datums(calibration: Calibration, datums: Sequence[Received], times_s: Sequence[float]) -> Run:
    """The run with the pupil data that Player now holds, or with its own if it came before the recording."""
    run = calibration.run
    if calibration.time_s == -math.inf:
        return run
    start_s = min(time_s for time_s, _ in run.references if math.isfinite(time_s))
    first, last = (bisect.bisect(times_s, time_s) for time_s in (start_s - MARGIN_S, calibration.time_s + MARGIN_S))
    began_earlier = not len(times_s) or times_s[0] > start_s + MARGIN_S
    if began_earlier and any(OURS in datum for datum in run.pupil_datums):
        return run
    return run._replace(pupil_datums=datums[first:last])


def run_within(events: Iterable[Event], datums: Sequence[Received]) -> Run:
    """The last calibration that ends among these datums, for Pupil's own post-hoc calibration."""
    datums = sorted(datums, key=lambda datum: datum["timestamp"])
    times_s = [datum["timestamp"] for datum in datums]
    last_s = times_s[-1] + MARGIN_S if times_s else -math.inf
    calibrations = [event for event in events if isinstance(event, Calibration) and event.time_s <= last_s]
    if not calibrations:
        raise InputError(NO_TARGETS)
    return with_datums(calibrations[-1], datums, times_s)


def fit_each(
    events: Iterable[Event], datums: Sequence[Received], times_s: Sequence[float], fit: Callable[[Run], Message]
) -> Tuple[List[Tuple[float, Message]], List[str]]:
    """Time and params of each recorded calibration that can be fitted, and why the others cannot."""
    fitted, reasons = [], []
    for number, calibration in enumerate((event for event in events if isinstance(event, Calibration)), 1):
        try:
            fitted.append((calibration.time_s, fit(with_datums(calibration, datums, times_s))))
        except InputError as error:
            unseen = calibration.time_s == -math.inf and not calibration.run.features()
            reasons.append(f"Calibration {number}: {BEFORE_RECORDING if unseen else error}")
    if not fitted:
        raise InputError(" ".join(reasons) or NO_TARGETS)
    return fitted, reasons


def map_stages(stages: Sequence[Stage], datums: Iterable[Received]) -> Iterator[Message]:
    """`datums` are in order of time."""
    index, mapper = 0, stages[0][1]()
    for datum in datums:
        due = index
        while due + 1 < len(stages) and stages[due + 1][0] <= datum["timestamp"]:
            due += 1
        if due != index:
            yield from mapper.flush()
            index, mapper = due, stages[due][1]()
        yield from mapper.map(datum)
    yield from mapper.flush()
