"""Finds the small bright spots that may be glints, and centres them all at once on the full-resolution pixels."""

import math
from functools import lru_cache
from typing import List, Tuple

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
OFF_DISC_PX, LONGEST_FOLLOW_RADII = 0.6, 1.0  # when a spot's disc is moved after it, and how far in all
MOST_DISC_MOVES = 2  # in one frame
BRIGHTNESS_FACTOR, DOUBTFUL_CHANCE = 1.7, 0.3  # by which a followed spot may fade or grow, unless it is that doubtful
FAINTEST_SHARE = 0.2  # of the rise of the three likeliest; the LEDs are about equally bright
LARGEST_AREA_FACTOR = 1.2
WAIST_SHARE = 0.8
FAINTEST_RIVAL_SHARE = 0.25  # of a spot's peak; a fainter neighbour is its halo or the iris


class Spots:
    """The bright spots of one frame, which are followed through later frames for as long as they move slowly."""

    def __init__(self, pixels: Array, chances: Array, zoom: float, corner_px: Tuple[int, int] = (0, 0)) -> None:
        """`chances` is the network's map of glints over `pixels`, and `zoom` the size of its input's pixel.

        `corner_px` is where `pixels` begin in the frame.
        """
        self._radius_px = radius_px = max(math.ceil(SPOT_RADIUS_PX * zoom), 2)
        self.lights = NO_LIGHTS  # rows of x, y and chance
        column, row, columns, rows = cv2.boundingRect((chances > MIN_CHANCE).view(np.uint8))
        if not columns:
            return
        cell_px, margin_px = pixels.shape[1] / chances.shape[1], 2 * radius_px + 1
        left, top = (max(int(cell * cell_px) - margin_px, 0) for cell in (column, row))
        self._area = np.s_[
            top : int((row + rows) * cell_px) + margin_px, left : int((column + columns) * cell_px) + margin_px
        ]
        self._corner_px = (corner_px[0] + left, corner_px[1] + top)
        raised = self._raised(pixels)
        peaks_px, heights = _peaks(raised, zoom, radius_px)
        if not len(peaks_px):
            return
        cells = ((peaks_px + (left + 0.5, top + 0.5)) / cell_px - 0.5).astype(np.float32)
        chance = cv2.remap(chances, cells[None, :, 0], cells[None, :, 1], cv2.INTER_LINEAR)[0]
        kept = np.argsort(-chance)[: min(np.count_nonzero(chance > MIN_CHANCE), MAX_LIGHTS)]
        rises = raised[peaks_px[kept, 1], peaks_px[kept, 0]]
        kept = kept[rises > FAINTEST_SHARE * rises[:3].sum() / max(len(rises[:3]), 1)]
        if not len(kept):
            return
        self._own_shares = _own_shares(peaks_px, heights, kept, radius_px)
        self._place_discs(peaks_px[kept], raised)
        levels = raised.take(self._indices) * self._own_shares
        rises = levels.max(axis=1, keepdims=True)
        self._floors = np.maximum(FLOOR_SHARE * rises, np.minimum(TEXTURE_RISE, rises / 2))
        # A spot that is much larger than the likeliest ones is a streak, or has run into something.
        areas = (levels > raised[peaks_px[kept, 1], peaks_px[kept, 0], None] / 2).sum(axis=1) + 1
        self._chances = (chance[kept] * np.minimum(LARGEST_AREA_FACTOR * areas[:3].max() / areas, 1) ** 2).tolist()
        self._first = self._centre(raised)
        self._first_discs_px = self._discs_px
        # A spot that shares its pixels with a rival is not in the middle of its disc, and is not meant to be.
        self._leans_px = [(x - min(max(x, -0.5), 0.5), y - min(max(y, -0.5), 0.5)) for x, y, _ in self._first]

    def follow(self, pixels: Array) -> List[int]:
        """Centres the spots in a later frame. Returns the indices of those that have jumped or faded."""
        if not len(self.lights):
            return []
        raised, radius_px = self._raised(pixels), self._radius_px
        for moves in range(MOST_DISC_MOVES + 1):
            spots = self._centre(raised)
            strays_px = [(x - lean_x, y - lean_y) for (x, y, _), (lean_x, lean_y) in zip(spots, self._leans_px)]
            if moves == MOST_DISC_MOVES or max(map(abs, sum(strays_px, ()))) <= OFF_DISC_PX:
                break
            discs_px = self._discs_px + np.rint(strays_px).astype(int)
            inside = (discs_px >= radius_px) & (discs_px + radius_px < raised.shape[::-1])
            near = inside & (abs(discs_px - self._first_discs_px) <= LONGEST_FOLLOW_RADII * radius_px)
            self._place_discs(np.where(near, discs_px, self._discs_px), raised)
        lost = []
        for index, ((x_px, y_px), spot, first) in enumerate(zip(strays_px, spots, self._first)):
            centred = abs(x_px) <= OFF_DISC_PX and abs(y_px) <= OFF_DISC_PX
            kept = centred and 1 / BRIGHTNESS_FACTOR < spot[2] / first[2] < BRIGHTNESS_FACTOR
            if not kept and self._chances[index] > DOUBTFUL_CHANCE:  # doubtful spots flicker
                lost.append(index)
        return lost

    def _raised(self, pixels: Array) -> Array:
        """Takes off everything wider than a glint, and so the step at the pupil's edge, which would pull the centre."""
        return cv2.morphologyEx(pixels[self._area], cv2.MORPH_TOPHAT, _square(self._radius_px))

    def _place_discs(self, centres_px: Array, raised: Array) -> None:
        self._discs_px, self._discs_in_frame_px = centres_px, (centres_px + self._corner_px).tolist()
        self._indices = (centres_px[:, None] + _disc_px(self._radius_px)).dot((1, raised.shape[1]))

    def _centre(self, raised: Array) -> List[Tuple[float, float, float]]:
        """Sets the lights. Returns each one's x and y from the middle of its disc, and its mass."""
        levels = raised.take(self._indices) * self._own_shares
        moments = np.maximum(levels - self._floors, 0.0).dot(_moment_terms(self._radius_px)).tolist()
        spots = [(x / (mass + 1e-9), y / (mass + 1e-9), mass + 1e-9) for x, y, mass in moments]
        rows = zip(self._discs_in_frame_px, spots, self._chances)
        self.lights = np.array([(disc[0] + spot[0], disc[1] + spot[1], chance) for disc, spot, chance in rows])
        return spots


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
    for spot, share in zip(own.tolist(), np.minimum(np.maximum(0.5 - beyond_px, 0), 1)):
        shares[spot] *= share
    return shares


@lru_cache(maxsize=None)
def _moment_terms(radius_px: int) -> Array:
    """For each pixel of a disc: its steps in x and y, and 1."""
    steps_px = _disc_px(radius_px)
    return np.column_stack([steps_px, np.ones(len(steps_px))])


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
