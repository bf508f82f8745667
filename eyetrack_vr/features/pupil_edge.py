"""Refines the network's ellipse on the full-resolution pixels."""

import math
from typing import Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.sighting import Sighting

RAYS, SAMPLES = 64, 13
BAND_PX, MIN_BAND_RAW_PX = 2.0, 2.6  # half the length of a ray, in the network's pixels and at least
MIN_RAYS = 10
LID_LOGIT = 0.8

_ANGLES = np.arange(RAYS) * (2 * np.pi / RAYS)
_COS, _SIN = np.cos(_ANGLES), np.sin(_ANGLES)
_ALONG = np.linspace(-1, 1, SAMPLES)[:, None]
# x and y of every sample are linear in the ellipse, so one product with this gives them all.
_GRID = np.array([term + 0 * _ALONG for term in (1 + 0 * _COS, _COS, _SIN, _ALONG * _COS, _ALONG * _SIN)], np.float32)
_GRID = _GRID.reshape(5, -1)
# How far the outline moves along each ray for a change of centre and shape.
_MOTIONS = np.array([_COS, _SIN, np.ones(RAYS), np.cos(2 * _ANGLES), np.sin(2 * _ANGLES)])
_MASS_AND_MOMENT = np.array([np.ones(SAMPLES - 2), _ALONG[1:-1, 0]], np.float32)
_BEFORE, _AFTER = np.roll(np.arange(RAYS), 1), np.roll(np.arange(RAYS), -1)
_IDENTITY = np.eye(5)


def refine_pupil(sighting: Sighting, pixels: Array) -> Tuple[float, float, float, float, float]:
    """x, y and shape. Where lids, lashes or glints hide the edge, the network's ellipse has the say."""
    xx, xy, yy = sighting.shape_px
    radius_px = (xx + yy) / 2
    band = min(max(BAND_PX * sighting.zoom, MIN_BAND_RAW_PX) / radius_px, 0.8)
    rows = [[sighting.x_px, xx, xy, band * xx, band * xy], [sighting.y_px, xy, yy, band * xy, band * yy]]
    x_px, y_px = (np.array(rows, np.float32) @ _GRID).reshape(2, SAMPLES, RAYS)
    levels = cv2.remap(pixels, x_px, y_px, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)

    slopes = levels[2:] - levels[:-2]
    steepest, brightest = slopes.max(axis=0), levels.max(axis=0)
    middle = SAMPLES // 2
    clear = sighting.between_lids(x_px[middle : middle + 1], y_px[middle : middle + 1])[0] > LID_LOGIT
    count = np.count_nonzero(clear)
    if count < MIN_RAYS:
        return sighting.x_px, sighting.y_px, xx, xy, yy
    typical = np.sort(np.array([levels[1], brightest, steepest])[:, clear], axis=1)[:, count * 2 // 5]
    pupil_level, iris_level, slope = typical.tolist()
    contrast = iris_level - pupil_level
    clear &= (brightest < iris_level + 0.7 * contrast + 4) & (levels[1] < pupil_level + 0.4 * contrast + 1)
    clear &= clear[_BEFORE] & clear[_AFTER] & (steepest > 0.4 * slope)
    if np.count_nonzero(clear) < MIN_RAYS:
        return sighting.x_px, sighting.y_px, xx, xy, yy

    mass, moment = _MASS_AND_MOMENT @ np.maximum(slopes - 0.35 * steepest, 1e-6)
    dx, dy, grow, axial, oblique = _fit(moment / mass * (band * radius_px), clear, radius_px, sighting) / radius_px
    a, b, c = 1 + grow + axial, oblique, 1 + grow - axial
    m00, m01, m10, m11 = xx * a + xy * b, xx * b + xy * c, xy * a + yy * b, xy * b + yy * c
    # The product is not symmetric; its polar factor is, and draws the same ellipse.
    turn = math.atan2(m10 - m01, m00 + m11)
    cos, sin = math.cos(turn), math.sin(turn)
    centre_px = sighting.x_px + xx * dx + xy * dy, sighting.y_px + xy * dx + yy * dy
    return centre_px[0], centre_px[1], m00 * cos - m01 * sin, m00 * sin + m01 * cos, m10 * sin + m11 * cos


def _fit(shifts_px: Array, clear: Array, radius_px: float, sighting: Sighting) -> Array:
    """Robust least squares, weighed against the network's own estimate of its error."""
    rays_per_pixel = max(RAYS / (2 * np.pi * radius_px), 1.0)  # rays closer than a pixel repeat each other
    prior = _IDENTITY * (2 * rays_per_pixel / sighting.error_px**2)
    weights, variance_px2 = clear / (1 + (shifts_px / sighting.zoom) ** 2), (0.2 * sighting.zoom) ** 2
    for last in (False, False, True):
        weighted = _MOTIONS * weights
        change_px: Array = cv2.solve(weighted @ _MOTIONS.T + prior * variance_px2, weighted @ shifts_px[:, None])[1][
            :, 0
        ]
        if not last:
            squares_px2 = (shifts_px - change_px @ _MOTIONS) ** 2
            variance_px2 = 1.5 * float(squares_px2 @ weights / weights.sum()) + 1e-3
            weights = clear / (1 + squares_px2 / (5 * variance_px2)) ** 2
    return change_px
