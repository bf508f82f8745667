"""Finds the small bright spots that may be glints, and centres them all at once on the full-resolution pixels."""

import math
from functools import lru_cache
from typing import Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array

MAX_LIGHTS = 16  # twelve LEDs and their ghosts
NO_LIGHTS = np.zeros((0, 3))
MIN_CHANCE = 0.08
# In the network's pixels: the largest glint's radius, and the blur that keeps one glint whole and parts two.
SPOT_RADIUS_PX, PEAK_BLUR_PX = 1.7, 0.62
MIN_RISE = 12  # grey levels above the surroundings
TEXTURE_RISE = 28  # what the iris's own pattern can reach
FLOOR_SHARE = 0.15  # of the rise; a higher floor would lock the centre to whole pixels
LONGEST_FOLLOW_PX, FADED_SHARE, DOUBTFUL_CHANCE = 0.35, 0.6, 0.3
FAINTEST_SHARE = 0.2  # of the rise of the three likeliest; the LEDs are about equally bright
LARGEST_AREA_FACTOR = 1.2
WAIST_SHARE = 0.8
FAINTEST_RIVAL_SHARE = 0.25  # of a spot's peak; a fainter neighbour is its halo or the iris


class Spots:
    """The bright spots of one frame, which are followed through later frames for as long as they stay in place."""

    def __init__(self, pixels: Array, chances: Array, zoom: float) -> None:
        """`chances` is the network's map of glints over `pixels`, and `zoom` the size of its input's pixel."""
        self._radius_px = radius_px = max(math.ceil(SPOT_RADIUS_PX * zoom), 2)
        self.lights = NO_LIGHTS  # rows of x, y and chance
        column, row, columns, rows = cv2.boundingRect((chances > MIN_CHANCE).view(np.uint8))
        cell_px, margin_px = pixels.shape[1] / chances.shape[1], 2 * radius_px + 1
        left, top = (max(int(cell * cell_px) - margin_px, 0) for cell in (column, row))
        self._area = np.s_[
            top : int((row + rows) * cell_px) + margin_px, left : int((column + columns) * cell_px) + margin_px
        ]
        raised = self._raised(pixels)
        peaks_px, heights = _peaks(raised, zoom, radius_px)
        if not (columns and len(peaks_px)):
            return
        cells = ((peaks_px + (left + 0.5, top + 0.5)) / cell_px - 0.5).astype(np.float32)
        chance = cv2.remap(chances, cells[None, :, 0], cells[None, :, 1], cv2.INTER_LINEAR)[0]
        kept = np.argsort(-chance)[: min(np.count_nonzero(chance > MIN_CHANCE), MAX_LIGHTS)]
        rises = raised[peaks_px[kept, 1], peaks_px[kept, 0]]
        faintest = FAINTEST_SHARE * rises[:3].sum() / max(len(rises[:3]), 1)
        kept = kept[rises > faintest]
        self._indices = (peaks_px[kept, None] + _disc_px(radius_px)).dot((1, raised.shape[1]))
        self._own_shares = _own_shares(peaks_px, heights, kept, radius_px)
        self._peaks = np.column_stack([peaks_px[kept] + (left, top), chance[kept]])
        # A spot that is much larger than the likeliest ones is a streak, or has run into something.
        areas = (raised.take(self._indices) * self._own_shares > rises[rises > faintest, None] / 2).sum(axis=1) + 1
        self._peaks[:, 2] *= np.minimum(LARGEST_AREA_FACTOR * areas[:3].max(initial=1) / areas, 1) ** 2
        self.lights, self._first_rises = self._centroids(raised)
        self._first_lights = self.lights

    def follow(self, pixels: Array) -> bool:
        """Centres the spots in a later frame. Returns False if one has moved or faded, and they must be found anew."""
        if not len(self.lights):
            return False
        self.lights, rises = self._centroids(self._raised(pixels))
        # Doubtful spots flicker, and are not worth a new search.
        stayed = (abs(self.lights - self._first_lights).max(axis=1) < LONGEST_FOLLOW_PX) & (
            rises > FADED_SHARE * self._first_rises
        )
        return bool((stayed | (self.lights[:, 2] < DOUBTFUL_CHANCE)).all())

    def _raised(self, pixels: Array) -> Array:
        """Takes off everything wider than a glint, and so the step at the pupil's edge, which would pull the centre."""
        return cv2.morphologyEx(pixels[self._area], cv2.MORPH_TOPHAT, _square(self._radius_px))

    def _centroids(self, raised: Array) -> Tuple[Array, Array]:
        """Returns the lights, and how far each rises above its surroundings."""
        levels = raised.take(self._indices) * self._own_shares
        rises = levels.max(axis=1)
        floors = np.maximum(FLOOR_SHARE * rises, np.minimum(TEXTURE_RISE, rises / 2))
        moments = np.maximum(levels - floors[:, None], 0).dot(_moment_terms(self._radius_px))
        return self._peaks + moments[:, :3] / (moments[:, 3:] + 1e-9), rises


def _peaks(raised: Array, zoom: float, margin_px: int) -> Tuple[Array, Array]:
    """Places and heights. Glints that touch are white throughout, so only their shape parts them: each is a bulge."""
    smooth = cv2.GaussianBlur(raised.astype(np.float32), (0, 0), max(PEAK_BLUR_PX * zoom, 0.6))
    bulge = cv2.Laplacian(smooth, -1, scale=-1) + _tie_breaker(raised.shape)
    is_peak = (bulge == cv2.dilate(bulge, _square(max(round(zoom), 1)))) & (raised >= MIN_RISE)
    rows, columns = np.nonzero(is_peak[margin_px:-margin_px, margin_px:-margin_px])
    peaks_px = np.array([columns, rows]).T + margin_px
    # One glint that is merely long may bulge at both ends, but it has no waist.
    bulges, between_px = bulge[peaks_px[:, 1], peaks_px[:, 0]], (peaks_px + peaks_px[:, None]) // 2
    joined = bulge[between_px[..., 1], between_px[..., 0]] > WAIST_SHARE * bulges[:, None]
    joined &= abs(peaks_px - peaks_px[:, None]).max(axis=2, initial=0) <= 1.5 * margin_px
    joined = (joined & joined.T) | np.eye(len(bulges), dtype=bool)
    kept = ~(joined & (bulges > bulges[:, None])).any(axis=1)
    peaks_px = np.rint(joined[kept].dot(peaks_px) / joined[kept].sum(axis=1, keepdims=True)).astype(int)
    return peaks_px, smooth[peaks_px[:, 1], peaks_px[:, 0]]


def _own_shares(peaks_px: Array, heights: Array, kept: Array, radius_px: int) -> Array:
    """Returns each kept peak's share of the pixels around it. One that is nearer to a rival belongs to that peak."""
    steps_px = _disc_px(radius_px)
    shares, gaps_px = np.ones((len(kept), len(steps_px))), peaks_px - peaks_px[kept, None]
    squares_px2 = (gaps_px * gaps_px).sum(axis=2)
    near = (squares_px2 > 0) & (squares_px2 < (2 * radius_px + 1) ** 2)
    own, rival = np.nonzero(near & (heights > FAINTEST_RIVAL_SHARE * heights[kept, None]))
    apart_px = np.sqrt(squares_px2[own, rival, None])
    beyond_px = gaps_px[own, rival].dot(steps_px.T) / apart_px - apart_px / 2
    np.multiply.at(shares, own, np.clip(0.5 - beyond_px, 0, 1))
    return shares


@lru_cache(maxsize=None)
def _moment_terms(radius_px: int) -> Array:
    """For each pixel of a disc: its steps in x, y and chance, and 1."""
    steps_px = _disc_px(radius_px)
    return np.column_stack([steps_px, np.zeros(len(steps_px)), np.ones(len(steps_px))])


@lru_cache(maxsize=None)
def _square(radius_px: int) -> Array:
    return np.ones((2 * radius_px + 1,) * 2, np.uint8)


@lru_cache(maxsize=None)
def _disc_px(radius_px: int) -> Array:
    """The steps in x and y to each pixel of a disc."""
    steps_px = np.mgrid[-radius_px : radius_px + 1, -radius_px : radius_px + 1].reshape(2, -1).T
    disc_px: Array = steps_px[(steps_px**2).sum(axis=1) <= (radius_px + 0.5) ** 2]
    return disc_px


@lru_cache(maxsize=16)
def _tie_breaker(shape: Tuple[int, int]) -> Array:
    """A symmetric spot would otherwise have two or four equal peaks."""
    ramp: Array = (1e-4 * np.arange(shape[1]) + 3.3e-4 * np.arange(shape[0])[:, None]).astype(np.float32)
    return ramp
