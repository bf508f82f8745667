"""All that processing a recording has found, for the report."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from eyetrack_vr.pipeline.timeline import Stage, stage_at
from eyetrack_vr.processing.extraction import EyeVideo
from eyetrack_vr.processing.frames import SpooledFrames
from eyetrack_vr.processing.gaze_summary import GazeSummary
from eyetrack_vr.processing.options import Options
from eyetrack_vr.protocol.recorded import Event
from eyetrack_vr.protocol.runs import Run
from eyetrack_vr.recording.folder import RecordingFolder


@dataclass
class Findings:
    recording: RecordingFolder
    options: Options
    events: list[Event]
    eyes: list[EyeVideo]
    frames: SpooledFrames
    stages: list[Stage]  # empty if no calibration applies
    validations: list[Run]  # the summaries keep a window for each, and ours then one for the first stage's run
    ours: GazeSummary
    stock: GazeSummary
    warnings: list[str]
    unreadable: list[str]  # what leaves the results incomplete

    @property
    def rate_hz(self) -> float:
        return max((eye.rate_hz for eye in self.eyes if math.isfinite(eye.rate_hz)), default=math.nan)

    def stage_index(self, time_s: float) -> int | None:
        stage = stage_at(self.stages, self.frames.clock.steady_s(time_s))
        return next((index for index, one in enumerate(self.stages) if one is stage), None)


def profile_file_names(stages: Sequence[Stage]) -> list[str]:
    return [f"profile_{number}.json" for number in range(1, len(stages) + 1)] if len(stages) != 1 else ["profile.json"]
