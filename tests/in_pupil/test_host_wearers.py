"""Whose calibration maps whose eyes: new names, crashes, other wearers, and what runs and looks may change."""

import json

import numpy as np
import pytest
from host_double.bench import AHEAD_MM, ASIDE_MM, last, on

from eyetrack_vr.gaze import wearer_check
from eyetrack_vr.pipeline.plan import Choices
from eyetrack_vr.simulation.target_sets import grid_targets_mm, hmd_eyes_targets_mm

GRID_MM, OTHER = grid_targets_mm(12), 3
VOLUME_GAZERS = ["RegressionVolumeGazer", "GeometricVolumeGazer"]


def saved(bench, name="default"):
    return (bench.user_dir / f"eyetrack_vr/profiles/{name}.json").read_text()


def confidences(messages):
    return [gaze["confidence"] for gaze in on(messages, "gaze")]


def look(bench, subject, target_mm=AHEAD_MM, **fields):
    heard = bench.notify(subject, **fields) + bench.wear(2.1, target_mm)
    (result,) = on(heard, "notify.eyetrack_vr.look.result")
    return result


def aside_mm(degrees, distance_mm=1000.0):
    return distance_mm * np.array([np.tan(np.radians(degrees)), 0.0, 1.0])


def test_a_recording_has_no_gaze_from_a_new_name_until_that_persons_targets(calibrated):
    calibrated.wear(0.5)
    calibrated.set(profile="next")
    named_s, calibrated.seed = calibrated.now_s, OTHER
    calibrated.wear(1.0)
    calibrated.calibrate(GRID_MM)
    calibrated.wear(0.5)
    plan, gazes = calibrated.replay()
    assert [stage.calibration.name for stage in plan.stages] == ["default", "next"] and "gave up" in plan.warnings[0]
    for gaze in gazes:
        time_s = gaze["timestamp"]
        assert gaze["eyetrack_vr"]["profile"] == ("default" if time_s <= named_s else "next")
        assert not named_s < time_s <= named_s + 1.0


@pytest.mark.parametrize("gazer", VOLUME_GAZERS)
def test_a_scene_volume_calibration_belongs_to_its_name_and_survives_an_abort_and_a_crash(chosen, gazer):
    chosen.set(gazer=gazer, profile="first")
    answer = chosen.calibrate()
    assert answer["error_deg"] < 0.6 and not answer["poor"]
    assert "after 9 of 18" in chosen.calibrate(hmd_eyes_targets_mm()[:9])["reason"]
    chosen.set(profile="second")
    assert chosen.error_deg() is None
    chosen.set(profile="first")
    assert chosen.error_deg() < 1.0
    chosen.start()  # Pupil now keeps the gazer of "first" in its own settings
    chosen.set(profile="second")
    chosen.crash()
    chosen.start()
    assert chosen.status()["profile"] == "second" and chosen.error_deg() is None


def test_after_a_crash_our_detector_and_profile_are_back_and_say_so(chosen):
    chosen.calibrate(GRID_MM)
    chosen.crash()
    chosen.start()
    assert "did not close properly" in chosen.status()["message"] and chosen.error_deg() < 0.3
    chosen.start()
    assert chosen.status()["message"] == ""


def test_another_wearer_loses_confidence_unasked_and_until_it_is_settled(calibrated):
    assert min(confidences(calibrated.wear(7.0))) > 0.9
    calibrated.seed = OTHER
    calibrated.wear(6.0)
    heard = calibrated.wear(0.5)
    assert max(confidences(heard)) < 0.6
    assert {eye["status"] for eye in on(heard, "gaze")[-1]["eyetrack_vr"]["eyes"].values()} == {"other_wearer"}
    assert np.isfinite(on(heard, "pupil.0.3d")[-1]["eyetrack_vr"]["glints_px"]).any()
    assert calibrated.status()["wearer_in_doubt"] and "do not match" in calibrated.status()["message"]

    # Neither a new choice, a recentring, a check nor a validation passes for this wearer.
    calibrated.set(profile="default", eyes="left")
    calibrated.set(eyes="both", validate_next=True)
    assert not look(calibrated, "eyetrack_vr.recentre", force=True)["successful"]
    look(calibrated, "eyetrack_vr.check")
    calibrated.calibrate(GRID_MM)
    result = last(calibrated.published, "eyetrack_vr.validation.result")
    assert result["gaze_withheld"] and result["overall"]["combined"]["accuracy_deg"] > 1.0
    assert max(confidences(calibrated.wear(0.5))) < 0.6

    live = {gaze["timestamp"]: gaze["confidence"] >= 0.6 for gaze in on(calibrated.published, "gaze")}
    again = {gaze["timestamp"]: gaze["confidence"] >= 0.6 for gaze in calibrated.replay()[1]}
    assert sum(live[time_s] != usable for time_s, usable in again.items()) <= 1


@pytest.mark.parametrize("by", ["check", "validation", "calibration"])
def test_a_false_alarm_is_settled(calibrated, monkeypatch, by):
    with monkeypatch.context() as patch:
        patch.setattr(wearer_check, "mismatch", lambda *_: 2.0)
        calibrated.wear(6.0)
    assert max(confidences(calibrated.wear(0.5))) < 0.6
    calibrated.set(validate_next=by == "validation")
    look(calibrated, "eyetrack_vr.check") if by == "check" else calibrated.calibrate(GRID_MM)
    assert min(confidences(calibrated.wear(6.0))) > 0.9
    assert not calibrated.status()["wearer_in_doubt"] and calibrated.status()["message"] == ""


def test_another_persons_run_is_saved_under_a_new_name(calibrated):
    before, calibrated.seed = saved(calibrated), OTHER
    answer = calibrated.calibrate()
    assert answer["record"] and answer["profile"] == "default (2)" and "'default (2)'" in answer["warnings"][-1]
    assert answer["earlier"]["another_wearer"] and max(answer["earlier"]["misses_deg"].values()) > 1.5
    assert saved(calibrated) == before and json.loads(saved(calibrated, "default (2)"))["name"] == "default (2)"
    calibrated.start()
    assert calibrated.status()["profile"] == "default (2)" and calibrated.error_deg() < 0.3


def test_the_same_persons_run_replaces_the_profile_which_can_be_undone(calibrated):
    before, calibrated.slip_mm = saved(calibrated), (2.0, 3.0, -3.0)
    answer = calibrated.calibrate(GRID_MM)
    assert answer["profile"] == "default" and max(answer["earlier"]["misses_deg"].values()) < 0.4
    after = saved(calibrated)
    assert last(calibrated.notify("eyetrack_vr.undo_calibration"), "calibration.result.v2")["record"]
    assert saved(calibrated) == before != after and len(calibrated.status()["calibration"]["targets"]) == 18
    assert [path.read_text() for path in calibrated.user_dir.glob("eyetrack_vr/profiles/replaced/*")] == [after]
    assert "no earlier" in last(calibrated.notify("eyetrack_vr.undo_calibration"), "eyetrack_vr.error")["reason"]


def test_a_run_and_a_look_belong_to_the_profile_under_which_they_began(calibrated):
    calibrated.set(profile="second")
    calibrated.seed, first = OTHER, saved(calibrated)
    calibrated.begin_run()
    calibrated.show(GRID_MM)
    calibrated.set(profile="default")
    answer = calibrated.end_run()
    assert (answer["profile"], answer["in_use"], saved(calibrated)) == ("second", False, first)
    assert {stage.calibration.name for stage in calibrated.replay()[0].stages} == {"default"}

    calibrated.seed, second = 0, saved(calibrated, "second")
    calibrated.notify("eyetrack_vr.recentre")
    calibrated.wear(1.0, aside_mm(1.0))
    calibrated.set(profile="second")
    assert last(calibrated.wear(1.1), "eyetrack_vr.look.result")["profile"] == "default"
    assert saved(calibrated, "second") == second and not calibrated.status()["recentred"]
    assert json.loads(saved(calibrated))["eyes"]["0"]["recentre_deg"] == pytest.approx([-1.0, 0.0], abs=0.15)


@pytest.mark.parametrize(
    "looked_mm, fields, words",
    [(aside_mm(5.0), {}, "3° at most"), (aside_mm(0.0, 500.0), {"force": True}, "did not converge")],
)
def test_a_recentring_on_something_else_is_refused(calibrated, looked_mm, fields, words):
    before = saved(calibrated)
    assert words in look(calibrated, "eyetrack_vr.recentre", looked_mm, **fields)["reason"]
    assert saved(calibrated) == before and calibrated.error_deg() < 0.3


def test_a_large_recentring_needs_force_is_named_and_can_be_left_out(calibrated):
    assert look(calibrated, "eyetrack_vr.recentre", aside_mm(5.0), force=True)["successful"]
    assert calibrated.error_deg() == pytest.approx(5.0, abs=0.3)
    assert "shifts the gaze by 5." in calibrated.replay()[0].warnings[0]
    point_mm = np.array(calibrated.replay(Choices(recentrings=False))[1][-1]["gaze_point_3d"])
    assert point_mm[:2] / point_mm[2] == pytest.approx(ASIDE_MM[:2] / ASIDE_MM[2], abs=0.005)


def test_there_is_no_recentring_during_a_run(calibrated):
    before = saved(calibrated)
    calibrated.notify("eyetrack_vr.recentre")
    calibrated.begin_run()
    assert "under way" in last(calibrated.published, "eyetrack_vr.look.result")["reason"]
    assert "under way" in look(calibrated, "eyetrack_vr.recentre", aside_mm(1.0))["reason"]
    assert saved(calibrated) == before


@pytest.mark.parametrize("targets_mm, shown", [(GRID_MM, 1), (GRID_MM, 6), (hmd_eyes_targets_mm(), 7)])
def test_the_repeat_of_an_aborted_validation_is_a_validation(calibrated, targets_mm, shown):
    before = saved(calibrated)
    calibrated.set(validate_next=True)
    # Six targets of a layout that Capture has not seen cannot be told from a whole run.
    assert (calibrated.calibrate(targets_mm[:shown])["subject"] == "calibration.failed") == (shown != 6)
    assert calibrated.calibrate(targets_mm)["validation"] and saved(calibrated) == before
    assert not calibrated.status()["validate_next"]


def test_a_validation_on_the_first_of_the_calibrations_targets_counts_when_it_is_repeated(calibrated):
    calibrated.set(validate_next=True)
    answers = [calibrated.calibrate(hmd_eyes_targets_mm()[:6])["subject"] for _ in range(2)]
    assert answers == ["calibration.failed", "calibration.successful"]


def test_one_target_held_for_long_is_a_validation_and_the_next_run_a_calibration(calibrated):
    calibrated.set(validate_next=True)
    calibrated.begin_run()
    calibrated.show([GRID_MM[0]] * 12)
    assert calibrated.end_run()["validation"] and calibrated.calibrate(GRID_MM)["error_deg"] < 0.3


def test_a_run_that_begins_before_the_validations_result_is_not_fitted(calibrated):
    before = saved(calibrated)
    calibrated.set(validate_next=True)
    calibrated.begin_run()
    calibrated.show(GRID_MM)
    calibrated.notify("calibration.should_stop", record=True)
    assert calibrated.calibrate(grid_targets_mm(10))["validation"] and saved(calibrated) == before
    assert len(on(calibrated.published, "notify.eyetrack_vr.validation.result")) == 2
    assert len(calibrated.replay()[0].stages) == 1


def test_a_client_can_state_its_purpose_its_targets_and_an_abort(calibrated):
    before = saved(calibrated)
    for start, stop, shown, subject in [
        ({"validation": True, "target_count": 2}, {}, 2, "calibration.successful"),
        ({"validation": False, "target_count": 18}, {}, 9, "calibration.failed"),
        ({"validation": False}, {"aborted": True}, 9, "calibration.failed"),
    ]:
        calibrated.begin_run(**start)
        calibrated.show(GRID_MM[:shown])
        calibrated.notify("calibration.should_stop", record=True, **stop)
        assert last(calibrated.wear(0.25), "calibration.successful", "calibration.failed")["subject"] == subject
    assert saved(calibrated) == before and len(calibrated.replay()[0].stages) == 1
    calibrated.begin_run(validation=False, target_count=12)
    calibrated.show(hmd_eyes_targets_mm()[:12])
    assert calibrated.end_run()["error_deg"] < 0.3


@pytest.mark.parametrize("validating", [False, True])
@pytest.mark.parametrize("step_s", [-2.0, 2.0, -36000.0])
def test_a_run_that_a_step_of_the_clock_spoils_fails_for_that_reason(calibrated, validating, step_s):
    before = saved(calibrated)
    calibrated.set(validate_next=validating)
    calibrated.begin_run()
    calibrated.show(GRID_MM[:4])
    calibrated.clock_step_s = step_s
    calibrated.show(GRID_MM[4:])
    assert "clock stepped" in calibrated.end_run()["reason"]
    assert last(calibrated.published, "eyetrack_vr.clock.step")["step_s"] == pytest.approx(step_s)
    # Unity has not synchronised again, and then it has.
    assert "did not follow" in calibrated.calibrate(GRID_MM, late_s=-step_s)["reason"]
    assert saved(calibrated) == before and not last(calibrated.published, "eyetrack_vr.validation.result")
    assert {gaze["topic"] for gaze in on(calibrated.wear(0.5), "gaze")} == {"gaze.3d.01."}
    calibrated.set(validate_next=True)
    assert calibrated.calibrate(GRID_MM)["validation"]


def test_frames_that_the_detector_skips_are_loss_in_a_validation(calibrated, monkeypatch):
    for eye in calibrated.pupil.eyes:
        detection = next(plugin for plugin in eye if hasattr(plugin, "detection")).detection

        def every_other(gray, time_s, *rest, track=detection._track):
            return track(gray, time_s, *rest) if round(time_s * calibrated.rate_hz) % 2 else (None, 0.0)

        monkeypatch.setattr(detection, "_track", every_other)
    calibrated.rate_hz = 60.0
    calibrated.set(validate_next=True)
    calibrated.calibrate(GRID_MM)
    result = last(calibrated.published, "eyetrack_vr.validation.result")
    assert result["rate_hz"] == pytest.approx(60.0)
    assert [one["loss_pct"] for one in result["overall"].values()] == pytest.approx([50.0] * 3, abs=4)


def test_a_slow_fit_is_one_calibration(chosen):
    chosen.calibrate(GRID_MM)
    last(chosen.published, "calibration.result.v2")["timestamp"] += 45.0
    chosen.now_s += 45.0
    chosen.wear(0.2)
    assert [stage.origin for stage in chosen.replay()[0].stages] == ["fitted in Capture"]
