"""The wearer check of a recording that is mapped in pieces.

A doubt rests on the last five seconds of clear frames, however long ago, and then stays. So the pieces only take
samples, and one check judges them all in order. A piece that did not know of a doubt is mapped again.
"""

import math
from collections.abc import Iterable, Sequence

from eyetrack_vr.gaze.wearer_check import WearerCheck, WearerSample, WearerSampler
from eyetrack_vr.pipeline.methods import CornealCalibration
from eyetrack_vr.pipeline.timeline import Stage

Span = tuple[float, float]  # in steady time, with both ends


class SampleLog(WearerSampler):
    """Stands in for the check in one piece."""

    def __init__(self, doubts_s: Sequence[Span]) -> None:
        super().__init__()
        self.samples: list[tuple[float, WearerSample]] = []
        self._doubts_s, self._now_s = doubts_s, -math.inf

    def advance(self, steady_s: float) -> None:
        self._now_s = steady_s
        if self._doubts_s:
            self.in_doubt = any(start_s <= steady_s <= end_s for start_s, end_s in self._doubts_s)

    def add(self, sample: WearerSample) -> None:
        self.samples.append((self._now_s, sample))


class Doubts:
    """Runs a check for each stage, and a fresh one from where Capture took the stage up, as `Timeline` does."""

    def __init__(self, stages: Sequence[Stage]) -> None:
        self._checks: list[tuple[Span, WearerCheck]] = []
        for stage in stages:
            if isinstance(calibration := stage.calibration, CornealCalibration):
                taken_up_s = [stage.activated_s] if stage.start_s < stage.activated_s < stage.end_s else []
                for start_s, end_s in zip([stage.start_s, *taken_up_s], [*taken_up_s, stage.end_s]):
                    in_doubt = calibration.wearer.in_doubt and start_s == stage.start_s
                    check = WearerCheck(calibration.confirmed_profile, in_doubt=in_doubt)
                    self._checks.append(((math.nextafter(start_s, math.inf), end_s), check))
        self._spans_s = [span_s for span_s, check in self._checks if check.in_doubt]

    def during(self, span_s: Span) -> list[Span]:
        return [one for one in self._spans_s if one[0] <= span_s[1] and one[1] >= span_s[0]]

    def judge(self, samples: Iterable[tuple[float, WearerSample]]) -> None:
        for steady_s, sample in samples:
            for (start_s, end_s), check in self._checks:
                if start_s <= steady_s <= end_s and not check.in_doubt:
                    check.add(sample)
                    if check.in_doubt:
                        self._spans_s.append((steady_s, end_s))
