import cv2
import numpy as np
import pytest
from eyetrack_vr_models import EXTRACTOR_ONNX
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.errors import InputError
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network, Provider
from eyetrack_vr.optics.camera import PUPIL_CAMERAS, Camera
from eyetrack_vr.optics.rig import nominal_rig
from eyetrack_vr.simulation.empty_scene import render_empty_scene
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.reflections import add_false_glints
from eyetrack_vr.simulation.render import expose
from eyetrack_vr.simulation.wearer import Moment, leds_beside_camera, random_ring, random_wearer

NETWORK = Network()
LOOK = Moment(np.array([0.0, 100.0, 1000.0]))


def camera_of(eye_id, camera=PUPIL_CAMERAS["cam2_400"], seed=1):
    return EyeCamera(random_wearer(seed, camera=camera)[eye_id], seed)


WHOLE = camera_of(1).labelled_frame(LOOK)


def pupil_error_px(found, truth):
    return np.hypot(found.pupil.x_px - truth.pupil.x_px, found.pupil.y_px - truth.pupil.y_px)


@pytest.mark.parametrize("eye_id", [0, 1])
@pytest.mark.parametrize("name", sorted(PUPIL_CAMERAS))
def test_every_camera_mode_gives_the_pupil_and_each_glint_with_its_led(name, eye_id):
    gray, truth = camera_of(eye_id, PUPIL_CAMERAS[name]).labelled_frame(LOOK)
    found = Extractor(eye_id, NETWORK).extract(gray, 3.5)
    assert (found.timestamp_s, found.size_px, found.swapped) == (3.5, PUPIL_CAMERAS[name].size_px, False)
    assert found.confidence > 0.8
    assert pupil_error_px(found, truth) < 0.3
    np.testing.assert_allclose(found.pupil.shape_px(), truth.pupil.shape_px(), atol=0.35)
    np.testing.assert_allclose(found.glints_px, truth.glints_px, atol=0.5)
    assert found.openness == pytest.approx(truth.openness, abs=0.16)


@pytest.mark.parametrize("eye_id", [0, 1])
@pytest.mark.parametrize("roll_deg", [180, 165, 15, 90])
def test_a_still_of_a_turned_add_on_gets_the_usual_led_numbers(roll_deg, eye_id):
    eye = random_wearer(1, rig=nominal_rig().rolled(np.radians(roll_deg)))[eye_id]
    gray, truth = EyeCamera(eye, 1).labelled_frame(LOOK)
    found = Extractor(eye_id, NETWORK).extract_still(gray)
    assert pupil_error_px(found, truth) < 0.3
    np.testing.assert_allclose(found.glints_px, truth.glints_px, atol=0.5)


def test_the_other_generation_is_noticed_in_mid_stream():
    extractor = Extractor(1, NETWORK)
    for _ in range(200):
        extractor.extract(WHOLE.gray)
    found = [extractor.extract(np.ascontiguousarray(WHOLE.gray[::-1, ::-1])) for _ in range(200)]
    np.testing.assert_allclose(found[-1].glints_px, 399 - WHOLE.truth.glints_px, atol=0.5)


@pytest.mark.parametrize("rig", [leds_beside_camera(2), random_ring(np.random.default_rng(0), 8)])
def test_an_unknown_ring_gives_its_lights_and_no_led_numbers(rig):
    filming, extractor = EyeCamera(random_wearer(1, rig=rig)[1], 1), Extractor(1, NETWORK, network_every=1)
    found = [extractor.extract(filming.frame(LOOK)) for _ in range(30)][-1]
    true_px = filming.labelled_frame(LOOK).truth.all_lights()[:, None, :2]
    assert np.linalg.norm(true_px - found.lights[:, :2], axis=2).min(axis=1).max() < 1
    assert np.isnan(found.glints_px).all() and not found.swapped


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 10**6))
def test_a_headset_that_nobody_wears_shows_no_pupil(seed):
    rng = np.random.default_rng(seed)
    gray = expose(rng, render_empty_scene(rng, (192, 192))[0], blur_px=1.0, noise=1.5, sharpening=0.3)
    assert Extractor(0, NETWORK).extract_still(gray).confidence < 0.6


@pytest.mark.parametrize("seed", range(1, 5))
def test_an_eye_whose_pupil_cannot_be_seen_is_not_confident(seed):
    gray, truth = camera_of(1, seed=seed).labelled_frame(LOOK)
    box = (truth.pupil[:2], (truth.pupil.major_px + 12, truth.pupil.minor_px + 12), np.degrees(truth.pupil.angle_rad))
    washed_out = cv2.inpaint(gray, cv2.ellipse(np.zeros_like(gray), box, 1, -1), 5, cv2.INPAINT_TELEA)
    assert Extractor(1, NETWORK).extract_still(washed_out).confidence < 0.6


def test_a_blank_frame_has_no_openness_and_a_shut_eye_has_none_left():
    assert np.isnan(Extractor(1, NETWORK).extract(np.zeros((192, 192), np.uint8)).openness)
    assert Extractor(1, NETWORK).extract(camera_of(1).frame(LOOK._replace(lid_closure=1.0))).openness < 0.1


@pytest.mark.parametrize("focal_px", [160.0, 950.0])
def test_irises_of_40_and_260_px_are_found_in_a_large_frame(focal_px):
    gray, truth = camera_of(1, Camera((640, 480), focal_px)).labelled_frame(LOOK)
    assert pupil_error_px(Extractor(1, NETWORK).extract_still(gray), truth) < 0.5


def test_the_ellipse_is_whole_under_a_lid():
    filming = camera_of(0)
    frames = [
        filming.labelled_frame(LOOK._replace(pupil_diameter_mm=6, lid_closure=c)) for c in np.arange(0, 0.6, 0.03)
    ]
    covered = [frame for frame in frames if 0.75 < frame.truth.confidence < 0.92]
    assert covered
    for gray, truth in covered:
        assert pupil_error_px(Extractor(0, NETWORK).extract(gray), truth) < 1


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_one_blink_is_one_dip_in_confidence(seed):
    filming, extractor = camera_of(0, PUPIL_CAMERAS["cam2_192"], seed), Extractor(0, NETWORK)
    frames = [filming.labelled_frame(LOOK._replace(lid_closure=c)) for c in np.sin(np.linspace(0, np.pi, 21))]
    found = [extractor.extract(frame.gray) for frame in frames]
    usable = np.array([features.confidence >= 0.6 for features in found])
    assert (usable[0], np.count_nonzero(np.diff(usable))) == (True, 2)
    assert not usable[[frame.truth.confidence < 0.45 for frame in frames]].any()
    assert found[10].openness < 0.1 < 0.6 < found[0].openness


def test_lost_glints_are_no_blink():
    gray, truth = camera_of(0).labelled_frame(LOOK)
    mask = np.zeros_like(gray)
    for x_px, y_px in np.rint(truth.glints_px).astype(int).tolist():
        cv2.circle(mask, (x_px, y_px), 6, 1, -1)
    found = Extractor(0, NETWORK).extract(cv2.inpaint(gray, mask, 3, cv2.INPAINT_TELEA))
    assert found.confidence > 0.8
    assert np.isfinite(found.glints_px[:, 0]).sum() < 2


@pytest.mark.parametrize("seed", range(1, 9))
def test_unlit_leds_are_no_blink_and_give_no_glints(monkeypatch, seed):
    monkeypatch.setattr("eyetrack_vr.simulation.reflections.paint_glints", lambda *_: None)
    found = Extractor(0, NETWORK).extract(camera_of(0, seed=seed).frame(LOOK))
    assert found.confidence > 0.8
    assert np.isfinite(found.glints_px[:, 0]).sum() < 2


def test_a_video_learns_its_ring_and_sees_through_false_glints():
    filming, extractor, rng, hits = (
        camera_of(1, PUPIL_CAMERAS["cam1_640"]),
        Extractor(1, NETWORK),
        np.random.default_rng(0),
        [],
    )
    for _ in range(70):
        gray, truth = filming.labelled_frame(LOOK)
        image = gray.astype(np.float32)
        add_false_glints(rng, image, np.array(truth.pupil[:2]), 10)
        errors_px = np.linalg.norm(extractor.extract(image.astype(np.uint8)).glints_px - truth.glints_px, axis=1)
        hits.append(np.nan_to_num(errors_px, nan=np.inf) < 2)
    assert np.mean(hits[30:]) > 0.92


@pytest.mark.parametrize("seed", range(1, 7))
def test_a_learnt_ring_gives_way_to_the_next_wearers(seed):
    extractor, first = Extractor(1, NETWORK), camera_of(1, seed=seed).frame(LOOK)
    second, truth = camera_of(1, seed=seed + 1).labelled_frame(LOOK)
    found = [extractor.extract(gray) for gray in [first] * 40 + [second] * 60]
    np.testing.assert_allclose(found[-1].glints_px, truth.glints_px, atol=1)


@pytest.mark.parametrize("led", range(5))
def test_a_glint_that_goes_out_is_not_remembered(led):
    extractor, mask = Extractor(1, NETWORK), np.zeros_like(WHOLE.gray)
    cv2.circle(mask, tuple(np.rint(WHOLE.truth.glints_px[led]).astype(int).tolist()), 6, 1, -1)
    found = [
        extractor.extract(gray) for gray in [WHOLE.gray] * 12 + [cv2.inpaint(WHOLE.gray, mask, 3, cv2.INPAINT_TELEA)]
    ]
    assert np.isfinite(found[-2].glints_px).all()
    assert np.flatnonzero(np.isnan(found[-1].glints_px[:, 0])).tolist() == [led]


@pytest.mark.parametrize("eye_id", [0, 1])
def test_the_other_eyes_camera_is_called_swapped_and_gives_no_glints(eye_id):
    gray, truth = camera_of(1 - eye_id).labelled_frame(LOOK)
    found = Extractor(eye_id, NETWORK).extract(gray)
    assert found.swapped
    assert np.isnan(found.glints_px).all()
    assert pupil_error_px(found, truth) < 0.5


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.integers(0, 700), st.integers(0, 700), st.sampled_from([0, 10, 128, 255]), st.sampled_from([0, 1, 4, 20]))
def test_blank_and_noisy_frames_of_any_size_show_no_eye(height, width, level, noise):
    rng = np.random.default_rng(height * 1000 + width)
    gray = np.clip(rng.normal(level, noise, (height, width)), 0, 255).astype(np.uint8)
    assert Extractor(0, NETWORK).extract(gray).confidence < 0.6


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 260), st.integers(0, 260), st.integers(32, 400), st.integers(32, 400))
def test_an_eye_cut_by_the_frames_edge_is_right_or_not_confident(left, top, width, height):
    gray, truth = WHOLE
    found = Extractor(1, NETWORK).extract(gray[top : top + height, left : left + width])
    assert found.confidence < 0.6 or np.hypot(*np.add(found.pupil[:2], [left, top]) - truth.pupil[:2]) < 5


@pytest.mark.parametrize("frame", [np.zeros((64, 64, 3), np.uint8), np.zeros((64, 64)), np.zeros((1, 9000), np.uint8)])
def test_frames_of_another_kind_are_refused(frame):
    with pytest.raises(InputError, match="8-bit grey"):
        Extractor(0, NETWORK).extract(frame)


def test_a_provider_that_is_not_there_falls_back_and_says_why():
    network = Network(provider=Provider.DIRECTML)
    assert network.provider is Provider.CPU
    assert "DIRECTML" in network.fallback_reason


def test_missing_or_damaged_weights_are_named(tmp_path):
    with pytest.raises(InputError, match="weights are missing"):
        Network(tmp_path / "model.onnx")
    (tmp_path / "model.onnx").write_bytes(EXTRACTOR_ONNX.read_bytes()[:5000])
    with pytest.raises(InputError, match="cannot load"):
        Network(tmp_path / "model.onnx")


def test_resting_the_network_in_a_drifting_fixation_changes_no_measurement(monkeypatch):
    filming, calls = camera_of(0, PUPIL_CAMERAS["cam2_192"]), []
    frames = [filming.frame(Moment(np.array([1.0 * n + 100 * (n > 20), 100.0, 1000.0]))) for n in range(30)]
    always = list(map(Extractor(0, NETWORK, network_every=1).extract, frames))
    monkeypatch.setattr(NETWORK, "maps", lambda image: calls.append(1) or Network.maps(NETWORK, image))
    resting = list(map(Extractor(0, NETWORK).extract, frames))
    assert len(calls) < 15
    np.testing.assert_allclose([f.pupil[:2] for f in resting], [f.pupil[:2] for f in always], atol=0.1)
    np.testing.assert_allclose([f.glints_px for f in resting], [f.glints_px for f in always], atol=0.1)
