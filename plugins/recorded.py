"""Reads a recording with Pupil's own reader."""

from typing import List

import file_methods

from eyetrack_vr.protocol.recorded import Event, recorded_events


def events_of(rec_dir: str) -> List[Event]:
    return recorded_events(file_methods.load_pldata_file(rec_dir, "notify").data)
