"""A simulated person in a headset that is not quite the nominal one."""

from typing import NamedTuple, Optional, Tuple

import numpy as np
from scipy.spatial.transform import Rotation

from eyetrack_vr.arrays import Array, unit
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.camera import PUPIL_CAMERAS, RIGHT_EYE, Camera, swap_raw_and_upright
from eyetrack_vr.optics.display import Display
from eyetrack_vr.optics.ellipse import ellipse_from_shape
from eyetrack_vr.optics.eye import ANATOMY_SPREAD, Anatomy, Pose, fixate
from eyetrack_vr.optics.forward import image_eye
from eyetrack_vr.optics.rig import Rig, nominal_rig


class Moment(NamedTuple):
    """What the wearer and the headset are doing."""

    target_headset_mm: Array
    pupil_diameter_mm: float = 4.0
    slip_mm: Tuple[float, float, float] = (0.0, 0.0, 0.0)  # of the head, in the headset frame
    roll_deg: float = 0.0  # of the head, about the headset's z axis
    lid_closure: float = 0.0  # 0 is open and 1 is shut


class WornEye(NamedTuple):
    rig: Rig
    camera: Camera
    anatomy: Anatomy
    display: Display
    rotation_centre_mm: Array  # lens frame, before any slip

    def pose(self, moment: Moment) -> Pose:
        roll_rad = np.radians(moment.roll_deg)
        resting_mm = self.display.headset_from_lens_mm(self.rotation_centre_mm)
        moved_mm = Rotation.from_rotvec([0, 0, roll_rad]).apply(resting_mm) + moment.slip_mm
        pose = Pose(
            rotation_centre_mm=self.rotation_centre_mm + self.display.swap_lens_and_headset(moved_mm - resting_mm),
            optical_axis=np.array([0.0, 0.0, 1.0]),
            pupil_diameter_mm=moment.pupil_diameter_mm,
            torsion_rad=roll_rad if self.display.eye_id == RIGHT_EYE else -roll_rad,
        )
        return fixate(self.anatomy, pose, self.display.screen_point_lens_mm(moment.target_headset_mm))

    def true_features(self, moment: Moment, timestamp_s: float) -> EyeFeatures:
        """What a perfect extractor would find if there were no lids."""
        eye_id, size_px = self.display.eye_id, self.camera.size_px
        image = image_eye(self.rig, self.camera, self.anatomy, self.pose(moment))
        glints_px = swap_raw_and_upright(image.glints_px, eye_id, size_px)
        glints_px[image.glint_radius_mm > self.anatomy.limbus_radius_mm] = np.nan
        pupil = ellipse_from_shape(*image.pupil_ellipse_px().tolist()).swap_raw_and_upright(eye_id, size_px)
        return EyeFeatures(
            eye_id, timestamp_s, size_px, pupil, glints_px, 1.0, 1.0, stated_focal_px=float(self.camera.focal_px)
        )


def random_anatomy(rng: np.random.Generator, spread: float = 1.0) -> Anatomy:
    deviations = np.clip(rng.normal(size=len(Anatomy._fields)), -2.5, 2.5) * spread
    return Anatomy(*(np.array(Anatomy()) + deviations * np.array(ANATOMY_SPREAD)).tolist())


def random_rig(rng: np.random.Generator, rig: Rig, *, position_sd_mm: float, angle_sd_deg: float) -> Rig:
    """One unit off the production line, with its camera aimed about at the eye."""
    to_eye = unit(rig.typical_cornea_centre_mm + np.array([0.0, 0.0, 4.0]) - rig.camera_mm)
    aim = Rotation.from_rotvec(np.cross(rig.lens_from_upright_camera[:, 2], to_eye))
    error = Rotation.from_rotvec(np.radians(rng.normal(0, angle_sd_deg, 3)))
    return rig._replace(
        leds_mm=rig.leds_mm + rng.normal(0, position_sd_mm, rig.leds_mm.shape),
        camera_mm=rig.camera_mm + rng.normal(0, position_sd_mm, 3),
        lens_from_upright_camera=(error * aim).as_matrix() @ rig.lens_from_upright_camera,
    )


def random_wearer(
    seed: int,
    *,
    camera: Camera = PUPIL_CAMERAS["cam1_640"],
    rig: Optional[Rig] = None,
    position_sd_mm: float = 1.5,
    angle_sd_deg: float = 2.0,
) -> Tuple[WornEye, WornEye]:
    """The right eye and the left, so that an eye's id is its index."""
    rng = np.random.default_rng(seed)
    design = rig or nominal_rig()
    half_ipd_mm = rng.normal(31.5, 1.5)

    def worn_eye(eye_id: int, x_mm: float) -> WornEye:
        anatomy = random_anatomy(rng)
        behind_mm = np.array([0.0, 0.0, anatomy.rotation_depth_mm - anatomy.cornea_radius_mm])
        return WornEye(
            rig=random_rig(rng, design, position_sd_mm=position_sd_mm, angle_sd_deg=angle_sd_deg),
            camera=camera,
            anatomy=anatomy,
            display=Display(eye_id, np.array([x_mm, 0.0, 0.0]), design.typical_cornea_centre_mm),
            rotation_centre_mm=design.typical_cornea_centre_mm - behind_mm + rng.normal(0, 1.0, 3),
        )

    return worn_eye(0, half_ipd_mm), worn_eye(1, -half_ipd_mm)
