"""Whose calibration applies when, and the gaze that follows from it. Times are steady: see `clock`."""

import bisect
import math
from typing import Callable, List, NamedTuple, Optional, Sequence, Tuple

from eyetrack_vr.gaze.wearer_check import WearerSampler
from eyetrack_vr.pipeline.mappers import Mapper
from eyetrack_vr.pipeline.methods import Calibration
from eyetrack_vr.protocol import Message, Received
from eyetrack_vr.protocol.runs import Run
from eyetrack_vr.protocol.world_camera import NO_WORLD_CAMERA, Projection


class Stage(NamedTuple):
    """A stretch of a recording that one calibration maps. Between stages there is no gaze."""

    start_s: float
    end_s: float
    activated_s: float  # when Capture took it up; later than `start_s` if it also maps what came before
    calibration: Calibration
    eye_ids: Tuple[int, ...]
    origin: str  # in the user's words
    run: Optional[Run] = None  # the targets that it was fitted to, if the recording has their frames
    fitted_here: bool = False  # and not by Capture


class Timeline:
    """Maps the pupil datums of a whole recording, given in order, with the mappers that run in Capture."""

    def __init__(
        self,
        stages: Sequence[Stage],
        project: Projection = NO_WORLD_CAMERA,
        on_solved_again: Optional[Callable[[Message], None]] = None,
        wearer_check: Optional[WearerSampler] = None,
    ) -> None:
        """A `wearer_check` takes the place of each mapper's own."""
        self._wearer_check = wearer_check
        self.stage: Optional[Stage] = None
        self._stages, self._project, self._on_solved_again = stages, project, on_solved_again
        self._changes_s = sorted({time_s for one in stages for time_s in (one.start_s, one.activated_s, one.end_s)})
        self._next_change_s = -math.inf
        self._mapper: Optional[Mapper] = None

    def advance(self, steady_s: float) -> List[Message]:
        """Moves on to a datum's time. Returns the last gaze of the stage that ends there, if one does."""
        if steady_s <= self._next_change_s:
            return []
        self._next_change_s = [*self._changes_s, math.inf][bisect.bisect_left(self._changes_s, steady_s)]
        stage = stage_at(self._stages, steady_s)
        if stage is self.stage:
            # Capture took it up here, and knew nothing of whoever wore the headset before.
            if self._mapper and not self._wearer_check:
                self._mapper.forget_wearer()
            return []
        gaze, self.stage, self._mapper = self.flush(), stage, None
        if self.stage:
            self._mapper = self.stage.calibration.mapper(self.stage.eye_ids)
            self._mapper.project, self._mapper.on_solved_again = self._project, self._on_solved_again
            if self._wearer_check:
                self._mapper.use_wearer_check(self._wearer_check)
        return gaze

    def map(self, datum: Received) -> List[Message]:
        return self._mapper.map(datum) if self._mapper else []

    def flush(self) -> List[Message]:
        return self._mapper.flush() if self._mapper else []


def stage_at(stages: Sequence[Stage], steady_s: float) -> Optional[Stage]:
    return next((stage for stage in stages if stage.start_s < steady_s <= stage.end_s), None)
