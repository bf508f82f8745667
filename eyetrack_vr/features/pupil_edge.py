"""Refines the network's ellipse on the full-resolution pixels."""

import math
from typing import Optional, Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.prediction import OUTLINE, OUTLINE_POINTS, NetworkPrediction

RAYS, SAMPLES = OUTLINE_POINTS, 13
BAND_PX, MIN_BAND_RAW_PX = 2.0, 2.6  # half the length of a ray, in the network's pixels and at least
LONGEST_BAND = 0.8  # of the pupil's radius
VISIBLE_STEP, VISIBLE_STEP_SHARE = 2.5, 0.04  # grey levels, plus a share of the level; less is lost in noise
GLARE_RISE = 60  # grey levels above the rest of the pupil
LID_SLOPE_FACTOR = 2.0  # an edge so much steeper than the rest of the outline is a lid's
FAINT_CONTRAST = 8.0  # grey levels, at which an edge is unsure by one of the network's pixels
MIN_RAYS = 10
FITTING_STEPS, CLEAN_EDGE_PX = 3, 0.15
MAX_PASSES, SETTLED_SHARE = 3, 0.5
LID_LOGIT = 0.8

_, _COS, _SIN = OUTLINE.astype(float)
_ALONG = np.linspace(-1, 1, SAMPLES)[:, None]
# x and y of every sample are linear in the ellipse, so one product with this gives them all.
_GRID = np.array([term + 0 * _ALONG for term in (1 + 0 * _COS, _COS, _SIN, _ALONG * _COS, _ALONG * _SIN)], np.float32)
_GRID = _GRID.reshape(5, -1)
# How far the outline moves along each ray for a change of centre and shape.
_MOTIONS = np.array([_COS, _SIN, np.ones(RAYS), _COS**2 - _SIN**2, 2 * _COS * _SIN])
_MASS_AND_MOMENT = np.array([np.ones(SAMPLES - 2), _ALONG[1:-1, 0]], np.float32)
_BEFORE, _AFTER = np.roll(np.arange(RAYS), 1), np.roll(np.arange(RAYS), -1)
_ACROSS_RAYS = (np.eye(RAYS) + np.eye(RAYS)[_BEFORE] + np.eye(RAYS)[_AFTER]).astype(np.float32) / 3
_SLOPE = cv2.sepFilter2D(
    np.eye(SAMPLES, dtype=np.float32), -1, np.ones(1), np.array([-1.0, -2, 0, 2, 1]), borderType=cv2.BORDER_REPLICATE
)[1:-1]
_INNER = (np.arange(SAMPLES) < 3).astype(np.float32) / 3
_INSIDE_AND_STEP = np.array([_INNER, _INNER[::-1] - _INNER])
_IDENTITY = np.eye(5)


Shape = Tuple[float, float, float, float, float]


def refine_pupil(prediction: NetworkPrediction, start: Optional[Shape] = None) -> Tuple[Shape, float]:
    """Returns x, y, xx, xy, yy, and the share of the outline between the lids along which there is an edge.

    Where lids, lashes or glints hide the edge, `start` stands, or else the network's ellipse.
    """
    pixels, reach_px = prediction.pixels.astype(np.float32), max(BAND_PX * prediction.zoom, MIN_BAND_RAW_PX)
    ellipse = start or (prediction.x_px, prediction.y_px, *prediction.shape_px)
    for _ in range(MAX_PASSES):
        before, levels = ellipse, _sample_rays(pixels, ellipse, reach_px)
        ellipse = _fit_edge(prediction, levels, ellipse, reach_px)
        # An edge near the end of its ray is cut short, and reads nearer than it is.
        if sum(abs(new - old) for new, old in zip(ellipse, before)) < SETTLED_SHARE * reach_px:
            break
    inside, step = _INSIDE_AND_STEP @ levels
    # Glare hides the edge as a lid does, and so says nothing against it.
    uncovered = (prediction.outline_between_lids > 0) & (inside < np.sort(inside)[RAYS // 4] + GLARE_RISE)
    has_edge = uncovered & (step > VISIBLE_STEP + VISIBLE_STEP_SHARE * inside)
    return ellipse, int(np.count_nonzero(has_edge)) / max(int(np.count_nonzero(uncovered)), RAYS // 2)


def _sample_rays(pixels: Array, ellipse: Shape, reach_px: float) -> Array:
    """Returns the grey levels across the outline, (samples, rays), from the inside outwards."""
    centre_x, centre_y, xx, xy, yy = ellipse
    band = min(2 * reach_px / (xx + yy), LONGEST_BAND)
    rows = [[centre_x, xx, xy, band * xx, band * xy], [centre_y, xy, yy, band * xy, band * yy]]
    x_px, y_px = (np.array(rows, np.float32) @ _GRID).reshape(2, SAMPLES, RAYS)
    return cv2.remap(pixels, x_px, y_px, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _fit_edge(prediction: NetworkPrediction, levels: Array, ellipse: Shape, reach_px: float) -> Shape:
    centre_x, centre_y, xx, xy, yy = ellipse
    radius_px = (xx + yy) / 2
    brightest, darkest = levels.max(axis=0), levels.min(axis=0)
    levels = levels @ _ACROSS_RAYS
    slopes = _SLOPE @ levels
    steepest = slopes.max(axis=0)
    clear = prediction.outline_between_lids > LID_LOGIT
    count = np.count_nonzero(clear)
    if count < MIN_RAYS:
        return ellipse
    typical = np.sort(np.array([levels[1], darkest, brightest, steepest])[:, clear], axis=1)[:, count * 2 // 5]
    inside, pupil_level, iris_level, slope = typical.tolist()
    contrast = iris_level - pupil_level
    # Too bright is a glint or a lid; too dark is a lash, or the halo that the camera's sharpening puts round a glint.
    clear &= (brightest < iris_level + 0.7 * contrast + 4) & (darkest > pupil_level - 0.4 * contrast - 1)
    clear &= clear[_BEFORE] & clear[_AFTER] & (steepest > 0.3 * slope) & (levels[1] < inside + 0.4 * contrast + 1)
    clear &= steepest < LID_SLOPE_FACTOR * slope
    if np.count_nonzero(clear) < MIN_RAYS:
        return ellipse

    mass, moment = _MASS_AND_MOMENT @ np.maximum(slopes - 0.35 * steepest, 1e-6)
    shifts_px = moment / mass * min(reach_px, LONGEST_BAND * radius_px)
    # Shading displaces a very faint edge smoothly, which the scatter of the rays does not show.
    bias_px = prediction.zoom * (FAINT_CONTRAST / max(contrast, 1.0)) ** 3
    change = _fit(shifts_px, clear, radius_px, prediction, bias_px) / radius_px
    dx, dy, grow, axial, oblique = change.tolist()
    if abs(grow) + math.hypot(axial, oblique) > 0.8:
        return ellipse
    a, b, c = 1 + grow + axial, oblique, 1 + grow - axial
    m00, m01, m10, m11 = xx * a + xy * b, xx * b + xy * c, xy * a + yy * b, xy * b + yy * c
    # The product is not symmetric; its polar factor is, and draws the same ellipse.
    turn = math.atan2(m10 - m01, m00 + m11)
    cos, sin = math.cos(turn), math.sin(turn)
    centre_px = centre_x + xx * dx + xy * dy, centre_y + xy * dx + yy * dy
    return centre_px[0], centre_px[1], m00 * cos - m01 * sin, m00 * sin + m01 * cos, m10 * sin + m11 * cos


def _fit(shifts_px: Array, clear: Array, radius_px: float, prediction: NetworkPrediction, bias_px: float) -> Array:
    """Robust least squares, weighed against the network's own estimate of its error."""
    rays_per_pixel = max(RAYS / (2 * np.pi * radius_px), 1.0)  # rays closer than a pixel repeat each other
    prior = _IDENTITY * (2 * rays_per_pixel / prediction.error_px**2)
    weights, variance_px2 = clear / (1 + (shifts_px / prediction.zoom) ** 2), (0.2 * prediction.zoom) ** 2
    for step in range(FITTING_STEPS):
        weighted = _MOTIONS * weights
        change_px: Array = cv2.solve(
            weighted @ _MOTIONS.T + prior * (variance_px2 + bias_px**2), weighted @ shifts_px[:, None]
        )[1][:, 0]
        # A clean edge has no outliers left to weigh down.
        if step == FITTING_STEPS - 1 or (step and variance_px2 < CLEAN_EDGE_PX**2):
            break
        squares_px2 = (shifts_px - change_px @ _MOTIONS) ** 2
        variance_px2 = 1.5 * float(squares_px2 @ weights / weights.sum()) + 1e-3
        weights = clear / (1 + squares_px2 / (5 * variance_px2)) ** 2
    return change_px
