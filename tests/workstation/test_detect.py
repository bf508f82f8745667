import shutil

import cv2
import numpy as np
import pytest
from study_helpers import rows_of, small_session

from eyetrack_vr.cli.main import main
from eyetrack_vr.recording.video import gray_frames
from eyetrack_vr.simulation.eye_camera import EyeCamera


def detect(*words):
    return main(["detect", *map(str, words)])


def points_px(row):
    names = ["pupil", *(f"glint{led}" for led in range(5))]
    return np.array([[float(row[f"{name}_{axis}"] or "nan") for axis in "xy"] for name in names])


@pytest.fixture(scope="module")
def frames():
    session = small_session()
    return [EyeCamera(eye, 1).labelled_frame(session.moment) for eye in session.wearer]


@pytest.mark.parametrize("eye_id", [0, 1])
@pytest.mark.parametrize(
    "name, option", [("eye{}_é.png", False), ("a.png", True), ("eye0.png", True), ("a.png", False)]
)
def test_the_name_or_the_option_says_which_eye_and_without_one_there_are_no_glints(
    frames, tmp_path, eye_id, name, option
):
    gray, truth = frames[eye_id]
    (tmp_path / name.format(eye_id)).write_bytes(cv2.imencode(".png", gray)[1].tobytes())
    assert detect(tmp_path, "--out", tmp_path / "f.csv", *(["--eye", eye_id] if option else [])) == 0
    (row,) = rows_of(tmp_path / "f.csv")
    errors_px = np.linalg.norm(points_px(row) - [truth.pupil[:2], *truth.glints_px], axis=1)
    assert errors_px[0] < 1 and float(row["confidence"]) > 0.6
    if option or "eye" in name:
        assert (errors_px[1:] < 1).sum() >= 3
    else:
        assert np.isnan(points_px(row)[1:]).all() and row["eye_id"] == ""


def test_overlays_are_drawn_for_pictures_and_videos(frames, brief, tmp_path):
    cv2.imwrite(str(tmp_path / "eye1.png"), frames[1].gray)
    shutil.copy(brief / "eye0.mp4", tmp_path)
    assert detect(tmp_path, "--out", tmp_path / "f.csv", "--overlay") == 0
    count = len(np.load(brief / "eye0_timestamps.npy"))
    assert [int(row["frame"]) for row in rows_of(tmp_path / "f.csv")] == [*range(count), 0]
    assert len(list(gray_frames(tmp_path / "f_overlay/eye0.mp4.overlay.mp4"))) == count
    blue, green, red = cv2.imread(str(tmp_path / "f_overlay/eye1.png.overlay.png")).astype(int).transpose(2, 0, 1)
    drawn = np.argwhere((green - red > 100) & (green - blue > 40))[:, ::-1]
    assert np.median(drawn[drawn[:, 1] > 25], axis=0) / 2 == pytest.approx(frames[1].truth.pupil[:2], abs=5)


def test_a_bad_file_is_named_and_the_rest_are_done(frames, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cv2.imwrite("=1+1.png", frames[1].gray)
    (tmp_path / "broken.jpg").write_text("text")
    assert detect(".", "--out", "f.csv", "--eye", "left") == 1
    assert "broken.jpg is not a readable image" in capsys.readouterr().err
    assert [row["file"] for row in rows_of(tmp_path / "f.csv")] == ["./=1+1.png"]


@pytest.mark.parametrize(
    "name, cause", [("nothing", "does not exist"), (".", "holds no images"), ("f.csv", "not a readable")]
)
def test_with_nothing_to_read_the_table_stays_as_it_was(tmp_path, capsys, name, cause):
    (tmp_path / "f.csv").write_text("earlier")
    assert detect(tmp_path / name, "--out", tmp_path / "f.csv") == 1
    assert cause in capsys.readouterr().err and (tmp_path / "f.csv").read_text() == "earlier"
