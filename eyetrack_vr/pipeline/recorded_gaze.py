"""Checks a recording's notifications against the gaze that Capture recorded.

Pupil copies its last calibration into every recording, also when a crash has lost the gazer, and release 0.1.0 did not
record that it gave a calibration up. Where pupil data go on without gaze, no calibration was in use.
"""

import math
from pathlib import Path
from typing import List, NamedTuple, Optional, Sequence

import msgpack
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.pipeline.methods import METHODS
from eyetrack_vr.protocol.gaze_datums import is_our_gaze
from eyetrack_vr.protocol.recorded import Activation, Deactivation, Event

LONGEST_SILENCE_S = 1.0  # of a working gazer, which answers every datum
LAST_FRAME_S = 0.003  # gaze is stamped between its two frames


class RecordedGaze(NamedTuple):
    """Times are in the order of arrival. They are None where the recording has no such file."""

    pupil_times_s: Optional[Array]
    gaze_times_s: Optional[Array]
    begins_with_stock_gaze: bool


def read_recorded_gaze(folder: Path) -> RecordedGaze:
    return RecordedGaze(_times_s(folder, "pupil"), _times_s(folder, "gaze"), _begins_with_stock_gaze(folder))


def with_deactivations(events: Sequence[Event], recorded: RecordedGaze, clock: RecordingClock) -> List[Event]:
    """Adds an event after each of our activations whose gaze ends early. It is at -inf if there never was any."""
    if recorded.pupil_times_s is None or recorded.gaze_times_s is None:
        return list(events)
    pupils_s, gaze_s = (clock.steady_times_s(times_s) for times_s in (recorded.pupil_times_s, recorded.gaze_times_s))
    checked: List[Event] = []
    for index, event in enumerate(events):
        checked.append(event)
        if isinstance(event, Activation) and event.gazer_class_name in METHODS:
            later = (one for one in events[index + 1 :] if isinstance(one, (Activation, Deactivation)))
            start_s, end_s = clock.steady_s(event.time_s), next((clock.steady_s(one.time_s) for one in later), math.inf)
            own = np.flatnonzero((gaze_s >= start_s) & (gaze_s < end_s - LONGEST_SILENCE_S))
            if start_s == -math.inf and recorded.begins_with_stock_gaze:
                own = own[:0]
            last_s = float(gaze_s[own].max()) if len(own) else max(start_s, clock.span_s[0])
            if ((pupils_s > last_s + LONGEST_SILENCE_S) & (pupils_s < end_s - LONGEST_SILENCE_S)).any():
                stop_s = recorded.gaze_times_s[own[gaze_s[own].argmax()]] + LAST_FRAME_S if len(own) else event.time_s
                checked.append(Deactivation(float(stop_s)))
    return checked


def _times_s(folder: Path, topic: str) -> Optional[Array]:
    try:
        times_s: Array = np.load(folder / f"{topic}_timestamps.npy", allow_pickle=False).astype(float).ravel()
    except (OSError, ValueError, EOFError):
        return None
    return times_s


def _begins_with_stock_gaze(folder: Path) -> bool:
    try:
        with (folder / "gaze.pldata").open("rb") as file:
            _, packed = next(msgpack.Unpacker(file, raw=False))
        return not is_our_gaze(msgpack.unpackb(packed, raw=False, strict_map_key=False))
    except (OSError, ValueError, TypeError, StopIteration, msgpack.UnpackException):
        return False
