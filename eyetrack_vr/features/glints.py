"""Confirms the network's LED identities by geometry, and centres each glint on the full-resolution pixels."""

import cmath
import math
from typing import Dict, Optional

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.constellation import Constellation
from eyetrack_vr.features.sighting import Sighting

SURE, ALONE_SURE, POSSIBLE = 0.5, 0.8, 0.04  # chances: with others, with too few to check, and where the others point
MAX_MISFIT, MAX_MISFIT_IF_UNSURE = 0.3, 0.25  # shares of the ring's radius
RING_PER_IRIS = (0.09, 0.42)
MAX_TURN_RAD = 0.6
MIN_RISE = 12  # grey levels above the glint's surroundings
MAX_PULL_PX = 0.9  # in the network's pixels; a blob that pulls further has merged with another


def find_glints(sighting: Sighting, constellation: Constellation, upright_signs: complex) -> Dict[int, complex]:
    """LED to position in the window, as x + iy."""

    def turned(point: complex) -> complex:
        return complex(point.real * upright_signs.real, point.imag * upright_signs.imag)

    glints = {}
    for led, (chance, x_px, y_px) in enumerate(sighting.glints):
        centre = _centre_of_spot(sighting, x_px, y_px) if chance > SURE else None
        if centre is not None:
            glints[led] = turned(centre)
    while len(glints) >= 2:
        middle, scale = constellation.fit(glints)
        misfits = {led: abs(middle + scale * constellation.pattern[led] - at) for led, at in glints.items()}
        plausible = RING_PER_IRIS[0] < abs(scale) / sighting.iris_px < RING_PER_IRIS[1]
        if plausible and abs(cmath.phase(scale)) < MAX_TURN_RAD and max(misfits.values()) < MAX_MISFIT * abs(scale):
            break
        del glints[max(glints, key=lambda led: (misfits[led] + 0.1) * (1.05 - sighting.glints[led][0]))]
    if len(glints) < 3:
        return {led: turned(at) for led, at in glints.items() if sighting.glints[led][0] > ALONE_SURE}

    for led in set(range(len(sighting.glints))) - set(glints):
        expected = turned(middle + scale * constellation.pattern[led])
        chance, x_px, y_px = sighting.glint_near(led, expected.real, expected.imag)
        centre = _centre_of_spot(sighting, x_px, y_px) if chance > POSSIBLE else None
        if centre is not None and abs(centre - expected) < MAX_MISFIT_IF_UNSURE * abs(scale):
            glints[led] = turned(centre)
    return {led: turned(at) for led, at in glints.items()}


def _centre_of_spot(sighting: Sighting, x_px: float, y_px: float) -> Optional[complex]:
    """The centroid of the connected bright pixels nearest to a guess."""
    near_px = max(round(0.8 * sighting.zoom), 1)
    reach_px = max(math.ceil(2.6 * sighting.zoom), 4)
    left, top, side_px = round(x_px) - reach_px, round(y_px) - reach_px, 2 * reach_px + 1
    patch: Array = sighting.pixels[max(top, 0) : top + side_px, max(left, 0) : left + side_px]
    if patch.shape != (side_px, side_px):
        return None
    first, last = reach_px - near_px, reach_px + near_px + 1
    _, peak, _, (peak_x, peak_y) = cv2.minMaxLoc(patch[first:last, first:last])
    background = sorted(patch[::reach_px, ::reach_px].ravel().tolist())[3]
    if peak < background + MIN_RISE:
        return None
    rise = cv2.subtract(patch, np.array([background + 0.35 * (peak - background)]))
    spot = np.zeros((side_px + 2, side_px + 2), np.uint8)
    height = int(rise[first + peak_y, first + peak_x])
    flags = 4 | cv2.FLOODFILL_FIXED_RANGE | cv2.FLOODFILL_MASK_ONLY
    cv2.floodFill(rise, spot, (first + peak_x, first + peak_y), (0,), (height - 1,), (255,), flags)
    moments = cv2.moments(rise * spot[1:-1, 1:-1])
    centre = complex(left + moments["m10"] / moments["m00"], top + moments["m01"] / moments["m00"])
    guess = complex(x_px, y_px)
    return centre if abs(centre - guess) < MAX_PULL_PX * max(sighting.zoom, 1.0) else guess
