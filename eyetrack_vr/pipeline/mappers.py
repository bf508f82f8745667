"""Pupil datums in, gaze datums out."""

import abc
from collections import OrderedDict
from typing import Dict, Iterable, List, Optional, Sequence, Tuple

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.pairing import Group, Pairing
from eyetrack_vr.gaze.types import Gaze
from eyetrack_vr.protocol import OURS, Message, Received
from eyetrack_vr.protocol.gaze_datums import NO_WORLD_CAMERA, Projection, corneal_gaze_datum
from eyetrack_vr.protocol.pupil_datums import features_from_datum, is_3d, model_key, state_from_datum

MAX_UNPAIRED = 512


class Mapper(abc.ABC):
    """Takes the datums of every detector as they come, and picks out what it can use."""

    project: Projection = staticmethod(NO_WORLD_CAMERA)  # the gazer keeps this up with the world camera

    @abc.abstractmethod
    def map(self, datum: Received) -> List[Message]: ...

    @abc.abstractmethod
    def flush(self) -> List[Message]:
        """At the end of a recording: gaze for the datums that still wait for the other eye."""


class PairedMapper(Mapper):
    """For a method that works on the 3d datums of any detector."""

    def __init__(self, eye_ids: Iterable[int] = (0, 1)) -> None:
        self._eye_ids = set(eye_ids)
        self._pairing: Pairing[Received] = Pairing(self._eye_ids)

    @abc.abstractmethod
    def map_pair(self, timestamp_s: float, datums: Sequence[Received]) -> Optional[Message]:
        """One or two datums, by eye id."""

    def map(self, datum: Received) -> List[Message]:
        if not is_3d(datum) or datum["id"] not in self._eye_ids:
            return []
        return self._map(self._pairing.add(datum["id"], datum["timestamp"], datum))

    def flush(self) -> List[Message]:
        return self._map(self._pairing.flush())

    def _map(self, groups: Sequence[Group[Received]]) -> List[Message]:
        return [gaze for gaze in (self.map_pair(*group) for group in groups) if gaze]


class CornealMapper(Mapper):
    """Takes over the pose that an eye process has solved with this very profile, and otherwise solves it."""

    def __init__(self, profile: Profile, eye_ids: Iterable[int] = (0, 1)) -> None:
        self._mapper = GazeMapper(profile, eye_ids)
        self._keys = {eye_id: model_key(profile, eye_id) for eye_id in self._mapper.trackers}
        self._unpaired: Dict[Tuple[int, float], Received] = OrderedDict()

    def map(self, datum: Received) -> List[Message]:
        if OURS not in datum or datum["id"] not in self._keys:
            return []
        eye_id = datum["id"]
        self._unpaired.setdefault((eye_id, datum["timestamp"]), datum)
        if len(self._unpaired) > MAX_UNPAIRED:  # pairing drops samples that come out of order
            del self._unpaired[next(iter(self._unpaired))]
        if datum[OURS].get("model") == self._keys[eye_id]:
            return self._datums(self._mapper.combine(state_from_datum(datum, self._mapper.profile.eyes[eye_id])))
        features = features_from_datum(datum)
        return self._datums(self._mapper.update(features)) if features else []

    def flush(self) -> List[Message]:
        return self._datums(self._mapper.flush())

    def _datums(self, gazes: Sequence[Gaze]) -> List[Message]:
        datums = []
        for gaze in gazes:
            sources = {eye.eye_id: self._unpaired.pop((eye.eye_id, eye.timestamp_s), None) for eye in gaze.sources}
            # Not an eye that saw nothing: Player's export takes the eye of a single ray from here.
            base_data = [source for source in (sources[eye.eye_id] for eye in gaze.eyes) if source is not None]
            datums.append(corneal_gaze_datum(gaze, self._mapper.profile.name, base_data, self.project))
        return datums
