"""Follows one eye from frame to frame."""

import math
from typing import Optional, Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.key_frame import UNCLEAR_FRAMES, KeyFrame
from eyetrack_vr.features.known_ring import EyeLandmarks, KnownRing
from eyetrack_vr.features.lights import NO_LIGHTS
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.pattern import MISSING, named
from eyetrack_vr.features.search import EyeSearch
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures, upright_direction, upright_points
from eyetrack_vr.optics.ellipse import ellipse_from_shape

MIN_SIDE_PX, MAX_SIDE_PX = 32, 8192
MOST_NOISE_SHARE = 0.6  # of a frame's variance
UNPLUGGED_S = 0.5  # after such a gap in the frames, the camera may be another one


class Extractor:
    """Finds the pupil and the glints in one camera's frames.

    Not for use from two threads at once. Several extractors may share a network.
    """

    def __init__(self, eye_id: int, network: Optional[Network] = None, *, network_every: int = 32) -> None:
        """The network runs whenever the image has changed much, and at least on every `network_every`th frame."""
        self._network_every = network_every
        self.eye_id, self.network = eye_id, network or Network()
        self._ring = KnownRing(self.network.rig)
        self._key: Optional[KeyFrame] = None
        self._last_s, self._blank = math.nan, False
        self._start_afresh((0, 0))

    def extract(self, gray: Array, timestamp_s: float = 0.0, stated_focal_px: Optional[float] = None) -> EyeFeatures:
        """Takes the next 8-bit frame of a stream. A frame too small to hold an eye has no pupil."""
        if gray.ndim != 2 or gray.dtype != np.uint8 or max(gray.shape) > MAX_SIDE_PX:
            raise InputError(
                f"a frame must be 8-bit grey, up to {MAX_SIDE_PX} px a side, not {gray.dtype} {gray.shape}"
            )
        if gray.shape != self._shape:
            self._start_afresh(gray.shape)
        if abs(timestamp_s - self._last_s) > UNPLUGGED_S:
            self._key = None
            self._ring.forget()
        self._last_s, size_px, key = timestamp_s, (gray.shape[1], gray.shape[0]), self._key
        every = self._network_every if self._ring.is_settled else min(self._network_every, UNCLEAR_FRAMES)
        if not (key and key.age + 1 < every and key.follow(gray, timestamp_s)):
            self._key = None  # in case the search raises
            self._blank = min(size_px) < MIN_SIDE_PX or _is_blank(gray)
            prediction = None if self._blank else self._search.find(gray, timestamp_s)
            self._key = key = KeyFrame(prediction, timestamp_s) if prediction else None
        if key is None or not key.has_pupil:
            openness, nowhere_px = math.nan if self._blank else 0.0, np.full((self._ring.leds, 2), np.nan)
            return EyeFeatures(
                self.eye_id, timestamp_s, size_px, None, nowhere_px, 0.0, openness, False, stated_focal_px, NO_LIGHTS
            )
        if key.age == 0:
            self._adopt(key, size_px)
        prediction, lights, (x_px, y_px, xx_px, xy_px, yy_px) = key.prediction, key.spots.lights, key.edge.ellipse
        left_px, top_px = prediction.window[:2]
        return EyeFeatures(
            self.eye_id,
            timestamp_s,
            size_px,
            ellipse_from_shape(left_px + x_px, top_px + y_px, xx_px, xy_px, yy_px),
            named(lights, self._light_of_led),
            key.confidence,
            prediction.openness,
            self._swapped,
            stated_focal_px,
            lights,
            prediction.up,
            prediction.iris_px,
        )

    def extract_still(self, gray: Array) -> EyeFeatures:
        """Takes an image that has nothing to do with the one before."""
        self._start_afresh((0, 0))
        return self.extract(gray)

    def _start_afresh(self, shape: Tuple[int, ...]) -> None:
        self._shape, self._search = shape, EyeSearch(self.eye_id, self.network, shape)
        self._key, self._last_s = None, math.nan
        self._ring.forget()

    def _adopt(self, key: KeyFrame, size_px: Tuple[int, int]) -> None:
        """Numbers a key frame's lights, which keep their LEDs for as long as they are followed."""
        prediction, lights = key.prediction, key.spots.lights
        if key.confidence >= USABLE_CONFIDENCE:
            self._search.settle_on(prediction, self._last_s)
        pupil_px = np.array(key.edge.ellipse[:2]) + prediction.window[:2]
        pupil, points = (upright_points(places_px, self.eye_id, size_px) for places_px in (pupil_px, lights))
        eye = EyeLandmarks(complex(pupil), prediction.iris_px, upright_direction(prediction.up, self.eye_id))
        light_of_led = self._ring.name(points, lights[:, 2], eye)
        self._swapped = self._ring.looks_swapped
        self._light_of_led = np.full(self._ring.leds, MISSING) if self._swapped else light_of_led


def _is_blank(gray: Array) -> bool:
    """Tells a flat or noisy frame from a picture, whose neighbouring pixels are alike."""
    rows = gray[:: len(gray) // 16]
    noise_variance = cv2.norm(rows[:, 1:], rows[:, :-1], cv2.NORM_L2SQR) / (2 * rows.size)
    return bool(noise_variance >= MOST_NOISE_SHARE * cv2.meanStdDev(rows)[1][0, 0] ** 2)
