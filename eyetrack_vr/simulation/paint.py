"""Brushes for float32 grey images."""

import math
from typing import Sequence, Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array, Scalars

SUBPIXEL_BITS = 4


def smooth_noise(rng: np.random.Generator, shape: Tuple[int, ...], cells: int) -> Array:
    """Noise of about unit variance, with `cells` bumps along each side."""
    coarse = rng.standard_normal((cells, cells), dtype=np.float32)
    return cv2.resize(coarse, (shape[1], shape[0]), interpolation=cv2.INTER_CUBIC)


def blur(image: Array, sigma_px: float) -> Array:
    """A Gaussian blur; wide ones run at a lower resolution."""
    if sigma_px < 3:
        return cv2.GaussianBlur(image, (0, 0), max(sigma_px, 0.01))
    height, width = image.shape
    small = cv2.resize(image, (max(width // 4, 1), max(height // 4, 1)), interpolation=cv2.INTER_AREA)
    return cv2.resize(cv2.GaussianBlur(small, (0, 0), sigma_px / 4), (width, height))


def _fixed_point(points_px: Array) -> Array:
    cover: Array = np.rint(np.clip(points_px, -8000, 8000) * 2**SUBPIXEL_BITS).astype(np.int32)
    return cover


def polygon_mask(shape: Tuple[int, ...], points_px: Array) -> Array:
    mask = np.zeros(shape, np.uint8)
    cv2.fillPoly(mask, [_fixed_point(points_px)], (255,), cv2.LINE_AA, SUBPIXEL_BITS)
    return mask * np.float32(1 / 255)


def stroke_mask(shape: Tuple[int, ...], curves_px: Array, width_px: float) -> Array:
    """(curves, points, 2) polylines. Strokes thinner than a pixel come out fainter."""
    mask = np.zeros(shape, np.uint8)
    thickness = max(1, round(width_px))
    cv2.polylines(mask, list(_fixed_point(curves_px)), False, (255,), thickness, cv2.LINE_AA, SUBPIXEL_BITS)
    return mask * np.float32(min(width_px, 1.0) / 255)


def ellipse_coordinates(shape: Tuple[int, ...], ellipse_px: Array) -> Tuple[Array, Array]:
    """Each pixel's place in the plane in which the ellipse (x, y, xx, xy, yy) is the unit circle."""
    x_px, y_px, xx, xy, yy = ellipse_px.tolist()
    determinant = max(xx * yy - xy * xy, 1e-6)
    x = (np.arange(shape[1], dtype=np.float32) - x_px) / determinant
    y = (np.arange(shape[0], dtype=np.float32)[:, None] - y_px) / determinant
    return yy * x - xy * y, xx * y - xy * x


def soft_disc(radius: Array, radius_px: float, edge_px: float) -> Array:
    """1 inside and 0 outside the unit `radius`, exactly a half on it."""
    cover: Array = np.clip(0.5 + (1 - radius) * float(radius_px / edge_px), 0, 1)
    return cover


def blend(image: Array, level: Scalars, mask: Array) -> None:
    image += (level - image) * mask


def add_spot(image: Array, centre_px: Sequence[float], radius_px: float, peak: float) -> None:
    """A Gaussian spot that falls to half its peak at `radius_px`. It keeps its energy when that is under a pixel."""
    variance = (radius_px / 1.177) ** 2 + 0.12
    x_px, y_px, reach = float(centre_px[0]), float(centre_px[1]), 3.5 * math.sqrt(variance) + 1
    left, right = max(int(x_px - reach), 0), min(int(x_px + reach) + 1, image.shape[1])
    top, bottom = max(int(y_px - reach), 0), min(int(y_px + reach) + 1, image.shape[0])
    if left < right and top < bottom:
        along_x = np.exp(-((np.arange(left, right) - x_px) ** 2) / (2 * variance))
        along_y = np.exp(-((np.arange(top, bottom) - y_px) ** 2) / (2 * variance))
        image[top:bottom, left:right] += np.outer(along_y * (peak * (1 - 0.12 / variance)), along_x)


def value_at(image: Array, points_px: Array) -> Array:
    """The nearest pixel's value at each of (n, 2) points, or 0 outside the image."""
    x, y = np.rint(points_px).astype(int).T
    inside = (x >= 0) & (x < image.shape[1]) & (y >= 0) & (y < image.shape[0])
    values: Array = image[y * inside, x * inside] * inside
    return values


def jpeg(image: Array, quality: int) -> Array:
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_GRAYSCALE))
