"""The features of a recording's frames, as the pupil data that its timeline is planned on."""

import heapq
import math
from collections.abc import Iterator, Sequence
from operator import attrgetter

import numpy as np

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.pipeline.eye_pipeline import EyePipeline
from eyetrack_vr.pipeline.pupil_data import PupilData
from eyetrack_vr.processing.extraction import EyeVideo
from eyetrack_vr.protocol import Received
from eyetrack_vr.protocol.runs import Rigs


class SpooledFrames(PupilData):
    def __init__(self, eyes: Sequence[EyeVideo], clock: RecordingClock, network: Network, rigs: Rigs | None) -> None:
        self.eyes, self.clock, self.from_our_detector = eyes, clock, True
        self.eye_ids = tuple(eye.spool.eye_id for eye in eyes)
        self.network, self.rigs = network, {eye_id: prior.rig for eye_id, prior in (rigs or {}).items()}

    def features(self, start_s: float, end_s: float) -> list[EyeFeatures]:
        return list(self._in_time_order(start_s, end_s))

    def datums(self, start_s: float, end_s: float, profile: Profile | None = None) -> list[Received]:
        """Tracks the frames of that time.

        Without a profile, the eye model is placed by the first frames, so they are tracked too.
        """
        pipelines = {one: EyePipeline(one, self.network, profile, self.rigs.get(one)) for one in self.eye_ids}
        datums = list[Received]()
        for features in self._in_time_order(start_s if profile else -math.inf, end_s):
            _, datum_3d = pipelines[features.eye_id].follow(features).datums
            if features.timestamp_s >= start_s:
                datums.append(datum_3d)
        return datums

    def _in_time_order(self, start_s: float, end_s: float) -> Iterator[EyeFeatures]:
        return iter(heapq.merge(*(_during(eye, start_s, end_s) for eye in self.eyes), key=attrgetter("timestamp_s")))


def _during(eye: EyeVideo, start_s: float, end_s: float) -> Iterator[EyeFeatures]:
    rows = np.flatnonzero((eye.times_s >= start_s) & (eye.times_s <= end_s))
    frames = eye.spool.frames(int(rows[0]), int(rows[-1]) + 1) if len(rows) else ()
    return (frame.features for frame in frames if start_s <= frame.features.timestamp_s <= end_s)
