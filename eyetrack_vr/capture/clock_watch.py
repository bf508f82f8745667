"""Notices when a client sets Pupil's clock."""

from collections import deque
from typing import Deque, Optional

from eyetrack_vr.capture.host import Host

LEAST_STEP_S = 0.25  # calibrations bear targets that are 0.2 s off
REMEMBERED_STEPS = 20


class ClockWatch:
    def __init__(self, host: Host) -> None:
        self.steps_s: Deque[float] = deque(maxlen=REMEMBERED_STEPS)
        self._host = host
        self._offset_s = host.pupil_time_s() - host.now_s()

    def poll(self) -> Optional[float]:
        """Returns the size of a step since the last call."""
        before_s, pupil_s, after_s = self._host.now_s(), self._host.pupil_time_s(), self._host.now_s()
        if after_s - before_s > LEAST_STEP_S / 2:  # the process was held up between the readings
            return None
        step_s = pupil_s - after_s - self._offset_s
        self._offset_s += step_s
        if abs(step_s) < LEAST_STEP_S:
            return None
        self.steps_s.append(step_s)
        return step_s
