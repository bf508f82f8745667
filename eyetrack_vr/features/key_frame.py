"""Measures frames from the last one that the network saw, for as long as little has changed."""

import cv2

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.lights import Spots
from eyetrack_vr.features.prediction import NetworkPrediction, ramp
from eyetrack_vr.features.pupil_edge import PupilEdge

WORTH_REPORTING = 0.3  # chance that there is a pupil
EDGE_RAMP = (0.45, 0.8)  # shares of the outline with an edge, at which confidence leaves 0 and reaches 1
CLEAR_CONFIDENCE = 0.75
# A key frame serves for so long, and until a cell of the window has changed by this share of the window's contrast.
# An edge does that when it moves by about 1.5 of the network's pixels. The second of each is for an unclear eye.
KEY_FRAME_S, UNCLEAR_FRAMES = 0.25, 8
CHANGE, UNCLEAR_CHANGE = 0.3, 0.12
LOST_EDGE_SHARE = 0.12  # of the outline, since the key frame
THUMBNAIL_SAMPLES, THUMBNAIL_CELLS = (64, 64), (8, 8)


class KeyFrame:
    """The network's prediction of one frame, with the pupil's edge and the spots as they were last measured."""

    def __init__(self, prediction: NetworkPrediction, timestamp_s: float) -> None:
        self.prediction, self._timestamp_s, self.age = prediction, timestamp_s, 0
        self._thumbnail = _thumbnail(prediction.pixels)
        self.has_pupil = prediction.pupil_chance >= WORTH_REPORTING
        if self.has_pupil:
            self.edge = PupilEdge(prediction)
            self.spots = Spots(prediction.pixels, prediction.glint_chances(), prediction.zoom, prediction.window[:2])
            self._first_edge_share = self.edge.share

    @property
    def confidence(self) -> float:
        """The network can imagine a pupil in any dark, round thing. A real one has an edge."""
        return self.prediction.confidence * ramp(self.edge.share, EDGE_RAMP) if self.has_pupil else 0.0

    def follow(self, gray: Array, timestamp_s: float) -> bool:
        """Measures a later frame. Returns False if that needs the network."""
        self.age += 1
        clear = self.confidence > CLEAR_CONFIDENCE and self.edge.leads
        if timestamp_s - self._timestamp_s > KEY_FRAME_S or (self.age >= UNCLEAR_FRAMES and not clear):
            return False
        pixels = self.prediction.window.cut(gray)
        most_change = (CHANGE if clear else UNCLEAR_CHANGE) * self.prediction.contrast
        if cv2.norm(_thumbnail(pixels), self._thumbnail, cv2.NORM_INF) > most_change:
            return False
        if not self.has_pupil:
            return True
        self.edge.follow(pixels)
        return self.edge.share > self._first_edge_share - LOST_EDGE_SHARE and self.spots.follow(pixels)


def _thumbnail(pixels: Array) -> Array:
    """Area averaging is quick only by whole factors."""
    return cv2.resize(cv2.resize(pixels, THUMBNAIL_SAMPLES), THUMBNAIL_CELLS, None, 0, 0, cv2.INTER_AREA)
