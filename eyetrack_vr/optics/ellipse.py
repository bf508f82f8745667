"""Ellipses in the image."""

import math
from typing import NamedTuple, Tuple

import numpy as np

from eyetrack_vr.algebra import solve
from eyetrack_vr.arrays import Array, rotate, stack
from eyetrack_vr.optics.camera import swap_raw_and_upright, upright_signs


class Ellipse(NamedTuple):
    """Axes are full lengths. The angle runs from the x axis towards y, to the major axis."""

    x_px: float
    y_px: float
    major_px: float
    minor_px: float
    angle_rad: float

    def shape_px(self) -> Tuple[float, float, float]:
        """xx, xy and yy of the symmetric matrix that takes the unit circle to this ellipse.

        Unlike axes and angle, these change smoothly when the ellipse passes through a circle.
        """
        mean, half_difference = (self.major_px + self.minor_px) / 4, (self.major_px - self.minor_px) / 4
        along, across = half_difference * math.cos(2 * self.angle_rad), half_difference * math.sin(2 * self.angle_rad)
        return mean + along, across, mean - along

    def swap_raw_and_upright(self, eye_id: int, size_px: Tuple[int, int]) -> "Ellipse":
        x_px, y_px = swap_raw_and_upright(np.array(self[:2]), eye_id, size_px).tolist()
        sign_x, sign_y = upright_signs(eye_id)
        return Ellipse(x_px, y_px, self.major_px, self.minor_px, self.angle_rad * sign_x * sign_y)


def ellipse_from_shape(x_px: float, y_px: float, xx_px: float, xy_px: float, yy_px: float) -> Ellipse:
    total, difference = xx_px + yy_px, math.hypot(xx_px - yy_px, 2 * xy_px)
    return Ellipse(x_px, y_px, total + difference, total - difference, math.atan2(2 * xy_px, xx_px - yy_px) / 2)


def fit_outlines(outlines_px: Array) -> Array:
    """Least-squares ellipses through (..., n, 2) closed outlines, as (..., 5): x, y and `Ellipse.shape_px`."""
    mean_px = outlines_px.mean(axis=-2)
    x, y = np.moveaxis(outlines_px - mean_px[..., None, :], -1, 0)
    terms = stack(x * x, 2 * x * y, y * y, x, y)
    conic = solve(np.swapaxes(terms, -1, -2).copy() @ terms, terms.sum(axis=-2)[..., None])[..., 0]
    a, b, c = conic[..., 0], conic[..., 1], conic[..., 2]
    inverse = np.stack([stack(c, -b), stack(-b, a)], axis=-2) / (a * c - b * b)[..., None, None]
    offset_px = -rotate(inverse, conic[..., 3:]) / 2
    squared = inverse * (1 - (offset_px * conic[..., 3:]).sum(axis=-1) / 2)[..., None, None]
    xx, xy, yy = squared[..., 0, 0], squared[..., 0, 1], squared[..., 1, 1]
    root_determinant = np.sqrt(np.abs(xx * yy - xy * xy))
    root_trace = np.sqrt(np.abs(xx + yy + 2 * root_determinant))
    shape_px = stack(xx + root_determinant, xy, yy + root_determinant) / root_trace[..., None]
    return np.concatenate([mean_px + offset_px, shape_px], axis=-1)
