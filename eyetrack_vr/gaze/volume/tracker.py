"""From a stream of pupil readings to gaze."""

from typing import Dict, Iterable, List, NamedTuple, Sequence, Tuple

import numpy as np

from eyetrack_vr.arrays import Array, unit
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.gaze.pairing import Group, Pairing
from eyetrack_vr.gaze.rays import FARTHEST_GAZE_MM, NEAREST_GAZE_MM, Ray
from eyetrack_vr.gaze.volume.depth_filter import DepthFilter
from eyetrack_vr.gaze.volume.model import VolumeModel
from eyetrack_vr.gaze.volume.types import Estimate, EyeSample, seen

_BATCH = 512
_FULLY_TRUSTED_SD_DEG = 4.0
_INTERVAL_SDS = 1.96


class VolumeGaze(NamedTuple):
    timestamp_s: float
    confidence: float
    point_mm: Array
    sd_deg: float  # root mean square of the expected angular error
    distance_interval_mm: Tuple[float, float]  # 95%; the whole range when only one eye sees
    rays: Dict[int, Ray]  # of the eyes that gave the point
    sources: Tuple[EyeSample, ...]


class VolumeTracker:
    """Give it as many samples at a time as are at hand: a batch costs little more than one pair."""

    def __init__(self, model: VolumeModel) -> None:
        self._model = model
        self._pairing: Pairing[EyeSample] = Pairing(model.sights)
        self._depth_filter = DepthFilter()
        self._held_log_depth = np.array([model.usual_log_depth])

    def update(self, samples: Iterable[EyeSample]) -> List[VolumeGaze]:
        usable = (sample for sample in samples if sample.eye_id in self._model.sights and seen(sample.reading))
        groups = [group for one in usable for group in self._pairing.add(one.eye_id, one.timestamp_s, one)]
        return [gaze for start in range(0, len(groups), _BATCH) for gaze in self._map(groups[start : start + _BATCH])]

    def flush(self) -> List[VolumeGaze]:
        return self._map(self._pairing.flush())

    def _map(self, groups: Sequence[Group[EyeSample]]) -> List[VolumeGaze]:
        chosen = [self._eyes_to_use(sources) for _, sources in groups]
        pairs = np.array([[eye.reading for eye in eyes] for eyes in chosen if len(eyes) == 2])
        estimates = zip(*self._model.binocular.estimate(pairs)) if self._model.binocular and len(pairs) else iter(())
        gazes = []
        for (timestamp_s, sources), eyes in zip(groups, chosen):
            if len(eyes) == 2:
                estimate = self._depth_filter.update(Estimate(*(field[None] for field in next(estimates))), timestamp_s)
                self._held_log_depth = estimate.log_depth
            else:
                estimate = self._model.monocular(eyes[0].eye_id, eyes[0].reading, self._held_log_depth)
            gazes.append(self._gaze(timestamp_s, estimate, eyes, sources))
        return gazes

    def _eyes_to_use(self, sources: Tuple[EyeSample, ...]) -> Tuple[EyeSample, ...]:
        if self._model.binocular and all(eye.confidence >= USABLE_CONFIDENCE for eye in sources):
            return sources
        return (max(sources, key=lambda eye: eye.confidence),)

    def _gaze(
        self, timestamp_s: float, estimate: Estimate, eyes: Tuple[EyeSample, ...], sources: Tuple[EyeSample, ...]
    ) -> VolumeGaze:
        point_mm, sd_deg = self._model.points_mm(estimate)[0], float(np.degrees(estimate.slope_sd[0]))
        confidence = sum(eye.confidence for eye in eyes) / len(eyes) / max(1.0, sd_deg / _FULLY_TRUSTED_SD_DEG)
        distance_mm = float(np.linalg.norm(point_mm))
        factor = float(np.exp(min(_INTERVAL_SDS * estimate.log_depth_sd[0], 10)))
        interval_mm = (
            max(distance_mm / factor, NEAREST_GAZE_MM),
            max(min(distance_mm * factor, FARTHEST_GAZE_MM), distance_mm),
        )
        origins_mm = self._model.origins_mm
        rays = {eye.eye_id: Ray(origins_mm[eye.eye_id], unit(point_mm - origins_mm[eye.eye_id])) for eye in eyes}
        return VolumeGaze(timestamp_s, confidence, point_mm, sd_deg, interval_mm, rays, sources)
