"""The contract between training and tracking: the crop that the network sees and the maps that it returns."""

import enum

CROP_PX = 80
CROP_IRIS_PX = 56.0  # the iris's diameter in a crop
STRIDE_PX = 4
SIZE_MULTIPLE_PX = 16
CELL_CENTRE_PX = (STRIDE_PX - 1) / 2


class Map(enum.IntEnum):
    """Channels of the output. Those before OPENING are read in the pupil's cell.

    PUPIL and the LED maps after it are logits of a softmax over all cells plus "absent", whose logit is 0.
    """

    OFFSET_X = 0  # from the cell's centre to the pupil's, in cells
    OFFSET_Y = 1
    LOG_RADIUS = 2  # of the pupil's mean radius as a share of TYPICAL_PUPIL_RADIUS_PX
    STRETCH_AXIAL = 3  # (xx - yy) / (xx + yy) of Ellipse.shape_px
    STRETCH_OBLIQUE = 4  # 2 xy / (xx + yy)
    LOG_IRIS = 5  # of the iris's diameter as a share of CROP_IRIS_PX
    OPENNESS = 6
    VISIBLE = 7  # share of the pupil's area
    LOG_ERROR = 8  # of the expected distance to the true centre, in pixels
    SWAPPED = 9  # logit: the image is upside down
    OPENING = 10  # logit: this cell lies between the lids
    PUPIL = 11
    FIRST_LED = 12


TYPICAL_PUPIL_RADIUS_PX = 10.0
