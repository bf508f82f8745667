"""Puts Pupil's timestamps on the system's clock and on LSL's."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from eyetrack_vr.arrays import Array
from eyetrack_vr.capture.clock_marks import MARK_STEP_S
from eyetrack_vr.errors import InputError
from eyetrack_vr.protocol import Received, subjects

PUPIL, SYSTEM, LSL = COLUMNS = ("pupil_timestamp", "system_timestamp", "lsl_timestamp")
ABSENT = {
    SYSTEM: "the recording has no info.player.json, and no reading of the system's clock",
    LSL: "the recording has no reading of LSL's clock: that takes pylsl and eyetrack_vr in Capture's plugin folder",
}


def clock_table(notifications: Iterable[Received], info: Received) -> pd.DataFrame:
    """Returns the readings of the three clocks. A recording without ours has Pupil's one, from its start."""
    marks = (note for note in notifications if note.get("subject") == subjects.CLOCKS)
    rows = [[_number(note.get(name)) for name in ("timestamp", "system_s", "lsl_s")] for note in marks]
    start = [_number(info.get(name)) for name in ("start_time_synced_s", "start_time_system_s", "")]
    return pd.DataFrame(rows or [start], columns=list(COLUMNS)).dropna(subset=[PUPIL, SYSTEM])


def on_clock(clocks: pd.DataFrame, column: str, times_s: Array) -> Array:
    """Converts by the nearest reading. A time that came twice, because Pupil's clock stepped back, gives NaN."""
    if (readings := clocks.dropna(subset=column)).empty:
        raise InputError(ABSENT[column])
    pupil_s, other_s = readings[[PUPIL, column]].to_numpy(float).T
    parts_s = np.split(pupil_s, np.flatnonzero(np.diff(pupil_s) < 0) + 1)
    passes = sum((part_s[0] - MARK_STEP_S < times_s) & (times_s < part_s[-1] + MARK_STEP_S) for part_s in parts_s)
    order = np.argsort(pupil_s)
    nearest = order[np.searchsorted((pupil_s[order][1:] + pupil_s[order][:-1]) / 2, times_s)]
    return np.where(np.greater(passes, 1), np.nan, times_s + (other_s - pupil_s)[nearest])


def _number(value: Any) -> float:
    return float(value) if isinstance(value, int | float) and np.isfinite(value) else np.nan
