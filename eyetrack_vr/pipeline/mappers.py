"""Pupil datums in, gaze datums out."""

import abc
from collections import OrderedDict
from typing import Callable, Dict, Iterable, List, Optional, Sequence, Tuple

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.pairing import Group, Pairing
from eyetrack_vr.gaze.types import Gaze
from eyetrack_vr.gaze.wearer_check import WearerCheck, WearerSampler
from eyetrack_vr.protocol import OURS, Message, Received
from eyetrack_vr.protocol.gaze_datums import corneal_gaze_datum
from eyetrack_vr.protocol.pupil_datums import PupilDatums, features_from_datum, is_3d, model_key, state_from_datum
from eyetrack_vr.protocol.world_camera import NO_WORLD_CAMERA, Projection

MAX_UNPAIRED = 512


class Mapper(abc.ABC):
    """Takes the datums of every detector as they come, and picks out what it can use."""

    project: Projection = staticmethod(NO_WORLD_CAMERA)  # the gazer keeps this up with the world camera
    on_solved_again: Optional[Callable[[Message], None]] = None  # gets each 3d datum that was made anew for this wearer

    @property
    def wearer_in_doubt(self) -> bool:
        return False

    def forget_wearer(self) -> None:
        """Drops any doubt about who wears the headset."""
        return

    def use_wearer_check(self, check: WearerSampler) -> None:
        """Lets another object say whether the wearer is in doubt, if this method can doubt at all."""
        return

    @abc.abstractmethod
    def map(self, datum: Received) -> List[Message]: ...

    @abc.abstractmethod
    def flush(self) -> List[Message]:
        """Maps the datums that still wait for the other eye, at the end of a recording."""


class PairedMapper(Mapper):
    """Pairs the eyes for a method that works on the 3d datums of any detector."""

    def __init__(self, eye_ids: Iterable[int] = (0, 1)) -> None:
        self._eye_ids = set(eye_ids)
        self._pairing: Pairing[Received] = Pairing(self._eye_ids)

    @abc.abstractmethod
    def map_pair(self, timestamp_s: float, datums: Sequence[Received]) -> Optional[Message]:
        """Maps one or two datums, given by eye id."""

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

    def __init__(
        self, profile: Profile, eye_ids: Iterable[int] = (0, 1), *, check_wearer: bool = True, in_doubt: bool = False
    ) -> None:
        self._mapper = GazeMapper(profile, eye_ids, check_wearer=check_wearer, in_doubt=in_doubt)
        self._keys = {eye_id: model_key(profile, eye_id) for eye_id in self._mapper.eye_ids}
        self._writers = {eye_id: PupilDatums(profile.eyes[eye_id], key) for eye_id, key in self._keys.items()}
        self._unpaired: Dict[Tuple[int, float], Received] = OrderedDict()

    @property
    def wearer_in_doubt(self) -> bool:
        return self._mapper.wearer_check is not None and self._mapper.wearer_check.in_doubt

    def forget_wearer(self) -> None:
        if self._mapper.wearer_check:
            self._mapper.wearer_check = WearerCheck(self._mapper.profile)

    def use_wearer_check(self, check: WearerSampler) -> None:
        self._mapper.wearer_check = check

    def map(self, datum: Received) -> List[Message]:
        if OURS not in datum or datum["id"] not in self._keys:
            return []
        eye_id = datum["id"]
        features = None if datum[OURS].get("model") == self._keys[eye_id] else features_from_datum(datum)
        if features:
            state = self._mapper.trackers[eye_id].update(features)
            _, datum = self._writers[eye_id](features, state)
            if self.on_solved_again:
                self.on_solved_again(datum)
        else:
            state = state_from_datum(datum, self._mapper.profile.eyes[eye_id])
        self._unpaired.setdefault((eye_id, datum["timestamp"]), datum)
        if len(self._unpaired) > MAX_UNPAIRED:  # pairing drops samples that come out of order
            del self._unpaired[next(iter(self._unpaired))]
        gazes = self._mapper.combine(state)
        return self._datums(gazes) if gazes else []

    def flush(self) -> List[Message]:
        return self._datums(self._mapper.flush())

    def _datums(self, gazes: Sequence[Gaze]) -> List[Message]:
        datums = []
        for gaze in gazes:
            sources = {eye.eye_id: self._unpaired.pop((eye.eye_id, eye.timestamp_s), None) for eye in gaze.sources}
            # Not an eye that saw nothing: Player's export takes the eye of a single ray from here.
            base_data = [source for source in [sources[eye.eye_id] for eye in gaze.eyes] if source is not None]
            datums.append(corneal_gaze_datum(gaze, self._mapper.profile, base_data, self.project))
        return datums
