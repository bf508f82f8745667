"""What the plugins publish, and what their windows say."""

import gc
import math
import sys
from types import MappingProxyType

import cv2
import numpy as np
import pytest
from eyetrack_vr_models import EXTRACTOR_ONNX
from feature_wearer import FeatureWearer, swapped
from host_double.bench import AHEAD_MM, ASIDE_MM, CAMERA, GRAY, last, on, shut

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.capture.drawing import RED, Text
from eyetrack_vr.capture.fit_guidance import fit_advice
from eyetrack_vr.capture.world_view import WorldPanel
from eyetrack_vr.features.network import Network
from eyetrack_vr.gaze.eye_tracker import EyeTracker
from eyetrack_vr.optics.camera import upright_signs
from eyetrack_vr.optics.ellipse import Ellipse
from eyetrack_vr.optics.rig import nominal_rig
from eyetrack_vr.pipeline.eye_pipeline import EyePipeline
from eyetrack_vr.pipeline.mappers import CornealMapper
from eyetrack_vr.protocol.columns import GAZE_COLUMNS, gaze_row, pupil_columns, pupil_row
from eyetrack_vr.protocol.pupil_datums import datum_2d, features_from_datum
from eyetrack_vr.simulation.target_sets import grid_targets_mm
from eyetrack_vr.simulation.unity_parser import parse_gaze, parse_pupil
from eyetrack_vr.simulation.wearer import Moment, random_wearer

WEARER = random_wearer(0, camera=CAMERA)


def no_glints(features):
    return features._replace(glints_px=features.glints_px * np.nan)


SPOILERS = [
    lambda features: features,
    shut,
    no_glints,
    swapped,
    lambda features: features._replace(size_px=(300, 100)),
    lambda features: features._replace(pupil=Ellipse(1.0, 1.0, 400.0, 0.0, 0.0)),
    lambda features: shut(features) if features.eye_id == 0 else features,
]


@pytest.mark.parametrize("which", ["chosen", "calibrated"])
def test_unity_accepts_every_datum_whatever_the_eyes_do(request, which):
    bench = request.getfixturevalue(which)
    for bench.spoil in [shut, *SPOILERS]:
        heard = bench.wear(0.2, ASIDE_MM)
        assert sorted(datum["topic"] for datum in on(heard, "pupil"))[::4] == [
            f"pupil.{n}.{d}d" for n in "01" for d in "23"
        ]
        for datum in on(heard, "pupil"):
            pupil = parse_pupil(datum)
            assert np.isfinite([pupil.confidence, pupil.diameter_px, pupil.diameter_mm or 0, *pupil.norm_pos]).all()
        for datum in on(heard, "gaze"):
            assert (
                np.isfinite(parse_gaze(datum["topic"], datum).point_headset_mm).all() and datum["gaze_point_3d"][2] > 0
            )
            assert "".join(str(pupil["id"]) for pupil in datum["base_data"]) == datum["topic"].split(".")[2]


@pytest.mark.parametrize("eye_id", [0, 1])
def test_the_3d_fields_are_true_in_the_raw_cameras_frame(calibrated, eye_id):
    datum = on(calibrated.wear(0.5, ASIDE_MM), f"pupil.{eye_id}.3d")[-1]
    eye = WEARER[eye_id]
    pose, signs = eye.pose(Moment(ASIDE_MM)), np.array([*upright_signs(eye_id), 1])
    centre_mm = (pose.rotation_centre_mm - eye.rig.camera_mm) @ eye.rig.lens_from_upright_camera * signs
    normal = np.array(datum["circle_3d"]["normal"])
    assert degrees_between(normal, pose.optical_axis @ eye.rig.lens_from_upright_camera * signs) < 2.0
    assert degrees_between(np.array(datum["sphere"]["center"]), centre_mm) < 1.0
    assert datum["sphere"]["center"][2] == pytest.approx(centre_mm[2], rel=0.1)
    assert datum["diameter_3d"] == pytest.approx(4.0, abs=0.3)
    theta, phi = datum["theta"], datum["phi"]
    assert normal == pytest.approx([math.sin(theta) * math.cos(phi), math.cos(theta), math.sin(theta) * math.sin(phi)])
    projected_px = CAMERA.focal_px * centre_mm[:2] / centre_mm[2] + np.array(CAMERA.size_px) / 2
    assert datum["projected_sphere"]["center"] == pytest.approx(projected_px, abs=12)


@pytest.mark.parametrize("angle_rad", [-1.2, 0.0, 0.5])
def test_the_ellipse_is_in_opencvs_convention(angle_rad):
    features = (
        WEARER[0].true_features(Moment(AHEAD_MM), 0.0)._replace(pupil=Ellipse(300.0, 200.0, 200.0, 80.0, angle_rad))
    )
    ellipse = datum_2d(features)["ellipse"]
    image = cv2.ellipse(np.zeros((480, 640), np.uint8), (ellipse["center"], ellipse["axes"], ellipse["angle"]), 1, -1)
    assert image[round(200 + 95 * math.sin(angle_rad)), round(300 + 95 * math.cos(angle_rad))] == 1


def test_features_travel_at_full_precision(chosen):
    sent = []
    chosen.spoil = lambda features: sent.append(features) or features
    back = features_from_datum(MappingProxyType(on(chosen.wear(0.05), "pupil.1.3d")[0]))
    np.testing.assert_equal(tuple(back), tuple(sent[1]._replace(lights=sent[1].all_lights())))


def test_a_pose_is_solved_once_and_solving_again_gives_the_same_gaze(calibrated, monkeypatch):
    update, solved = EyeTracker.update, []
    monkeypatch.setattr(EyeTracker, "update", lambda *given: solved.append(1) or update(*given))
    heard = calibrated.wear(0.5, ASIDE_MM) + calibrated.wear(0.5, AHEAD_MM)
    assert len(solved) == 40
    mapper, again = CornealMapper(calibrated.control.session.profile), []
    for datum in on(heard, "pupil"):
        if "eyetrack_vr" in datum:
            again += mapper.map({**datum, "eyetrack_vr": {**datum["eyetrack_vr"], "model": None}})
    assert len(solved) == 80
    assert [gaze["gaze_point_3d"] for gaze in again] == [gaze["gaze_point_3d"] for gaze in on(heard, "gaze")]


def test_gaze_carries_depth_and_each_eyes_status_and_exports_them(calibrated):
    both = on(calibrated.wear(0.3, ASIDE_MM), "gaze")[-1]
    low_mm, high_mm = both["eyetrack_vr"]["distance_interval_mm"]
    assert low_mm < np.linalg.norm(ASIDE_MM) < high_mm < 2000
    assert both["norm_pos"] == pytest.approx([0.5 + 150 / 1280, 0.5 + 120 / 720], abs=0.01)
    calibrated.spoil = SPOILERS[-1]
    heard = calibrated.wear(0.1)
    row = dict(zip(GAZE_COLUMNS, gaze_row(on(heard, "gaze")[0])))
    assert (row["eye0_status"], row["eye0_pupil_diameter_mm"], row["eye1_status"]) == ("no_pupil", None, "tracking")
    row = dict(zip(pupil_columns(5), pupil_row(on(heard, "pupil.0.3d")[0], 5)))
    assert (row["eye_id"], row["glint4_y"], row["mm_from"]) == (0, None, "profile")


def test_one_blink_is_one_drop_of_confidence_and_lost_glints_are_none(calibrated):
    heard = []
    for calibrated.spoil in (SPOILERS[0], no_glints, SPOILERS[0], shut, SPOILERS[0]):
        heard += calibrated.wear(0.3)
    seen = np.array([datum["confidence"] >= 0.6 for datum in on(heard, "pupil.0.2d")])
    assert np.flatnonzero(np.diff(seen)).tolist() == [17, 23]


def test_dummy_intrinsics_are_declared_and_the_profile_still_applies(calibrated):
    calibrated.start(focal_px=None)
    assert calibrated.error_deg() < 0.3
    calibrated.set(profile="other")
    own = on(calibrated.wear(0.2), "pupil.0.3d")[-1]["eyetrack_vr"]
    assert own["stated_focal_px"] is None and "dummy" in own["mm_from"]


def test_flipping_the_preview_changes_no_number(calibrated):
    runs = []
    for flip in (False, True):
        calibrated.start()
        calibrated._rng = np.random.default_rng(1)
        for eye in calibrated.pupil.eyes:
            eye.flip = flip
        runs.append([gaze["gaze_point_3d"] for gaze in on(calibrated.wear(0.3), "gaze")])
    assert runs[0] == runs[1] != []


@pytest.mark.parametrize("step_s", [5.0, -5.0])
def test_tracking_goes_on_when_the_clock_steps(calibrated, step_s):
    calibrated.wear(0.5, ASIDE_MM)
    calibrated.clock_step_s = step_s
    gazes = on(calibrated.wear(0.5), "gaze")
    assert len(gazes) >= 9 and gazes[-1]["topic"] == "gaze.3d.01." and calibrated.error_deg() < 0.3


def test_a_long_run_holds_on_to_nothing(calibrated):
    def blocks_after(seconds):
        for _ in range(seconds // 5):
            for calibrated.spoil, eye_ids in ((SPOILERS[0], (0, 1)), (SPOILERS[0], (1,)), (shut, (0, 1))):
                calibrated.wear(0.5 if calibrated.spoil is shut else 2.25, eye_ids=eye_ids)
        calibrated.published.clear()
        gc.collect()
        return sys.getallocatedblocks()

    filled = blocks_after(45)  # by then the trace is full
    assert blocks_after(60) - filled < 600  # half a block for each pair of frames


def test_gaze_times_strictly_increase_with_cameras_out_of_step(calibrated):
    rng, first = np.random.default_rng(0), len(calibrated.published)
    frames = [(n / rate_hz + 0.002 * eye_id, eye_id) for eye_id, rate_hz in enumerate((200, 199)) for n in range(400)]
    frames = sorted(frame for frame in frames if rng.random() > 0.05)
    for time_s, eye_id in frames:
        calibrated.pupil.eyes[eye_id].turn(GRAY, calibrated.now_s + time_s)
        calibrated.pupil.world.turn()
    gazes = on(calibrated.published[first:], "gaze")
    used = [(pupil["id"], pupil["timestamp"]) for gaze in gazes for pupil in gaze["base_data"]]
    assert (np.diff([gaze["timestamp"] for gaze in gazes]) > 0).all()
    assert len(frames) - 3 <= len(set(used)) == len(used)


def test_tracking_resumes_after_the_cameras_drop_out_and_the_gap_is_loss(calibrated):
    targets_mm = grid_targets_mm(10)
    calibrated.set(validate_next=True)
    calibrated.begin_run()
    calibrated.show(targets_mm)
    calibrated.show(np.tile(targets_mm, (2, 1))[:10], eye_ids=())  # 5 s
    calibrated.show(targets_mm[1:2])
    calibrated.end_run()
    result = last(calibrated.published, "eyetrack_vr.validation.result")
    assert result["overall"]["combined"]["loss_pct"] == pytest.approx(50, abs=5)
    assert result["targets"][-1]["measures"]["combined"]["accuracy_deg"] < 0.3


@pytest.mark.parametrize(
    ("slip_mm", "spoil", "advice"),
    [
        ((0.0, 0.0, 0.0), SPOILERS[0], ["Good fit"] * 2),
        ((0.0, -7.0, 0.0), SPOILERS[0], ["Raise the headset"] * 2),
        ((7.0, 0.0, 0.0), SPOILERS[0], ["Move the lenses farther apart", "Move the lenses closer together"]),
        ((0.0, 0.0, -9.0), SPOILERS[0], ["Bring the lenses closer"] * 2),
        (
            (0.0, 0.0, 0.0),
            lambda f: f._replace(glints_px=f.glints_px * [[1], [1], [1], [np.nan], [np.nan]]),
            ["Two LEDs"] * 2,
        ),
        ((0.0, 0.0, 0.0), shut, ["No pupil"] * 2),
        ((0.0, 0.0, 0.0), SPOILERS[3], ["The eye cameras are swapped"] * 2),
    ],
)
def test_fit_guidance(calibrated, slip_mm, spoil, advice):
    calibrated.slip_mm, calibrated.spoil = slip_mm, spoil
    reports = on(calibrated.wear(2.2), "notify.eyetrack_vr.eye.status")[-2:]
    assert [report["advice"][0][: len(words)] for report, words in zip(reports, advice)] == advice


@pytest.mark.parametrize("camera", ["cam1_640", "cam2_192", "cam3_192"])
def test_before_any_calibration_every_clear_eye_fits_and_is_confident(camera):
    network = Network()
    for seed in range(5):
        for features in FeatureWearer(seed, camera).hold(Moment(AHEAD_MM)):
            seen, glintless = (
                EyePipeline(features.eye_id, network).follow(one) for one in (features, no_glints(features))
            )
            assert fit_advice([seen], network.rig, knows_rig=False) in (["Good fit"], ["Two LEDs hidden"])
            assert min(datum["confidence"] for datum in seen.datums + glintless.datums) > 0.8


@pytest.mark.parametrize(("roll_deg", "unit"), [(0, "Vive add-on, 120 Hz"), (180, "Vive add-on, 200 Hz")])
def test_both_generations_are_named_and_guided_at_once_whatever_rig_was_learnt(roll_deg, unit):
    network, eye = Network(), random_wearer(1, rig=nominal_rig().rolled(np.radians(roll_deg)))[0]
    for slip_mm, advice in (((0, 0, 0), "Good fit"), ((-13, 0, 0), "Move the lenses closer together")):
        pipeline = EyePipeline(0, network, rig=nominal_rig().rolled(np.radians(roll_deg + 180)))
        tracked = pipeline.follow(eye.true_features(Moment(AHEAD_MM, slip_mm=slip_mm), 0.0))
        assert tracked.datums[1]["eyetrack_vr"]["mounting"]["unit"] == unit
        assert fit_advice([tracked], pipeline.rig, knows_rig=pipeline.knows_rig)[0] == advice


def words_shown(bench, colour=None):
    panel = WorldPanel(bench.control.dispatcher)
    panel.update(on(bench.wear(1.1), "gaze"))
    drawing = panel.drawing("Corneal", 1280, 720)
    return " ".join(shape.words for shape in drawing if isinstance(shape, Text) and colour in (None, shape.colour))


def test_the_world_window_shows_what_is_active_and_keeps_the_two_errors_apart(calibrated):
    assert "Detector: eyetrack_vr" in words_shown(calibrated) and "Validation" not in words_shown(calibrated)
    calibrated.set(validate_next=True)
    calibrated.calibrate(grid_targets_mm(10))
    assert all(
        words in words_shown(calibrated) for words in ("Profile default", "Validation: accuracy 0.", "Calibration: 0.")
    )


def test_a_gpu_that_fails_falls_back_visibly(calibrated):
    calibrated.set(provider="directml", show_panel=False)
    assert "DIRECTML failed, so the CPU is used" in words_shown(calibrated, RED)
    assert calibrated.error_deg() < 0.3


def test_bad_weights_leave_the_stock_detector_on_with_a_lasting_message(calibrated, tmp_path):
    (tmp_path / "mine.onnx").write_text("not a network")
    calibrated.set(weights=str(tmp_path / "mine.onnx"))
    calibrated.wear(5.0)
    assert "mine.onnx" in words_shown(calibrated, RED) and "Detector: stock" in words_shown(calibrated)
    assert {datum["method"] for datum in on(calibrated.wear(0.1), "pupil")} == {"2d c++", "pye3d"}
    (tmp_path / "good.onnx").write_bytes(EXTRACTOR_ONNX.read_bytes())
    calibrated.set(weights=str(tmp_path / "good.onnx"))
    assert not words_shown(calibrated, RED) and calibrated.error_deg() < 0.3


def test_a_missing_onnxruntime_names_the_fix(idle, monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    idle.start()
    idle.notify("start_plugin", name="HeadsetChoreography")
    assert "Install eyetrack_vr again" in words_shown(idle, RED)
    assert {datum["method"] for datum in on(idle.wear(0.1), "pupil")} == {"2d c++", "pye3d"}


def test_pauses_between_frames_do_not_place_the_eye_anew():
    features = FeatureWearer(0).hold(Moment(AHEAD_MM))[0]
    pipeline = EyePipeline(features.eye_id, Network())
    pipeline.follow(features)
    tracker = pipeline._tracker
    for second in range(1, 10):
        pipeline.follow(features._replace(timestamp_s=features.timestamp_s + 3 * second))
    assert pipeline._tracker is tracker
