"""The quantities that all of one eye's targets share, as one vector, and what is believed of them beforehand."""

from typing import NamedTuple, Optional, Tuple

import numpy as np
from scipy.spatial.transform import Rotation

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.model import EyeModel
from eyetrack_vr.optics.eye import ANATOMY_SPREAD, CORNEA_TO_ROTATION_CENTRE_MM, Anatomy
from eyetrack_vr.optics.rig import Rig

LOG_FOCAL, LOG_ASPECT, SPECTACLES_DIOPTRES = 0, 1, 2
CENTRE_MM, CAMERA_MM, CAMERA_TURN_RAD = slice(3, 6), slice(6, 9), slice(9, 12)
ANATOMY = slice(12, 12 + len(Anatomy._fields))
LEDS_MM = slice(ANATOMY.stop, None)

FIXED = 1e-6
FREE_LOG_FOCAL_SD, FREE_LOG_ASPECT_SD = 0.4, 0.4
FREE_SPECTACLES_SD_DIOPTRES = 3.0
MEASURED_SD_MM = 0.5
EYE_POSITION_SD_MM = (3.0, 3.0, 4.5)
# Kappa is wider than in the population, because it also takes up a squint and a tilted display.
ANATOMY_SD = ANATOMY_SPREAD._replace(kappa_x_deg=3.0, kappa_y_deg=3.0, limbus_radius_mm=FIXED)


class RigPrior(NamedTuple):
    """A rig and how well it is known. The defaults suit one that nobody has measured."""

    rig: Rig
    position_sd_mm: float = 2.0
    angle_sd_deg: float = 8.0
    led_sd_mm: Optional[Tuple[float, float, float]] = (
        None  # along each axis, where the LEDs are less sure than the camera
    )

    @property
    def is_measured(self) -> bool:
        return self.position_sd_mm <= MEASURED_SD_MM


def measured_rig(rig: Rig) -> RigPrior:
    """Good to what calipers and a protractor can do."""
    return RigPrior(rig, position_sd_mm=MEASURED_SD_MM, angle_sd_deg=3.0)


def prior_belief(prior: RigPrior, focal_px: float) -> Tuple[Array, Array]:
    """Means and standard deviations."""
    rig = prior.rig
    mean = np.zeros(ANATOMY.stop + rig.leds_mm.size)
    sd = np.full_like(mean, prior.position_sd_mm)
    mean[LOG_FOCAL], sd[LOG_FOCAL], sd[LOG_ASPECT] = np.log(focal_px), FREE_LOG_FOCAL_SD, FIXED
    sd[SPECTACLES_DIOPTRES] = FIXED
    mean[CENTRE_MM], sd[CENTRE_MM] = rig.typical_cornea_centre_mm + CORNEA_TO_ROTATION_CENTRE_MM, EYE_POSITION_SD_MM
    mean[CAMERA_MM], mean[LEDS_MM] = rig.camera_mm, rig.leds_mm.ravel()
    sd[LEDS_MM] = np.tile(prior.led_sd_mm or (prior.position_sd_mm,) * 3, len(rig.leds_mm))
    sd[CAMERA_TURN_RAD] = np.radians(prior.angle_sd_deg)
    mean[ANATOMY], sd[ANATOMY] = Anatomy(), ANATOMY_SD
    return mean, sd


def model_from(shared: Array, start: EyeModel) -> EyeModel:
    """Leading axes of `shared` become batch axes of the model."""
    batch = shared.shape[:-1]
    turn = Rotation.from_rotvec(shared[..., CAMERA_TURN_RAD].reshape(-1, 3)).as_matrix().reshape(batch + (3, 3))
    anatomy = Anatomy(*np.moveaxis(shared[..., ANATOMY], -1, 0))
    return start._replace(
        rig=start.rig._replace(
            leds_mm=shared[..., LEDS_MM].reshape(batch + start.rig.leds_mm.shape),
            camera_mm=shared[..., CAMERA_MM],
            lens_from_upright_camera=start.rig.lens_from_upright_camera @ turn,
        ),
        camera=start.camera._replace(focal_px=np.exp(shared[..., LOG_FOCAL])),
        anatomy=anatomy._replace(asphericity=np.maximum(anatomy.asphericity, -0.9)),  # -1 is no longer an ellipsoid
        rotation_centre_mm=shared[..., CENTRE_MM],
        spectacles_dioptres=shared[..., SPECTACLES_DIOPTRES],
    )
