"""Centres a glint on the full-resolution pixels."""

import math
from functools import lru_cache
from typing import NamedTuple, Optional

import cv2
import numpy as np

from eyetrack_vr.arrays import Array

SPOT_RADIUS_PX = 1.7  # the largest, in the network's pixels
MIN_RISE = 12  # grey levels above the surroundings
TEXTURE_RISE = 28  # what the iris's own pattern can reach
FLOOR_SHARE = 0.15  # of the rise; a higher floor would lock the centre to whole pixels
CORE_SHARES = (0.45, 0.85)
# A fan of points from 0.4 to 1.5 mm outwards, which has to be lit at so many of its distances.
_TAIL_PER_IRIS, TAIL_POINTS = np.linspace(0.035, 0.125, 8) * np.exp(1j * np.linspace(-0.6, 0.6, 7))[:, None], 4
_FILL = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY


class Spot(NamedTuple):
    centre_px: complex
    spread_px: float  # standard deviation along its longest direction
    peak: int
    rise: int  # of the peak above the surroundings


def find_spot(
    pixels: Array, guess: complex, within_px: float, zoom: float, floor_share: float = FLOOR_SHARE
) -> Optional[Spot]:
    """The connected bright pixels at a guess, or else the brightest ones near it."""
    near_px, radius_px = max(round(within_px), 1), max(math.ceil(SPOT_RADIUS_PX * zoom), 2)
    reach_px = near_px + radius_px
    left, top, side_px = round(guess.real) - reach_px, round(guess.imag) - reach_px, 2 * reach_px + 1
    patch = pixels[max(top, 0) : top + side_px, max(left, 0) : left + side_px]
    if patch.shape != (side_px, side_px):
        return None
    # Taking off everything wider than a glint removes the step at the pupil's edge, which would pull the centre.
    raised = cv2.morphologyEx(patch, cv2.MORPH_TOPHAT, _square(radius_px))
    first, last = radius_px, side_px - radius_px
    peak_x, peak_y = cv2.minMaxLoc(raised[first:last, first:last] * _nearness(near_px))[3]
    seed = (first + peak_x, first + peak_y)
    rise = int(raised[seed[::-1]])
    if rise < MIN_RISE:
        return None
    floor = int(max(floor_share * rise, min(TEXTURE_RISE, rise / 2)))
    above = np.maximum(raised, floor) - floor
    mask = np.zeros((side_px + 2, side_px + 2), np.uint8)
    cv2.floodFill(above, mask, seed, (0,), (rise - floor - 1,), (255,), _FILL)
    moments = cv2.moments(above * mask[1:-1, 1:-1])
    mass, xx, yy = moments["m00"], moments["mu20"], moments["mu02"]
    spread_px = math.sqrt(max(xx + yy + math.hypot(xx - yy, 2 * moments["mu11"]), 0) / (2 * mass))
    return Spot(
        complex(left + moments["m10"] / mass, top + moments["m01"] / mass), spread_px, int(patch[seed[::-1]]), rise
    )


def unmerge(pixels: Array, spot: Spot, guess: complex, zoom: float, widest_px: float) -> complex:
    """A spot much wider than its fellows has run into something. Its bright core may still stand alone."""
    for share in CORE_SHARES:
        core = find_spot(pixels, guess, 0.7 * zoom, zoom, share) or spot
        off_px = abs(core.centre_px - guess)
        if off_px < 0.4 * zoom or (core.spread_px < widest_px and off_px < 1.2 * zoom):
            return core.centre_px
    return guess


def has_tail(pixels: Array, spot: Spot, outwards: complex, iris_px: float) -> bool:
    """A reflection that has left the cornea is drawn out, away from the pupil, into a streak or a row of beads."""
    points = spot.centre_px + _TAIL_PER_IRIS * (iris_px * outwards / abs(outwards))
    columns, rows = np.rint([points.real, points.imag]).astype(int)
    levels = pixels.take(rows * pixels.shape[1] + columns, mode="clip").max(axis=0)
    return bool(np.count_nonzero(levels > spot.peak - 0.4 * spot.rise) >= TAIL_POINTS)


@lru_cache(maxsize=None)
def _square(radius_px: int) -> Array:
    return np.ones((2 * radius_px + 1,) * 2, np.uint8)


@lru_cache(maxsize=None)
def _nearness(radius_px: int) -> Array:
    y, x = np.ogrid[-radius_px : radius_px + 1, -radius_px : radius_px + 1]
    weights: Array = (1 - 0.3 * (x * x + y * y) / radius_px**2).astype(np.float32)
    return weights
