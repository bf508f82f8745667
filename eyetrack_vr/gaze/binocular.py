"""From both eyes' features to one point of gaze."""

import math
from typing import Dict, Iterable, List, Optional, Tuple

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.gaze.eye_tracker import EyeTracker
from eyetrack_vr.gaze.pairing import Pairing
from eyetrack_vr.gaze.rays import FARTHEST_GAZE_MM, NEAREST_GAZE_MM, vergence_point_mm
from eyetrack_vr.gaze.types import EyeState, Gaze
from eyetrack_vr.gaze.wearer_check import WearerCheck, WearerSampler, withheld
from eyetrack_vr.optics.camera import EYE_NAMES

# With one eye and no depth to hold, this keeps parallax under half a degree from 1 m to 2 m.
DEFAULT_DISTANCE_MM = 1330.0
HELD_DISTANCE_MEMORY_S = 0.1
INTERVAL_SDS = 1.96


class _Trackers(Dict[int, EyeTracker]):
    """Builds each eye's tracker on first use, because most poses come solved from the eye process."""

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._profile = profile

    def __missing__(self, eye_id: int) -> EyeTracker:
        return self.setdefault(eye_id, EyeTracker(self._profile.eyes[eye_id]))


class GazeMapper:
    """Maps each frame's features, as they come from either eye, to gaze.

    Once the eyes seem to be another person's than the profile's, confidence stays under 0.6.
    """

    def __init__(
        self, profile: Profile, eye_ids: Iterable[int] = (0, 1), *, check_wearer: bool = True, in_doubt: bool = False
    ) -> None:
        chosen = set(eye_ids) & set(profile.eyes)
        if not chosen:
            calibrated = " and ".join(EYE_NAMES[eye_id] for eye_id in profile.eyes)
            raise InputError(f"the profile {profile.name!r} has only the {calibrated} eye")
        self.profile = profile
        self.eye_ids, self.trackers = chosen, _Trackers(profile)
        self.wearer_check: Optional[WearerSampler] = WearerCheck(profile, in_doubt=in_doubt) if check_wearer else None
        self._pairing: Pairing[EyeState] = Pairing(chosen)
        self._held_per_mm, self._held_s = 1 / DEFAULT_DISTANCE_MM, -math.inf

    def update(self, features: EyeFeatures) -> List[Gaze]:
        return self.combine(self.trackers[features.eye_id].update(features)) if features.eye_id in self.eye_ids else []

    def combine(self, state: EyeState) -> List[Gaze]:
        """For callers that have tracked the eye already."""
        if state.eye_id not in self.eye_ids:
            return []
        return [self._gaze(*group) for group in self._pairing.add(state.eye_id, state.timestamp_s, state)]

    def flush(self) -> List[Gaze]:
        return [self._gaze(*group) for group in self._pairing.flush()]

    def _gaze(self, timestamp_s: float, sources: Tuple[EyeState, ...]) -> Gaze:
        gaze = self._point(timestamp_s, sources)
        if self.wearer_check:
            self.wearer_check.update(timestamp_s, sources)
            if self.wearer_check.in_doubt:
                eyes, sources = tuple(map(withheld, gaze.eyes)), tuple(map(withheld, sources))
                return gaze._replace(confidence=_mean_confidence(eyes), eyes=eyes, sources=sources)
        return gaze

    def _point(self, timestamp_s: float, sources: Tuple[EyeState, ...]) -> Gaze:
        eyes = tuple([eye for eye in sources if eye.confidence >= USABLE_CONFIDENCE]) or sources
        confidence = _mean_confidence(eyes)
        if len(eyes) == 1:
            origin_mm, direction = eyes[0].ray_headset
            point_mm = origin_mm + direction / self._held_per_mm
            return Gaze(timestamp_s, confidence, point_mm, (NEAREST_GAZE_MM, FARTHEST_GAZE_MM), False, eyes, sources)

        right, left = eyes
        point_mm = vergence_point_mm(right.ray_headset, left.ray_headset)
        x_mm, y_mm, z_mm = point_mm.tolist()
        per_mm = 1 / math.sqrt(x_mm * x_mm + y_mm * y_mm + z_mm * z_mm)
        baseline_mm = abs(right.ray_headset.origin_mm.item(0) - left.ray_headset.origin_mm.item(0)) + 1e-6
        margin_per_mm = INTERVAL_SDS * math.radians(math.hypot(right.sd_deg, left.sd_deg)) / baseline_mm
        far = per_mm - margin_per_mm <= 1 / FARTHEST_GAZE_MM
        interval_mm = (
            1 / (per_mm + margin_per_mm),
            max(FARTHEST_GAZE_MM, 1 / per_mm) if far else 1 / (per_mm - margin_per_mm),
        )
        if confidence >= USABLE_CONFIDENCE:
            gain = min(abs(timestamp_s - self._held_s) / HELD_DISTANCE_MEMORY_S, 1.0)
            self._held_per_mm, self._held_s = self._held_per_mm + gain * (per_mm - self._held_per_mm), timestamp_s
        return Gaze(timestamp_s, confidence, point_mm, interval_mm, far, eyes, sources)


def _mean_confidence(eyes: Tuple[EyeState, ...]) -> float:
    return (eyes[0].confidence + eyes[-1].confidence) / 2  # of one eye or two
