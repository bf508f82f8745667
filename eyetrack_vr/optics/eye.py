"""An eye's fixed anatomy and its pose. Every field may carry leading batch axes.

The eye frame has its origin at the corneal apex and z along the optical axis, out of the eye. In the primary
position its axes are the lens frame's. A left eye is described by its mirror image.
"""

from typing import NamedTuple, Tuple

import numpy as np

from eyetrack_vr.arrays import Array, Scalars, rotate, stack, unit

CORNEA_REFRACTIVE_INDEX = 1.336  # the aqueous humour's: cornea and aqueous count as one medium
REFERENCE_PUPIL_DIAMETER_MM = 4.0


class Anatomy(NamedTuple):
    """The defaults are a typical adult's right eye."""

    cornea_radius_mm: Scalars = 7.8
    asphericity: Scalars = -0.25
    # Shares by which the curvature along x, and along the diagonal x = y, exceeds the mean.
    toricity_axial: Scalars = 0.0
    toricity_oblique: Scalars = 0.0
    pupil_depth_mm: Scalars = 3.6
    pupil_offset_x_mm: Scalars = 0.0
    pupil_offset_y_mm: Scalars = 0.0
    # Millimetres that the pupil's centre moves per millimetre of diameter.
    pupil_drift_x: Scalars = 0.0
    pupil_drift_y: Scalars = 0.0
    # Shares by which the pupil is wider along x, and along the diagonal, than a circle.
    pupil_stretch_axial: Scalars = 0.0
    pupil_stretch_oblique: Scalars = 0.0
    # The visual axis points towards the nose and up.
    kappa_x_deg: Scalars = -5.0
    kappa_y_deg: Scalars = -1.5
    rotation_depth_mm: Scalars = 13.2
    limbus_radius_mm: Scalars = 5.9


# Standard deviations between people, around the defaults.
ANATOMY_SPREAD = Anatomy(
    cornea_radius_mm=0.27,
    asphericity=0.13,
    toricity_axial=0.01,
    toricity_oblique=0.005,
    pupil_depth_mm=0.3,
    pupil_offset_x_mm=0.15,
    pupil_offset_y_mm=0.12,
    pupil_drift_x=0.03,
    pupil_drift_y=0.03,
    pupil_stretch_axial=0.015,
    pupil_stretch_oblique=0.015,
    kappa_x_deg=1.5,
    kappa_y_deg=1.2,
    rotation_depth_mm=0.6,
    limbus_radius_mm=0.22,
)
CORNEA_TO_ROTATION_CENTRE_MM = np.array([0.0, 0.0, Anatomy().cornea_radius_mm - Anatomy().rotation_depth_mm])


class Pose(NamedTuple):
    """In the lens frame. Torsion is what is left over after Listing's law, as when the headset rolls."""

    rotation_centre_mm: Array
    optical_axis: Array
    pupil_diameter_mm: Scalars = REFERENCE_PUPIL_DIAMETER_MM
    torsion_rad: Scalars = 0.0


def resting_pose(cornea_centre_mm: Array) -> Pose:
    """A typical eye that looks straight ahead with its cornea's centre at the given point."""
    return Pose(cornea_centre_mm + CORNEA_TO_ROTATION_CENTRE_MM, np.array([0.0, 0.0, 1.0]))


def lens_from_eye(pose: Pose) -> Array:
    """Listing's law: the shortest rotation from straight ahead to the optical axis."""
    x, y, z = np.moveaxis(pose.optical_axis, -1, 0)
    right = stack(1 - x * x / (1 + z), -x * y / (1 + z), -x)
    down = stack(-x * y / (1 + z), 1 - y * y / (1 + z), -y)
    cos, sin = np.cos(pose.torsion_rad)[..., None], np.sin(pose.torsion_rad)[..., None]
    return stack(cos * right + sin * down, cos * down - sin * right, pose.optical_axis)


def point_on_optical_axis_mm(anatomy: Anatomy, pose: Pose, depth_mm: Scalars) -> Array:
    """The point that lies `depth_mm` behind the apex, in the lens frame."""
    ahead_mm = np.asarray(anatomy.rotation_depth_mm - depth_mm)[..., None]
    point_mm: Array = pose.rotation_centre_mm + ahead_mm * pose.optical_axis
    return point_mm


def visual_axis(anatomy: Anatomy, pose: Pose) -> Tuple[Array, Array]:
    """Origin and direction in the lens frame. The cornea's centre of curvature stands in for the nodal point."""
    direction_eye = unit(stack(np.tan(np.radians(anatomy.kappa_x_deg)), np.tan(np.radians(anatomy.kappa_y_deg)), 1.0))
    return point_on_optical_axis_mm(anatomy, pose, anatomy.cornea_radius_mm), rotate(lens_from_eye(pose), direction_eye)


def fixate(anatomy: Anatomy, pose: Pose, point_mm: Array) -> Pose:
    """Turn the eye until its visual axis meets a point of the lens frame."""
    pose = pose._replace(optical_axis=unit(point_mm - pose.rotation_centre_mm))
    for _ in range(6):
        origin_mm, direction = visual_axis(anatomy, pose)
        pose = pose._replace(optical_axis=unit(pose.optical_axis + unit(point_mm - origin_mm) - direction))
    return pose
