"""Follows one eye from frame to frame."""

import math
from typing import Dict, Iterator, Optional, Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.constellation import Constellation
from eyetrack_vr.features.glints import GlintFinder, Held
from eyetrack_vr.features.maps import CROP_IRIS_PX, SIZE_MULTIPLE_PX
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.pupil_edge import refine_pupil
from eyetrack_vr.features.sighting import Sighting, Window
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.optics.camera import upright_signs
from eyetrack_vr.optics.ellipse import ellipse_from_shape

MIN_SIDE_PX, MAX_SIDE_PX = 32, 8192
MIN_IRIS_PX = 24.0
SEARCH_AREA_PX2 = 128 * 128
SEARCH_IRIS_PX = 20.0  # the smallest that the network finds
TILE_CORNERS = ((0.5, 0.5), (0, 0), (1, 1), (0, 1), (1, 0))
WORTH_A_LOOK, WORTH_REPORTING = 0.1, 0.3  # chances that there is a pupil
OFF_CENTRE_PX, OFF_SCALE = 11.0, 0.17  # in the network's pixels, and as a logarithm
SWAPPED_LOGIT = 1.0
MOST_NOISE_SHARE = 0.6  # of a frame's variance
CLEAR = 0.85  # confidence


class Extractor:
    """Not for use from two threads at once. Several extractors may share a network."""

    def __init__(self, eye_id: int, network: Optional[Network] = None, *, network_every: int = 8) -> None:
        """The network runs whenever the image changes, and else on every `network_every`th frame."""
        self._network_every = network_every
        self.eye_id, self.network = eye_id, network or Network()
        self._constellation = Constellation(self.network.rig)
        self._signs = upright_signs(eye_id)
        self._start_afresh((0, 0))

    def extract(self, gray: Array, timestamp_s: float = 0.0) -> EyeFeatures:
        """The next 8-bit frame of a stream. A frame too small to hold an eye has no pupil."""
        return self._extract(gray, timestamp_s, tiles=1)

    def extract_still(self, gray: Array) -> EyeFeatures:
        """An image that has nothing to do with the one before."""
        self._start_afresh((0, 0))
        return self._extract(gray, 0.0, tiles=len(TILE_CORNERS))

    def _start_afresh(self, shape: Tuple[int, ...]) -> None:
        self._shape, self._next_tile = shape, 0
        self._window: Optional[Window] = None
        self._iris_px = self._swapped_logit = 0.0
        self._last: Optional[Sighting] = None
        self._glints: Dict[int, Held] = {}
        self._frames_seen = self._age = 0
        self._constellation.forget()

    def _extract(self, gray: Array, timestamp_s: float, tiles: int) -> EyeFeatures:
        if gray.ndim != 2 or gray.dtype != np.uint8 or max(gray.shape) > MAX_SIDE_PX:
            raise InputError(
                f"a frame must be 8-bit grey, up to {MAX_SIDE_PX} px a side, not {gray.dtype} {gray.shape}"
            )
        if gray.shape != self._shape:
            self._start_afresh(gray.shape)
        size_px, glints_px = (gray.shape[1], gray.shape[0]), np.full((len(self._constellation.leds), 2), np.nan)
        sighting = self._find(gray, tiles) if min(size_px) >= MIN_SIDE_PX else None
        if sighting is None or sighting.pupil_chance < WORTH_REPORTING:
            return EyeFeatures(self.eye_id, timestamp_s, size_px, None, glints_px, 0.0, 0.0)

        if sighting.confidence >= USABLE_CONFIDENCE:
            self._frames_seen += 1
            self._iris_px += (sighting.iris_px - self._iris_px) / min(self._frames_seen, 5)
            self._swapped_logit += (sighting.swapped_logit - self._swapped_logit) / min(self._frames_seen, 100)
            self._window = self._window_for(sighting, self._iris_px)
        swapped = self._swapped_logit > SWAPPED_LOGIT
        left_px, top_px = sighting.window[:2]
        x_px, y_px, xx, xy, yy = refine_pupil(sighting)
        if not swapped:
            self._glints = GlintFinder(sighting, self._constellation, self._signs).find(self._glints)
            for led, glint in self._glints.items():
                glints_px[led] = glint.at_px.real, glint.at_px.imag
        pupil = ellipse_from_shape(left_px + x_px, top_px + y_px, xx, xy, yy)
        confidence, openness = sighting.confidence, sighting.openness
        return EyeFeatures(self.eye_id, timestamp_s, size_px, pupil, glints_px, confidence, openness, swapped)

    def _find(self, gray: Array, tiles: int) -> Optional[Sighting]:
        """In a fixation the network would say the same again. Pupil and glints are still measured on every frame."""
        self._age += 1
        last = self._last
        if not (last and self._age < self._network_every and last.confidence > CLEAR and last.carry_over_to(gray)):
            self._last, self._age = None if _only_noise(gray) else self._look(gray, tiles), 0
        return self._last

    def _look(self, gray: Array, tiles: int) -> Optional[Sighting]:
        best = self._home_in(gray, self._window) if self._window else None
        searches = self._search_windows(tiles)
        while best is None or best.confidence < USABLE_CONFIDENCE:
            window = next(searches, None)
            if window is None:
                break
            glimpse = Sighting(self.network, gray, window, self.eye_id)
            if glimpse.pupil_chance > WORTH_A_LOOK:
                found = self._home_in(gray, self._window_for(glimpse, glimpse.iris_px))
                best = found if best is None or found.confidence > best.confidence else best
        return best

    def _home_in(self, gray: Array, window: Window) -> Sighting:
        """The network is at its best with the pupil in the middle and the iris at its usual size."""
        for _ in range(3):
            sighting = Sighting(self.network, gray, window, self.eye_id)
            off_centre_px = math.hypot(sighting.x_px - window.width_px / 2, sighting.y_px - window.height_px / 2)
            off_scale = abs(math.log(sighting.iris_px / (CROP_IRIS_PX * sighting.zoom)))
            settled = off_centre_px < OFF_CENTRE_PX * sighting.zoom and off_scale < OFF_SCALE
            if settled or sighting.pupil_chance < WORTH_A_LOOK:
                break
            window = self._window_for(sighting, sighting.iris_px)
        return sighting

    def _window_for(self, sighting: Sighting, iris_px: float) -> Window:
        return sighting.next_window(min(max(iris_px, MIN_IRIS_PX), 1.5 * min(self._shape)), self._shape)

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


def _only_noise(gray: Array) -> bool:
    """Neighbouring pixels of a picture are alike; those of a camera that sees nothing are not."""
    rows = gray[:: len(gray) // 16]
    noise_variance = cv2.norm(rows[:, 1:], rows[:, :-1], cv2.NORM_L2SQR) / (2 * rows.size)
    return bool(noise_variance >= MOST_NOISE_SHARE * cv2.meanStdDev(rows)[1][0, 0] ** 2)
