"""Gathers a run of targets with what the eyes did meanwhile, in bounded memory."""

from array import array
from typing import Any, Dict, List, Optional, Sequence

import numpy as np

from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.calibration.targets import MAX_REFERENCES, group_targets
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.rays import Ray
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.protocol import Received
from eyetrack_vr.protocol.gaze_datums import eye_samples
from eyetrack_vr.protocol.pupil_datums import is_3d
from eyetrack_vr.protocol.runs import Run, read_references, read_run
from eyetrack_vr.quality.tracks import COMBINED, Track, point_track

MAX_DATUMS_PER_EYE = 4000  # beyond it every other one goes, which leaves 100 Hz of hmd-eyes' default run
LONGEST_SILENCE_S, LONGEST_RUN_S = 120.0, 1800.0
LAST_FRAMES_S = 0.15  # after the stop, for the frames that are still on their way


class Aborted(InputError):
    """The run did not reach its end, so that nobody should fit to it, now or later."""


class Collection:
    def __init__(self, should_start: Received, now_s: float) -> None:
        self.validating: Optional[bool] = None  # until that is known, it gathers for both purposes
        self.stopped_s: Optional[float] = None
        self._run = read_run(should_start)
        self._started_s = self._heard_s = now_s
        self._flooded = False
        self._datums: Dict[int, List[Received]] = {0: [], 1: []}
        self._seen, self._stride = [0, 0], [1, 1]
        self._gaze_rows = {name: array("d") for name in (COMBINED, *EYE_NAMES.values())}
        self._rays: Dict[str, Ray] = {}

    def add_references(self, ref_data: Any, now_s: float) -> None:
        self._heard_s = now_s
        count = len(ref_data) if isinstance(ref_data, (list, tuple)) else 1
        self._flooded |= len(self._run.references) + count > MAX_REFERENCES
        if not self._flooded:
            self._run.references.extend(read_references(ref_data))

    def add_datums(self, pupil_datums: Sequence[Received], gaze_datums: Sequence[Received]) -> None:
        for gaze in gaze_datums if self.validating is not False else ():
            self._add_gaze(gaze)
        for datum in filter(is_3d, pupil_datums) if self.validating is not True else ():
            eye_id = datum["id"]
            if self._seen[eye_id] % self._stride[eye_id] == 0:
                self._datums[eye_id].append(datum)
            self._seen[eye_id] += 1
            if len(self._datums[eye_id]) > MAX_DATUMS_PER_EYE:
                del self._datums[eye_id][1::2]
                self._stride[eye_id] *= 2

    def is_over(self, now_s: float) -> bool:
        if self.stopped_s is not None:
            return now_s - self.stopped_s >= LAST_FRAMES_S
        return now_s - self._heard_s > LONGEST_SILENCE_S or now_s - self._started_s > LONGEST_RUN_S

    def run(self) -> Run:
        if self._flooded:
            raise CalibrationError(Failure.TOO_MANY_TARGETS, f"the limit is {MAX_REFERENCES} samples")
        if self.stopped_s is None:
            raise Aborted(
                f"The run was given up: no target came for {LONGEST_SILENCE_S:.0f} s, or it passed "
                f"{LONGEST_RUN_S / 60:.0f} minutes. Check that Unity is connected."
            )
        return self._run._replace(pupil_datums=sorted(self._datums[0] + self._datums[1], key=lambda d: d["timestamp"]))

    def tracks(self) -> Dict[str, Track]:
        """The gaze that was published during a validation."""
        rows = np.array(self._gaze_rows[COMBINED]).reshape(-1, 6)
        tracks = {COMBINED: point_track(rows[:, 0], rows[:, 1], rows[:, 2:5], rows[:, 5] == 2)}
        for name, ray in self._rays.items():
            rows = np.array(self._gaze_rows[name]).reshape(-1, 5)
            rows = rows[np.unique(rows[:, 0], return_index=True)[1]]  # the stock gazer uses samples twice
            tracks[name] = Track(rows[:, 0], rows[:, 1], rows[:, 2:], ray.origin_mm)
        return tracks

    def _add_gaze(self, gaze: Received) -> None:
        if "gaze_point_3d" in gaze:
            samples = eye_samples(gaze)
            self._gaze_rows[COMBINED].extend(
                (gaze["timestamp"], gaze["confidence"], *gaze["gaze_point_3d"], len(samples))
            )
            for eye_id, timestamp_s, confidence, ray in samples:
                self._gaze_rows[EYE_NAMES[eye_id]].extend((timestamp_s, confidence, *ray.direction))
                self._rays[EYE_NAMES[eye_id]] = ray


def refuse_if_cut_short(run: Run, earlier: Optional[Profile], *, poor: bool = False) -> None:
    """Unity ends an aborted run exactly as it ends a whole one. Only the earlier run's targets tell them apart."""
    if earlier is None or earlier.report.poor:
        return
    shown_mm = np.array(
        [target.with_aspect(earlier.report.aspect).position_headset_mm for target in group_targets(run.references)]
    )
    whole_mm = np.array([target.position_headset_mm for target in earlier.report.targets])
    if len(shown_mm) < len(whole_mm) and (poor or np.allclose(shown_mm, whole_mm[: len(shown_mm)], rtol=0.05, atol=1)):
        raise Aborted(
            f"The run stopped after {len(shown_mm)} of {len(whole_mm)} targets, so the profile {earlier.name!r} stays. "
            "Run it to its end, or choose a new profile name if you mean to use fewer."
        )
