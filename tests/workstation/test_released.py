"""What release 0.1.0 and older Pupils stored opens, and gives what Capture knew at the time."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from study_helpers import gaze_of, process, report_of, rows_of

from eyetrack_vr.calibration.store import ProfileStore
from eyetrack_vr.cli.main import main
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network
from eyetrack_vr.pipeline.methods import METHODS_BY_WORD, load_calibration
from eyetrack_vr.protocol.recorded import recorded_events
from eyetrack_vr.quality.tracks import camera_rate_hz
from eyetrack_vr.recording.pldata import read_messages
from eyetrack_vr.recording.video import gray_frames

DATA = Path(__file__).parents[3] / "shared/data"
RELEASED = DATA / "released-0.1.0"
pytestmark = pytest.mark.skipif(not DATA.is_dir(), reason="the reference data is not beside the checkout")


def processed(name, tmp_path, *options, status=0):
    assert process(RELEASED / name, "--out", tmp_path, *options) == status
    return tmp_path / name, report_of(tmp_path / name)


def in_player(name):
    from host_double.pupil import intrinsics  # first, for Pupil's module names

    # isort: split
    from eyetrack_vr_plugins.player_job import Job, map_recording

    datums = [one for one in read_messages(RELEASED / name / "pupil.pldata", pytest.fail) if "circle_3d" in one]
    datums.sort(key=lambda datum: datum["timestamp"])
    times_s = [datum["timestamp"] for datum in datums]
    steps = list(map_recording(Job(), str(RELEASED / name), datums, times_s, intrinsics((1280, 720))))
    return [gaze for step in steps for _, gaze in step.gaze], steps[-1].status


def test_gaze_ends_where_capture_was_given_a_new_name(tmp_path):
    folder, report = processed("new-name", tmp_path)
    last_live_s = np.load(RELEASED / "new-name/gaze_timestamps.npy")[-1]
    assert gaze_of(folder)[0][-1] == pytest.approx(last_live_s, abs=0.01) == in_player("new-name")[0][-1]["timestamp"]
    assert "gave up the profile 'A2'" in " ".join(report["warnings"])
    assert len(rows_of(folder / "features.csv")) == 2 * 154


def test_the_calibration_from_before_a_crash_maps_nobody(tmp_path):
    folder, report = processed("after-crash", tmp_path, status=1)
    assert not rows_of(folder / "gaze_positions.csv") and "crash" in report["unreadable"][0]
    gazes, status = in_player("after-crash")
    assert not gazes and "crash" in status


def test_a_wrong_recentring_is_named_and_can_be_left_out_and_dropped_frames_are_loss(tmp_path):
    folder, report = processed("wrong-recentring", tmp_path)
    assert report["calibrations"][-1]["recentre_deg"]["left"] == pytest.approx(6.78, abs=0.01)
    assert "shifts the gaze by 6.8°" in " ".join(report["warnings"])
    assert report["rate_hz"] == pytest.approx(30, abs=0.3)
    for eye, frames in (("right", 659), ("left", 611)):
        assert 0 < report["whole_recording"][eye]["loss_pct"] - 100 * (1 - frames / (41.5 * 30)) < 6
    assert report["whole_recording"]["combined"]["loss_pct"] > 30
    shifted_mm = np.median(gaze_of(folder, 1036)[1], axis=0)
    unshifted_mm = np.median(gaze_of(processed("wrong-recentring", tmp_path, "--no-recentring")[0], 1036)[1], axis=0)
    assert np.degrees(unshifted_mm[0] / unshifted_mm[2] - shifted_mm[0] / shifted_mm[2]) == pytest.approx(5.0, abs=0.5)


def test_video_that_ends_at_a_step_of_the_clock_is_loss(tmp_path):
    _, report = processed("clock-reset", tmp_path)
    assert report["duration_s"] == pytest.approx(10.4, abs=0.3)
    assert report["whole_recording"]["combined"]["loss_pct"] == pytest.approx(100 * (1 - 2.9 / 10.4), abs=2)
    assert "clock stepped back by 1.4 hours" in " ".join(report["warnings"])
    assert [gaze["topic"] for gaze in in_player("clock-reset")[0]].count("gaze.3d.01.") > 200


def test_the_settings_profiles_and_rigs_open(idle):
    shutil.copytree(RELEASED / "settings", idle.user_dir / "eyetrack_vr", copy_function=shutil.copyfile)
    for folder in (path for path in idle.user_dir.rglob("*") if path.is_dir()):
        folder.chmod(0o755)
    idle.start("service")
    status = idle.status()
    assert (status["profile"], status["active_gazer"], status["message"]) == ("P01", "CornealGazer", "")
    assert set(ProfileStore(RELEASED / "settings").rigs()) == {0, 1}
    (replaced,) = RELEASED.glob("settings/profiles/replaced/*.json")
    assert load_calibration(replaced).name == "P01"


def test_a_rig_in_reverse_order_tracks_or_is_refused(recorded, tmp_path):
    status = process(recorded, "--out", tmp_path, "--rig", RELEASED / "rig_in_reverse_order.json")
    report = report_of(tmp_path / "wearer")
    if status:
        assert not report["calibrations"] and rows_of(tmp_path / "summary.csv")[0]["status"] == "incomplete"
    else:
        assert report["validations"][0]["overall"]["combined"]["accuracy_deg"] < 0.6


@pytest.mark.parametrize("method", ["regression", "geometric"])
def test_a_calibration_of_pupil_1x_is_fitted_and_its_wandering_wearer_makes_it_poor(method):
    (event,) = recorded_events(read_messages(DATA / "pupil-1x/notify.pldata", pytest.fail))
    report = METHODS_BY_WORD[method].fit(event.run, "1x").report
    assert report.poor and 4 < report.error_deg < 7 and report.aspect == pytest.approx(0.9, abs=0.01)


def test_the_rate_of_real_timestamps_from_windows():
    times_s = np.load(DATA / "windows-timestamps/eye0_timestamps.npy")
    true_hz = 1 / np.polyfit(np.arange(900), times_s[100:1000], 1)[0]  # no frame is missing there
    assert camera_rate_hz(times_s) == pytest.approx(true_hz, rel=0.005)
    assert camera_rate_hz(times_s[np.random.default_rng(0).random(len(times_s)) < 0.5]) == pytest.approx(
        true_hz, rel=0.02
    )


def test_weights_of_the_release_still_track_and_can_be_tuned_further(recorded, tmp_path):
    weights = tmp_path / "own.onnx"
    weights.write_bytes(
        subprocess.check_output(["git", "show", "c9e7f61:models/extractor.onnx"], cwd=Path(__file__).parent)
    )
    assert process(recorded, "--out", tmp_path / "out", "--model", weights) == 0
    (validation,) = report_of(tmp_path / "out" / recorded.name)["validations"]
    assert validation["overall"]["combined"]["accuracy_deg"] < 0.5
    assert main(["train", "--fine-tune", str(weights), "--steps", "1", "--out", str(tmp_path / "tuned.onnx")]) == 0
    gray = next(gray_frames(recorded / "eye0.mp4"))[1]
    before, after = (Extractor(0, Network(path)).extract(gray) for path in (weights, tmp_path / "tuned.onnx"))
    assert after.pupil[:2] == pytest.approx(before.pupil[:2], abs=0.3)
