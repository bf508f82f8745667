"""Refines the network's ellipse on the full-resolution pixels."""

import math
from typing import NamedTuple, Optional, Tuple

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
MAX_PASSES = 3
SETTLED_SHARE, LEAP_SHARE = 0.5, 0.2  # of half a ray: the change in a last pass, and the step of a saccade
LID_LOGIT = 0.8
WHOLE_EDGE_SHARE = 0.9
# Rays keep their weights while their scatter stays under this factor and floor, and no edge fades to this share.
SCATTER_FACTOR, SCATTER_FLOOR_PX, FADED_SHARE = 2.5, 0.03, 0.4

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
_IDENTITY, _LEAST_SLOPE = np.eye(5), np.array(1e-6, np.float32)


Shape = Tuple[float, float, float, float, float]


class RayWeights(NamedTuple):
    """What a fit has decided about each ray, which holds for as long as the same things cover the edge."""

    slope_floors: Array
    least_masses: Array  # of the slopes above those floors; 0 for a ray that does not count
    shares: Array  # of the total weight
    gain: Array  # (5, rays), from the rays' shifts to the change of centre and shape
    most_variance_px2: float


class PupilEdge:
    """The pupil of one prediction, in the pixels of its window. Where lids, lashes or glints hide it, that stands."""

    def __init__(self, prediction: NetworkPrediction) -> None:
        self._prediction, self._reach_px = prediction, max(BAND_PX * prediction.zoom, MIN_BAND_RAW_PX)
        self._weights: Optional[RayWeights] = None
        self._is_crisp, self.clear_rays = False, 0  # the rays that nothing covers
        self.ellipse: Shape = (prediction.x_px, prediction.y_px, *prediction.shape_px)
        self.share = 0.0  # of the outline between the lids along which there is an edge
        self._refine(prediction.pixels.astype(np.float32), self.ellipse)
        self._first = self.ellipse

    @property
    def leads(self) -> bool:
        """Whether the edge alone is enough to say where the pupil has gone."""
        return self._is_crisp and self._weights is not None

    def follow(self, pixels: Array) -> None:
        """Measures the pupil in a later frame of the same window."""
        pixels, prediction, weights = pixels.astype(np.float32), self._prediction, self._weights
        if weights is None or not self._is_crisp:
            self._refine(pixels, (prediction.x_px, prediction.y_px, *prediction.shape_px))
            return
        # Part of an outline does not hold the shape, which would wander from frame to frame.
        whole = self.share > WHOLE_EDGE_SHARE and prediction.is_uncovered
        start, leapt = self.ellipse if whole else self.ellipse[:2] + self._first[2:], False
        for _ in range(MAX_PASSES + 1):
            slopes = _SLOPE.dot(self._sample_rays(pixels, start)).dot(_ACROSS_RAYS)
            masses, shifts_px = self._shifts_px(slopes, weights.slope_floors, start)
            change_px = weights.gain.dot(shifts_px)
            self.ellipse = _changed(start, change_px)
            if math.hypot(self.ellipse[0] - start[0], self.ellipse[1] - start[1]) < LEAP_SHARE * self._reach_px:
                break
            # In a saccade some rays miss the edge. They bend the shape, so only the centre goes after it.
            start, leapt = self.ellipse[:2] + start[2:], True
        misses_px = shifts_px - change_px.dot(_MOTIONS)
        if (
            leapt
            or (misses_px * misses_px).dot(weights.shares) > weights.most_variance_px2
            or np.count_nonzero(masses < weights.least_masses)
            or not self._is_near(start)
        ):
            self._refine(pixels, start)

    def _refine(self, pixels: Array, start: Shape) -> None:
        self.ellipse = start
        for _ in range(MAX_PASSES):
            before, levels = self.ellipse, self._sample_rays(pixels, self.ellipse)
            self._fit_edge(levels)
            if self._is_near(before):
                break
        inside, step = _INSIDE_AND_STEP.dot(levels)
        # Glare hides the edge as a lid does, and so says nothing against it.
        uncovered = (self._prediction.outline_between_lids > 0) & (inside < np.sort(inside)[RAYS // 4] + GLARE_RISE)
        has_edge = uncovered & (step > VISIBLE_STEP + VISIBLE_STEP_SHARE * inside)
        self.share = int(np.count_nonzero(has_edge)) / max(int(np.count_nonzero(uncovered)), RAYS // 2)

    def _is_near(self, start: Shape) -> bool:
        """An edge near the end of its ray is cut short, and reads nearer than it is."""
        return sum([abs(new - old) for new, old in zip(self.ellipse, start)]) < SETTLED_SHARE * self._reach_px

    def _sample_rays(self, pixels: Array, ellipse: Shape) -> Array:
        """Returns the grey levels across the outline, (samples, rays), from the inside outwards."""
        centre_x, centre_y, xx, xy, yy = ellipse
        band = min(2 * self._reach_px / (xx + yy), LONGEST_BAND)
        rows = [[centre_x, xx, xy, band * xx, band * xy], [centre_y, xy, yy, band * xy, band * yy]]
        places_px = np.array(rows, np.float32).dot(_GRID)
        # As one row, which OpenCV does not share out among its threads.
        levels = cv2.remap(pixels, places_px[:1], places_px[1:], cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        return levels.reshape(SAMPLES, RAYS)

    def _shifts_px(self, slopes: Array, floors: Array, ellipse: Shape) -> Tuple[Array, Array]:
        """Returns the mass of each ray's slope above its floor, and how far outside the ellipse that lies."""
        sums = _MASS_AND_MOMENT.dot(np.maximum(slopes - floors, _LEAST_SLOPE))
        masses = sums[0]
        return masses, sums[1] / masses * min(self._reach_px, LONGEST_BAND * (ellipse[2] + ellipse[4]) / 2)

    def _fit_edge(self, levels: Array) -> None:
        self._weights, self.clear_rays, prediction = None, 0, self._prediction
        brightest, darkest = levels.max(axis=0), levels.min(axis=0)
        levels = levels.dot(_ACROSS_RAYS)
        slopes = _SLOPE.dot(levels)
        steepest = slopes.max(axis=0)
        clear = prediction.outline_between_lids > LID_LOGIT
        count = np.count_nonzero(clear)
        if count < MIN_RAYS:
            return
        typical = np.sort(np.array([levels[1], darkest, brightest, steepest])[:, clear], axis=1)[:, count * 2 // 5]
        inside, pupil_level, iris_level, slope = typical.tolist()
        contrast = iris_level - pupil_level
        # Too bright is a glint or a lid; too dark is a lash, or the halo that sharpening puts round a glint.
        clear &= (brightest < iris_level + 0.7 * contrast + 4) & (darkest > pupil_level - 0.4 * contrast - 1)
        clear &= clear[_BEFORE] & clear[_AFTER] & (steepest > 0.3 * slope) & (levels[1] < inside + 0.4 * contrast + 1)
        clear &= steepest < LID_SLOPE_FACTOR * slope
        self.clear_rays = int(np.count_nonzero(clear))
        if self.clear_rays < MIN_RAYS:
            return

        floors = 0.35 * steepest
        masses, shifts_px = self._shifts_px(slopes, floors, self.ellipse)
        # Shading displaces a very faint edge smoothly, which the scatter of the rays does not show.
        bias_px = prediction.zoom * (FAINT_CONTRAST / max(contrast, 1.0)) ** 3
        gain, shares, variance_px2 = self._weigh_rays(shifts_px, clear, bias_px)
        before, self.ellipse = self.ellipse, _changed(self.ellipse, gain.dot(shifts_px))
        if self.ellipse is not before:
            most_variance_px2 = SCATTER_FACTOR * variance_px2 + (SCATTER_FLOOR_PX * prediction.zoom) ** 2
            self._weights = RayWeights(floors, FADED_SHARE * masses * clear, shares, gain, most_variance_px2)
            self._is_crisp = bias_px < CLEAN_EDGE_PX * prediction.zoom

    def _weigh_rays(self, shifts_px: Array, clear: Array, bias_px: float) -> Tuple[Array, Array, float]:
        """Robust least squares, against the network's estimate of its own error. Returns gain, shares and scatter."""
        zoom, error_px = self._prediction.zoom, self._prediction.error_px
        # Rays closer than a pixel repeat each other.
        rays_per_pixel = max(RAYS / (np.pi * (self.ellipse[2] + self.ellipse[4])), 1.0)
        prior = 2 * rays_per_pixel / error_px**2
        weights, variance_px2 = clear / (1 + (shifts_px / zoom) ** 2), (0.2 * zoom) ** 2
        for step in range(FITTING_STEPS):
            weighted = _MOTIONS * weights
            gain = cv2.invert(weighted.dot(_MOTIONS.T) + _IDENTITY * (prior * (variance_px2 + bias_px**2)))[1].dot(
                weighted
            )
            squares_px2, shares = (shifts_px - gain.dot(shifts_px).dot(_MOTIONS)) ** 2, weights / weights.sum()
            scatter_px2 = float(squares_px2.dot(shares))
            # A clean edge has no outliers left to weigh down.
            if step == FITTING_STEPS - 1 or (step and variance_px2 < CLEAN_EDGE_PX**2):
                break
            variance_px2 = 1.5 * scatter_px2 + 1e-3
            weights = clear / (1 + squares_px2 / (5 * variance_px2)) ** 2
        return gain, shares, scatter_px2


def _changed(ellipse: Shape, change_px: Array) -> Shape:
    """Moves and stretches an ellipse along its own rays. A change too large to be true gives it back as it is."""
    centre_x, centre_y, xx, xy, yy = ellipse
    radius_px = (xx + yy) / 2
    dx, dy, grow, axial, oblique = [part / radius_px for part in change_px.tolist()]
    if abs(grow) + math.hypot(axial, oblique) > 0.8:
        return ellipse
    a, b, c = 1 + grow + axial, oblique, 1 + grow - axial
    m00, m01, m10, m11 = xx * a + xy * b, xx * b + xy * c, xy * a + yy * b, xy * b + yy * c
    # The product is not symmetric; its polar factor is, and draws the same ellipse.
    turn = math.atan2(m10 - m01, m00 + m11)
    cos, sin = math.cos(turn), math.sin(turn)
    centre_px = centre_x + xx * dx + xy * dy, centre_y + xy * dx + yy * dy
    return centre_px[0], centre_px[1], m00 * cos - m01 * sin, m00 * sin + m01 * cos, m10 * sin + m11 * cos
