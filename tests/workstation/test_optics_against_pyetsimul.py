"""PyEtSimul (GPL, so tests only) traces the same eye with code of its own."""

import cv2
import numpy as np
import pytest

from eyetrack_vr.arrays import unit
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.optics.eye import CORNEA_REFRACTIVE_INDEX, Anatomy, Pose, lens_from_eye
from eyetrack_vr.optics.forward import image_eye
from eyetrack_vr.optics.rig import nominal_rig

core = pytest.importorskip("pyetsimul.core")
Position3D = pytest.importorskip("pyetsimul.types").Position3D

FLIP = np.diag([1.0, -1.0, -1.0])  # its eye looks along -z, with y up
CENTRE_MM = np.array([1.0, -0.5, -39.0])
RIG, CAMERA = nominal_rig(), PUPIL_CAMERAS["cam1_640"]


def theirs(point_lens_mm):
    return Position3D(*(FLIP @ (point_lens_mm - CENTRE_MM)))


def project(points):
    points_mm = np.array([[point.x, point.y, point.z] for point in points]) @ FLIP + CENTRE_MM - RIG.camera_mm
    matrix = np.array([[CAMERA.focal_px, 0, 319.5], [0, CAMERA.focal_px, 239.5], [0, 0, 1]])
    return cv2.projectPoints(points_mm, cv2.Rodrigues(RIG.lens_from_upright_camera.T)[0], np.zeros(3), matrix, None)[0][
        :, 0
    ]


@pytest.mark.parametrize("seed", range(6))
def test_glints_pupil_and_listings_law_agree(seed):
    rng = np.random.default_rng(seed)
    radius_mm, asphericity, astigmatism_mm, axis_deg = rng.uniform([7.3, -0.5, 0, 0], [8.3, 0, 0.3, 180])
    cornea = core.ToricCornea(
        anterior_radius=radius_mm,
        anterior_k=asphericity,
        anterior_astigmatism_mm=astigmatism_mm,
        anterior_astigmatism_axis_deg=axis_deg,
        refractive_index=CORNEA_REFRACTIVE_INDEX,  # with equal indices its second surface bends nothing
    )
    model = core.EyeModel(
        cornea=cornea, n_aqueous_humor=CORNEA_REFRACTIVE_INDEX, fovea_displacement=False, pupil_boundary_points=12
    )
    eye, direction = core.Eye(model=model), unit(np.append(rng.uniform(-0.3, 0.3, 2), 1))
    eye.look_at(theirs(CENTRE_MM + 1e7 * direction))

    apex_z_mm, pupil = eye.cornea.get_apex_position().z, eye.pupil.pos_pupil
    steep, flat = 1 / (radius_mm - astigmatism_mm / 2), 1 / (radius_mm + astigmatism_mm / 2)
    mean_radius_mm, toricity = 2 / (steep + flat), (steep - flat) / (steep + flat)
    anatomy = Anatomy(
        cornea_radius_mm=mean_radius_mm,
        asphericity=(1 + asphericity) * mean_radius_mm / radius_mm - 1,
        toricity_axial=toricity * np.cos(np.radians(2 * axis_deg)),
        toricity_oblique=-toricity * np.sin(np.radians(2 * axis_deg)),
        pupil_depth_mm=pupil.z - apex_z_mm,
        pupil_offset_x_mm=pupil.x,
        pupil_offset_y_mm=-pupil.y,
        rotation_depth_mm=-apex_z_mm,
    )
    pose = Pose(CENTRE_MM + FLIP @ np.array(eye.trans)[:3, 3], direction, eye.get_pupil_diameter())
    image = image_eye(RIG, CAMERA, anatomy, pose, outline_points=12)
    np.testing.assert_allclose(lens_from_eye(pose), FLIP @ np.array(eye.trans)[:3, :3] @ FLIP, atol=1e-5)

    camera = core.Camera()
    camera.position = theirs(RIG.camera_mm)
    glints = {led: eye.find_cr(core.Light(position=theirs(at)), camera) for led, at in enumerate(RIG.leds_mm)}
    seen = [led for led, glint in glints.items() if glint is not None]
    assert len(seen) >= 3
    np.testing.assert_allclose(image.glints_px[seen], project([glints[led] for led in seen]), atol=0.02)

    outline = [
        eye.find_refracted_position(camera.position, Position3D(*at[:3])) for at in eye.get_pupil().boundary_points.T
    ]
    outline_px = project([point for point in outline if point is not None])
    assert len(outline_px) >= 6
    assert np.linalg.norm(outline_px[:, None] - image.pupil_outline_px, axis=-1).min(axis=1).max() < 0.02
