"""What the extractor finds in one frame."""

from typing import NamedTuple, Optional, Tuple

from eyetrack_vr.arrays import Array
from eyetrack_vr.optics.ellipse import Ellipse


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
