"""The detector of one eye process: when it runs, how long the loop waits for it, and how it is doing."""

import logging
import math
import time
from collections import deque
from functools import partial
from pathlib import Path
from typing import Callable, Deque, List, NamedTuple, Optional, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.capture.fit_guidance import fit_advice
from eyetrack_vr.capture.worker import Worker
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.network import Network, Provider
from eyetrack_vr.optics.rig import Rig
from eyetrack_vr.pipeline.eye_pipeline import EyePipeline, Tracked
from eyetrack_vr.protocol import Message
from eyetrack_vr.protocol.subjects import EYE_STATUS
from eyetrack_vr.quality.tracks import camera_rate_hz
from eyetrack_vr.slow_steps import announce_slow_step

logger = logging.getLogger(__name__)

PATIENCE_PERIODS, LONGEST_PATIENCE_S = 0.7, 0.01
FRAMES_PER_ADVICE = 15  # out of a second
FRAMES_FOR_RATE = 1000
REINSTALL = "Install eyetrack_vr again. On Windows, also install Microsoft's Visual C++ Redistributable (x64)."
Timed = Tuple[Optional[Tracked], float]  # with the moment at which its frame arrived


class Choice(NamedTuple):
    on: bool
    provider: str = "cpu"
    weights: str = ""
    profile: Optional[Profile] = None
    rig: Optional[Rig] = None


class Detection:
    def __init__(self, eye_id: int, *, synchronous: bool) -> None:
        self.eye_id, self.problem = eye_id, ""
        self.latest: Optional[Tracked] = None
        self._worker: Optional[Worker[Timed]] = None if synchronous else Worker(self._next_chore)
        self._loader: Optional[Worker[None]] = None if synchronous else Worker()  # so that a new profile costs no frame
        self._pipeline: Optional[EyePipeline] = None
        self._wanted, self._network_choice = False, ("", "")
        self._period_s, self._last_frame_s = 1 / 200, math.nan
        self._frame_times_s: Deque[float] = deque(maxlen=FRAMES_FOR_RATE)  # of skipped frames too
        # Only these few are kept: a second of datums would set off full garbage collections, which stop every thread.
        self._sample: Deque[Tracked] = deque(maxlen=FRAMES_PER_ADVICE)
        self._delays_s: List[float] = []
        self._reported_s = time.perf_counter()
        self._frame_problem = self._logged_problem = ""

    @property
    def running(self) -> bool:
        """True already while the network loads, so that no stock datum passes for ours. False if it cannot."""
        return self._wanted and not self.problem

    def configure(self, choice: Choice) -> None:
        self._wanted, chore = choice.on, partial(self._configure, choice)
        self._loader.submit(chore, 0.0) if self._loader else chore()

    def on_frame(self, gray: Array, timestamp_s: float, stated_focal_px: Optional[float]) -> List[Message]:
        """The datums that are ready: this frame's if it is done in time, and any that came late."""
        if not math.isfinite(timestamp_s):
            return []
        self._frame_times_s.append(timestamp_s)
        step_s, self._last_frame_s = timestamp_s - self._last_frame_s, timestamp_s
        if step_s > 0:  # dropped frames must not lengthen the wait
            self._period_s = min(step_s, 1.05 * self._period_s + 1e-4)
        work = partial(self._track, gray.copy(), timestamp_s, stated_focal_px, time.perf_counter())
        patience_s = min(PATIENCE_PERIODS * self._period_s, LONGEST_PATIENCE_S)
        datums = []
        for tracked, arrived_s in self._worker.submit(work, patience_s) if self._worker else [work()]:
            if tracked:
                self.latest = tracked
                sampled_s = self._sample[-1].features.timestamp_s if self._sample else math.inf
                if abs(tracked.features.timestamp_s - sampled_s) >= 1 / FRAMES_PER_ADVICE:
                    self._sample.append(tracked)
                self._delays_s.append(time.perf_counter() - arrived_s)
                datums += tracked.datums
        return datums

    def report(self) -> Message:
        """On the frames since the last report."""
        pipeline, now_s = self._pipeline, time.perf_counter()
        sample, delays_s, elapsed_s = list(self._sample), sorted(self._delays_s), now_s - self._reported_s
        frame_problem, self._frame_problem = self._frame_problem, ""
        self._delays_s, self._reported_s = [], now_s
        self._sample.clear()
        return {
            "subject": EYE_STATUS,
            "eye_id": self.eye_id,
            "running": pipeline is not None,
            "problem": self.problem or frame_problem or (pipeline and pipeline.network.fallback_reason) or "",
            "provider": pipeline.network.provider.name.lower() if pipeline else "",
            "rate_hz": len(delays_s) / max(elapsed_s, 1e-3),
            "camera_rate_hz": float(np.nan_to_num(camera_rate_hz(np.array(self._frame_times_s)))),
            "delay_ms": 1000 * delays_s[len(delays_s) // 2] if delays_s else 0.0,
            "skipped_frames": self._worker.skipped if self._worker else 0,
            "mounting": pipeline.mounting if pipeline else None,
            "advice": fit_advice(sample, pipeline.rig, knows_rig=pipeline.knows_rig) if pipeline else [],
        }

    def stop(self) -> None:
        for worker in (self._worker, self._loader):
            if worker:
                worker.stop()

    def _configure(self, choice: Choice) -> None:
        on, provider, weights, profile, rig = choice
        announce_slow_step()
        try:
            if not on:
                self._pipeline = None
            elif self._pipeline and self._network_choice == (provider, weights):
                self._pipeline = self._pipeline.with_profile(profile, rig)
            else:
                chosen = Provider[provider.upper()]
                network = Network(Path(weights), provider=chosen) if weights else Network(provider=chosen)
                self._pipeline = EyePipeline(self.eye_id, network, profile, rig)
                self._network_choice = provider, weights
            self.problem = ""
        except Exception as error:  # whatever it is, the user must not record on the stock detector unawares
            remedy = "Choose other weights." if weights and isinstance(error, InputError) else REINSTALL
            self._pipeline, self.problem = None, f"The detector cannot start, so the stock one is on: {error}. {remedy}"
            logger.debug(self.problem, exc_info=True)

    def _track(self, gray: Array, timestamp_s: float, stated_focal_px: Optional[float], arrived_s: float) -> Timed:
        pipeline = self._pipeline
        if pipeline is None:
            return None, arrived_s
        for attempt in (
            partial(pipeline.track, gray, timestamp_s, stated_focal_px),
            partial(pipeline.lose, timestamp_s),
        ):
            try:
                return attempt(), arrived_s
            except Exception as error:  # one frame is not worth the eye process
                self._note(error)
        return None, arrived_s

    def _next_chore(self) -> Optional[Callable[[], None]]:
        pipeline = self._pipeline
        return partial(self._prepare, pipeline) if pipeline and not pipeline.extractor.is_prepared else None

    def _prepare(self, pipeline: EyePipeline) -> None:
        try:
            pipeline.extractor.prepare()
        except Exception as error:  # the next frame tries again
            self._note(error)

    def _note(self, error: Exception) -> None:
        self._frame_problem = f"A frame was lost: {error}"
        if self._frame_problem != self._logged_problem:
            self._logged_problem = self._frame_problem
            logger.debug(self._frame_problem, exc_info=True)
