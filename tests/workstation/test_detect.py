import shutil

import cv2
import numpy as np
import pytest
from study_helpers import contents, rows_of, small_session

from eyetrack_vr.cli.main import main
from eyetrack_vr.recording.stills import gray_pages
from eyetrack_vr.recording.tables import feature_columns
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
    (tmp_path / "f.csv").write_text(earlier := ",".join(feature_columns(5)))
    assert detect(tmp_path / name, "--out", tmp_path / "f.csv") == 1
    assert cause in capsys.readouterr().err and (tmp_path / "f.csv").read_text() == earlier


@pytest.mark.parametrize("bits, suffix", [(10, ".png"), (12, ".tif"), (16, ".png")])
def test_deep_images_give_the_same_pupil(frames, tmp_path, bits, suffix):
    cv2.imwrite(str(tmp_path / "eye1_a.png"), frames[1].gray)
    cv2.imwrite(str(tmp_path / f"eye1_b{suffix}"), np.rint(frames[1].gray / 255 * (2**bits - 1)).astype(np.uint16))
    assert detect(tmp_path, "--out", tmp_path / "f.csv") == 0
    plain, deep = rows_of(tmp_path / "f.csv")
    assert {**deep, "file": ""} == {**plain, "file": ""} and float(deep["confidence"]) > 0.6


@pytest.mark.parametrize("pages_per_read", [2, 3, 256])
def test_every_page_of_a_tiff_is_a_frame(frames, tmp_path, pages_per_read):
    pages = [np.roll(frames[1].gray, 5 * page, axis=1) for page in range(4)]
    cv2.imwritemulti(str(tmp_path / "eye1.TIF"), pages)
    np.testing.assert_array_equal(list(gray_pages(tmp_path / "eye1.TIF", 0, pages_per_read)), pages)
    assert detect(tmp_path, "--out", tmp_path / "f.csv", "--overlay") == 0
    assert np.diff([float(row["pupil_x"]) for row in rows_of(tmp_path / "f.csv")]) == pytest.approx([5] * 3, abs=0.5)
    assert len(list((tmp_path / "f_overlay").iterdir())) == 4


def test_no_video_in_a_folder_is_passed_over_in_silence(brief, tmp_path, capsys):
    for name in ("eye0.MP4", "eye0.m4v", "eye0.mjpg", "eye0.mpg"):
        shutil.copy(brief / "eye0.mp4", tmp_path / name)
    assert detect(tmp_path, "--out", tmp_path / "f.csv") == 1
    assert {row["file"].rpartition(".")[2] for row in rows_of(tmp_path / "f.csv")} == {"MP4", "m4v", "mjpg"}
    assert "eye0.mpg is in a format that is not read" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["eye0_timestamps.npy", "notify.pldata", "notes.csv"])
def test_a_file_that_is_not_ours_is_never_replaced(brief, tmp_path, capsys, name):
    folder = shutil.copytree(brief, tmp_path / "r")
    (folder / "notes.csv").write_text("file,pupil_x,pupil_y\na.png,1,2\n")
    before = contents(folder)
    assert detect(folder / "eye0.mp4", "--out", folder / name) == 1
    assert "not a table from this command" in capsys.readouterr().err and contents(folder) == before


def test_a_corrected_table_is_kept(frames, tmp_path):
    cv2.imwrite(str(tmp_path / "eye1.png"), frames[1].gray)
    for _ in range(2):
        assert detect(tmp_path, "--out", tmp_path / "f.csv") == 0
    fresh = (tmp_path / "f.csv").read_bytes()
    (tmp_path / "f.csv").write_bytes(corrected := fresh.replace(b",", b";").replace(b".", b","))
    assert detect(tmp_path, "--out", tmp_path / "f.csv") == 0
    assert {path.name: path.read_bytes() for path in tmp_path.glob("*.csv")} == {
        "f.csv": fresh,
        "f (edited 1).csv": corrected,
    }
