"""What the extractor finds in one frame."""

import math
from typing import NamedTuple, Optional, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.optics.camera import upright_signs
from eyetrack_vr.optics.ellipse import Ellipse

USABLE_CONFIDENCE = 0.6  # where Pupil and hmd-eyes draw the line
LIKELY_CHANCE = 0.45  # that a light is a glint


class EyeFeatures(NamedTuple):
    """In raw pixels, counted from the centre of the top-left pixel of the frame as the camera delivers it."""

    eye_id: int
    timestamp_s: float
    size_px: Tuple[int, int]  # width, height
    pupil: Optional[Ellipse]  # whole, even where a lid covers it
    glints_px: Array  # (leds, 2), NaN where an LED was not found
    confidence: float  # in the pupil alone, so that lost glints do not read as a blink
    openness: float  # gap between the lids as a share of the iris's diameter, at most 1; NaN in a blank frame
    swapped: bool = False  # the ring is the mirror image of a known one, as in the other eye's camera
    stated_focal_px: Optional[float] = None  # from Pupil's intrinsics, unless they are dummies; only ever a hint
    lights: Optional[Array] = None  # rows of x, y and the chance of a glint, for every light whether named or not
    up: Tuple[float, float] = (0.0, 0.0)  # towards the brow; its length is the logit against the opposite direction
    iris_px: float = 0.0  # its diameter, or 0 where that is not known

    def all_lights(self) -> Array:
        """Returns `lights`, or the named glints in that form where the features have only those."""
        if self.lights is not None:
            return self.lights
        found_px = self.glints_px[np.isfinite(self.glints_px).all(axis=1)]
        return np.column_stack([found_px, np.ones(len(found_px))])

    def upright_points(self, points_px: Array) -> Array:
        """Takes rows that begin with raw x and y to x + iy in upright pixels."""
        return upright_points(points_px, self.eye_id, self.size_px)

    def upright_up(self) -> complex:
        return upright_direction(self.up, self.eye_id)

    def upright_vector_px(self) -> Array:
        """The order of `EyeImage.vector_px`, NaN where missing."""
        sign_x, sign_y = upright_signs(self.eye_id)
        points_px = [[math.nan] * 2 if self.pupil is None else self.pupil[:2], *self.glints_px.tolist()]
        vector_px = [math.nan] * 3 if self.pupil is None else list(self.pupil.shape_px())
        vector_px[1] *= sign_x * sign_y
        # Plain arithmetic, because this runs on every frame and numpy is slow on a dozen numbers.
        last_x, last_y = self.size_px[0] - 1, self.size_px[1] - 1
        for x_px, y_px in points_px:
            vector_px += (x_px if sign_x > 0 else last_x - x_px, y_px if sign_y > 0 else last_y - y_px)
        return np.array(vector_px)


def upright_points(points_px: Array, eye_id: int, size_px: Tuple[int, int]) -> Array:
    """Takes rows that begin with raw x and y to x + iy in upright pixels."""
    sign_x, sign_y = upright_signs(eye_id)
    corner = complex((size_px[0] - 1) * (sign_x < 0), (size_px[1] - 1) * (sign_y < 0))
    points: Array = points_px[..., :2].dot((sign_x, 1j * sign_y)) + corner
    return points


def upright_direction(direction: Tuple[float, float], eye_id: int) -> complex:
    sign_x, sign_y = upright_signs(eye_id)
    return complex(direction[0] * sign_x, direction[1] * sign_y)
