"""The one forward model: what the camera sees of an eye in a given pose, in upright pixels.

Rig, camera, anatomy and pose broadcast against each other, so one call serves many poses or many eyes.
"""

from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array, stack
from eyetrack_vr.optics import cornea
from eyetrack_vr.optics.camera import Camera
from eyetrack_vr.optics.ellipse import fit_outlines
from eyetrack_vr.optics.eye import REFERENCE_PUPIL_DIAMETER_MM, Anatomy, Pose, lens_from_eye, point_on_optical_axis_mm
from eyetrack_vr.optics.rig import Rig

SHAPE, CENTRE, GLINTS = slice(0, 3), slice(3, 5), slice(5, None)


class EyeImage(NamedTuple):
    glints_px: Array  # (..., leds, 2), given even where the reflection has left the cornea
    glint_radius_mm: Array  # (..., leds): from the optical axis; past the limbus there is no true glint
    pupil_outline_px: Array  # (..., outline_points, 2)

    def pupil_ellipse_px(self) -> Array:
        """(..., 5): x, y and `Ellipse.shape_px`."""
        return fit_outlines(self.pupil_outline_px)

    def vector_px(self) -> Array:
        """Everything that is measured, in one row: see SHAPE, CENTRE and GLINTS."""
        glints_px = self.glints_px.reshape(self.glints_px.shape[:-2] + (2 * self.glints_px.shape[-2],))
        return np.concatenate([self.pupil_ellipse_px()[..., [2, 3, 4, 0, 1]], glints_px], axis=-1)


class EyeView:
    """The rig as one posed eye sees it."""

    def __init__(self, rig: Rig, camera: Camera, anatomy: Anatomy, pose: Pose) -> None:
        rotation = lens_from_eye(pose)
        apex_mm = point_on_optical_axis_mm(anatomy, pose, 0.0)[..., None, :]
        self.camera_eye_mm: Array = (rig.camera_mm[..., None, :] - apex_mm) @ rotation
        self.leds_eye_mm: Array = (rig.leds_mm - apex_mm) @ rotation
        self.curvature = cornea.curvature_matrix(anatomy)
        self._eye_from_camera = np.swapaxes(rotation, -1, -2) @ rig.lens_from_upright_camera
        self._camera = camera

    def project(self, points_eye_mm: Array) -> Array:
        return self._camera.project((points_eye_mm - self.camera_eye_mm) @ self._eye_from_camera)

    def project_through_cornea(self, points_eye_mm: Array) -> Array:
        return self.project(cornea.entry_points_mm(self.curvature, self.camera_eye_mm, points_eye_mm))

    def reflection_points_eye_mm(self) -> Array:
        return cornea.reflection_points_mm(self.curvature, self.camera_eye_mm, self.leds_eye_mm)


def pupil_centre_eye_mm(anatomy: Anatomy, pose: Pose) -> Array:
    dilation_mm = pose.pupil_diameter_mm - REFERENCE_PUPIL_DIAMETER_MM
    return stack(
        anatomy.pupil_offset_x_mm + anatomy.pupil_drift_x * dilation_mm,
        anatomy.pupil_offset_y_mm + anatomy.pupil_drift_y * dilation_mm,
        -anatomy.pupil_depth_mm,
    )


def unit_circle(points: int) -> Array:
    angles_rad = np.arange(points) * (2 * np.pi / points)
    return stack(np.cos(angles_rad), np.sin(angles_rad), 0.0)


def image_eye(rig: Rig, camera: Camera, anatomy: Anatomy, pose: Pose, *, outline_points: int = 8) -> EyeImage:
    view = EyeView(rig, camera, anatomy, pose)
    reflections_mm = view.reflection_points_eye_mm()
    radius_mm = np.asarray(pose.pupil_diameter_mm)[..., None, None] / 2
    x, y, _ = unit_circle(outline_points).T
    axial, oblique = (np.asarray(s)[..., None] for s in (anatomy.pupil_stretch_axial, anatomy.pupil_stretch_oblique))
    spokes = stack(x + axial * x + oblique * y, y - axial * y + oblique * x, 0.0)
    outline_mm = pupil_centre_eye_mm(anatomy, pose)[..., None, :] + radius_mm * spokes
    return EyeImage(
        glints_px=view.project(reflections_mm),
        glint_radius_mm=np.hypot(reflections_mm[..., 0], reflections_mm[..., 1]),
        pupil_outline_px=view.project_through_cornea(outline_mm),
    )
