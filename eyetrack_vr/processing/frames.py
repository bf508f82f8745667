"""The features of a recording's frames, as the pupil data that its timeline is planned on."""

import heapq
import math
from collections.abc import Iterator, Sequence
from operator import itemgetter

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.pipeline.eye_pipeline import EyePipeline
from eyetrack_vr.pipeline.pupil_data import PupilData
from eyetrack_vr.processing.spool import Spool, in_time_order
from eyetrack_vr.protocol import Received
from eyetrack_vr.protocol.runs import Rigs


class SpooledFrames(PupilData):
    def __init__(self, spools: Sequence[Spool], clock: RecordingClock, network: Network, rigs: Rigs | None) -> None:
        self.spools, self.clock, self.from_our_detector = spools, clock, True
        self.eye_ids, self.design = tuple(spool.eye_id for spool in spools), network.rig
        self._network, self._rigs = network, {eye_id: prior.rig for eye_id, prior in (rigs or {}).items()}

    def in_order(self) -> Iterator[tuple[float, EyeFeatures]]:
        """Yields both eyes' frames as they were taken, each with its steady time."""
        return iter(heapq.merge(*map(self._timed, self.spools), key=itemgetter(0)))

    def pipelines(self, profile: Profile | None = None) -> dict[int, EyePipeline]:
        """Returns what Capture runs in each eye process."""
        return {one: EyePipeline(one, self._network, profile, self._rigs.get(one)) for one in self.eye_ids}

    def switched(self, pipelines: dict[int, EyePipeline], profile: Profile | None) -> dict[int, EyePipeline]:
        return {one: pipeline.with_profile(profile, self._rigs.get(one)) for one, pipeline in pipelines.items()}

    def features(self, start_s: float, end_s: float) -> list[EyeFeatures]:
        return list(in_time_order(self.spools, start_s, end_s))

    def datums(self, start_s: float, end_s: float, profile: Profile | None = None) -> list[Received]:
        """Tracks the frames of that time.

        Without a profile, the eye model is placed by the first frames, so they are tracked too.
        """
        pipelines, datums = self.pipelines(profile), list[Received]()
        for features in in_time_order(self.spools, start_s if profile else -math.inf, end_s):
            _, datum_3d = pipelines[features.eye_id].follow(features).datums
            if features.timestamp_s >= start_s:
                datums.append(datum_3d)
        return datums

    def _timed(self, spool: Spool) -> Iterator[tuple[float, EyeFeatures]]:
        steady_s = self.clock.follower()
        return ((steady_s(features.timestamp_s), features) for _, _, features in spool.frames())
