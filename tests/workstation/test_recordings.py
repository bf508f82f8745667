"""Recordings as they really are."""

import os
import pickle
import shutil

import av
import msgpack
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from study_helpers import contents, error_deg, gaze_of, process, report_of, rows_of

from eyetrack_vr.errors import InputError
from eyetrack_vr.recording.folder import open_recording
from eyetrack_vr.recording.pldata import read_messages, read_timestamps_s
from eyetrack_vr.recording.video import gray_frames, open_video
from eyetrack_vr.simulation.pupil_recording import write_pldata, write_video


@pytest.fixture
def copy(brief, tmp_path):
    return shutil.copytree(brief, tmp_path / "Zoë's run [1]")


@pytest.fixture
def run(processed, tmp_path):
    def with_profile(source, expected=0):
        assert process(source, "--out", tmp_path / "résultats", "--profile", processed / "profile.json") == expected
        return tmp_path / "résultats" / source.name

    return with_profile


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])


def test_a_read_only_folder_with_accents_is_processed_and_never_changed(copy, run):
    before = contents(copy)
    copy.chmod(0o555)
    try:
        assert error_deg(run(copy)) < 0.4
    finally:
        copy.chmod(0o755)
    assert contents(copy) == before


@pytest.mark.parametrize("codec", ["mjpeg", "h264"])
def test_split_videos_give_every_frame_in_order_and_a_gap_is_loss(copy, run, codec):
    for eye_id in (0, 1):
        frames = [gray for _, gray in gray_frames(copy / f"eye{eye_id}.mp4")]
        times_s = np.load(copy / f"eye{eye_id}_timestamps.npy")
        for suffix, part, later_s in (("", slice(15), 0), ("_002", slice(15, 30), 0), ("_010", slice(30, 40), 2)):
            write_video(copy / f"eye{eye_id}{suffix}.mp4", frames[part], times_s[part] + later_s, codec=codec)
    folder = run(copy)
    assert len(gaze_of(folder)[0]) in (40, 41) and (np.diff(gaze_of(folder)[0]) > 0).all() and error_deg(folder) < 0.4
    assert report_of(folder)["whole_recording"]["combined"]["loss_pct"] == pytest.approx(50, abs=1.5)


def test_a_video_whose_tags_are_not_utf8_gives_every_frame(tmp_path):
    video = tmp_path / "eye0.mp4"
    write_video(video, np.zeros((3, 32, 32), np.uint8), np.arange(3) / 30)
    assert b"VideoHandler" in video.read_bytes()
    video.write_bytes(video.read_bytes().replace(b"VideoHandler", "VidéoHandler".encode("cp1252")))
    assert [index for index, _ in gray_frames(video)] == [0, 1, 2]


def test_with_only_the_left_eye_only_its_columns_are_filled(copy, run):
    for path in copy.glob("eye0*"):
        path.unlink()
    rows = rows_of(run(copy) / "gaze_positions.csv")
    assert len(rows) >= 40
    assert all(row["gaze_normal1_z"] and row["eye_center1_3d_x"] for row in rows)
    assert not any(row["gaze_normal0_z"] or row["eye_center0_3d_x"] for row in rows)


def test_a_world_video_gives_each_sample_its_nearest_frame(copy, run):
    world_s = np.array([1000.0, 1000.52, 1001.3])
    write_video(copy / "world.mp4", np.zeros((3, 32, 32), np.uint8), world_s)
    for row in rows_of(run(copy) / "gaze_positions.csv"):
        assert int(row["world_index"]) == np.abs(world_s - float(row["gaze_timestamp"])).argmin()


def test_pupil_2_with_no_intrinsics_is_tracked_and_says_so(copy, run):
    for path in copy.glob("*.intrinsics"):
        path.unlink()
    folder = run(copy)
    assert error_deg(folder) < 0.4 and "dummies or missing" in report_of(folder)["warnings"][0]


def test_files_cut_short_give_what_they_hold(copy, run):
    cut(copy / "eye0.mp4", 0.5)
    cut(copy / "eye1_timestamps.npy", 0.8)
    (copy / "info.player.json").write_text("{")
    folder = run(copy)
    report = report_of(folder)
    assert report["cameras"]["right"]["frames"] == pytest.approx(20, abs=2)
    assert report["cameras"]["left"]["frames"] == pytest.approx(29, abs=1)
    assert [name in " ".join(report["warnings"]) for name in ("eye0.mp4", "eye1.mp4")] == [True, True]


def test_notifications_need_no_timestamps_and_no_end(recorded, tmp_path):
    source, warnings = shutil.copytree(recorded, tmp_path / "r"), []
    (source / "notify_timestamps.npy").unlink()
    cut(source / "notify.pldata", 0.8)
    (event,) = open_recording(source).events(warnings.append)
    assert len(event.run.references) == 18 * 9 and "cut short" in warnings[0]


def test_one_unreadable_video_is_named_and_the_other_eye_is_kept(copy, run, capsys):
    (copy / "eye0.mp4").write_bytes(b"\0" * 5000)
    folder = run(copy, expected=1)
    (line,) = capsys.readouterr().err.splitlines()
    assert "eye0.mp4 is not a readable video" in line and error_deg(folder) < 1.5
    assert rows_of(folder.parent / "summary.csv")[0]["status"] == "incomplete"


@pytest.mark.parametrize("codec", ["mjpeg", "h264"])
def test_frames_after_a_damaged_one_keep_their_indices(tmp_path, codec):
    path = tmp_path / "eye0.mp4"
    frames = [np.full((64, 64), 20 + 5 * index, np.uint8) for index in range(40)]
    write_video(path, frames, np.arange(40) / 30, codec=codec)
    with open_video(path) as container:
        packets = [packet for packet in container.demux() if packet.size]
    content, last = bytearray(path.read_bytes()), packets[-8]
    content[last.pos : last.pos + last.size] = b"\xff" * last.size
    path.write_bytes(content)
    indices = [index for index, _ in gray_frames(path)]
    assert len(indices) < 40 and indices[-1] == 39


@pytest.mark.parametrize("codec", ["mjpeg", "h264"])
@pytest.mark.parametrize("rate_hz", [30, 120, 200])
def test_every_stored_frame_is_read_in_order(tmp_path, codec, rate_hz):
    levels = 20 + 10 * np.arange(21)
    frames = [np.full((32, 32), level, np.uint8) for level in levels]
    write_video(tmp_path / "eye0.mp4", frames, np.arange(21) / rate_hz, codec=codec)
    read = {index: gray.mean() for index, gray in gray_frames(tmp_path / "eye0.mp4")}
    assert read == pytest.approx(dict(enumerate(levels.tolist())), abs=2)


def unlink(folder, pattern):
    for path in list(folder.glob(pattern)):
        path.unlink()


@pytest.mark.parametrize(
    "spoil, cause",
    [
        (shutil.rmtree, "does not exist"),
        (lambda folder: unlink(folder, "*"), "is not a Pupil recording"),
        (lambda folder: unlink(folder, "*.mp4"), "Record eye videos"),
        (lambda folder: unlink(folder, "eye*.npy"), "eye0_timestamps.npy is missing"),
        (lambda folder: [path.write_text("text") for path in folder.glob("*.mp4")], "not a readable video"),
        (lambda folder: [path.rename(f"{path}.writing") for path in list(folder.glob("*.mp4"))], "Capture ended"),
        (lambda folder: (folder / "info.player.json").rename(folder / "info.csv"), "Pupil 1.x"),
    ],
)
def test_what_cannot_be_processed_gets_one_line_and_no_output(copy, run, capsys, spoil, cause):
    spoil(copy)
    folder = run(copy, expected=1)
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not list(folder.parent.glob("*"))


def test_a_recording_with_no_calibration_is_named_and_gives_pupils_only(brief, tmp_path, capsys):
    assert process(brief, "--out", tmp_path) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert "no calibration" in line
    assert [row["status"] for row in rows_of(tmp_path / "summary.csv") if row["recording"] == "brief"] == [
        "pupils only"
    ]
    assert not rows_of(tmp_path / "brief/gaze_positions.csv")
    solid = [row for row in rows_of(tmp_path / "brief/pupil_positions.csv") if row["diameter_3d"]]
    assert np.median([float(row["diameter_3d"]) for row in solid]) == pytest.approx(4.0, abs=0.5)


@pytest.mark.parametrize("inside", [".", "exports", ".."])
def test_results_are_never_written_into_the_recording(copy, processed, capsys, inside):
    before = contents(copy)
    assert process(copy, "--out", copy / inside, "--profile", processed / "profile.json") == 1
    assert "never written to" in capsys.readouterr().err and contents(copy) == before


class MakesFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_nothing_is_unpickled(copy, run, tmp_path):
    trap = MakesFolder(tmp_path / "unpickled")
    np.save(copy / "eye0_timestamps.npy", np.array([trap]), allow_pickle=True)
    for name in ("eye1.intrinsics", "notify.pldata", "gaze.pldata"):
        (copy / name).write_bytes(pickle.dumps(trap))
    assert "not a list of timestamps" in report_of(run(copy, expected=1))["unreadable"][0]
    assert not (tmp_path / "unpickled").exists()


def test_a_playlist_under_a_videos_name_opens_no_other_file(copy):
    shutil.copy(copy / "eye1.mp4", copy / "other.mp4")
    (copy / "eye0.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(InputError, match="not a readable video"):
        open_video(copy / "eye0.mp4")


@pytest.mark.parametrize("wrong_s", [0.0, 1e9, np.nan])
@pytest.mark.parametrize("at", [0, 1, 5, 8, 9])
def test_a_lone_wrong_timestamp_is_mended_or_left_out(tmp_path, wrong_s, at):
    true_s = 100 + np.arange(10) / 10
    np.save(tmp_path / "t.npy", np.where(np.arange(10) == at, wrong_s, true_s))
    read_s = read_timestamps_s(tmp_path / "t.npy")
    assert np.isnan(read_s).sum() <= (at in (0, 9))
    np.testing.assert_allclose(np.where(np.isnan(read_s), true_s, read_s), true_s)


@settings(derandomize=True, deadline=None, max_examples=40, suppress_health_check=list(HealthCheck))
@given(st.integers(0, 400), st.binary(max_size=3))
def test_a_pldata_file_cut_anywhere_gives_its_whole_messages(tmp_path, length, debris):
    messages = [{"topic": "notify.x", "timestamp": float(index)} for index in range(9)]
    write_pldata(tmp_path / "n.pldata", messages)
    (tmp_path / "n.pldata").write_bytes((tmp_path / "n.pldata").read_bytes()[:length] + debris)
    whole = min(length // len(msgpack.packb(("notify.x", msgpack.packb(messages[0])))), 9)
    assert list(read_messages(tmp_path / "n.pldata", print))[:whole] == messages[:whole]


@pytest.mark.parametrize("suffix", ["avi", "h264", "m4v", "mkv", "MP4"])
@pytest.mark.parametrize("codec", ["libx264", "mpeg4"])
def test_frames_with_b_frames_keep_their_numbers(tmp_path, suffix, codec):
    levels, path = 20 + 10 * np.arange(21), tmp_path / f"eye0.{suffix}"
    with av.open(str(path), "w", format="mp4" if (suffix, codec) == ("h264", "mpeg4") else None) as container:
        stream = container.add_stream(codec, 30, options={"bf": "3", "b_strategy": "0"})
        stream.cctx.width = stream.cctx.height = 64
        for level in levels:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.full((64, 64), level, np.uint8), format="gray")))
        container.mux(stream.encode())
    read = {index: gray.mean() for index, gray in gray_frames(path)}
    assert read == pytest.approx(dict(enumerate((16 + levels * 219 / 255).tolist())), abs=3)


def test_an_eye_video_under_another_suffix_is_read_or_named(copy, run):
    (copy / "eye0.mp4").rename(copy / "eye0.MP4")
    assert set(report_of(run(copy))["cameras"]) == {"right", "left"}
    (copy / "eye0.MP4").unlink()
    (copy / "eye0.mpg").write_bytes(b"\0\0\1\xba")
    assert "eye0.mpg is not a readable video" in report_of(run(copy, expected=1))["unreadable"][0]
