"""The pinhole camera, and the turn that makes either eye's frame look like an upright right eye."""

from typing import NamedTuple, Optional, Tuple

import numpy as np

from eyetrack_vr.arrays import Array, Scalars

RIGHT_EYE, LEFT_EYE = 0, 1
EYE_NAMES = {RIGHT_EYE: "right", LEFT_EYE: "left"}


class Camera(NamedTuple):
    """A pinhole in upright pixels, with its principal point in the middle of the frame."""

    size_px: Tuple[int, int]
    focal_px: Scalars

    def project(self, points_camera_mm: Array) -> Array:
        """(..., n, 3) points to (..., n, 2) pixels. A batch of focal lengths goes with the leading axes."""
        focal_px = np.asarray(self.focal_px)[..., None, None]
        middle_px = (np.array(self.size_px) - 1) / 2
        points_px: Array = focal_px * points_camera_mm[..., :2] / points_camera_mm[..., 2:] + middle_px
        return points_px


# Focal lengths as Pupil's camera models give them.
PUPIL_CAMERAS = {
    "cam1_640": Camera((640, 480), 670.8),
    "cam1_320": Camera((320, 240), 339.0),
    "cam2_192": Camera((192, 192), 283.0),
    "cam2_400": Camera((400, 400), 562.0),
    "cam3_192": Camera((192, 192), 140.0),
    "cam3_400": Camera((400, 400), 278.5),
}


# By those focal lengths, the 192 px mode shows only the middle of a sensor that would be this wide.
SENSOR_WIDTHS_PX = {(192, 192): 201.3}


def upright_signs(eye_id: int) -> Tuple[int, int]:
    """The right camera is upside down; the left one is upright, and sees a mirrored eye."""
    return (-1, -1) if eye_id == RIGHT_EYE else (-1, 1)


def swap_raw_and_upright(points_px: Array, eye_id: int, size_px: Tuple[int, int]) -> Array:
    """Raw pixels to upright pixels, or back: the map is its own inverse."""
    middle_px = (np.array(size_px) - 1) / 2
    turned_px: Array = middle_px + (points_px - middle_px) * upright_signs(eye_id)
    return turned_px


def swap_raw_and_upright_image(image: Array, eye_id: int) -> Array:
    sign_x, sign_y = upright_signs(eye_id)
    return np.ascontiguousarray(image[::sign_y, ::sign_x])


def focal_ratio(
    size_px: Tuple[int, int],
    stated_px: Optional[float],
    other_size_px: Tuple[int, int],
    other_stated_px: Optional[float],
) -> Optional[float]:
    """Pixels of one mode of a camera in a pixel of another; None if the two cannot be the same camera."""
    if size_px[0] * other_size_px[1] != size_px[1] * other_size_px[0]:
        return None
    by_size = SENSOR_WIDTHS_PX.get(size_px, size_px[0]) / SENSOR_WIDTHS_PX.get(other_size_px, other_size_px[0])
    if not (stated_px and other_stated_px):
        return by_size
    return stated_px / other_stated_px if 0.85 < stated_px / other_stated_px / by_size < 1.18 else None
