"""The post-hoc mapping that Player runs in a process of its own."""

from pathlib import Path
from typing import Any, Iterator, List, NamedTuple, Sequence, Tuple

import file_methods
import numpy as np

from eyetrack_vr.capture.session import reason_of
from eyetrack_vr.capture.settings import EYE_IDS
from eyetrack_vr.errors import InputError
from eyetrack_vr.pipeline.methods import METHODS, load_calibration
from eyetrack_vr.pipeline.plan import Choices, TimelinePlan, plan_timeline
from eyetrack_vr.pipeline.pupil_data import DetectedDatums
from eyetrack_vr.pipeline.timeline import Timeline
from eyetrack_vr.protocol import Message
from eyetrack_vr.protocol.recorded import Activation, Event

from .headset_gazer import NO_TARGETS, projection
from .recorded import history_of

AUTOMATIC, RECORDED, AS_CALIBRATED = "automatic", "recorded", "as calibrated"
BATCH = 500
Timed = Tuple[float, Any]  # a serialized datum with its time


class Job(NamedTuple):
    source: str = AUTOMATIC  # or RECORDED, the name of a gazer to fit, or the path of a profile
    eyes: str = AS_CALIBRATED


class Progress(NamedTuple):
    share: float
    status: str
    gaze: Sequence[Timed] = ()
    pupils: Sequence[Timed] = ()  # 3d datums that were solved again, with the eye model that gave the gaze
    succeeded: bool = False


def map_recording(
    job: Job, rec_dir: str, datums: Sequence[Any], times_s: Sequence[float], intrinsics: Any
) -> Iterator[Progress]:
    """Maps a recording and yields the gaze in batches. `datums` are the 3d ones, sorted by time."""
    try:
        if not len(datums):
            raise InputError("There are no pupil data yet.")
        yield Progress(0.0, "Calibrating...")
        events, clock = history_of(rec_dir, times_s)
        plan = _plan(job, events, DetectedDatums(datums, times_s, clock))
        gaze: List[Message] = []
        pupils: List[Message] = []
        timeline, count = Timeline(plan.stages, projection(intrinsics), pupils.append), 0
        steady_s = clock.steady_times_s(np.array(times_s))
        for done, index in enumerate(np.argsort(steady_s, kind="stable").tolist()):
            gaze += timeline.advance(steady_s.item(index)) + timeline.map(datums[index])
            if len(gaze) >= BATCH:
                count += len(gaze)
                yield Progress(done / len(datums), "Mapping...", _taken(gaze), _taken(pupils))
        gaze += timeline.flush()
        status = f"{count + len(gaze)} gaze samples from {_summary(job, plan)}"
        yield Progress(0.0, status, _taken(gaze), _taken(pupils), succeeded=True)
    except Exception as error:
        yield Progress(0.0, reason_of(error))


def _plan(job: Job, events: Sequence[Event], data: DetectedDatums) -> TimelinePlan:
    choices = Choices(eye_ids=EYE_IDS.get(job.eyes))
    if job.source in METHODS:
        choices = choices._replace(method=METHODS[job.source], recentrings=False)
    elif job.source == RECORDED:
        if not any(isinstance(event, Activation) and event.gazer_class_name in METHODS for event in events):
            raise InputError("The recording holds no calibration by eyetrack_vr. Choose a new fit or a profile.")
    elif job.source != AUTOMATIC:
        choices = choices._replace(calibration=load_calibration(Path(job.source)))
    plan = plan_timeline(events, data, choices)
    if not plan.stages:
        raise InputError(" ".join(plan.failures) or NO_TARGETS)
    return plan


def _summary(job: Job, plan: TimelinePlan) -> str:
    fits = {stage.calibration.identity: stage.calibration.report for stage in plan.stages if stage.fitted_here}
    if fits:
        source = " ".join(["a new fit.", *(f"Error {report.error_deg:.2f}°." for report in fits.values())])
    elif job.source in (AUTOMATIC, RECORDED, *METHODS):
        source = "the recorded calibration."
    else:
        source = f"the profile {plan.stages[0].calibration.name}."
    return " ".join([source, *plan.failures, *dict.fromkeys(plan.warnings)])


def _taken(datums: List[Message]) -> List[Timed]:
    timed = [(datum["timestamp"], file_methods.Serialized_Dict(datum)) for datum in datums]
    datums.clear()
    return timed
