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
FAINTEST_RIVAL_SHARE = 0.25  # of a spot's peak; a fainter neighbour is its halo or the iris


def find_lights(pixels: Array, chances: Array, zoom: float) -> Array:
    """Returns rows of x, y and chance, the likeliest first.

    `chances` is the network's map of glints over the same area as `pixels`, and `zoom` the size of its input's pixel.
    """
    radius_px, cell_px = max(math.ceil(SPOT_RADIUS_PX * zoom), 2), pixels.shape[1] / chances.shape[1]
    column, row, columns, rows = cv2.boundingRect((chances > MIN_CHANCE).view(np.uint8))
    if not columns:
        return NO_LIGHTS
    margin_px = 2 * radius_px + 1
    left, top = (max(int(cell * cell_px) - margin_px, 0) for cell in (column, row))
    area = pixels[top : int((row + rows) * cell_px) + margin_px, left : int((column + columns) * cell_px) + margin_px]
    # Taking off everything wider than a glint removes the step at the pupil's edge, which would pull the centre.
    raised = cv2.morphologyEx(area, cv2.MORPH_TOPHAT, _square(radius_px))
    peaks_px, heights = _peaks(raised, zoom, radius_px)
    if not len(peaks_px):
        return NO_LIGHTS
    cells = ((peaks_px + (left + 0.5, top + 0.5)) / cell_px - 0.5).astype(np.float32)
    chance = cv2.remap(chances, cells[None, :, 0], cells[None, :, 1], cv2.INTER_LINEAR)[0]
    kept = np.argsort(-chance)[: min(np.count_nonzero(chance > MIN_CHANCE), MAX_LIGHTS)]
    lights = np.empty((len(kept), 3))
    lights[:, :2], lights[:, 2] = _centroids_px(raised, peaks_px, heights, kept, radius_px) + (left, top), chance[kept]
    return lights


def _peaks(raised: Array, zoom: float, margin_px: int) -> Tuple[Array, Array]:
    """Places and heights. Glints that touch are white throughout, so only their shape parts them: each is a bulge."""
    smooth = cv2.GaussianBlur(raised.astype(np.float32), (0, 0), max(PEAK_BLUR_PX * zoom, 0.6))
    bulge = cv2.Laplacian(smooth, -1, scale=-1) + _tie_breaker(raised.shape)
    is_peak = (bulge == cv2.dilate(bulge, _square(max(round(zoom), 1)))) & (raised >= MIN_RISE)
    rows, columns = np.nonzero(is_peak[margin_px:-margin_px, margin_px:-margin_px])
    peaks_px = np.array([columns, rows]).T + margin_px
    return peaks_px, smooth[peaks_px[:, 1], peaks_px[:, 0]]


def _centroids_px(raised: Array, peaks_px: Array, heights: Array, kept: Array, radius_px: int) -> Array:
    """Of the light around each kept peak. A pixel that is nearer to a rival peak belongs to that one."""
    steps_px = _disc_px(radius_px)
    flat = (peaks_px[kept, None] + steps_px).dot((1, raised.shape[1]))
    levels = raised.take(flat).astype(float)
    rises = levels[:, len(steps_px) // 2, None]
    weights = np.maximum(levels - np.maximum(FLOOR_SHARE * rises, np.minimum(TEXTURE_RISE, rises / 2)), 0)
    gaps_px = peaks_px - peaks_px[kept, None]
    squares_px2 = (gaps_px * gaps_px).sum(axis=2)
    near = (squares_px2 > 0) & (squares_px2 < (2 * radius_px + 1) ** 2)
    for own, rival in zip(*np.nonzero(near & (heights > FAINTEST_RIVAL_SHARE * heights[kept, None]))):
        beyond_px = (steps_px.dot(gaps_px[own, rival]) - squares_px2[own, rival] / 2) / squares_px2[own, rival] ** 0.5
        weights[own] *= np.clip(0.5 - beyond_px, 0, 1)
    centres_px: Array = peaks_px[kept] + weights.dot(steps_px) / weights.sum(axis=1, keepdims=True)
    return centres_px


@lru_cache(maxsize=None)
def _square(radius_px: int) -> Array:
    return np.ones((2 * radius_px + 1,) * 2, np.uint8)


@lru_cache(maxsize=None)
def _disc_px(radius_px: int) -> Array:
    """The steps in x and y to each pixel of a disc. The middle row is the centre."""
    steps_px = np.mgrid[-radius_px : radius_px + 1, -radius_px : radius_px + 1].reshape(2, -1).T
    disc_px: Array = steps_px[(steps_px**2).sum(axis=1) <= (radius_px + 0.5) ** 2]
    return disc_px


@lru_cache(maxsize=16)
def _tie_breaker(shape: Tuple[int, int]) -> Array:
    """A symmetric spot would otherwise have two or four equal peaks."""
    ramp: Array = (1e-4 * np.arange(shape[1]) + 3.3e-4 * np.arange(shape[0])[:, None]).astype(np.float32)
    return ramp
