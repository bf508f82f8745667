"""Records what the system's clock and LSL's read beside Pupil's, so that a recording can be aligned with others."""

import math
import sys
import time

from eyetrack_vr.capture.host import Host
from eyetrack_vr.protocol import subjects

MARK_STEP_S = 1.0
LONGEST_READING_S = 0.001  # a reading that was interrupted is taken again


class ClockMarks:
    def __init__(self, host: Host) -> None:
        self._host, self._due_s = host, -math.inf

    def poll(self) -> None:
        if self._host.now_s() < self._due_s:
            return
        lsl_clock = getattr(sys.modules.get("pylsl"), "local_clock", None)  # loaded where the user has installed it
        before_s = self._host.pupil_time_s()
        system_s, lsl_s = time.time(), lsl_clock() if lsl_clock else None
        if 0 <= self._host.pupil_time_s() - before_s <= LONGEST_READING_S:
            self._due_s = self._host.now_s() + MARK_STEP_S
            self._host.send(subjects.CLOCKS, record=True, version=1, timestamp=before_s, system_s=system_s, lsl_s=lsl_s)
