"""The headset's display: a virtual screen on which Unity draws from its own fixed eye position."""

from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array, unit
from eyetrack_vr.optics.camera import RIGHT_EYE

SCREEN_DISTANCE_MM = 750.0


class Display(NamedTuple):
    """One eye's half of the headset. For the left eye the lens frame is mirrored in x."""

    eye_id: int
    unity_eye_headset_mm: Array
    unity_eye_lens_mm: Array

    def swap_lens_and_headset(self, directions: Array) -> Array:
        return directions if self.eye_id == RIGHT_EYE else directions * np.array([-1.0, 1.0, 1.0])

    def headset_from_lens_mm(self, points_lens_mm: Array) -> Array:
        points_mm: Array = self.unity_eye_headset_mm + self.swap_lens_and_headset(
            points_lens_mm - self.unity_eye_lens_mm
        )
        return points_mm

    def screen_point_lens_mm(self, target_headset_mm: Array) -> Array:
        """Where the eye has to look to see a target of the scene."""
        rays = self.swap_lens_and_headset(target_headset_mm - self.unity_eye_headset_mm)
        point_mm: Array = self.unity_eye_lens_mm + rays * (SCREEN_DISTANCE_MM / rays[..., 2:])
        return point_mm

    def unity_direction_headset(self, origin_lens_mm: Array, direction_lens: Array) -> Array:
        """Unity's ray through the point of the screen that a visual axis meets."""
        offset_mm = origin_lens_mm - self.unity_eye_lens_mm
        reach_mm = (SCREEN_DISTANCE_MM - offset_mm[..., 2:]) / direction_lens[..., 2:]
        return self.swap_lens_and_headset(unit(offset_mm + reach_mm * direction_lens))
