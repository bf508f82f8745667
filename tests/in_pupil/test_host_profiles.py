"""Choosing, restarting and recentring."""

import numpy as np
import pytest
from host_double.bench import AHEAD_MM, ASIDE_MM, last, on
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eyetrack_vr.capture.settings import Settings


def methods(bench):
    return {datum["method"] for datum in on(bench.wear(0.2), "pupil")}


OUR_METHODS, STOCK_METHODS = {"eyetrack_vr 2d", "eyetrack_vr 3d"}, {"2d c++", "pye3d"}


def test_capture_is_stock_until_we_are_chosen_and_after_we_are_left(idle):
    idle.start()
    assert methods(idle) == STOCK_METHODS
    idle.notify("start_plugin", name="HeadsetChoreography")
    assert methods(idle) == OUR_METHODS
    idle.notify("start_plugin", name="HMD3DChoreographyPlugin")  # as Unity does before every calibration
    assert methods(idle) == OUR_METHODS
    idle.notify("start_plugin", name="ScreenMarkerChoreographyPlugin")
    assert methods(idle) == STOCK_METHODS
    idle.notify("start_plugin", name="HMD3DChoreographyPlugin")
    assert methods(idle) == STOCK_METHODS and idle.control is None


def test_the_stock_gazer_brings_the_stock_detectors_and_ours_comes_back_calibrated(calibrated):
    calibrated.set(gazer="GazerHMD3D")
    assert methods(calibrated) == STOCK_METHODS
    assert calibrated.calibrate()["gazer_class_name"] == "GazerHMD3D"
    calibrated.start()
    assert methods(calibrated) == STOCK_METHODS
    calibrated.set(gazer="CornealGazer")
    assert calibrated.error_deg() < 0.3


def test_pupils_own_detection_switch_is_obeyed(chosen):
    chosen.notify("pupil_detector.set_enabled", value=False)
    assert methods(chosen) == set()
    chosen.notify("pupil_detector.set_enabled", value=True)
    assert methods(chosen) == OUR_METHODS


@pytest.mark.parametrize("app", ["capture", "service"])
@pytest.mark.parametrize("gazer", ["CornealGazer", "RegressionVolumeGazer"])
def test_gaze_resumes_after_a_restart(idle, app, gazer):
    idle.start(app)
    if app == "capture":  # in Service, being installed is the choice
        idle.notify("start_plugin", name="HeadsetChoreography")
    idle.set(gazer=gazer, profile="P 07")
    assert idle.calibrate()["gazer_class_name"] == gazer
    before_deg, idle.target_mm = idle.error_deg(), AHEAD_MM
    idle.start(app)
    assert idle.status()["profile"] == "P 07"
    assert before_deg < 1.0 and idle.error_deg() == pytest.approx(
        before_deg, abs=0.1 if gazer == "CornealGazer" else 0.5
    )


def test_a_new_name_stops_the_last_persons_gaze_and_keeps_it_out_of_recordings(calibrated):
    assert len(list(calibrated.user_dir.glob("prerecorded*"))) == 2
    calibrated.set(profile="next")
    assert calibrated.error_deg() is None and not list(calibrated.user_dir.glob("prerecorded*"))
    calibrated.seed = 1
    calibrated.calibrate()
    calibrated.seed = 0
    calibrated.set(profile="default")
    assert calibrated.error_deg() < 0.3 and calibrated.status()["profiles"] == ["default", "next"]
    assert not [note for note in calibrated.published if note.get("record") and "profiles" in note]
    assert [path.name for path in calibrated.user_dir.glob("prerecorded*")] == ["prerecorded_calibration_result"]


@pytest.mark.parametrize("content", ["{", '{"format": "other"}', '{"format": "eyetrack_vr.profile", "version": 99}'])
def test_an_unreadable_profile_is_refused_and_left_alone(calibrated, content):
    path = calibrated.user_dir / "eyetrack_vr/profiles/odd.json"
    path.write_text(content)
    assert "odd.json" in last(calibrated.set(profile="odd", eyes="left"), "eyetrack_vr.error")["reason"]
    status = calibrated.status()
    assert (status["profile"], status["eyes"], path.read_text()) == ("default", "both", content)
    assert calibrated.error_deg() < 0.3


def test_a_calibration_that_cannot_be_saved_is_used_and_says_so(calibrated):
    path = calibrated.user_dir / "eyetrack_vr/profiles/default.json"
    path.write_text("{")
    calibrated.start()
    assert "default.json" in calibrated.status()["message"] and calibrated.error_deg() is None
    assert "not saved" in calibrated.calibrate()["warnings"][-1]
    assert calibrated.error_deg() < 0.3 and path.read_text() == "{"


def test_a_newer_settings_file_is_named_and_left_alone(idle):
    path = idle.user_dir / "eyetrack_vr/settings.json"
    path.parent.mkdir()
    path.write_text('{"version": 99}')
    idle.start("service")
    assert "settings.json" in idle.status()["message"]
    idle.set(eyes="left")
    assert path.read_text() == '{"version": 99}'


NOT_TEXT = st.one_of(st.none(), st.floats(), st.integers(2, 9), st.lists(st.integers(0, 9), max_size=2))


@settings(derandomize=True, max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.one_of(
        st.tuples(st.sampled_from([*Settings._fields, "validate_next", "colour"]), NOT_TEXT),
        st.tuples(st.sampled_from(["gazer", "eyes", "provider", "detector", "weights"]), st.just("nonsense")),
        st.tuples(st.just("profile"), st.sampled_from(["", "../up", "a/b", "CON", "x" * 65])),
    )
)
def test_a_bad_setting_gets_an_error_and_changes_nothing(calibrated, change):
    before = calibrated.status()
    reason = last(calibrated.set(**dict([change])), "eyetrack_vr.error")["reason"]
    assert "unexpected" not in reason and calibrated.status() == {**before, "message": reason}


def test_a_flood_of_requests_is_refused_past_the_limit(calibrated):
    for _ in range(500):
        calibrated.pupil.world.notify({"subject": "eyetrack_vr.set", "profile": "default"})
    calibrated.pupil.world.turn()
    assert "dropped" in last(calibrated.published, "eyetrack_vr.error")["reason"]
    assert len(on(calibrated.published, "notify.eyetrack_vr.error")) >= 300


def test_either_eye_can_be_chosen(calibrated):
    for eyes, topic in (("left", "gaze.3d.1."), ("right", "gaze.3d.0."), ("both", "gaze.3d.01.")):
        assert last(calibrated.set(eyes=eyes), "calibration.result.v2")["record"]
        assert {gaze["topic"] for gaze in on(calibrated.wear(0.3), "gaze")} == {topic}


def test_the_choice_of_eye_applies_to_the_scene_volume_gazers(chosen):
    chosen.set(gazer="GeometricVolumeGazer", eyes="left")
    chosen.calibrate()
    assert {gaze["topic"] for gaze in on(chosen.wear(0.3), "gaze")} == {"gaze.3d.1."}
    chosen.set(eyes="both")
    assert {gaze["topic"] for gaze in on(chosen.wear(0.3), "gaze")} == {"gaze.3d.01."}


def look(bench, subject, target_mm=AHEAD_MM, **fields):
    bench.notify(subject, **fields)
    return last(bench.wear(2.1, target_mm), "eyetrack_vr.look.result")


def test_recentring_moves_the_gaze_survives_a_restart_and_can_be_undone(calibrated):
    # The wearer looks 1° below what the notification names, whose y is up as Unity's is.
    result = look(calibrated, "eyetrack_vr.recentre", np.array([0.0, -82.4, 1000.0]), mm_pos=[0, 100, 1000])
    assert result["record"] and list(result["offsets_deg"].values()) == pytest.approx([1.0, 1.0], abs=0.15)
    calibrated.start()
    assert calibrated.status()["recentred"] and calibrated.error_deg() == pytest.approx(1.0, abs=0.2)
    assert len(list(calibrated.user_dir.glob("prerecorded*"))) == 2
    assert last(calibrated.notify("eyetrack_vr.undo_recentre"), "calibration.result.v2")["record"]
    assert not calibrated.status()["recentred"] and calibrated.error_deg() < 0.3


def test_the_check_warns_of_the_wrong_person_and_changes_nothing(calibrated):
    assert look(calibrated, "eyetrack_vr.check")["warnings"] == []
    calibrated.seed = 3
    result = look(calibrated, "eyetrack_vr.check")
    assert "another person's" in " ".join(result.get("warnings", [result.get("reason")]))
    assert not calibrated.status()["recentred"]


@pytest.mark.parametrize("mm_pos", [None, [0, 0, -1], [float("nan"), 0, 1000], "far"])
def test_recentring_refuses_a_bad_target(calibrated, mm_pos):
    assert "three numbers" in look(calibrated, "eyetrack_vr.recentre", ASIDE_MM, mm_pos=mm_pos)["reason"]


def test_recentring_needs_a_profile(chosen):
    assert "Calibrate" in look(chosen, "eyetrack_vr.recentre")["reason"]
