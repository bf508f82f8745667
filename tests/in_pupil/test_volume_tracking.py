"""The scene-volume gazers' core, on simulated wearers whose cameras, corneas and kappa it knows nothing of."""

from functools import lru_cache
from itertools import groupby

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.volume.calibration import calibrate
from eyetrack_vr.gaze.volume.model import Method
from eyetrack_vr.gaze.volume.params import from_params, to_params
from eyetrack_vr.gaze.volume.tracker import VolumeTracker
from eyetrack_vr.gaze.volume.types import EyeSample
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.optics.forward import image_eye
from eyetrack_vr.pipeline.volume import VolumeMapper
from eyetrack_vr.simulation.target_sets import grid_targets_mm, hmd_eyes_targets_mm, volume_training_targets_mm
from eyetrack_vr.simulation.unity_parser import parse_gaze
from eyetrack_vr.simulation.wearer import Moment, random_wearer

WEARER = random_wearer(3, camera=PUPIL_CAMERAS["cam1_640"])
UNITY_EYES_MM = {eye_id: eye.display.unity_eye_headset_mm for eye_id, eye in enumerate(WEARER)}
RATE_HZ = 50
both_methods = pytest.mark.parametrize("method", list(Method))


@lru_cache(maxsize=None)
def reading(eye_id, target_mm):
    eye = WEARER[eye_id]
    pose = eye.pose(Moment(np.array(target_mm)))
    centre_px = image_eye(eye.rig, eye.camera, eye.anatomy, pose).pupil_ellipse_px()[:2]
    return np.append(centre_px / eye.camera.size_px, pose.optical_axis @ eye.rig.lens_from_upright_camera)


def looking(targets_mm, start_s=0.0, frames=10, eye_ids=(0, 1), noise=1e-4):
    rng = np.random.default_rng(0)
    return [
        EyeSample(eye_id, start_s + index + frame / RATE_HZ, 1.0, reading(eye_id, tuple(mm)) + rng.normal(0, noise, 5))
        for index, mm in enumerate(targets_mm)
        for frame in range(frames)
        for eye_id in eye_ids
    ]


def fit(method, targets_mm=None, samples=None, sent_aspect=0.9, **options):
    targets_mm = hmd_eyes_targets_mm() if targets_mm is None else targets_mm
    references = [
        Reference(index + offset_s, mm / [1, sent_aspect, 1])
        for index, mm in enumerate(targets_mm)
        for offset_s in (0, 0.2)
    ]
    options.setdefault("unity_eyes_headset_mm", UNITY_EYES_MM)
    return calibrate(method, references, looking(targets_mm) if samples is None else samples, **options)


default_fit = lru_cache(maxsize=None)(fit)


def track(model, samples):
    tracker = VolumeTracker(model)
    return [tracker.gaze(time_s, list(group)) for time_s, group in groupby(samples, lambda one: one.timestamp_s)]


def errors(calibration, targets_mm, **options):
    """The mean error in degrees and in dioptres."""
    gazes = track(calibration.model, looking(targets_mm, **options))
    points_mm = np.array([gaze.point_mm for gaze in gazes])
    true_mm = np.array([targets_mm[int(gaze.timestamp_s)] for gaze in gazes])
    return degrees_between(points_mm, true_mm).mean(), np.abs(1000 / points_mm[:, 2] - 1000 / true_mm[:, 2]).mean()


@both_methods
@pytest.mark.parametrize("depth_mm", [400, 800, 1400, 4000])
def test_gaze_is_right_between_and_beyond_the_depths_of_hmd_eyes(method, depth_mm):
    assert default_fit(method).report.aspect == pytest.approx(0.9, abs=1e-4)
    angle_deg, dioptres = errors(default_fit(method), grid_targets_mm(10, depth_mm))
    assert angle_deg < 0.3
    assert dioptres < 0.12


@both_methods
def test_the_eyes_are_found_behind_a_camera_of_unknown_place(method):
    camera_mm = np.array([15.0, -25.0, 20.0])
    targets_mm = volume_training_targets_mm()
    found = fit(method, targets_mm - camera_mm, looking(targets_mm), 1.0, unity_eyes_headset_mm=None)
    expected_mm = np.array(list(UNITY_EYES_MM.values())) - camera_mm
    assert found.model.origins_mm[:, :2] == pytest.approx(expected_mm[:, :2], abs=4)
    assert (found.report.aspect, found.report.warnings) == (1.0, [])


@both_methods
def test_one_plane_still_gives_depth_and_a_square_grid_gives_the_aspect(method):
    found = fit(method, grid_targets_mm(15))
    assert found.report.aspect == pytest.approx(0.9, abs=1e-4)
    assert errors(found, grid_targets_mm(8, 500))[1] < 0.15


def test_an_aspect_that_the_layout_hides_is_reported():
    (warning,) = fit(Method.GEOMETRIC, volume_training_targets_mm()).report.warnings
    assert "divided y by 0.9" in warning


@both_methods
def test_three_stray_targets_are_dropped_and_named(method):
    looked_mm = hmd_eyes_targets_mm()
    looked_mm[[3, 7, 14]] = [-150, 0, 1000]
    found = fit(method, samples=looking(looked_mm))
    assert [warning.split(": ")[1] for warning in found.report.warnings] == ["4, 8, 15."] * 2
    assert errors(found, grid_targets_mm(10))[0] < 0.4


@both_methods
@pytest.mark.parametrize("stare", [True, False])
def test_fifteen_stray_targets_fail(method, stare):
    looked_mm = hmd_eyes_targets_mm()
    looked_mm[3:] = looked_mm[0] if stare else np.random.default_rng(1).permutation(looked_mm[3:])
    with pytest.raises(InputError, match="did not follow"):
        fit(method, samples=looking(looked_mm))


@both_methods
def test_the_reported_error_is_that_on_new_targets_and_many_misses_are_poor(method):
    looked_mm = hmd_eyes_targets_mm()
    assert default_fit(method).report.error_deg < 0.5 and not default_fit(method).report.poor
    strays_rad = np.radians(np.random.default_rng(0).normal(0, 1.6, (18, 2)))
    looked_mm[:, :2] += strays_rad * looked_mm[:, 2:]
    report, stray_deg = fit(method, samples=looking(looked_mm)).report, np.degrees(np.hypot(*strays_rad.T)).mean()
    assert report.poor and stray_deg * 0.9 < report.error_deg < stray_deg * 1.6


@both_methods
def test_params_of_version_1_open_and_gain_a_report(method):
    params = {**to_params(default_fit(method)), "version": 1, "aspect": 0.9, "warnings": []}
    del params["report"]
    assert from_params(params).report.error_deg == pytest.approx(default_fit(method).report.error_deg)


def test_each_lack_of_data_has_its_own_reason():
    targets_mm = hmd_eyes_targets_mm()
    cases = {
        Failure.NO_PUPILS: [],
        Failure.CLOCKS_APART: looking(targets_mm, start_s=500.0),
        Failure.LOW_CONFIDENCE: [sample._replace(confidence=0.3) for sample in looking(targets_mm)],
    }
    for failure, samples in cases.items():
        with pytest.raises(CalibrationError) as raised:
            fit(Method.REGRESSION, samples=samples)
        assert raised.value.failure is failure


@both_methods
def test_one_eye_calibrates_alone(method):
    found = fit(method, samples=looking(hmd_eyes_targets_mm(), eye_ids=[1]))
    assert "right eye is not calibrated" in found.report.warnings[0]
    assert errors(found, grid_targets_mm(10))[0] < 0.4


@both_methods
def test_a_lost_eye_leaves_direction_and_depth_in_place(method):
    samples = looking([[80.0, -50.0, 700.0]], frames=20)
    samples[20::2] = [sample._replace(confidence=0.0, reading=np.zeros(5)) for sample in samples[20::2]]
    gazes = track(default_fit(method).model, samples)
    before, after = gazes[9], gazes[-1]
    assert (list(before.rays), list(after.rays), after.confidence) == ([0, 1], [1], 1.0)
    assert degrees_between(before.point_mm, after.point_mm) < 0.5
    assert after.point_mm[2] == pytest.approx(before.point_mm[2])


def test_the_filter_steadies_depth_and_lets_go_at_a_saccade():
    model = default_fit(Method.GEOMETRIC).model
    samples = looking([[0.0, 0.0, 1500.0], [100.0, 0.0, 600.0]], frames=RATE_HZ, noise=1e-4)
    depths_mm = np.array([gaze.point_mm[2] for gaze in track(model, samples)])
    raw = model.binocular.estimate(np.array([sample.reading for sample in samples]).reshape(-1, 2, 5))
    raw_mm = model.points_mm(raw)[:, 2]
    assert depths_mm[10:RATE_HZ].std() < 0.5 * raw_mm[10:RATE_HZ].std()
    assert depths_mm[RATE_HZ] == pytest.approx(raw_mm[RATE_HZ])


@both_methods
def test_readings_unlike_any_in_the_calibration_are_doubted(method):
    samples = looking([[0.0, 0.0, 1000.0]])
    wild = [one._replace(reading=one.reading + one.eye_id * np.array([0, 0.3, 0, 0.5, 0])) for one in samples]
    usual, strange = (track(default_fit(method).model, s)[-1] for s in (samples, wild))
    assert usual.confidence == 1.0
    assert strange.confidence < 0.6


@both_methods
@settings(derandomize=True, max_examples=30, deadline=None)
@given(values=st.lists(st.floats(-2, 2), min_size=10, max_size=10))
def test_any_reading_gives_a_finite_point_in_front(method, values):
    readings = np.reshape(values, (2, 5)) + [0, 0, 0, 0, 0.0123]
    samples = [EyeSample(eye_id, 0.0, 1.0, readings[eye_id]) for eye_id in (0, 1)]
    (gaze,) = track(default_fit(method).model, samples)
    assert np.isfinite([*gaze.point_mm, gaze.sd_deg, gaze.confidence]).all()
    assert gaze.point_mm[2] > 0
    assert gaze.distance_interval_mm[0] <= gaze.distance_interval_mm[1]


@both_methods
def test_stored_params_give_the_same_gaze(method):
    restored = from_params(msgpack.unpackb(msgpack.packb(to_params(default_fit(method)))))
    samples = looking(grid_targets_mm(10)[:2])
    expected = [gaze.point_mm for gaze in track(default_fit(method).model, samples)]
    found = [gaze.point_mm for gaze in track(restored.model, samples)]
    assert np.array(found) == pytest.approx(np.array(expected), abs=1e-3)


@both_methods
@pytest.mark.parametrize(
    "right_confidence, chosen, eye_ids", [(1.0, [0, 1], [0, 1]), (0.1, [0, 1], [1]), (1.0, [0], [0])]
)
def test_unity_reads_the_gaze_and_base_data_names_the_eyes_used(method, right_confidence, chosen, eye_ids):
    mapper = VolumeMapper(default_fit(method).model, chosen)
    target_mm, gazes = np.array([90.0, -60.0, 1000.0]), []
    for eye_id, time_s, _, values in looking([target_mm], frames=1):
        flat = {"id": eye_id, "timestamp": time_s, "confidence": [right_confidence, 1.0][eye_id]}
        flat["norm_pos"] = values[:2].tolist()
        gazes += mapper.map(flat) + mapper.map({**flat, "circle_3d": {"normal": values[2:].tolist()}})
    (gaze,) = msgpack.unpackb(msgpack.packb(gazes))
    assert degrees_between(parse_gaze(gaze["topic"], gaze).point_headset_mm, target_mm) < 0.3
    assert [datum["id"] for datum in gaze["base_data"]] == eye_ids


@pytest.mark.parametrize("change, word", [({"version": 99}, "version 99"), ({"readings": [1.0]}, "damaged")])
def test_foreign_params_are_refused(change, word):
    with pytest.raises(InputError, match=word):
        from_params({**to_params(default_fit(Method.GEOMETRIC)), **change})
