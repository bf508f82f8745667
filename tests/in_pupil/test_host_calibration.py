"""Calibration through the plugins, and all the ways in which a run goes wrong."""

import json
import math
import threading

import numpy as np
import pytest
from host_double.bench import ASIDE_MM, last, on, shut

from eyetrack_vr.capture import collection
from eyetrack_vr.pipeline.methods import CORNEAL
from eyetrack_vr.pipeline.plan import Choices
from eyetrack_vr.protocol.recorded import (
    Activation,
    Deactivation,
    RecordedCalibration,
    RecordedValidation,
    recorded_events,
)
from eyetrack_vr.simulation.target_sets import grid_targets_mm, hmd_eyes_targets_mm

TARGETS_MM = hmd_eyes_targets_mm()


def files(bench):
    kept = [*bench.user_dir.glob("eyetrack_vr/**/*.json"), *bench.user_dir.glob("prerecorded*")]
    return {path: path.read_bytes() for path in kept}


def recorded(bench):
    return recorded_events(note for note in on(bench.published, "notify") if note.get("record"))


def test_the_four_reasons_differ_and_reach_both_unity_and_the_window(chosen):
    answers = [chosen.calibrate(TARGETS_MM[:0]), chosen.calibrate(eye_ids=()), chosen.calibrate(late_s=500.0)]
    chosen.spoil = lambda features: features._replace(confidence=0.3)
    answers.append(chosen.calibrate())
    assert {answer["subject"] for answer in answers} == {"calibration.failed"}
    for answer, words in zip(answers, ["No targets", "No pupil data", "do not overlap", "not seen clearly"]):
        assert words in answer["reason"]
    assert chosen.status()["message"] == answers[-1]["reason"]


@pytest.mark.parametrize("shown", [0, 4, 9, 17])
def test_an_aborted_run_leaves_the_profile_active_and_unchanged(calibrated, shown):
    before = files(calibrated)
    answer = calibrated.calibrate(TARGETS_MM[:shown])
    assert answer["subject"] == "calibration.failed"
    assert (f"after {shown} of 18" if shown else "No targets") in answer["reason"]
    assert calibrated.error_deg() < 0.3 and files(calibrated) == before
    assert not [event for event in recorded(calibrated) if isinstance(event, RecordedCalibration)]


def test_a_whole_run_of_fewer_targets_replaces_the_profile_and_keeps_the_old_one(calibrated):
    assert calibrated.calibrate(grid_targets_mm(10))["subject"] == "calibration.successful"
    assert len(calibrated.status()["calibration"]["targets"]) == 9
    (old,) = calibrated.user_dir.glob("eyetrack_vr/profiles/replaced/*.json")
    assert len(json.loads(old.read_text())["report"]["targets"]) == 18


def test_a_stop_without_a_start_changes_nothing(calibrated):
    before = files(calibrated)
    assert calibrated.end_run() is None
    calibrated.show(TARGETS_MM[:2])  # as when Capture restarts in mid-run: Unity is waiting for an answer
    assert "no calibration was running" in calibrated.end_run()["reason"]
    assert calibrated.error_deg() < 0.3 and files(calibrated) == before


def test_unity_disconnects_in_mid_run(calibrated):
    before = files(calibrated)
    calibrated.begin_run()
    calibrated.show(TARGETS_MM[:12])
    calibrated.now_s += 200
    assert "given up" in last(calibrated.wear(0.1), "calibration.failed")["reason"]
    assert calibrated.error_deg() < 0.3 and files(calibrated) == before


def test_a_new_start_drops_the_run_that_was_left(chosen):
    chosen.begin_run()
    chosen.show(grid_targets_mm(14)[:7])
    assert chosen.calibrate()["subject"] == "calibration.successful"
    assert len(chosen.status()["calibration"]["targets"]) == 18


def test_gaze_goes_on_while_the_fit_runs(calibrated, monkeypatch):
    fit, release = CORNEAL.fit, threading.Event()
    monkeypatch.setattr(CORNEAL, "fit", lambda *given: release.wait(30) and fit(*given))
    calibrated.begin_run()
    calibrated.show(TARGETS_MM)
    with monkeypatch.context() as patch:
        patch.setattr(calibrated, "settle", lambda: None)
        assert calibrated.end_run() is None
        assert calibrated.error_deg() < 0.3
    release.set()
    assert last(calibrated.wear(0.1), "calibration.successful")


@pytest.mark.parametrize(
    "ref_data",
    [
        None,
        "text",
        [None, 3, {}],
        [{"mm_pos": [0, 0, 1000]}],
        [{"mm_pos": [math.nan, 0.0, 1000.0], "timestamp": 1000.0}],
        [{"mm_pos": "abc", "timestamp": 1000.0}],
        [{"mm_pos": [1.0, 2.0], "timestamp": "now"}],
        [{"mm_pos": [0.0, 0.0, 1000.0], "timestamp": 1000.0}] * 200_001,
        [{"mm_pos": [float(n), 0.0, 100.0], "timestamp": 1000.0 + n} for n in range(301)],
    ],
    ids=lambda ref_data: repr(ref_data)[:30],
)
def test_bad_targets_and_floods_get_a_reason_and_lose_nothing(calibrated, ref_data):
    before = files(calibrated)
    calibrated.begin_run(translation_eye0=None, translation_eye1=[math.nan] * 3, aspect="wide")
    calibrated.notify("calibration.add_ref_data", ref_data=ref_data)
    reason = calibrated.end_run()["reason"]
    assert ("too many" if len(ref_data or "") > 300 else "cannot be used") in reason
    assert calibrated.error_deg() < 0.3 and files(calibrated) == before


def test_a_few_bad_samples_and_missing_eye_positions_do_not_spoil_a_run(chosen):
    chosen.notify("calibration.should_start")
    chosen.notify("calibration.add_ref_data")
    chosen.notify("calibration.add_ref_data", ref_data=[{"mm_pos": [math.nan] * 3, "timestamp": 1.0}])
    chosen.show(TARGETS_MM)
    assert chosen.end_run()["subject"] == "calibration.successful"
    assert chosen.error_deg() < 0.3
    setup = last(chosen.published, "calibration.setup.v2")
    assert np.isfinite([sample["mm_pos"] for sample in setup["calib_data"]["ref_list"]]).all()


def test_a_long_run_is_thinned_evenly(chosen, monkeypatch):
    monkeypatch.setattr(collection, "MAX_DATUMS_PER_EYE", 200)
    chosen.rate_hz = 60.0
    assert chosen.calibrate()["subject"] == "calibration.successful"
    datums = last(chosen.published, "calibration.setup.v2")["calib_data"]["pupil_list"]
    assert np.diff([datum["timestamp"] for datum in datums if datum["id"] == 0]) == pytest.approx(4 / 60)


def test_one_camera_calibrates_alone(chosen):
    answer = chosen.calibrate(eye_ids=(1,))
    assert "right eye is not calibrated" in answer["warnings"][0]
    assert {gaze["topic"] for gaze in on(chosen.wear(0.5), "gaze")} == {"gaze.3d.1."}
    assert "only the left eye" in last(chosen.set(eyes="right"), "eyetrack_vr.error")["reason"]
    assert chosen.status()["eyes"] == "both"


def test_three_calibrations_are_all_recorded_and_each_applies_from_its_own_time(chosen):
    looks = []
    for chosen.seed in range(3):
        chosen.set(profile=f"P{chosen.seed}")
        chosen.calibrate(grid_targets_mm(12))
        looks.append(on(chosen.wear(0.5, ASIDE_MM), "gaze"))
    events = recorded(chosen)
    assert [type(event) for event in events] == ([Deactivation, RecordedCalibration, Activation] * 3)[1:]
    for choices, tolerance_mm in (Choices(), 1e-9), (Choices(refit=True), 3.0):
        again = {gaze["timestamp"]: gaze["gaze_point_3d"] for gaze in chosen.replay(choices)[1]}
        for gaze in (gaze for look in looks for gaze in look):
            live_mm, again_mm = np.array(gaze["gaze_point_3d"]), np.array(again[gaze["timestamp"]])
            assert np.abs(live_mm / live_mm[2] - again_mm / again_mm[2]).max() * 1000 <= tolerance_mm


def test_validation_scores_without_fitting_and_counts_gross_errors_and_loss(calibrated):
    calibrated.set(validate_next=True)
    before, targets_mm = files(calibrated), grid_targets_mm(10)
    calibrated.begin_run()
    calibrated.show(targets_mm[:4])
    true_wear = calibrated.wear
    calibrated.wear = lambda seconds, _, eye_ids: true_wear(seconds, targets_mm[5])  # 10° beside the middle one
    calibrated.show(targets_mm[4:5])
    calibrated.wear, calibrated.spoil = true_wear, shut
    calibrated.show(targets_mm[5:6])
    calibrated.spoil = lambda features: features
    calibrated.show(targets_mm[6:])
    assert calibrated.end_run()["validation"] is True

    result = last(calibrated.published, "eyetrack_vr.validation.result")
    assert result["record"] and set(result["overall"]) == {"combined", "left", "right"}
    assert result["overall"]["combined"]["accuracy_deg"] == pytest.approx(10 / 8, abs=0.15)
    assert result["overall"]["combined"]["loss_pct"] == pytest.approx(100 / 9, abs=5)
    assert files(calibrated) == before and calibrated.status()["validate_next"] is False
    assert [type(event) for event in recorded(calibrated)] == [Activation, RecordedValidation]


def test_requests_take_effect_in_the_order_in_which_they_came(calibrated):
    before, send = files(calibrated), calibrated.pupil.world.notify
    send({"subject": "eyetrack_vr.set", "profile": "default", "validate_next": True})  # it takes a while to load
    calibrated.notify("calibration.should_start")
    calibrated.show(grid_targets_mm(10))
    send({"subject": "calibration.should_stop"})
    assert last(calibrated.set(profile="next"), "eyetrack_vr.validation.result")["profile"] == "default"
    assert all(path.read_bytes() == content for path, content in before.items() if "profiles" in path.parts)


def test_a_validation_with_no_gaze_fails_and_stays_armed(chosen):
    chosen.set(validate_next=True)
    assert "Calibrate first" in chosen.calibrate()["reason"]
    assert chosen.status()["validate_next"] is True and not recorded(chosen)
