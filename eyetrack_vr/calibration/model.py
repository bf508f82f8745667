"""What calibration learns about one eye and its half of the headset."""

from typing import NamedTuple, Optional, Tuple

import numpy as np

from eyetrack_vr.arrays import Array, Scalars
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics import spherical
from eyetrack_vr.optics.camera import RIGHT_EYE, Camera
from eyetrack_vr.optics.display import Display
from eyetrack_vr.optics.eye import CORNEA_TO_ROTATION_CENTRE_MM, Anatomy, Pose, resting_pose, visual_axis
from eyetrack_vr.optics.forward import CENTRE, GLINTS, EyeImage, image_eye
from eyetrack_vr.optics.rig import Rig
from eyetrack_vr.optics.spectacles import spectacles_on

TYPICAL_HALF_IPD_MM = 31.5
PLAUSIBLE_FOCAL_RATIO = 1.35  # an eye 6 mm nearer or farther than usual


class Noise(NamedTuple):
    """Standard deviations of one frame's features around the model."""

    shape_px: float
    centre_px: float
    glint_px: float

    def vector_px(self, leds: int) -> Array:
        return np.repeat(self, [3, 2, 2 * leds])


class EyeModel(NamedTuple):
    rig: Rig
    camera: Camera
    anatomy: Anatomy
    display: Display
    rotation_centre_mm: Array  # where the eye sat, in the lens frame
    noise: Noise
    stated_focal_px: Optional[float]
    error_deg: float  # expected of its gaze
    recentre_deg: Tuple[float, float] = (0.0, 0.0)  # added to the gaze, rightwards and downwards
    spectacles_dioptres: Scalars = 0.0
    up_logit: float = 0.0  # how surely the network saw which way up this eye is, while it was calibrated

    def image(self, pose: Pose) -> EyeImage:
        rig = spectacles_on(pose.rotation_centre_mm, self.spectacles_dioptres).apparent_rig(self.rig)
        return image_eye(rig, self.camera, self.anatomy, pose)

    def gaze_direction_headset(self, pose: Pose) -> Array:
        """Returns Unity's ray through the point of the display that the eye looks at."""
        spectacles = spectacles_on(pose.rotation_centre_mm, self.spectacles_dioptres)
        return self.display.unity_direction_headset(*spectacles.refracted(*visual_axis(self.anatomy, pose)))

    def px_per_mm(self) -> float:
        """At the eye."""
        return float(self.camera.focal_px / np.linalg.norm(self.rotation_centre_mm - self.rig.camera_mm))


def typical_unity_eye_mm(eye_id: int) -> Array:
    return np.array([TYPICAL_HALF_IPD_MM if eye_id == RIGHT_EYE else -TYPICAL_HALF_IPD_MM, 0.0, 0.0])


def provisional_model(
    rig: Rig, example: EyeFeatures, vectors_px: Optional[Array] = None, focal_guess_px: Optional[float] = None
) -> EyeModel:
    """Places a typical eye on the given rig, by the spherical solver. It serves until there is a calibration."""
    vectors_px = example.upright_vector_px()[None] if vectors_px is None else vectors_px
    glints_px = vectors_px[:, GLINTS].reshape(len(vectors_px), (vectors_px.shape[1] - GLINTS.start) // 2, 2)
    distance_mm = float(np.linalg.norm(rig.typical_cornea_centre_mm - rig.camera_mm))

    # Pupil's focal lengths are unsure and may be dummies, so the size of the glints' pattern overrules them.
    first, second = np.triu_indices(glints_px.shape[1], 1)
    pattern = image_eye(
        rig, Camera(example.size_px, 1.0), Anatomy(), resting_pose(rig.typical_cornea_centre_mm)
    ).glints_px
    focals_px = np.linalg.norm(glints_px[:, first] - glints_px[:, second], axis=-1)
    focals_px /= np.linalg.norm(pattern[first] - pattern[second], axis=-1)
    focals_px = focals_px[np.nan_to_num(focals_px) > 0]
    measured_px = float(np.median(focals_px)) if len(focals_px) else focal_guess_px
    focal_px = example.stated_focal_px or float(example.size_px[0])
    if measured_px and abs(np.log(measured_px / focal_px)) > np.log(PLAUSIBLE_FOCAL_RATIO):
        focal_px = measured_px
    camera = Camera(example.size_px, focal_px)

    if len(focals_px):
        centre_mm = np.nanmedian(spherical.cornea_centres_mm(rig, camera, glints_px).reshape(-1, 3), axis=0)
    else:
        ray = spherical.rays_lens(rig, camera, np.median(vectors_px[:, CENTRE], axis=0))
        centre_mm = rig.camera_mm + (distance_mm - 3) * ray - np.array([0.0, 0.0, 4.0])
    px_per_mm = focal_px / distance_mm
    return EyeModel(
        rig=rig,
        camera=camera,
        anatomy=Anatomy(),
        display=Display(example.eye_id, typical_unity_eye_mm(example.eye_id), rig.typical_cornea_centre_mm),
        rotation_centre_mm=centre_mm + CORNEA_TO_ROTATION_CENTRE_MM,
        noise=Noise(0.1 * px_per_mm, 0.05 * px_per_mm, 0.25 * px_per_mm),
        stated_focal_px=example.stated_focal_px,
        error_deg=5.0,
    )
