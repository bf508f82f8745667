"""One eye's frames to its pupil datums, with a profile or before there is one."""

import copy
import math
from typing import List, NamedTuple, Optional

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.model import EyeModel, provisional_model
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.gaze.eye_tracker import EyeTracker
from eyetrack_vr.gaze.types import EyeState, Status
from eyetrack_vr.optics.ellipse import Ellipse
from eyetrack_vr.optics.rig import Rig
from eyetrack_vr.protocol import Message
from eyetrack_vr.protocol.pupil_datums import PupilDatums, model_key

CLEAR_CONFIDENCE, ENOUGH_GLINTS = 0.8, 3
NOTHING, PUPIL, GLINTS = range(3)  # what a provisional model was placed by
MISFIT_PATIENCE_S = 3.0


class Tracked(NamedTuple):
    features: EyeFeatures
    state: EyeState
    datums: List[Message]


class EyePipeline:
    def __init__(
        self, eye_id: int, network: Network, profile: Optional[Profile] = None, rig: Optional[Rig] = None
    ) -> None:
        self.eye_id, self.network = eye_id, network
        self._extractor = Extractor(eye_id, network)
        self._key: Optional[str] = ""
        self.rig = network.rig
        self._use_profile(profile, rig)

    def with_profile(self, profile: Optional[Profile], rig: Optional[Rig]) -> "EyePipeline":
        """Its successor, which can be built on another thread while this one goes on."""
        successor = copy.copy(self)
        successor._use_profile(profile, rig)
        return successor

    def _use_profile(self, profile: Optional[Profile], rig: Optional[Rig]) -> None:
        """`rig` is this headset's, learnt or measured. It serves an eye that the profile does not have."""
        rig = rig if rig and len(rig.leds_mm) == len(self.network.rig.leds_mm) else self.network.rig
        key = model_key(profile, self.eye_id) if profile and self.eye_id in profile.eyes else None
        if key == self._key and (key or all(map(np.array_equal, rig, self.rig))):
            return
        self.rig, self.knows_rig = rig, bool(key) or rig is not self.network.rig
        self._placed_by, self._placed_size_px, self._fitted_s = NOTHING, (0, 0), math.nan
        if profile and key:
            self._use(profile.eyes[self.eye_id], key)
        else:
            middle = self._blank(0.0)._replace(size_px=(192, 192), pupil=Ellipse(95.5, 95.5, 20.0, 20.0, 0.0))
            self._use(provisional_model(rig, middle), None)

    def track(self, gray: Array, timestamp_s: float, stated_focal_px: Optional[float]) -> Tracked:
        return self.follow(self._extractor.extract(gray, timestamp_s)._replace(stated_focal_px=stated_focal_px))

    def lose(self, timestamp_s: float) -> Tracked:
        """For a frame that could not be read, so that it counts as loss."""
        return self.follow(self._blank(timestamp_s))

    def follow(self, features: EyeFeatures) -> Tracked:
        if self._key is None and features.confidence >= CLEAR_CONFIDENCE and not features.swapped:
            self._place_eye(features)
        state = self._tracker.update(features)
        if state.status is Status.TRACKING:
            self._fitted_s = features.timestamp_s
        return Tracked(features, state, self._datums(features, state))

    def _place_eye(self, features: EyeFeatures) -> None:
        """Only on better evidence, or when the model has stopped fitting: the scene-volume gazers need it steady."""
        seen = GLINTS if np.isfinite(features.glints_px).sum() >= 2 * ENOUGH_GLINTS else PUPIL
        stale = seen == GLINTS and abs(features.timestamp_s - self._fitted_s) > MISFIT_PATIENCE_S
        if seen > self._placed_by or features.size_px != self._placed_size_px or stale:
            self._placed_by, self._placed_size_px, self._fitted_s = seen, features.size_px, features.timestamp_s
            with np.errstate(all="ignore"):
                model = provisional_model(self.rig, features)
            if np.isfinite(model.rotation_centre_mm).all():
                self._use(model, None)

    def _use(self, model: EyeModel, key: Optional[str]) -> None:
        self._tracker, self._datums, self._key = EyeTracker(model), PupilDatums(model, key), key

    def _blank(self, timestamp_s: float) -> EyeFeatures:
        return EyeFeatures(
            self.eye_id, timestamp_s, (0, 0), None, np.full((len(self.network.rig.leds_mm), 2), np.nan), 0.0, 0.0
        )
