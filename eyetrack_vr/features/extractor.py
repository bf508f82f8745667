"""Follows one eye from frame to frame."""

import math
from functools import partial
from typing import Callable, Optional, Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.key_frame import UNCLEAR_FRAMES, Followed, KeyFrame
from eyetrack_vr.features.known_ring import EyeLandmarks, KnownRing
from eyetrack_vr.features.lights import NO_LIGHTS
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.pattern import MISSING, named
from eyetrack_vr.features.prediction import NetworkPrediction
from eyetrack_vr.features.search import EyeSearch
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures, upright_direction, upright_points
from eyetrack_vr.optics.ellipse import ellipse_from_shape

MIN_SIDE_PX, MAX_SIDE_PX = 32, 8192
MOST_NOISE_SHARE = 0.6  # of a frame's variance
UNPLUGGED_S = 0.5  # after such a gap in the frames, the camera may be another one
LONGEST_WAIT_S = 0.01  # between frames for which the network may run one behind, and the openness lag by one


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
        self._waiting: Optional[Callable[[], None]] = None  # what the network has yet to do on the last frame
        self._last_s, self._blank = math.nan, False
        self._start_afresh((0, 0))

    def extract(self, gray: Array, timestamp_s: float = 0.0, stated_focal_px: Optional[float] = None) -> EyeFeatures:
        """Takes the next 8-bit frame of a stream. A frame too small to hold an eye has no pupil."""
        if gray.ndim != 2 or gray.dtype != np.uint8 or max(gray.shape) > MAX_SIDE_PX:
            raise InputError(
                f"a frame must be 8-bit grey, up to {MAX_SIDE_PX} px a side, not {gray.dtype} {gray.shape}"
            )
        self.prepare()
        if gray.shape != self._shape:
            self._start_afresh(gray.shape)
        step_s, self._last_s, size_px = timestamp_s - self._last_s, timestamp_s, (gray.shape[1], gray.shape[0])
        if abs(step_s) > UNPLUGGED_S:
            self._key = None
            self._ring.forget()
        every = self._network_every if self._ring.is_settled else min(self._network_every, UNCLEAR_FRAMES)
        may_wait = 0 < step_s < LONGEST_WAIT_S and every > 1
        followed = self._key.follow(gray, timestamp_s, every, may_wait=may_wait) if self._key else Followed.NOT
        if followed is Followed.NOT:
            self._run_network(gray, may_wait=may_wait)
        elif followed is Followed.FOR_NOW:
            self._waiting = partial(self._run_network, gray.copy(), may_wait=False)
        key = self._key
        if key is None or not key.has_pupil:
            openness, nowhere_px = math.nan if self._blank else 0.0, np.full((self._ring.leds, 2), np.nan)
            return EyeFeatures(
                self.eye_id, timestamp_s, size_px, None, nowhere_px, 0.0, openness, False, stated_focal_px, NO_LIGHTS
            )
        prediction, lights, (x_px, y_px, xx_px, xy_px, yy_px) = key.prediction, key.lights, key.edge.ellipse
        light_of_led = self._light_of_led
        for lost in key.lost_lights:  # one at most
            lights = np.delete(lights, lost, axis=0)
            light_of_led = np.where(light_of_led == lost, MISSING, light_of_led - (light_of_led > lost))
        left_px, top_px = prediction.window[:2]
        return EyeFeatures(
            self.eye_id,
            timestamp_s,
            size_px,
            ellipse_from_shape(left_px + x_px, top_px + y_px, xx_px, xy_px, yy_px),
            named(lights, light_of_led),
            key.confidence,
            prediction.openness,
            self._swapped,
            stated_focal_px,
            lights,
            prediction.up,
            prediction.iris_px,
        )

    @property
    def is_prepared(self) -> bool:
        return self._waiting is None

    def prepare(self) -> None:
        """Does the work that the last frame left for later. Calling it between frames shortens the next one's delay."""
        work, self._waiting = self._waiting, None
        if work:
            work()

    def extract_still(self, gray: Array) -> EyeFeatures:
        """Takes an image that has nothing to do with the one before."""
        self._start_afresh((0, 0))
        return self.extract(gray)

    def _start_afresh(self, shape: Tuple[int, ...]) -> None:
        self._shape, self._search = shape, EyeSearch(self.eye_id, self.network, shape)
        self._key, self._waiting, self._last_s = None, None, math.nan
        self._ring.forget()

    def _run_network(self, gray: Array, *, may_wait: bool) -> None:
        self._key = None  # also if the network raises
        self._blank = min(gray.shape) < MIN_SIDE_PX or _is_blank(gray)
        if self._blank:
            return
        prediction = self._search.look_again(gray, self._last_s)
        if self._search.is_due and not (may_wait and prediction):
            prediction = self._search.search(gray, prediction)
        self._use(prediction)
        if self._search.is_due:
            self._waiting = partial(self._search_later, gray.copy(), prediction)

    def _search_later(self, gray: Array, best: Optional[NetworkPrediction]) -> None:
        found = self._search.search(gray, best)
        if found is not best:
            self._use(found)

    def _use(self, prediction: Optional[NetworkPrediction]) -> None:
        key = KeyFrame(prediction, self._last_s) if prediction else None
        if key and key.has_pupil:
            self._adopt(key, (self._shape[1], self._shape[0]))
        self._key = key

    def _adopt(self, key: KeyFrame, size_px: Tuple[int, int]) -> None:
        """Numbers a key frame's lights, which keep their LEDs for as long as they are followed."""
        prediction, lights = key.prediction, key.lights
        if key.confidence >= USABLE_CONFIDENCE:
            self._search.settle_on(prediction)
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
