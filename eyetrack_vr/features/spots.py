"""Centres a glint on the full-resolution pixels."""

import math
from functools import lru_cache
from typing import NamedTuple, Optional

import cv2
import numpy as np

from eyetrack_vr.arrays import Array

SEARCH_PX, REACH_PX = 1.7, 2.7  # in the network's pixels: for the peak around the guess, and for the spot around that
MIN_RISE = 20  # grey levels above the surroundings
FLOOR_SHARE = 0.15  # of the rise; low enough for sub-pixel centres, high enough to ignore the pupil's edge below
_FILL = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY


class Spot(NamedTuple):
    centre_px: complex
    spread_px: float  # standard deviation along its longest direction
    rise: float


def find_spot(pixels: Array, x_px: float, y_px: float, zoom: float, floor_share: float = FLOOR_SHARE) -> Optional[Spot]:
    """The connected bright pixels at a guess, or else the brightest ones near it."""
    near_px = max(round(SEARCH_PX * zoom), 2)
    reach_px = near_px + max(math.ceil((REACH_PX - 1) * zoom), 2)
    left, top, side_px = round(x_px) - reach_px, round(y_px) - reach_px, 2 * reach_px + 1
    patch = pixels[max(top, 0) : top + side_px, max(left, 0) : left + side_px]
    if patch.shape != (side_px, side_px):
        return None
    background = sorted(patch[::reach_px, ::reach_px].ravel().tolist())[5]
    first, last = reach_px - near_px, reach_px + near_px + 1
    peak_x, peak_y = cv2.minMaxLoc(patch[first:last, first:last] * _nearness(near_px))[3]
    seed = (first + peak_x, first + peak_y)
    rise = int(patch[seed[::-1]]) - background
    if rise < MIN_RISE:
        return None
    floor = background + int(floor_share * rise)
    above = np.maximum(patch, floor) - floor
    mask = np.zeros((side_px + 2, side_px + 2), np.uint8)
    cv2.floodFill(above, mask, seed, (0,), (background + rise - floor - 1,), (255,), _FILL)
    moments = cv2.moments(above * mask[1:-1, 1:-1])
    mass, xx, yy = moments["m00"], moments["mu20"], moments["mu02"]
    spread_px = math.sqrt(max(xx + yy + math.hypot(xx - yy, 2 * moments["mu11"]), 0) / (2 * mass))
    return Spot(complex(left + moments["m10"] / mass, top + moments["m01"] / mass), spread_px, rise)


@lru_cache(maxsize=None)
def _nearness(radius_px: int) -> Array:
    y, x = np.ogrid[-radius_px : radius_px + 1, -radius_px : radius_px + 1]
    weights: Array = (1 - 0.25 * (x * x + y * y) / radius_px**2).astype(np.float32)
    return weights
