"""What the extractor finds in one frame."""

import math
from typing import NamedTuple, Optional, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.optics.camera import upright_signs
from eyetrack_vr.optics.ellipse import Ellipse

USABLE_CONFIDENCE = 0.6  # where Pupil and hmd-eyes draw the line


class EyeFeatures(NamedTuple):
    """In raw pixels, counted from the centre of the top-left pixel of the frame as the camera delivers it."""

    eye_id: int
    timestamp_s: float
    size_px: Tuple[int, int]  # width, height
    pupil: Optional[Ellipse]  # whole, even where a lid covers it
    glints_px: Array  # (leds, 2), NaN where an LED was not found
    confidence: float  # in the pupil alone, so that lost glints do not read as a blink
    openness: float  # gap between the lids as a share of the iris's diameter, at most 1
    swapped: bool = False  # the frame looks like the other eye's camera; its glints are then withheld
    stated_focal_px: Optional[float] = None  # from Pupil's intrinsics, unless they are dummies; only ever a hint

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
