import json

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize

from eyetrack_vr.arrays import degrees_between, unit
from eyetrack_vr.errors import InputError
from eyetrack_vr.optics import spherical
from eyetrack_vr.optics.camera import PUPIL_CAMERAS, swap_raw_and_upright, swap_raw_and_upright_image
from eyetrack_vr.optics.display import Display
from eyetrack_vr.optics.ellipse import Ellipse, ellipse_from_shape, fit_outlines
from eyetrack_vr.optics.eye import Anatomy, Pose, fixate, visual_axis
from eyetrack_vr.optics.forward import EyeView, image_eye
from eyetrack_vr.optics.rig import load_rig, nominal_rig, rig_to_dict
from eyetrack_vr.simulation.wearer import random_anatomy

RIG, CAMERA = nominal_rig(), PUPIL_CAMERAS["cam1_640"]
seeded = settings(max_examples=15, derandomize=True, deadline=None)
generators = st.integers(0, 10**6).map(np.random.default_rng)


def random_pose(rng):
    return Pose(np.array([0, 0, -39.0]) + rng.uniform(-4, 4, 3), unit(np.append(rng.uniform(-0.3, 0.3, 2), 1)))


@seeded
@given(generators)
def test_light_takes_the_quickest_path(rng):
    anatomy = random_anatomy(rng)
    view = EyeView(RIG, CAMERA, anatomy, random_pose(rng))

    def surface_mm(xy):
        x, y = xy
        lateral = x * x + y * y + anatomy.toricity_axial * (x * x - y * y) + 2 * anatomy.toricity_oblique * x * y
        radius = anatomy.cornea_radius_mm
        return np.array([x, y, -lateral / (radius + np.sqrt(abs(radius**2 - (1 + anatomy.asphericity) * lateral)))])

    def quickest_px(source_mm, index):
        def path_mm(xy):
            return np.linalg.norm(surface_mm(xy) - view.camera_eye_mm) + index * np.linalg.norm(
                surface_mm(xy) - source_mm
            )

        best = minimize(path_mm, [0.5, 0.5], method="Nelder-Mead", options={"xatol": 1e-6, "fatol": 1e-12})
        return view.project(surface_mm(best.x)[None])

    led, inner_mm = rng.integers(5), np.append(rng.uniform(-1.5, 1.5, 2), -3.6)
    assert (
        np.abs(view.project(view.reflection_points_eye_mm())[led] - quickest_px(view.leds_eye_mm[led], 1)).max() < 0.05
    )
    assert np.abs(view.project_through_cornea(inner_mm[None]) - quickest_px(inner_mm, 1.336)).max() < 0.05


@seeded
@given(generators)
def test_a_fixating_eye_has_its_target_on_the_visual_axis_and_kappa_beside_it(rng):
    anatomy, target_mm = Anatomy(kappa_x_deg=-5.0, kappa_y_deg=0.0), np.append(rng.uniform(-300, 300, 2), 700)
    pose = fixate(anatomy, random_pose(rng), target_mm)
    origin_mm, direction = visual_axis(anatomy, pose)
    assert degrees_between(direction, target_mm - origin_mm) < 1e-3
    assert degrees_between(direction, pose.optical_axis) == pytest.approx(5)
    assert direction[0] < pose.optical_axis[0]


@seeded
@given(generators)
def test_the_spherical_solver_inverts_a_spherical_eye(rng):
    pose = random_pose(rng)._replace(pupil_diameter_mm=0.2)
    image = image_eye(RIG, CAMERA, Anatomy(asphericity=0.0), pose)
    centres_mm = spherical.cornea_centres_mm(RIG, CAMERA, image.glints_px)
    assert np.abs(centres_mm - pose.rotation_centre_mm - 5.4 * pose.optical_axis).max() < 0.02
    axes = spherical.optical_axes(RIG, CAMERA, centres_mm, image.pupil_ellipse_px()[:2], np.array(4.2))
    assert degrees_between(axes, pose.optical_axis).max() < 0.05


@seeded
@given(generators)
def test_ellipses_agree_with_opencv(rng):
    ellipse = Ellipse(*rng.uniform([0, 0, 30, 5, -1.5], [600, 400, 90, 29, 1.5]))
    turn, circle = np.exp(1j * ellipse.angle_rad), np.exp(1j * np.sort(rng.uniform(0, 0.5, 12) + np.arange(12) * 0.52))
    points = complex(*ellipse[:2]) + turn * (ellipse.major_px * circle.real + 1j * ellipse.minor_px * circle.imag) / 2
    points_px = np.c_[points.real, points.imag]
    fitted = ellipse_from_shape(*fit_outlines(points_px))
    centre_px, axes_px, _ = cv2.fitEllipse(points_px.astype(np.float32))
    np.testing.assert_allclose(fitted, ellipse, atol=1e-6)
    np.testing.assert_allclose(fitted[:4], [*centre_px, max(axes_px), min(axes_px)], atol=0.01)


@pytest.mark.parametrize(("eye_id", "upright_px"), [(0, [6, 3]), (1, [6, 2])])
def test_points_turn_with_their_image(eye_id, upright_px):
    image = np.zeros((6, 8))
    image[2, 1] = 1
    assert swap_raw_and_upright(np.array([1, 2]), eye_id, (8, 6)).tolist() == upright_px
    assert swap_raw_and_upright_image(image, eye_id)[upright_px[1], upright_px[0]] == 1


def test_an_eye_that_slips_5_mm_reads_the_same_pixel_of_the_screen():
    display = Display(1, np.array([-30.0, 0, 0]), np.array([0, 0, -34.0]))
    target_mm, slipped_mm = np.array([-30.0, 0, 2000]), np.array([5, 0, -34.0])
    direction = unit(display.screen_point_lens_mm(target_mm) - slipped_mm)
    assert degrees_between(direction, np.array([0, 0, 1.0])) == pytest.approx(np.degrees(np.arctan(5 / 750)))
    np.testing.assert_allclose(display.unity_direction_headset(slipped_mm, direction), [0, 0, 1], atol=1e-12)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rig_files_open_as_editors_save_them(tmp_path, encoding):
    (tmp_path / "rig.json").write_text(json.dumps(rig_to_dict(RIG), indent=1), encoding=encoding)
    assert rig_to_dict(load_rig(tmp_path / "rig.json")) == rig_to_dict(RIG)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"version": 3}, "version is 3"),
        ({"mirrored": "yes"}, "true or false"),
        ({"leds_mm": [[1, 2]] * 5}, "three numbers"),
        ({"leds_mm": [[1, 2, 0]] * 40}, "40 LEDs"),
        ({"leds_mm": [[1, 2, 0]] * 5}, "same place"),
        ({"camera_mm": [0, float("nan"), 0]}, "not a number"),
        ({"lens_from_upright_camera": np.diag([1, 1, -1]).tolist()}, "not a rotation"),
        ({"typical_cornea_centre_mm": [0, 0, 34]}, "in front of the camera"),
    ],
)
def test_a_bad_rig_file_names_its_fault(tmp_path, change, words):
    (tmp_path / "rig.json").write_text(json.dumps({**rig_to_dict(RIG), **change}))
    with pytest.raises(InputError, match=words):
        load_rig(tmp_path / "rig.json")
