"""Measures frames from the last one that the network saw, for as long as little has changed."""

import enum
from typing import List, Optional

import cv2

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.lights import NO_LIGHTS, Spots
from eyetrack_vr.features.prediction import NetworkPrediction, ramp
from eyetrack_vr.features.pupil_edge import PupilEdge
from eyetrack_vr.features.types import USABLE_CONFIDENCE

WORTH_REPORTING = 0.3  # chance that there is a pupil
WORTH_LIGHTS = 0.5  # confidence; under it, as in most of a blink, glints would be of no use
EDGE_RAMP = (0.45, 0.8)  # shares of the outline with an edge, at which confidence leaves 0 and reaches 1
CLEAR_CONFIDENCE = 0.75
# A key frame serves for so long, and until a cell of the window has changed by this share of the window's contrast.
# An edge does that when it moves by about 1.5 of the network's pixels. The second of each is for an unclear eye.
KEY_FRAME_S, UNCLEAR_FRAMES = 0.25, 8
CHANGE, UNCLEAR_CHANGE = 0.3, 0.12
OTHER_SCENE_CHANGE = 1.5  # more than an eye or a lid does between two frames at 200 Hz
LOST_EDGE_SHARE, KEPT_RAYS_SHARE = 0.12, 0.75  # of the outline and of the clear rays, since the key frame
THUMBNAIL_SAMPLES, THUMBNAIL_CELLS = (64, 64), (8, 8)


class Followed(enum.Enum):
    WELL = enum.auto()
    FOR_NOW = enum.auto()  # this frame is measured, and the network should see it before the next one
    NOT = enum.auto()


class KeyFrame:
    """The network's prediction of one frame, with the pupil's edge and the spots as they were last measured."""

    def __init__(self, prediction: NetworkPrediction, timestamp_s: float) -> None:
        self.prediction, self._timestamp_s, self.age = prediction, timestamp_s, 0
        self._thumbnail = _thumbnail(prediction.pixels)
        self.has_pupil = prediction.pupil_chance >= WORTH_REPORTING
        self._spots: Optional[Spots] = None
        self.lost_lights: List[int] = []  # rows of `lights` that were not found in the last frame
        if self.has_pupil:
            self.edge = PupilEdge(prediction)
            self._first_edge_share, self._first_clear_rays = self.edge.share, self.edge.clear_rays
        if self.confidence >= WORTH_LIGHTS:
            self._spots = Spots(prediction.pixels, prediction.glint_chances(), prediction.zoom, prediction.window[:2])

    @property
    def confidence(self) -> float:
        """The network can imagine a pupil in any dark, round thing. A real one has an edge."""
        return self.prediction.confidence * ramp(self.edge.share, EDGE_RAMP) if self.has_pupil else 0.0

    @property
    def lights(self) -> Array:
        return self._spots.lights if self._spots else NO_LIGHTS

    def follow(self, gray: Array, timestamp_s: float, most_frames: int, *, may_wait: bool) -> Followed:
        """Measures a later frame. If the network `may_wait`, a clear eye is measured even when the network is due."""
        self.age += 1
        clear = self.confidence > CLEAR_CONFIDENCE and self.edge.leads
        pixels = self.prediction.window.cut(gray)
        change = cv2.norm(_thumbnail(pixels), self._thumbnail, cv2.NORM_INF) / max(self.prediction.contrast, 1e-3)
        changed = change > (CHANGE if clear else UNCLEAR_CHANGE)
        old = timestamp_s - self._timestamp_s > KEY_FRAME_S or (self.age >= UNCLEAR_FRAMES and not clear)
        due = changed or old or self.age >= most_frames
        if due and not (may_wait and (not changed or (clear and change < OTHER_SCENE_CHANGE))):
            return Followed.NOT
        if self.has_pupil:
            self.edge.follow(pixels)
            covered = self.edge.clear_rays < KEPT_RAYS_SHARE * self._first_clear_rays
            if covered or self.edge.share <= self._first_edge_share - LOST_EDGE_SHARE:
                return Followed.NOT
        if self._spots is None:
            return Followed.NOT if self.confidence >= USABLE_CONFIDENCE else Followed.FOR_NOW if due else Followed.WELL
        self.lost_lights = self._spots.follow(pixels)
        if len(self.lost_lights) > may_wait:  # a lid takes the glints one at a time
            return Followed.NOT
        return Followed.FOR_NOW if due or self.lost_lights else Followed.WELL


def _thumbnail(pixels: Array) -> Array:
    """Area averaging is quick only by whole factors."""
    return cv2.resize(cv2.resize(pixels, THUMBNAIL_SAMPLES), THUMBNAIL_CELLS, None, 0, 0, cv2.INTER_AREA)
