"""A recording's pupil data, as the planning of its timeline needs them."""

import abc
import bisect
from typing import List, Sequence, Tuple

from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.protocol import OURS, Received
from eyetrack_vr.protocol.pupil_datums import features_from_datum


class PupilData(abc.ABC):
    """Times are on Pupil's clock."""

    clock: RecordingClock
    eye_ids: Tuple[int, ...]
    from_our_detector: bool

    @abc.abstractmethod
    def datums(self, start_s: float, end_s: float) -> Sequence[Received]:
        """Returns the 3d datums of that time, in order."""

    @abc.abstractmethod
    def features(self, start_s: float, end_s: float) -> List[EyeFeatures]: ...


class DetectedDatums(PupilData):
    """The 3d datums that Player holds, sorted by time."""

    def __init__(self, datums: Sequence[Received], times_s: Sequence[float], clock: RecordingClock) -> None:
        self.clock, self.eye_ids = clock, (0, 1)
        self.from_our_detector = any(OURS in datum for datum in datums)
        self._datums, self._times_s = datums, times_s

    def datums(self, start_s: float, end_s: float) -> Sequence[Received]:
        return self._datums[bisect.bisect_left(self._times_s, start_s) : bisect.bisect(self._times_s, end_s)]

    def features(self, start_s: float, end_s: float) -> List[EyeFeatures]:
        return [features for features in map(features_from_datum, self.datums(start_s, end_s)) if features]
