"""One eye's spooled frames to its 3d datums."""

import copy
from collections import deque
from typing import BinaryIO

import msgpack

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.rig import Rig
from eyetrack_vr.pipeline.eye_pipeline import EyePipeline
from eyetrack_vr.processing.spool import SpooledFrame
from eyetrack_vr.protocol import OURS, Received
from eyetrack_vr.protocol.pupil_datums import model_key

RUN_IN_FRAMES = 8  # tracked before a frame that the plugin skipped, to place the eye's centre of rotation
_unused: dict[int, tuple[str, EyePipeline]] = {}  # each eye's last, with the key of its model


class EyeTracking:
    """Takes over a datum that Capture solved with this very eye model, and otherwise runs Capture's pipeline."""

    def __init__(self, eye_id: int, network: Network, rig: Rig | None, pldata: BinaryIO | None) -> None:
        self._eye_id, self._network, self._rig, self._pldata = eye_id, network, rig, pldata
        self._profile: Profile | None = None
        self._key: str | None = None
        self._pipeline: EyePipeline | None = None  # built on first use, which may never come
        self._passed_over: deque[EyeFeatures] = deque(maxlen=RUN_IN_FRAMES)

    def use_profile(self, profile: Profile | None) -> None:
        self._profile = profile
        self._key = model_key(profile, self._eye_id) if profile and self._eye_id in profile.eyes else None
        self._pipeline = self._pipeline and self._pipeline.with_profile(profile, self._rig)
        self._passed_over.clear()

    def datum(self, frame: SpooledFrame) -> Received:
        if frame.datum_bytes and self._key and self._pldata:
            self._pldata.seek(frame.datum_offset)
            packed = self._pldata.read(frame.datum_bytes)
            if self._key.encode() in packed:  # a quick test, which spares most of the unpacking
                recorded: Received = msgpack.unpackb(packed, use_list=False)
                if recorded[OURS]["model"] == self._key:
                    self._passed_over.append(frame.features)
                    return recorded
        self._pipeline = self._pipeline or self._new_pipeline()
        while self._passed_over:
            self._pipeline.follow(self._passed_over.popleft())
        return self._pipeline.follow(frame.features).datums[1]

    def _new_pipeline(self) -> EyePipeline:
        """Copies an unused one where it can, because building one takes as long as tracking 500 frames."""
        if self._key is None:
            return EyePipeline(self._eye_id, self._network, self._profile, self._rig)
        key, unused = _unused.get(self._eye_id, (None, None))
        if unused is None or key != self._key or unused.network is not self._network:
            unused = EyePipeline(self._eye_id, self._network, self._profile)
            _unused[self._eye_id] = self._key, unused
        return copy.deepcopy(unused, {id(self._network): self._network})
