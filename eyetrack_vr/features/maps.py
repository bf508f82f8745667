"""The contract between training and tracking: the crop that the network sees and the maps that it returns."""

import enum

WEIGHTS_VERSION = 2
CROP_PX = 80
CROP_IRIS_PX = 56.0  # the iris's diameter in a crop
TYPICAL_PUPIL_RADIUS_PX = 10.0
STRIDE_PX = 4
GLINT_STRIDE_PX = 2  # the glints of two LEDs beside a camera are about one cell apart, so each cell is split in four
SIZE_MULTIPLE_PX = 16
CELL_CENTRE_PX = (STRIDE_PX - 1) / 2


class Map(enum.IntEnum):
    """Channels of the output. Those before OPENING are read in the pupil's cell."""

    OFFSET_X = 0  # from the cell's centre to the pupil's, in cells
    OFFSET_Y = 1
    LOG_RADIUS = 2  # of the pupil's mean radius as a share of TYPICAL_PUPIL_RADIUS_PX
    STRETCH_AXIAL = 3  # (xx - yy) / (xx + yy) of Ellipse.shape_px
    STRETCH_OBLIQUE = 4  # 2 xy / (xx + yy)
    LOG_IRIS = 5  # of the iris's diameter as a share of CROP_IRIS_PX
    OPENNESS = 6
    VISIBLE = 7  # share of the pupil's area
    LOG_ERROR = 8  # of the expected distance to the true centre, in pixels
    UP_X = 9  # towards the brow; its product with a unit vector is the logit of that direction against the opposite
    UP_Y = 10
    OPENING = 11  # logit: this cell lies between the lids
    PUPIL = 12  # logit of a softmax over all cells plus "absent", whose logit is 0
    GLINTS = 13  # four logits, row by row: this quarter of the cell holds the corneal glint of some LED


CHANNELS = Map.GLINTS + 4

# Version 1 has one channel in place of UP_X and UP_Y, and after PUPIL a softmax like it for each LED.
V1_CHANNEL_OF = {**{Map(index): index for index in range(Map.UP_X)}, Map.OPENING: 10, Map.PUPIL: 11}
V1_FIRST_LED = 12
