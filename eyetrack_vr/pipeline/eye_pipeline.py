"""One eye's frames to its pupil datums, with a profile or before there is one."""

import copy
import math
from typing import List, NamedTuple, Optional

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.model import EyeModel
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.gaze.eye_tracker import EyeTracker
from eyetrack_vr.gaze.types import FITTING, EyeState, Status
from eyetrack_vr.optics.ellipse import Ellipse
from eyetrack_vr.optics.mounting import same_ring
from eyetrack_vr.optics.rig import Rig, rig_to_dict
from eyetrack_vr.pipeline.provisional import place_eye, shows_known_ring
from eyetrack_vr.protocol import Message
from eyetrack_vr.protocol.pupil_datums import PupilDatums, model_key
from eyetrack_vr.slow_steps import announce_slow_step

CLEAR_CONFIDENCE = 0.8
NOTHING, PUPIL, GLINTS = range(3)  # what a provisional model was placed by
MISFIT_PATIENCE_S, LOST_GLINTS_PATIENCE_S = 0.7, 10.0
# A pause between frames is no misfit. On a busy CPU, placing the eye would itself make the next pause.
FEWEST_MISFITS = 5


class Tracked(NamedTuple):
    features: EyeFeatures
    state: EyeState
    datums: List[Message]


def with_tracked_glints(features: EyeFeatures, state: EyeState, rig: Rig, design: Rig) -> EyeFeatures:
    """Numbers the glints as the tracker did. Where it did not fit, the extractor's stand if they are this rig's."""
    glints_px = state.glints_px if state.status is not Status.POOR_FIT else None
    if glints_px is None:
        glints_px = features.glints_px if same_ring(rig, design) else np.full((len(rig.leds_mm), 2), np.nan)
    return features._replace(lights=features.all_lights(), glints_px=glints_px)


class EyePipeline:
    def __init__(
        self, eye_id: int, network: Network, profile: Optional[Profile] = None, rig: Optional[Rig] = None
    ) -> None:
        self.eye_id, self.network = eye_id, network
        self.extractor = Extractor(eye_id, network)
        self._key: Optional[str] = ""
        self._rig_fields: Optional[Message] = None
        self._use_profile(profile, rig)

    def with_profile(self, profile: Optional[Profile], rig: Optional[Rig]) -> "EyePipeline":
        """Its successor, which can be built on another thread while this one goes on."""
        successor = copy.copy(self)
        successor._use_profile(profile, rig)
        return successor

    def _use_profile(self, profile: Optional[Profile], rig: Optional[Rig]) -> None:
        """`rig` is this headset's, learnt or measured. It serves an eye that the profile does not have."""
        key = model_key(profile, self.eye_id) if profile and self.eye_id in profile.eyes else None
        rig_fields = rig and rig_to_dict(rig)
        if key == self._key and (key or rig_fields == self._rig_fields):
            return
        self._learnt_rig, self._rig_fields, self.knows_rig = rig, rig_fields, bool(key)
        self._placed_by, self._placed_size_px, self._fitted_s = NOTHING, (0, 0), math.nan
        self._misfits = 0
        if profile and key:
            self._use(profile.eyes[self.eye_id], key)
        else:
            middle = self._blank(0.0)._replace(size_px=(192, 192), pupil=Ellipse(95.5, 95.5, 20.0, 20.0, 0.0))
            self._use(place_eye(middle, self.network.rig, rig).model, None)

    def track(self, gray: Array, timestamp_s: float, stated_focal_px: Optional[float]) -> Tracked:
        return self.follow(self.extractor.extract(gray, timestamp_s, stated_focal_px))

    def lose(self, timestamp_s: float) -> Tracked:
        """For a frame that could not be read, so that it counts as loss."""
        return self.follow(self._blank(timestamp_s))

    def follow(self, features: EyeFeatures) -> Tracked:
        if self._key is None and features.confidence >= CLEAR_CONFIDENCE:
            self._place_eye(features)
        state = self._tracker.update(features)
        self._misfits += 1
        if state.status in FITTING:
            self._fitted_s, self._misfits = features.timestamp_s, 0
        if self._key:
            features = with_tracked_glints(features, state, self.rig, self.network.rig)
        return Tracked(features, state, self._datums(features, state))

    def _place_eye(self, features: EyeFeatures) -> None:
        """Only on better evidence, or when the model has stopped fitting: the scene-volume gazers need it steady."""
        seen = GLINTS if shows_known_ring(features) else PUPIL
        unfitted_s = abs(features.timestamp_s - self._fitted_s)
        patience_s = MISFIT_PATIENCE_S if seen == GLINTS else LOST_GLINTS_PATIENCE_S
        stale = unfitted_s > patience_s and self._misfits >= FEWEST_MISFITS
        if seen > self._placed_by or features.size_px != self._placed_size_px or stale:
            self._placed_by, self._placed_size_px, self._fitted_s = seen, features.size_px, features.timestamp_s
            self._misfits = 0
            announce_slow_step()
            with np.errstate(all="ignore"):
                model, learnt = place_eye(features, self.network.rig, self._learnt_rig)
            if np.isfinite(model.rotation_centre_mm).all():
                self.knows_rig = learnt
                self._use(model, None)

    def _use(self, model: EyeModel, key: Optional[str]) -> None:
        self._tracker, self._datums, self._key = (
            EyeTracker(model, provisional=key is None),
            PupilDatums(model, key, self.network.checksum),
            key,
        )
        self.rig, self.mounting = model.rig, self._datums.mounting

    def _blank(self, timestamp_s: float) -> EyeFeatures:
        return EyeFeatures(
            self.eye_id, timestamp_s, (0, 0), None, np.full((len(self.network.rig.leds_mm), 2), np.nan), 0.0, math.nan
        )
