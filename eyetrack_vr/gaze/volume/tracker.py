"""From a stream of pupil readings to gaze."""

from typing import Dict, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from eyetrack_vr.arrays import Array, unit
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.gaze.rays import FARTHEST_GAZE_MM, NEAREST_GAZE_MM, Ray
from eyetrack_vr.gaze.volume.depth_filter import DepthFilter
from eyetrack_vr.gaze.volume.model import VolumeModel
from eyetrack_vr.gaze.volume.types import Estimate, EyeSample, seen

_FULLY_TRUSTED_SD_DEG = 4.0
_INTERVAL_SDS = 1.96


class VolumeGaze(NamedTuple):
    timestamp_s: float
    confidence: float
    point_mm: Array
    sd_deg: float  # root mean square of the expected angular error
    distance_interval_mm: Tuple[float, float]  # 95%; the whole range when only one eye sees
    rays: Dict[int, Ray]  # of the eyes that gave the point


class VolumeTracker:
    def __init__(self, model: VolumeModel) -> None:
        self._model = model
        self._depth_filter = DepthFilter()
        self._held_log_depth = np.array([model.usual_log_depth])

    def gaze(self, timestamp_s: float, samples: Sequence[EyeSample]) -> Optional[VolumeGaze]:
        """Maps one eye's sample, or a pair by eye id. None if no calibrated eye has a reading."""
        eyes = [sample for sample in samples if sample.eye_id in self._model.sights and seen(sample.reading)]
        if not eyes:
            return None
        if self._model.binocular and len(eyes) == 2 and min(eye.confidence for eye in eyes) >= USABLE_CONFIDENCE:
            estimate = self._model.binocular.estimate(np.array([[eye.reading for eye in eyes]]))
            estimate = self._depth_filter.update(estimate, timestamp_s)
            self._held_log_depth = estimate.log_depth
            return self._gaze(timestamp_s, estimate, eyes)
        eye = max(eyes, key=lambda eye: eye.confidence)
        return self._gaze(timestamp_s, self._model.monocular(eye.eye_id, eye.reading, self._held_log_depth), [eye])

    def _gaze(self, timestamp_s: float, estimate: Estimate, eyes: Sequence[EyeSample]) -> VolumeGaze:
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
        return VolumeGaze(timestamp_s, confidence, point_mm, sd_deg, interval_mm, rays)
