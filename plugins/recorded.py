"""Reads a recording with Pupil's own reader."""

from pathlib import Path
from typing import List, Optional, Sequence, Tuple

import file_methods
import numpy as np

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.pipeline.methods import CORNEAL
from eyetrack_vr.pipeline.recorded_gaze import read_recorded_gaze, with_deactivations
from eyetrack_vr.protocol.recorded import Activation, ClockStep, Deactivation, Event, recorded_events


def history_of(rec_dir: str, times_s: Sequence[float] = ()) -> Tuple[List[Event], RecordingClock]:
    """Returns what happened in Capture, and the clock. `times_s` serve where Capture recorded no pupil data."""
    events = recorded_events(file_methods.load_pldata_file(rec_dir, "notify").data)
    recorded, steps = read_recorded_gaze(Path(rec_dir)), [event for event in events if isinstance(event, ClockStep)]
    clock = RecordingClock(np.array(times_s, float), steps)
    if recorded.pupil_times_s is not None and len(recorded.pupil_times_s):
        # Player sorts datums by time, so only the recorded order shows a step back.
        by_arrival = RecordingClock(recorded.pupil_times_s, steps)
        clock = by_arrival if by_arrival.steps or not len(times_s) else clock
    return with_deactivations(events, recorded, clock), clock


def sole_profile(rec_dir: str) -> Optional[Profile]:
    """Returns the recording's last profile, if it has only one wearer's."""
    events, _ = history_of(rec_dir)
    ours = (one for one in events if isinstance(one, Activation) and one.gazer_class_name == CORNEAL.gazer_name)
    calibrations = [CORNEAL.load(activation.params) for activation in ours]
    one_wearer = len({one.name for one in calibrations}) == 1 and not any(isinstance(e, Deactivation) for e in events)
    return calibrations[-1].profile if one_wearer else None
