"""Centres a glint on the full-resolution pixels."""

import math
from functools import lru_cache
from typing import NamedTuple, Optional, Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array

SPOT_RADIUS_PX = 1.7  # the largest, in the network's pixels
MIN_RISE = 12  # grey levels above the surroundings
TEXTURE_RISE = 28  # what the iris's own pattern can reach
FLOOR_SHARE = 0.15  # of the rise; a higher floor would lock the centre to whole pixels
CORE_SHARES = (0.45, 0.85)
TWIN_ELONGATION, LOBE_SCALE = 1.25, 1.2  # against the spread of a spot across its length
WAIST_SHARE = 0.75
# A fan of points from 0.4 to 1.5 mm outwards, which has to be lit at so many of its distances.
_TAIL_PER_IRIS, TAIL_POINTS = np.linspace(0.035, 0.125, 8) * np.exp(1j * np.linspace(-0.6, 0.6, 7))[:, None], 4
TAIL_WIDTH_PER_IRIS = 0.08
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
    blob, corner = above * mask[1:-1, 1:-1], complex(left, top)
    centre, spread_px, narrow_px = _extent(blob)
    if spread_px > TWIN_ELONGATION * narrow_px + 0.1:
        centre, spread_px, _ = _extent(_nearest_lobe(blob, guess - corner, narrow_px))
    return Spot(corner + centre, spread_px, int(patch[seed[::-1]]), rise)


def _extent(blob: Array) -> Tuple[complex, float, float]:
    """The centroid, and the standard deviations along the longest and the shortest direction."""
    moments = cv2.moments(blob)
    mass, xx, yy = moments["m00"], moments["mu20"], moments["mu02"]
    mean, swing = (xx + yy) / (2 * mass), math.hypot(xx - yy, 2 * moments["mu11"]) / (2 * mass)
    return complex(moments["m10"], moments["m01"]) / mass, math.sqrt(abs(mean + swing)), math.sqrt(abs(mean - swing))


def _nearest_lobe(blob: Array, guess: complex, narrow_px: float) -> Array:
    """Glints that touch are white throughout, so only their shape parts them: each is a peak of curvature."""
    smooth = cv2.GaussianBlur(blob.astype(np.float32), (0, 0), max(LOBE_SCALE * narrow_px, 0.5))
    bulge = -cv2.Laplacian(smooth, -1)
    rows, columns = np.nonzero((bulge == cv2.dilate(bulge, _square(1))) & (bulge > 0.3 * bulge.max()) & (blob > 0))
    if len(rows) < 2:
        return blob
    peaks = columns + 1j * rows
    own = np.abs(peaks - guess).argmin()
    # One glint that is merely long has no waist.
    waists = bulge[(rows + rows[own]) // 2, (columns + columns[own]) // 2]
    rivals = waists < WAIST_SHARE * np.minimum(bulge[rows, columns], bulge[rows[own], columns[own]])
    peaks = np.append(peaks[own], peaks[rivals])
    places = np.arange(blob.shape[1]) + 1j * np.arange(blob.shape[0])[:, None]
    lobe: Array = blob * (np.abs(places[..., None] - peaks).argmin(axis=-1) == 0)
    return lobe


def unmerge(pixels: Array, spot: Spot, guess: complex, zoom: float, widest_px: float) -> complex:
    """A spot much wider than its fellows has run into something. Its bright core may still stand alone."""
    if cv2.getRectSubPix(pixels, (1, 1), (guess.real, guess.imag))[0, 0] < spot.peak - 0.5 * spot.rise:
        guess = spot.centre_px  # a glint is never where there is no light
    for share in CORE_SHARES:
        core = find_spot(pixels, guess, 0.7 * zoom, zoom, share) or spot
        off_px = abs(core.centre_px - guess)
        if off_px < 0.4 * zoom or (core.spread_px < widest_px and off_px < 1.2 * zoom):
            return core.centre_px
    return guess


def has_tail(pixels: Array, spot: Spot, outwards: complex, iris_px: float, widest_px: float) -> bool:
    """A reflection that has left the cornea is drawn out, away from the pupil, into a streak or a row of beads."""
    points = spot.centre_px + _TAIL_PER_IRIS * (iris_px * outwards / abs(outwards))
    columns, rows = np.rint([points.real, points.imag]).astype(int)
    needed = TAIL_POINTS * widest_px / max(spot.spread_px, widest_px)  # a wide spot is part of its own tail
    places = rows * pixels.shape[1] + columns
    lit = pixels.take(places, mode="clip") > spot.peak - 0.4 * spot.rise
    if np.count_nonzero(lit.any(axis=0)) < needed:
        return False
    # The sclera may be as bright as a faint glint, but it is wide.
    raised = cv2.morphologyEx(pixels, cv2.MORPH_TOPHAT, _square(math.ceil(TAIL_WIDTH_PER_IRIS * iris_px / 2)))
    lit &= raised.take(places, mode="clip") > 0.4 * spot.rise
    return bool(np.count_nonzero(lit.any(axis=0)) >= needed)


@lru_cache(maxsize=None)
def _square(radius_px: int) -> Array:
    return np.ones((2 * radius_px + 1,) * 2, np.uint8)


@lru_cache(maxsize=None)
def _nearness(radius_px: int) -> Array:
    y, x = np.ogrid[-radius_px : radius_px + 1, -radius_px : radius_px + 1]
    weights: Array = (1 - 0.3 * (x * x + y * y) / radius_px**2).astype(np.float32)
    return weights
