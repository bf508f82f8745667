"""A simulated person in a headset that is not quite the nominal one."""

from typing import NamedTuple, Optional, Tuple

import numpy as np
from scipy.spatial.transform import Rotation

from eyetrack_vr.arrays import Array, stack, unit
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.camera import PUPIL_CAMERAS, RIGHT_EYE, Camera, swap_raw_and_upright
from eyetrack_vr.optics.display import Display
from eyetrack_vr.optics.ellipse import ellipse_from_shape
from eyetrack_vr.optics.eye import ANATOMY_SPREAD, Anatomy, Pose, fixate
from eyetrack_vr.optics.forward import image_eye
from eyetrack_vr.optics.rig import Rig, nominal_rig
from eyetrack_vr.optics.spectacles import spectacles_on

# A real frame shows an iris of about 80 px, which takes this focal length and not the 140 px that Pupil states.
ADDON_200HZ_CAMERA = Camera((192, 192), 250.0)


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
    stated_focal_px: float  # as Pupil gives it
    spectacles_dioptres: float = 0.0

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
        point_mm = self.display.screen_point_lens_mm(moment.target_headset_mm)
        if self.spectacles_dioptres:
            spectacles = spectacles_on(pose.rotation_centre_mm, self.spectacles_dioptres)
            point_mm = spectacles.apparent_point_mm(point_mm, pose.rotation_centre_mm)
        return fixate(self.anatomy, pose, point_mm)

    def apparent_rig(self, pose: Pose) -> Rig:
        """The rig as the eye sees it through any spectacles."""
        return spectacles_on(pose.rotation_centre_mm, self.spectacles_dioptres).apparent_rig(self.rig)

    def true_features(self, moment: Moment, timestamp_s: float) -> EyeFeatures:
        """What a perfect extractor would find if there were no lids."""
        eye_id, size_px = self.display.eye_id, self.camera.size_px
        pose = self.pose(moment)
        image = image_eye(self.apparent_rig(pose), self.camera, self.anatomy, pose)
        glints_px = swap_raw_and_upright(image.glints_px, eye_id, size_px)
        glints_px[image.glint_radius_mm > self.anatomy.limbus_radius_mm] = np.nan
        pupil = ellipse_from_shape(*image.pupil_ellipse_px().tolist()).swap_raw_and_upright(eye_id, size_px)
        return EyeFeatures(
            eye_id, timestamp_s, size_px, pupil, glints_px, 1.0, 1.0, stated_focal_px=self.stated_focal_px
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


def random_ring(rng: np.random.Generator, leds: int) -> Rig:
    """Returns an uneven ring that fits round a lens, with a camera at any roll that may mirror its image."""
    turns = rng.random() + (np.arange(leds) + rng.uniform(-0.25, 0.25, leds)) / leds
    angles_rad = 2 * np.pi * turns
    leds_mm = stack(np.cos(angles_rad), np.sin(angles_rad), 0.0) * rng.uniform(20, 28)
    return nominal_rig()._replace(leds_mm=leds_mm).rolled(rng.uniform(-np.pi, np.pi), bool(rng.random() < 0.5))


def leds_beside_camera(leds: int) -> Rig:
    """Returns a rig with no ring: up to two LEDs beside the camera, as on Pupil Core."""
    rig = nominal_rig()
    return rig._replace(leds_mm=rig.camera_mm + np.outer([5.0, -5.0][:leds], rig.lens_from_upright_camera[:, 0]))


def random_wearer(
    seed: int,
    *,
    camera: Optional[Camera] = None,
    rig: Optional[Rig] = None,
    position_sd_mm: float = 1.5,
    angle_sd_deg: float = 2.0,
    spectacles_dioptres: float = 0.0,
) -> Tuple[WornEye, WornEye]:
    """Returns the right eye and the left, so that an eye's id is its index.

    The headset has the 200 Hz add-on. With a `camera`, that camera sits as on the 120 Hz add-on.
    """
    rng = np.random.default_rng(seed)
    design = rig or (nominal_rig() if camera else nominal_rig().rolled(np.pi))
    half_ipd_mm = rng.normal(31.5, 1.5)

    def worn_eye(eye_id: int, x_mm: float) -> WornEye:
        anatomy = random_anatomy(rng)
        behind_mm = np.array([0.0, 0.0, anatomy.rotation_depth_mm - anatomy.cornea_radius_mm])
        return WornEye(
            rig=random_rig(rng, design, position_sd_mm=position_sd_mm, angle_sd_deg=angle_sd_deg),
            camera=camera or ADDON_200HZ_CAMERA,
            anatomy=anatomy,
            display=Display(eye_id, np.array([x_mm, 0.0, 0.0]), design.typical_cornea_centre_mm),
            rotation_centre_mm=design.typical_cornea_centre_mm - behind_mm + rng.normal(0, 1.0, 3),
            stated_focal_px=float((camera or PUPIL_CAMERAS["cam3_192"]).focal_px),
            spectacles_dioptres=spectacles_dioptres,
        )

    return worn_eye(0, half_ipd_mm), worn_eye(1, -half_ipd_mm)
