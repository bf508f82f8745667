"""One recording is cut into pieces for many cores, and takes over what the plugin recorded."""

import shutil
from collections import Counter

import av
import msgpack
import numpy as np
import pandas as pd
import pytest
from study_helpers import contents, gaze_of, process, report_of, rows_of, small_session

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.calibration.store import load_profile
from eyetrack_vr.cli.main import main
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.gaze.eye_tracker import EyeTracker
from eyetrack_vr.processing import extraction, file_pieces, pieces, recorded_features, workers
from eyetrack_vr.protocol import OURS
from eyetrack_vr.recording.pldata import read_messages
from eyetrack_vr.recording.video import gray_frames
from eyetrack_vr.simulation.plugin_recording import activation, write_pupil_datums
from eyetrack_vr.simulation.pupil_recording import write_pldata, write_video

SKIPPED = {(0, 7), (0, 8), (1, 20), (1, 39)}  # by eye and frame
TABLES = ("gaze_positions.csv", "eyetrack_vr_gaze.csv", "pupil_positions.csv", "features.csv")


@pytest.fixture
def small_pieces(monkeypatch):
    monkeypatch.setattr(extraction, "PIECE_FRAMES", 25)
    monkeypatch.setattr(pieces, "PIECE_FRAMES", 61)
    monkeypatch.setattr(recorded_features, "PIECE_MESSAGES", 37)
    monkeypatch.setattr(workers, "FRAMES_PER_PROCESS", 1)


@pytest.fixture
def extracted(monkeypatch):
    """Counts how often each frame is extracted, by eye and time."""
    counts, extract = Counter(), Extractor.extract

    def counting(self, gray, timestamp_s, *more):
        counts[self.eye_id, timestamp_s] += 1
        return extract(self, gray, timestamp_s, *more)

    monkeypatch.setattr(Extractor, "extract", counting)
    return counts


@pytest.fixture(scope="module")
def by_plugin(brief, processed, tmp_path_factory):
    """The brief recording, with the datums of all frames but four. Their features lie half a pixel off the video's."""
    folder, frames = shutil.copytree(brief, tmp_path_factory.mktemp("plugin") / "r"), []
    for eye_id in (0, 1):
        extractor, times_s = Extractor(eye_id), np.load(folder / f"eye{eye_id}_timestamps.npy").tolist()
        for index, gray in gray_frames(folder / f"eye{eye_id}.mp4"):
            found = extractor.extract(gray, times_s[index])._replace(stated_focal_px=339.0)
            pupil, lights = found.pupil._replace(x_px=found.pupil.x_px + 0.5), found.lights + [0.5, 0, 0]
            frames += [] if (eye_id, index) in SKIPPED else [found._replace(pupil=pupil, lights=lights)]
    profile = load_profile(processed / "profile.json")
    write_pupil_datums(folder, sorted(frames, key=lambda frame: frame.timestamp_s), profile, 0.0)
    write_pldata(folder / "notify.pldata", [activation(profile, 5.0)])
    return folder


def sources_of(folder):
    return sum((Counter(camera["frames_by_source"]) for camera in report_of(folder)["cameras"].values()), Counter())


def with_datums(source, folder, change):
    shutil.copytree(source, folder)
    datums = list(read_messages(source / "pupil.pldata", pytest.fail))
    for number, datum in enumerate(datum for datum in datums if OURS in datum):
        change(number, datum)
    write_pldata(folder / "pupil.pldata", datums)
    return folder


def test_any_number_of_cores_gives_the_same_files(recorded, by_plugin, processed, small_pieces, tmp_path):
    for jobs in (1, 3):
        out = ("--out", tmp_path / str(jobs), "--jobs", jobs)
        assert process(recorded, *out, "--profile", processed / "profile.json") == process(by_plugin, *out) == 0
    assert contents(tmp_path / "1") == contents(tmp_path / "3")


def test_seams_lose_no_frame_extract_none_twice_and_leave_the_gaze(
    recorded, processed, small_pieces, extracted, tmp_path, monkeypatch
):
    assert process(recorded, "--out", tmp_path / "cut") == 0
    times_s = {(one, time_s) for one in (0, 1) for time_s in np.load(recorded / f"eye{one}_timestamps.npy").tolist()}
    assert extracted == Counter(times_s)
    assert report_of(tmp_path / "cut/wearer")["validations"][0]["overall"]["combined"]["accuracy_deg"] < 0.4
    monkeypatch.setattr(extraction, "PIECE_FRAMES", 10**6)
    assert process(recorded, "--out", tmp_path, "--profile", processed / "profile.json") == 0
    (whole_s, whole_mm), (cut_s, cut_mm) = gaze_of(processed), gaze_of(tmp_path / "wearer")
    assert cut_s.tolist() == whole_s.tolist()
    assert degrees_between(whole_mm, cut_mm).max() < 0.005  # what Capture and Player may differ by
    bases = [[row["base_data"] for row in rows_of(one / TABLES[0])] for one in (processed, tmp_path / "wearer")]
    assert bases[0] == bases[1]


def test_another_wearer_is_noticed_across_pieces_and_stays_in_doubt(processed, tmp_path, monkeypatch):
    """No piece is long enough to raise the doubt by itself."""
    session, profile = small_session(), load_profile(processed / "profile.json")
    session.hold(9.0)
    source, tilted = session.write(tmp_path / "r", rate_hz=20.0), profile.eyes[0]._replace(recentre_deg=(0.0, 4.0))
    write_pldata(source / "notify.pldata", [activation(profile._replace(eyes={**profile.eyes, 0: tilted}), 5.0)])
    monkeypatch.setattr(workers, "FRAMES_PER_PROCESS", 1)
    for name, frames, jobs in (("whole", 10**6, 1), ("cut", 40, 1), ("shared", 40, 2)):
        monkeypatch.setattr(pieces, "PIECE_FRAMES", frames)
        assert process(source, "--out", tmp_path / name, "--jobs", jobs) == 0
        assert gaze_of(tmp_path / name / "r")[0][[0, -1]] == pytest.approx([1000.0, 1004.9], abs=0.11)
    assert contents(tmp_path / "cut") == contents(tmp_path / "shared")


def test_recorded_features_are_used_and_only_skipped_frames_are_extracted(by_plugin, extracted, tmp_path, capsys):
    assert process(by_plugin, "--out", tmp_path / "taken") == 0
    times_s = [np.load(by_plugin / f"eye{eye_id}_timestamps.npy") for eye_id in (0, 1)]
    assert extracted == Counter((eye_id, times_s[eye_id][index]) for eye_id, index in SKIPPED)
    assert sources_of(tmp_path / "taken/r") == {"recorded": 76, "extracted": 4}
    assert "76 frames as the plugin recorded them, 4 extracted" in capsys.readouterr().out
    assert process(by_plugin, "--out", tmp_path / "again", "--extract-again") == 0
    assert sources_of(tmp_path / "again/r") == {"extracted": 80}
    taken, again = (pd.read_csv(tmp_path / one / "r/features.csv") for one in ("taken", "again"))
    live = np.array([frame not in SKIPPED for frame in zip(taken.eye_id, taken.frame)])
    assert (taken.pupil_x - again.pupil_x).tolist() == pytest.approx(0.5 * live, abs=0.1)
    assert len(gaze_of(tmp_path / "taken/r")[0]) == 40


def test_recorded_poses_serve_only_their_own_eye_model(by_plugin, processed, tmp_path, monkeypatch):
    calls, update = [], EyeTracker.update
    monkeypatch.setattr(EyeTracker, "update", lambda *given: (calls.append(1), update(*given))[1])
    assert process(by_plugin, "--out", tmp_path / "same") == 0
    assert len(calls) < 40
    profile, turned = load_profile(processed / "profile.json"), shutil.copytree(by_plugin, tmp_path / "r")
    eyes = {eye_id: eye._replace(recentre_deg=(2.0, 0.0)) for eye_id, eye in profile.eyes.items()}
    write_pldata(turned / "notify.pldata", [activation(profile._replace(eyes=eyes), 5.0)])
    assert process(turned, "--out", tmp_path / "other") == 0
    apart_deg = degrees_between(gaze_of(tmp_path / "same/r")[1], gaze_of(tmp_path / "other/r")[1])
    assert apart_deg == pytest.approx(np.full(40, 2.0), abs=0.1)
    assert sources_of(tmp_path / "other/r")["recorded"] == 76


@pytest.mark.parametrize(
    "fields, cause",
    [
        ({"weights": "0badf00d"}, "other weights"),
        ({"weights": None, "lights": None}, "earlier release"),
        ({"size_px": [192, 192]}, "another frame size"),
        ({"version": 99}, "damaged"),
        ({"pupil_px": [1e30, 0, 1, 1, 0]}, "damaged"),
        ({"pupil_confidence": float("nan")}, "damaged"),
        ({"lights": [[1.0, 2.0, 0.5]] * 99}, "damaged"),
        ({"up": "text"}, "damaged"),
    ],
)
def test_features_that_cannot_be_trusted_are_extracted_again(by_plugin, tmp_path, fields, cause):
    source = with_datums(
        by_plugin, tmp_path / "r", lambda number, datum: datum[OURS].update(fields if number < 10 else {})
    )
    assert process(source, "--out", tmp_path / "out") == 0
    assert sources_of(tmp_path / "out/r") == {"recorded": 66, "extracted": 14}
    (warning,) = report_of(tmp_path / "out/r")["warnings"]
    assert cause in warning and "10 recorded datums" in warning


def test_a_damaged_pose_is_solved_again_from_its_features(by_plugin, tmp_path):
    source = with_datums(by_plugin, tmp_path / "r", lambda number, datum: number == 30 and datum.pop("sphere"))
    assert process(source, "--out", tmp_path / "a") == process(by_plugin, "--out", tmp_path / "b") == 0
    assert degrees_between(gaze_of(tmp_path / "a/r")[1], gaze_of(tmp_path / "b/r")[1]).max() < 0.1


def test_datums_that_are_cut_short_or_stock_leave_the_rest_to_the_video(by_plugin, small_pieces, tmp_path):
    source = shutil.copytree(by_plugin, tmp_path / "r")
    packed = (source / "pupil.pldata").read_bytes()
    (source / "pupil.pldata").write_bytes(packed[: len(packed) // 2 + 300])
    assert process(source, "--out", tmp_path / "out") == 0
    assert sources_of(tmp_path / "out/r") == pytest.approx({"recorded": 38, "extracted": 42}, abs=1)
    assert "pupil.pldata is cut short" in report_of(tmp_path / "out/r")["warnings"][0]
    stock = {"id": 0, "timestamp": 1000.0, "method": "pye3d", "circle_3d": {}}
    (source / "pupil.pldata").write_bytes(msgpack.packb(("pupil.0.3d", msgpack.packb(stock))))
    assert process(source, "--out", tmp_path / "out") == 0
    assert sources_of(tmp_path / "out/r") == {"extracted": 80} and not report_of(tmp_path / "out/r")["warnings"]


@pytest.mark.parametrize(
    "name, codec, options",
    [
        ("a.mp4", "mjpeg", {}),
        ("a.mp4", "mpeg4", {"g": "12"}),
        ("a.mp4", "libx264", {"x264-params": "keyint=20:bframes=3:b-adapt=0"}),
        ("a.mp4", "libx264", {"x264-params": "keyint=20:bframes=3:b-adapt=0:open-gop=1"}),
        ("a.mkv", "libx264", {"g": "20"}),
        ("a.avi", "mpeg4", {"g": "12"}),
    ],
)
@pytest.mark.parametrize("timed", [False, True])
def test_chosen_frames_are_those_of_reading_from_the_start(tmp_path, name, codec, options, timed):
    texture = np.random.default_rng(0).integers(0, 255, (32, 400, 3), np.uint8)
    with av.open(str(tmp_path / name), "w") as container:
        stream = container.add_stream(codec, 30, options=options)
        stream.cctx.width = stream.cctx.height = 32
        stream.cctx.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        for index in range(300):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(texture[:, index : index + 32].copy())))
        container.mux(stream.encode())
    if timed:
        np.save(tmp_path / "a_timestamps.npy", np.arange(300.0))
    every = dict(gray_frames(tmp_path / name))
    for wanted in (range(37, 150), [0, 99, 100, 219, 299, 300], [298], []):
        chosen = dict(gray_frames(tmp_path / name, wanted))
        assert list(chosen) == [index for index in wanted if index < 300]
        assert all(np.array_equal(gray, every[index]) for index, gray in chosen.items())


def test_detect_gives_the_same_table_and_overlay_on_any_number_of_cores(brief, small_pieces, tmp_path, monkeypatch):
    grays = [gray for _, gray in gray_frames(brief / "eye0.mp4")]
    write_video(tmp_path / "eye0.mp4", grays * 2, np.arange(80) / 20, codec="h264")
    monkeypatch.setattr("eyetrack_vr.processing.detection.BATCH_FRAMES", file_pieces.STILL_EFFORT)
    for jobs in "12":
        words = [str(tmp_path / "eye0.mp4"), "--out", str(tmp_path / jobs / "found.csv"), "--overlay", "--jobs", jobs]
        assert main(["detect", *words]) == 0
    assert contents(tmp_path / "1") == contents(tmp_path / "2")
    assert [int(row["frame"]) for row in rows_of(tmp_path / "2/found.csv")] == list(range(80))
    drawn = dict(gray_frames(tmp_path / "2/found_overlay/eye0.mp4.overlay.mp4"))
    assert list(drawn) == list(range(80))
    assert np.corrcoef(drawn[79][::2, ::2].ravel(), grays[-1].ravel())[0, 1] > 0.9
