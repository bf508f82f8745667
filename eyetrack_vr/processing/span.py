"""How long a recording ran, and where its clock stepped. Loss is counted against this."""

from collections.abc import Sequence

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.pipeline.clock import RecordingClock, describe_step
from eyetrack_vr.processing.extraction import EyeVideo
from eyetrack_vr.protocol.recorded import ClockStep, Event
from eyetrack_vr.recording.folder import RecordingFolder, Warn

STOPPING_S = 1.0  # Capture's processes begin and end a recording up to this far apart
SAME_START_S = 30.0  # past this, the other times are not of this recording's clock


def recording_clock(eyes: Sequence[EyeVideo], pupil_times_s: Array | None, events: Sequence[Event]) -> RecordingClock:
    """Finds the clock's steps.

    Pupil ends the videos at a step back and goes on recording datums, so those can know of more steps.
    """
    told = [event for event in events if isinstance(event, ClockStep)]
    by_eye = [RecordingClock(eye.times_s, told) for eye in eyes]
    clock = max(by_eye, key=lambda one: (len(one.epochs), one.span_s[1] - one.span_s[0]))
    if pupil_times_s is not None and _outlast_the_videos(pupil_times_s, eyes):
        by_datums = RecordingClock(pupil_times_s, told)
        if len(by_datums.epochs) > len(clock.epochs) and abs(by_datums.span_s[0] - clock.span_s[0]) < SAME_START_S:
            clock = by_datums
    for other in by_eye:
        clock.include(other)
    return clock


def _outlast_the_videos(pupil_times_s: Array, eyes: Sequence[EyeVideo]) -> bool:
    """If not, the datums know of no more steps, and one eye that lags the other by a second would pass for one."""
    filmed = np.flatnonzero(np.isin(pupil_times_s, np.concatenate([eye.times_s for eye in eyes])))
    later_s = pupil_times_s[filmed.max(initial=-1) + 1 :]
    return len(later_s) > 0 and bool(np.nanmax(later_s) - np.nanmin(later_s) > STOPPING_S)


def recording_span_s(
    recording: RecordingFolder, eyes: Sequence[EyeVideo], clock: RecordingClock, pupil_times_s: Array | None, warn: Warn
) -> tuple[float, float]:
    """Returns the steady times from the first frame to the recording's end, and names what shortened the videos."""
    timed_s = [eye.times_s[np.isfinite(eye.times_s)] for eye in eyes]
    start_s = min(float(times_s[0]) for times_s in timed_s)
    video_end_s = max(float(clock.followed_s(times_s).max()) for times_s in timed_s)
    ends_s = [clock.span_s[1]]
    if len(clock.epochs) == 1:
        stated_start_s, stated_duration_s = (recording.info.get(key) for key in ("start_time_synced_s", "duration_s"))
        if isinstance(stated_start_s, float) and isinstance(stated_duration_s, float):
            ends_s += _end_if_same_start(stated_start_s, stated_start_s + stated_duration_s, start_s)
        if pupil_times_s is not None and len(pupil_times_s):
            ends_s += _end_if_same_start(pupil_times_s[0], pupil_times_s[-1], start_s)
    for before, step in zip(clock.epochs, clock.steps):
        at_s = before.end_s + before.to_steady_s - start_s
        warn(f"{describe_step(step.step_s)} at {at_s:.0f} s. The tables keep Pupil's times, and the step is no loss.")
    if max(ends_s) - video_end_s <= STOPPING_S:
        return start_s, video_end_s
    warn(f"The eye videos end {max(ends_s) - video_end_s:.0f} s before the recording does, which counts as loss.")
    return start_s, max(ends_s)


def _end_if_same_start(start_s: float, end_s: float, video_start_s: float) -> list[float]:
    return [float(end_s)] if abs(start_s - video_start_s) < SAME_START_S and np.isfinite(end_s) else []
