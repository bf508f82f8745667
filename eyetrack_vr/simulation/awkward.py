"""Wearers that the forward model cannot express, in units that are far from nominal."""

from typing import List, NamedTuple, Sequence, Tuple

import numpy as np
from scipy.spatial.transform import Rotation

from eyetrack_vr.arrays import Array, stack, unit
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics import cornea
from eyetrack_vr.optics.camera import Camera, swap_raw_and_upright
from eyetrack_vr.optics.ellipse import ellipse_from_shape, fit_outlines
from eyetrack_vr.optics.eye import REFERENCE_PUPIL_DIAMETER_MM, Pose
from eyetrack_vr.optics.forward import EyeView, pupil_centre_eye_mm, unit_circle
from eyetrack_vr.optics.rig import nominal_rig
from eyetrack_vr.simulation.wearer import Moment, WornEye, random_wearer

LED_ERROR_MM, CAMERA_ERROR_DEG, FOCAL_ERROR_FACTOR = 4.0, 10.0, 2.0
OUTLINE_POINTS = 24
GLINT_LOSS = 0.05


class AwkwardEye(NamedTuple):
    eye: WornEye
    stated_focal_px: float
    cornea_tilt_rad: Array  # of the cornea's axis against the pupil's
    periphery_flattening: float  # change of asphericity from the apex to the limbus
    pupil_lobes: Array  # cosine and sine of a three-lobed outline, as shares of the radius
    curved_drift_per_mm: Array  # the pupil's centre moves with the square of its dilation too
    vertical_centre_shift_mm: float  # eyes turn up and down about another point than sideways

    def features(
        self, rng: np.random.Generator, moments: Sequence[Moment], times_s: Sequence[float], noise_px: float
    ) -> List[EyeFeatures]:
        eye, eye_id, size_px = self.eye, self.eye.display.eye_id, self.eye.camera.size_px
        pose = Pose(*map(np.array, zip(*map(eye.pose, moments))))
        shift_mm = stack(0.0, self.vertical_centre_shift_mm * pose.optical_axis[:, 1], 0.0)
        pose = pose._replace(rotation_centre_mm=pose.rotation_centre_mm + shift_mm)
        view = EyeView(eye.rig, eye.camera, eye.anatomy, pose)

        tilt = Rotation.from_rotvec([*self.cornea_tilt_rad, 0]).as_matrix()
        radius_mm = np.zeros(view.leds_eye_mm.shape[:2])
        for _ in range(3):
            flattening = self.periphery_flattening * np.minimum(radius_mm / eye.anatomy.limbus_radius_mm, 1) ** 2
            local = eye.anatomy._replace(asphericity=eye.anatomy.asphericity + flattening)
            camera_mm, leds_mm = (
                (points_mm @ tilt)[:, :, None] for points_mm in (view.camera_eye_mm, view.leds_eye_mm)
            )
            reflections_mm = (
                cornea.reflection_points_mm(cornea.curvature_matrix(local), camera_mm, leds_mm)[:, :, 0] @ tilt.T
            )
            radius_mm = np.hypot(reflections_mm[..., 0], reflections_mm[..., 1])
        glints_px = swap_raw_and_upright(view.project(reflections_mm), eye_id, size_px)
        glints_px += rng.normal(0, noise_px, glints_px.shape)
        glints_px[(radius_mm > eye.anatomy.limbus_radius_mm) | (rng.random(radius_mm.shape) < GLINT_LOSS)] = np.nan

        circle = unit_circle(OUTLINE_POINTS)
        lobes = 1 + circle[3 * np.arange(OUTLINE_POINTS) % OUTLINE_POINTS, :2] @ self.pupil_lobes
        diameter_mm = np.asarray(pose.pupil_diameter_mm)[:, None]
        centre_mm = pupil_centre_eye_mm(eye.anatomy, pose)
        centre_mm[:, :2] += self.curved_drift_per_mm * (diameter_mm - REFERENCE_PUPIL_DIAMETER_MM) ** 2
        outline_mm = centre_mm[:, None] + diameter_mm[..., None] / 2 * lobes[:, None] * circle
        ellipses_px = fit_outlines(view.project_through_cornea(outline_mm)) + rng.normal(0, noise_px, (len(moments), 5))
        pupils = [ellipse_from_shape(*row).swap_raw_and_upright(eye_id, size_px) for row in ellipses_px.tolist()]
        return [
            EyeFeatures(eye_id, time_s, size_px, pupil, glints, 1.0, 1.0, stated_focal_px=self.stated_focal_px)
            for time_s, pupil, glints in zip(times_s, pupils, glints_px)
        ]


def awkward_wearer(seed: int, camera: Camera) -> Tuple[AwkwardEye, ...]:
    """Every LED and the camera are off by half to all of their limit, each in a direction of its own."""
    rng, design = np.random.default_rng([seed, 1]), nominal_rig()

    def error(limit: float, count: int) -> Array:
        errors: Array = unit(rng.normal(size=(count, 3))) * rng.uniform(limit / 2, limit, (count, 1))
        return errors

    stated_focal_px = float(camera.focal_px * FOCAL_ERROR_FACTOR ** rng.uniform(-1, 1))
    eyes = []
    for eye in random_wearer(seed, camera=camera):
        turn = Rotation.from_rotvec(np.radians(error(CAMERA_ERROR_DEG, 1)[0])).as_matrix()
        rig = design._replace(
            leds_mm=design.leds_mm + error(LED_ERROR_MM, len(design.leds_mm)),
            camera_mm=design.camera_mm + error(LED_ERROR_MM, 1)[0],
            lens_from_upright_camera=turn @ design.lens_from_upright_camera,
        )
        eyes.append(
            AwkwardEye(
                eye=eye._replace(rig=rig),
                stated_focal_px=stated_focal_px,
                cornea_tilt_rad=np.radians(rng.normal(0, 1.5, 2)),
                periphery_flattening=rng.normal(-0.08, 0.05),
                pupil_lobes=rng.normal(0, 0.015, 2),
                curved_drift_per_mm=rng.normal(0, 0.005, 2),
                vertical_centre_shift_mm=rng.normal(1.0, 0.5),
            )
        )
    return tuple(eyes)
