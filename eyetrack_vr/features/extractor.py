"""Follows one eye from frame to frame."""

import math
from typing import Iterator, Optional, Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.known_ring import EyeLandmarks, KnownRing
from eyetrack_vr.features.lights import NO_LIGHTS, Spots
from eyetrack_vr.features.maps import CROP_IRIS_PX, SIZE_MULTIPLE_PX
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.pattern import named
from eyetrack_vr.features.prediction import NetworkPrediction, Window, ramp
from eyetrack_vr.features.pupil_edge import Shape, refine_pupil
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.optics.camera import upright_signs
from eyetrack_vr.optics.ellipse import ellipse_from_shape

MIN_SIDE_PX, MAX_SIDE_PX = 32, 8192
MIN_IRIS_PX = 24.0
SEARCH_AREA_PX2 = 128 * 128
SEARCH_IRIS_PX = 20.0  # the smallest that the network finds
TILE_CORNERS = ((0.5, 0.5), (0, 0), (1, 1), (0, 1), (1, 0))
WORTH_CENTRING, WORTH_REPORTING = 0.1, 0.3  # chances that there is a pupil
OFF_CENTRE_PX, OFF_SCALE = 11.0, 0.17  # in the network's pixels, and as a logarithm
MOST_NOISE_SHARE = 0.6  # of a frame's variance
UNPLUGGED_S = 0.5  # after such a gap in the frames, the camera may be another one
WHOLE_EDGE_SHARE = 0.9
EDGE_RAMP = (0.45, 0.8)  # shares of the outline with an edge, at which confidence leaves 0 and reaches 1
CLEAR, BEYOND_DOUBT = 0.85, 0.94  # confidences: to reuse a prediction, and to need no second one


class Extractor:
    """Finds the pupil and the glints in one camera's frames.

    Not for use from two threads at once. Several extractors may share a network.
    """

    def __init__(self, eye_id: int, network: Optional[Network] = None, *, network_every: int = 8) -> None:
        """The network runs whenever the image changes, and else on every `network_every`th frame."""
        self._network_every = network_every
        self.eye_id, self.network = eye_id, network or Network()
        self._signs = upright_signs(eye_id)
        self._ring = KnownRing(self.network.rig)
        self._start_afresh((0, 0))

    def extract(self, gray: Array, timestamp_s: float = 0.0) -> EyeFeatures:
        """Takes the next 8-bit frame of a stream. A frame too small to hold an eye has no pupil."""
        return self._extract(gray, timestamp_s, tiles=1)

    def extract_still(self, gray: Array) -> EyeFeatures:
        """Takes an image that has nothing to do with the one before."""
        self._start_afresh((0, 0))
        return self._extract(gray, 0.0, tiles=len(TILE_CORNERS))

    def _start_afresh(self, shape: Tuple[int, ...]) -> None:
        self._shape, self._next_tile = shape, 0
        self._window: Optional[Window] = None
        self._iris_px = 0.0  # the diameter, over the last few frames
        self._last: Optional[NetworkPrediction] = None
        self._frames_seen = self._age = 0
        self._last_s = math.nan
        self._whole_ellipse: Optional[Shape] = None  # of the frame before, if all of its edge showed
        self._spots: Optional[Spots] = None
        self._light_of_led = np.zeros(0, int)
        self._ring.forget()

    def _extract(self, gray: Array, timestamp_s: float, tiles: int) -> EyeFeatures:
        if gray.ndim != 2 or gray.dtype != np.uint8 or max(gray.shape) > MAX_SIDE_PX:
            raise InputError(
                f"a frame must be 8-bit grey, up to {MAX_SIDE_PX} px a side, not {gray.dtype} {gray.shape}"
            )
        if gray.shape != self._shape:
            self._start_afresh(gray.shape)
        if abs(timestamp_s - self._last_s) > UNPLUGGED_S:
            self._last = None
            self._ring.forget()
        self._last_s = timestamp_s
        size_px, no_glints_px = (gray.shape[1], gray.shape[0]), np.full((self._ring.leds, 2), np.nan)
        prediction = self._find(gray, tiles) if min(size_px) >= MIN_SIDE_PX else None
        if prediction is None or prediction.pupil_chance < WORTH_REPORTING:
            openness = math.nan if min(size_px) < MIN_SIDE_PX or _is_blank(gray) else 0.0
            return EyeFeatures(self.eye_id, timestamp_s, size_px, None, no_glints_px, 0.0, openness, lights=NO_LIGHTS)

        reused = self._age > 0
        ellipse, edge_share = refine_pupil(prediction, self._whole_ellipse if reused else None)
        self._whole_ellipse = ellipse if edge_share > WHOLE_EDGE_SHARE and prediction.is_uncovered else None
        # The network can imagine a pupil in any dark, round thing. A real one has an edge.
        confidence = prediction.confidence * ramp(edge_share, EDGE_RAMP)
        if confidence >= USABLE_CONFIDENCE and not reused:
            self._frames_seen += 1
            self._iris_px += (prediction.iris_px - self._iris_px) / min(self._frames_seen, 3)
            self._window = self._window_for(prediction, self._iris_px)
        left_px, top_px = prediction.window[:2]
        pupil = ellipse_from_shape(left_px + ellipse[0], top_px + ellipse[1], *ellipse[2:])
        features = EyeFeatures(self.eye_id, timestamp_s, size_px, pupil, no_glints_px, confidence, prediction.openness)
        return self._with_glints(features._replace(up=prediction.up, iris_px=prediction.iris_px), prediction, reused)

    def _with_glints(self, features: EyeFeatures, prediction: NetworkPrediction, reused: bool) -> EyeFeatures:
        followed = reused and self._spots is not None and self._spots.follow(prediction.pixels)
        if not followed or self._spots is None:
            self._spots = Spots(prediction.pixels, prediction.glint_chances(), prediction.zoom)
        lights = self._spots.lights + (*prediction.window[:2], 0)
        if not followed:  # otherwise the same lights have the same LEDs
            pupil = complex(features.upright_points(np.array(features.pupil)))
            eye = EyeLandmarks(pupil, features.iris_px, features.upright_up())
            self._light_of_led = self._ring.name(features.upright_points(lights), lights[:, 2], eye)
        if self._ring.looks_swapped:
            return features._replace(lights=lights, swapped=True)
        return features._replace(lights=lights, glints_px=named(lights, self._light_of_led))

    def _find(self, gray: Array, tiles: int) -> Optional[NetworkPrediction]:
        """Runs the network, or reuses its last prediction while the image stays the same."""
        self._age += 1
        last = self._last
        if not (last and self._age < self._network_every and last.confidence > CLEAR and last.carry_over_to(gray)):
            self._last, self._age = None if _is_blank(gray) else self._search(gray, tiles), 0
        return self._last

    def _search(self, gray: Array, tiles: int) -> Optional[NetworkPrediction]:
        best = self._centre_on_pupil(gray, self._window) if self._window else None
        searches = self._search_windows(tiles)
        while best is None or best.confidence < USABLE_CONFIDENCE:
            window = next(searches, None)
            if window is None:
                break
            coarse = NetworkPrediction(self.network, gray, window, self._signs)
            if coarse.pupil_chance > WORTH_CENTRING:
                found = self._centre_on_pupil(gray, self._window_for(coarse, coarse.iris_px))
                best = found if best is None or found.confidence > best.confidence else best
        return best

    def _centre_on_pupil(self, gray: Array, window: Window) -> NetworkPrediction:
        """Moves the window until the pupil is in its middle and the iris has the size that the network knows best."""
        for _ in range(3):
            prediction = NetworkPrediction(self.network, gray, window, self._signs)
            off_centre_px = math.hypot(prediction.x_px - window.width_px / 2, prediction.y_px - window.height_px / 2)
            off_scale = abs(math.log(prediction.iris_px / (CROP_IRIS_PX * prediction.zoom)))
            settled = off_centre_px < OFF_CENTRE_PX * prediction.zoom and off_scale < OFF_SCALE
            if settled or prediction.pupil_chance < WORTH_CENTRING:
                break
            window = self._window_for(prediction, prediction.iris_px)
        if USABLE_CONFIDENCE <= prediction.confidence < BEYOND_DOUBT:
            turned = (-self._signs[0], -self._signs[1])
            prediction.weigh_against(NetworkPrediction(self.network, gray, prediction.window, turned))
        return prediction

    def _window_for(self, prediction: NetworkPrediction, iris_px: float) -> Window:
        return prediction.next_window(min(max(iris_px, MIN_IRIS_PX), 1.5 * min(self._shape)), self._shape)

    def _search_windows(self, tiles: int) -> Iterator[Window]:
        """The whole frame, then closer looks for an eye too small to show there. A stream takes those in turn."""
        height_px, width_px = self._shape
        zoom = math.sqrt(width_px * height_px / SEARCH_AREA_PX2)
        columns, rows = (max(round(side / zoom / SIZE_MULTIPLE_PX), 2) * SIZE_MULTIPLE_PX for side in self._shape[::-1])
        zoom = max(width_px / columns, height_px / rows)
        whole = Window(0, 0, round(columns * zoom), round(rows * zoom), (columns, rows))
        yield whole
        if max(self._iris_px, MIN_IRIS_PX) / zoom < SEARCH_IRIS_PX:
            tile_width_px, tile_height_px = round(0.55 * whole.width_px), round(0.55 * whole.height_px)
            for _ in range(tiles):
                across, down = TILE_CORNERS[self._next_tile % len(TILE_CORNERS)]
                self._next_tile += 1
                left_px, top_px = round(across * (width_px - tile_width_px)), round(down * (height_px - tile_height_px))
                yield Window(left_px, top_px, tile_width_px, tile_height_px, (columns, rows))


def _is_blank(gray: Array) -> bool:
    """Tells a flat or noisy frame from a picture, whose neighbouring pixels are alike."""
    rows = gray[:: len(gray) // 16]
    noise_variance = cv2.norm(rows[:, 1:], rows[:, :-1], cv2.NORM_L2SQR) / (2 * rows.size)
    return bool(noise_variance >= MOST_NOISE_SHARE * cv2.meanStdDev(rows)[1][0, 0] ** 2)
