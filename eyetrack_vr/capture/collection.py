"""Gathers a run of targets with what the eyes did meanwhile, in bounded memory."""

import math
from typing import Any, Dict, List, Optional, Sequence

import numpy as np

from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.targets import MAX_REFERENCES, group_targets
from eyetrack_vr.errors import InputError
from eyetrack_vr.pipeline.clock import describe_step
from eyetrack_vr.pipeline.tracks import TrackBuilder
from eyetrack_vr.protocol import Received
from eyetrack_vr.protocol.pupil_datums import is_3d
from eyetrack_vr.protocol.runs import Run, lacks_targets, read_references, read_run, stated_purpose

MAX_DATUMS_PER_EYE = 4000  # beyond it every other one goes, which leaves 100 Hz of hmd-eyes' default run
LONGEST_SILENCE_S, LONGEST_RUN_S = 120.0, 1800.0
LAST_FRAMES_S = 0.15  # after the stop, for the frames that are still on their way
LARGEST_CLOCK_ERROR_S = 0.75  # half of one of hmd-eyes' targets


class Aborted(InputError):
    """The run did not reach its end, so that nobody should fit to it, now or later."""


class Collection:
    def __init__(self, should_start: Received, now_s: float) -> None:
        self.validating = stated_purpose(should_start)  # None until it is decided
        self.states_purpose = self.validating is not None
        self.states_count = lacks_targets(should_start, Run([], (), {})) is not None
        self.stopped_s: Optional[float] = None
        self.gaze = TrackBuilder(restore_withheld=True)
        self._start, self._run = should_start, read_run(should_start)
        self._started_s = self._heard_s = now_s
        self._flooded = self._aborted = False
        self._clock_step_s, self._least_delay_s = 0.0, math.inf
        self._datums: Dict[int, List[Received]] = {0: [], 1: []}
        self._seen, self._stride = [0, 0], [1, 1]

    @property
    def end_s(self) -> float:
        """The time of the last sample, on the client's clock. It names the run in a recording."""
        return self._run.end_s()

    def add_references(self, ref_data: Any, now_s: float, pupil_time_s: float) -> None:
        self._heard_s = now_s
        count = len(ref_data) if isinstance(ref_data, (list, tuple)) else 1
        self._flooded |= len(self._run.references) + count > MAX_REFERENCES
        if not self._flooded:
            references = read_references(ref_data)
            self._run.references.extend(references)
            self._least_delay_s = min(self._least_delay_s, pupil_time_s - Run(references, (), {}).end_s())

    def add_datums(self, pupil_datums: Sequence[Received], gaze_datums: Sequence[Received]) -> None:
        for gaze in gaze_datums:
            self.gaze.add(gaze)
        for datum in filter(is_3d, pupil_datums):
            eye_id = datum["id"]
            if self._seen[eye_id] % self._stride[eye_id] == 0:
                self._datums[eye_id].append(datum)
            self._seen[eye_id] += 1
            if len(self._datums[eye_id]) > MAX_DATUMS_PER_EYE:
                del self._datums[eye_id][1::2]
                self._stride[eye_id] *= 2

    def on_clock_step(self, step_s: float) -> None:
        if self.stopped_s is None:
            self._clock_step_s = step_s

    def stop(self, should_stop: Received, now_s: float) -> None:
        self.stopped_s, self._aborted = now_s, should_stop.get("aborted", False) is True

    def is_over(self, now_s: float) -> bool:
        if self.stopped_s is not None:
            return now_s - self.stopped_s >= LAST_FRAMES_S
        return now_s - self._heard_s > LONGEST_SILENCE_S or now_s - self._started_s > LONGEST_RUN_S

    def run(self, earlier_steps_s: Sequence[float] = ()) -> Run:
        """Raises if the run cannot be used. The client may have missed the clock's last `earlier_steps_s`."""
        if self._flooded:
            raise CalibrationError(Failure.TOO_MANY_TARGETS, f"the limit is {MAX_REFERENCES} samples")
        if self.stopped_s is None:
            raise Aborted(
                f"The run was given up: no target came for {LONGEST_SILENCE_S:.0f} s, or it passed "
                f"{LONGEST_RUN_S / 60:.0f} minutes. Check that Unity is connected."
            )
        if self._aborted or lacks_targets(self._start, self._run):
            raise Aborted("The run was stopped before its end, so nothing has changed. Run it again.")
        group_targets(self._run.references)  # names what is wrong with the targets themselves
        self._check_clock(earlier_steps_s)
        return self._run._replace(pupil_datums=sorted(self._datums[0] + self._datums[1], key=lambda d: d["timestamp"]))

    def _check_clock(self, earlier_steps_s: Sequence[float]) -> None:
        """Raises if the targets' clock was not Pupil's.

        A target arrives just after its last sample, so its delay is the error of the client's clock.
        """
        remedy = "Update TimeSync in Unity, and run it again."
        if self._clock_step_s:
            raise Aborted(f"{describe_step(self._clock_step_s)} during the run. {remedy}")
        for missed_s in np.cumsum(earlier_steps_s[::-1]).tolist():
            if abs(self._least_delay_s - missed_s) < LARGEST_CLOCK_ERROR_S < abs(self._least_delay_s):
                raise Aborted(f"{describe_step(missed_s)}, and the targets' times did not follow. {remedy}")
        if self._least_delay_s < -LARGEST_CLOCK_ERROR_S:
            raise Aborted(str(CalibrationError(Failure.CLOCKS_APART, f"they are {-self._least_delay_s:.1f} s apart")))


def is_beginning_of(shown_mm: Sequence[Any], whole_mm: Sequence[Any]) -> bool:
    """Returns whether the first targets are fewer than the second and begin alike, at any aspect ratio."""
    if not 0 < len(shown_mm) < len(whole_mm):
        return False
    shown, whole = np.array(shown_mm), np.array(whole_mm)[: len(shown_mm)]
    aspect = np.abs(whole[:, 1]).sum() / max(np.abs(shown[:, 1]).sum(), 1e-9)
    return bool(np.allclose(shown * [1, aspect, 1], whole, rtol=0.05, atol=1))


def positions_mm(run: Run) -> List[Any]:
    return [target.position_headset_mm for target in group_targets(run.references)]
