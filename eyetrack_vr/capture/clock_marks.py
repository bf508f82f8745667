"""Records what the system's clock and LSL's read beside Pupil's, so that a recording can be aligned with others."""

import ctypes
import math
import sys
import time
from typing import Any, Callable

from eyetrack_vr.capture.host import Host
from eyetrack_vr.protocol import subjects

MARK_STEP_S = 1.0
LONGEST_READING_S = 0.001  # a reading that was interrupted is taken again
FILETIME_UNITS_PER_S, FILETIME_OF_1970 = 10**7, 11_644_473_600 * 10**7  # Windows counts from 1601


def system_clock() -> Callable[[], float]:
    """Returns a clock of seconds since 1970 that does not tick, as `time.time` does in Pupil on Windows."""
    kernel32: Any = ctypes.PyDLL("kernel32") if sys.platform == "win32" else None
    if not hasattr(kernel32, "GetSystemTimePreciseAsFileTime"):  # Windows 7 lacks it too
        return time.time

    def precise_time_s() -> float:
        filetime = ctypes.c_int64()
        kernel32.GetSystemTimePreciseAsFileTime(ctypes.byref(filetime))
        return (filetime.value - FILETIME_OF_1970) / FILETIME_UNITS_PER_S

    return precise_time_s


class ClockMarks:
    def __init__(self, host: Host) -> None:
        self._host, self._system_clock, self._due_s = host, system_clock(), -math.inf

    def poll(self) -> None:
        if self._host.now_s() < self._due_s:
            return
        lsl_clock = getattr(sys.modules.get("pylsl"), "local_clock", None)  # loaded where the user has installed it
        before_s = self._host.pupil_time_s()
        system_s, lsl_s = self._system_clock(), lsl_clock() if lsl_clock else None
        if 0 <= self._host.pupil_time_s() - before_s <= LONGEST_READING_S:
            self._due_s = self._host.now_s() + MARK_STEP_S
            self._host.send(subjects.CLOCKS, record=True, version=1, timestamp=before_s, system_s=system_s, lsl_s=lsl_s)
