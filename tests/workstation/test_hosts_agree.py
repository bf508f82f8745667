"""The same frames, through the plugins of Capture and of Player and through `process`, give the same gaze."""

import shutil
import time

import msgpack
import numpy as np
import pytest
from host_double.bench import on
from host_double.pupil import Eye, Pupil, intrinsics
from study_helpers import process, report_of, rows_of

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.capture.detection import Detection
from eyetrack_vr.pipeline.methods import METHODS
from eyetrack_vr.recording.folder import open_recording
from eyetrack_vr.recording.pldata import read_messages
from eyetrack_vr.recording.video import gray_frames
from eyetrack_vr.simulation.pupil_recording import write_pldata

# isort: split
from eyetrack_vr_plugins import detector
from eyetrack_vr_plugins.player_job import Job, map_recording
from file_methods import read_only

WORLD = intrinsics((1280, 720), 800.0)
WORLD.D = np.array([[-0.4, 0.2, 0.001, 0.002, -0.05]])


def frames_of(folder):
    recording = open_recording(folder)
    frames = [
        (recording.timestamps_s(video).item(index), eye_id, gray)
        for eye_id, (video,) in recording.videos.items()
        for index, gray in gray_frames(video)
    ]
    return sorted(frames, key=lambda frame: frame[:2])


def give_intrinsics(eye, folder, gray):
    size_px = gray.shape[::-1]
    eye.capture.intrinsics = intrinsics(size_px, open_recording(folder).stated_focal_px(eye.eye_id, size_px))


def in_capture(folder, user_dir, gazer):
    """Replays the frames and Unity's messages, and returns all that Capture published."""
    published, frames, now_s = [], frames_of(folder), [0.0]
    pupil = Pupil("service", user_dir, lambda _, packed: published.append(msgpack.unpackb(packed)), lambda: now_s[0])
    pupil.world.capture = type("Source", (), {"intrinsics": WORLD})
    unity = [note for note in read_messages(folder / "notify.pldata", pytest.fail) if "calibration" in note["subject"]]
    unity[20]["validation"] = True  # the second run's start
    unity.insert(0, {"subject": "eyetrack_vr.set", "gazer": gazer, "timestamp": 0.0})

    def settle():
        while True:
            for process_ in (pupil.world, *pupil.eyes):
                process_.turn()
            if any(getattr(plugin, "session", None) and plugin.session.tasks for plugin in pupil.world):
                time.sleep(0.005)
            elif not pupil.world.inbox:
                return

    settle()
    for eye in pupil.eyes:
        give_intrinsics(eye, folder, frames[0][2])
    for now_s[0], eye_id, gray in frames:
        while unity and unity[0]["timestamp"] <= now_s[0] and eye_id == 0:
            now_s[0] -= 0.001  # between two pairs of frames
            pupil.world.notify(unity.pop(0))
            settle()
            now_s[0] += 0.001
        pupil.eyes[eye_id].turn(gray, now_s[0])
        settle()
    pupil.close()
    return published


def in_player(folder, user_dir):
    """Detects the pupils again and maps them."""
    datums, frames = [], frames_of(folder)
    eyes = [Eye(one, "player", user_dir, lambda datum: datums.append(datum), float, folder) for one in (0, 1)]
    for eye in eyes:
        give_intrinsics(eye, folder, frames[0][2])
    for time_s, eye_id, gray in frames:
        eyes[eye_id].turn(gray, time_s)
    datums = [read_only(msgpack.packb(datum)) for datum in datums if datum["topic"].endswith("3d")]
    steps = map_recording(Job(), str(folder), datums, [datum["timestamp"] for datum in datums], WORLD)
    return [gaze for step in steps for _, gaze in step.gaze]


@pytest.mark.parametrize("gazer", METHODS)
def test_capture_player_and_process_give_the_same_gaze(recorded, tmp_path, monkeypatch, gazer):
    monkeypatch.setattr(detector, "Detection", lambda eye_id, synchronous: Detection(eye_id, synchronous=True))
    folder = shutil.copytree(recorded, tmp_path / "r")
    for app in ("capture", "player"):
        (tmp_path / app).mkdir()
    published = in_capture(folder, tmp_path / "capture", gazer)
    write_pldata(folder / "notify.pldata", [note for note in on(published, "notify") if note.get("record")])
    camera = {"camera_matrix": WORLD.K.tolist(), "dist_coefs": WORLD.D.tolist(), "resolution": WORLD.resolution}
    (folder / "world.intrinsics").write_bytes(msgpack.packb({"(1280, 720)": {**camera, "cam_type": "radial"}}))
    assert process(folder, "--out", tmp_path / "out") == 0

    # Capture's filters start at the calibration, and the others' with the recording, so they first have to settle.
    settled_s = on(published, "gaze")[0]["timestamp"] + 0.5
    live = [gaze for gaze in on(published, "gaze") if gaze["confidence"] >= 0.6 and gaze["timestamp"] > settled_s]
    player = {gaze["timestamp"]: gaze for gaze in in_player(folder, tmp_path / "player")}
    rows = {float(row["gaze_timestamp"]): row for row in rows_of(tmp_path / "out/r/gaze_positions.csv")}
    assert len(live) > 30
    for gaze in live:
        again, row = player[gaze["timestamp"]], rows[gaze["timestamp"]]
        points_mm = np.array([again["gaze_point_3d"], [float(row[f"gaze_point_3d_{axis}"]) for axis in "xyz"]])
        assert degrees_between(points_mm, np.array(gaze["gaze_point_3d"])).max() < 0.005
        for norm_pos in (again["norm_pos"], (float(row["norm_pos_x"]), float(row["norm_pos_y"]))):
            assert norm_pos == pytest.approx(gaze["norm_pos"], abs=3e-4)
    (calibration,) = report_of(tmp_path / "out/r")["calibrations"]
    assert (calibration["method"], calibration["origin"]) == (METHODS[gazer].word, "fitted in Capture")


@pytest.mark.parametrize("method", ["regression", "geometric"])
def test_process_fits_a_scene_volume_gazer_whose_file_serves_as_a_profile(recorded, tmp_path, method):
    assert process(recorded, "--out", tmp_path / "a", "--method", method) == 0
    (validation,) = report_of(tmp_path / "a/wearer")["validations"]
    # The grid is square at the aspect of the calibration, and 1° off at any other.
    assert validation["overall"]["combined"]["accuracy_deg"] < 0.7
    assert process(recorded, "--out", tmp_path / "b", "--profile", tmp_path / "a/wearer/profile.json") == 0
    assert report_of(tmp_path / "b/wearer")["calibrations"][0]["method"] == method
