"""All that processing a recording has found, for the report."""

import bisect
import math
from collections.abc import Sequence
from dataclasses import dataclass

from eyetrack_vr.pipeline.timeline import Stage, stage_at
from eyetrack_vr.processing.extraction import EyeVideo
from eyetrack_vr.processing.frames import SpooledFrames
from eyetrack_vr.processing.gaze_summary import GazeSummary, thinned_stock_gaze
from eyetrack_vr.processing.options import Options
from eyetrack_vr.protocol.recorded import Activation, Event
from eyetrack_vr.protocol.runs import Run
from eyetrack_vr.recording.folder import RecordingFolder

STOCK_GAZERS = ("Gazer3D", "GazerHMD3D", "PosthocGazerHMD3D")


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

    def read_stock_gaze(self) -> None:
        """Summarises the recorded gaze of the times when one of Pupil's own gazers was active."""
        activations = [event for event in self.events if isinstance(event, Activation)]
        stock = [True, *(activation.gazer_class_name in STOCK_GAZERS for activation in activations)]
        times_s = [activation.time_s for activation in activations]
        if not activations or any(stock[1:]):
            datums = self.recording.gaze_datums(self.warnings.append)
            timed = (datum for datum in datums if isinstance(datum.get("timestamp"), float))
            own = (one for one in timed if stock[bisect.bisect(times_s, one["timestamp"])])
            self.stock.add(thinned_stock_gaze(own, self.rate_hz))

    def stage_index(self, time_s: float) -> int | None:
        stage = stage_at(self.stages, self.frames.clock.steady_s(time_s))
        return next((index for index, one in enumerate(self.stages) if one is stage), None)


def profile_file_names(stages: Sequence[Stage]) -> list[str]:
    return [f"profile_{number}.json" for number in range(1, len(stages) + 1)] if len(stages) != 1 else ["profile.json"]
