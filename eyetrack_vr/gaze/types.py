"""What the tracker says about one eye, and about both."""

import enum
from typing import NamedTuple, Optional, Tuple

from eyetrack_vr.arrays import Array
from eyetrack_vr.gaze.rays import Ray


class Status(enum.Enum):
    """The value is the reason, in the user's words."""

    TRACKING = "the pupil and at least two glints fit the eye"
    FEW_LEDS = "the pupil and the glints of one or two LEDs fit the eye, so slip is followed coarsely"
    NO_LEDS = "the pupil fits the eye, and with no LEDs only large slip is followed, to a few degrees"
    PUPIL_ONLY = "too few glints fit, so a move of the headset would go unnoticed"
    POOR_FIT = "the features do not fit the calibrated eye"
    UNCLEAR = "the pupil is partly hidden or unclear"
    NO_PUPIL = "the eye is shut, or not in view"
    SWAPPED = "the eye cameras are swapped"
    OTHER_CAMERA = "the profile was made with another camera or ring of LEDs, or the camera has been turned"
    OTHER_WEARER = "the eyes do not match the profile, which may be another person's: check it, or calibrate"


FITTING = (Status.TRACKING, Status.FEW_LEDS, Status.NO_LEDS)  # all that the calibrated rig can show fits the eye


class EyeState(NamedTuple):
    """Without a pupil, ray and pose are the last ones known, at confidence 0."""

    eye_id: int
    timestamp_s: float
    status: Status
    confidence: float
    ray_headset: Ray  # from Unity's eye position
    sd_deg: float  # of the ray, along each axis
    pupil_diameter_mm: Optional[float]  # None outside 1 to 9 mm, or with no usable pupil
    openness: float
    glints_used: int
    misfit: float  # of the features; about 1 for the person who calibrated
    rotation_centre_lens_mm: Array
    optical_axis_lens: Array
    pupil_centre_lens_mm: Array
    glints_px: Optional[Array] = None  # the lights that fitted, by the rig's LEDs as in `EyeFeatures`


class Gaze(NamedTuple):
    timestamp_s: float
    confidence: float
    point_headset_mm: Array  # always finite and in front
    distance_interval_mm: Tuple[float, float]  # 95%; the whole range when only one eye sees
    far: bool  # the rays cannot be told from parallel
    eyes: Tuple[EyeState, ...]  # those that gave the point, by eye id
    sources: Tuple[EyeState, ...]  # those and any that saw nothing usable
