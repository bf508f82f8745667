"""A thin spectacle lens between the eye and the headset, by paraxial optics. Powers may carry batch axes."""

from typing import NamedTuple, Tuple

import numpy as np

from eyetrack_vr.arrays import Array, Scalars, unit
from eyetrack_vr.optics.cornea import FORWARD
from eyetrack_vr.optics.rig import Rig

AHEAD_OF_ROTATION_CENTRE_MM = np.array([0.0, 0.0, 26.0])  # 13 mm to the apex, and the usual vertex distance


class Spectacles(NamedTuple):
    power_dioptres: Scalars
    centre_mm: Array  # lens frame

    def apparent_rig(self, rig: Rig) -> Rig:
        """Returns the rig that would give the same image without the lens. Its camera's axes are not orthogonal."""
        centre_mm = self.centre_mm[..., None, :]
        power_per_mm = np.asarray(self.power_dioptres)[..., None, None] / 1000
        leds_mm, camera_mm = (
            centre_mm + offsets_mm / (1 - power_per_mm * offsets_mm[..., 2:])
            for offsets_mm in (rig.leds_mm - centre_mm, rig.camera_mm[..., None, :] - centre_mm)
        )
        # The apparent camera's rays and the real one's meet in the lens, which makes one a shear of the other.
        shear = (camera_mm - rig.camera_mm[..., None, :]) / (camera_mm - centre_mm)[..., 2:]
        axes = (np.eye(3) - FORWARD[:, None] * shear) @ rig.lens_from_upright_camera
        return rig._replace(leds_mm=leds_mm, camera_mm=camera_mm[..., 0, :], lens_from_upright_camera=axes)

    def refracted(self, origin_mm: Array, direction: Array) -> Tuple[Array, Array]:
        """Returns where a ray from the eye leaves the lens, and its direction from there."""
        slopes = direction / direction[..., 2:]
        exit_mm = origin_mm + slopes * (self.centre_mm - origin_mm)[..., 2:]
        return exit_mm, slopes - np.asarray(self.power_dioptres)[..., None] / 1000 * (exit_mm - self.centre_mm)

    def apparent_point_mm(self, point_mm: Array, eye_mm: Array) -> Array:
        """Returns a point, as far away as the real one, in the direction in which the eye sees it."""
        offset_mm = point_mm - self.centre_mm
        towards = offset_mm + (self.centre_mm - eye_mm) * (1 - self.power_dioptres / 1000 * offset_mm[2])
        apparent_mm: Array = eye_mm + unit(towards) * np.linalg.norm(point_mm - eye_mm)
        return apparent_mm


def spectacles_on(rotation_centre_mm: Array, power_dioptres: Scalars) -> Spectacles:
    """Spectacles sit on the head, so they go with the eye when the headset slips."""
    return Spectacles(power_dioptres, rotation_centre_mm + AHEAD_OF_ROTATION_CENTRE_MM)
