"""`eyetrack-vr volume`, on a small made-up data set in the published layout and on the real one where it is at hand."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

from eyetrack_vr.arrays import unit
from eyetrack_vr.benchmarking.volume import published, trials
from eyetrack_vr.benchmarking.volume.dataset import read_dataset
from eyetrack_vr.cli.main import main

REAL = Path(__file__).parents[3] / "shared/data/scene-volume/3D_gaze_dataset.tar.xz"
PLANES_M = (0.75, 1.75, 2.75)
SAMPLES = 4


def target_m(part, plane_m, number):
    columns, rows = (5, 4) if part == "training" else (4, 3)
    row, column = divmod(number, columns)
    return np.array([0.15 * (column - (columns - 1) / 2), 0.12 * (row - (rows - 1) / 2), 1]) * plane_m


@pytest.fixture(scope="module")
def made_up(tmp_path_factory):
    root = tmp_path_factory.mktemp("data") / "3D_gaze_dataset"
    for part, count in (("training", 20), ("testing", 12)):
        for plane_m in PLANES_M:
            for number in range(count):
                folder = root / "depth_user_1" / part / str(plane_m) / str(number)
                folder.mkdir(parents=True)
                rows = {"RS_3D_coord": target_m(part, plane_m, number)}
                for name, x_m in (("RE", 0.04), ("LE", -0.025)):
                    normal = -unit(rows["RS_3D_coord"] - [x_m, 0.02, -0.01])  # mirrored, as published
                    rows.update({f"{name}_3D_normal": normal, f"{name}_2D": 0.5 + 0.4 * normal[:2]})
                for name, row in rows.items():
                    np.savetxt(folder / f"{name}.txt", [row] * SAMPLES, delimiter="\t")
    return root


@pytest.fixture
def copy(made_up, tmp_path):
    return shutil.copytree(made_up, tmp_path / "copy")


def test_the_command_writes_every_sample_dropouts_too(copy, tmp_path, capsys):
    dropout = copy / "depth_user_1/testing/1.75/3/RS_3D_coord.txt"
    np.savetxt(dropout, np.zeros((SAMPLES, 3)))
    assert main(["volume", str(copy), "--out", str(tmp_path), "--test-planes", "1.75,0.75", "--cross-validate"]) == 0
    for name in trials.OURS:
        with (tmp_path / f"{name}.csv").open() as file:
            rows = list(csv.DictReader(file))
        assert list(rows[0]) == ["user", "plane", "target", "sample", "x", "y", "z"]
        assert len({(row["plane"], row["target"], row["sample"]) for row in rows}) == len(rows) == 2 * 12 * SAMPLES
        for row in rows:
            expected_m = target_m("testing", float(row["plane"]), int(row["target"]))
            assert [float(row[axis]) for axis in "xyz"] == pytest.approx(expected_m, abs=0.04)
    table = capsys.readouterr().out
    assert "0.538 (0.171)" in table
    assert float(table.split("geometric, ours")[1].split()[0]) < 0.01
    assert (tmp_path / "top_down.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("estimator, within_m", [(published.geometric, 0.01), (published.regression, 0.5)])
def test_the_papers_own_methods_work_on_ideal_eyes(made_up, estimator, within_m):
    (user,) = read_dataset(made_up)
    _, angle_deg, distance_m = trials.mean_errors(trials.predict(estimator, user.training, user.testing))
    assert angle_deg < 0.2
    assert distance_m < within_m


@pytest.mark.parametrize("kind", ["zip", "xztar", "gztar"])
def test_archives_and_windows_line_ends_read_like_the_folder(made_up, copy, tmp_path, kind):
    for file in copy.rglob("*.txt"):
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n") + b"\r\n")
    (found,), (expected,) = read_dataset(Path(shutil.make_archive(tmp_path / "a", kind, copy))), read_dataset(made_up)
    np.testing.assert_equal(found.training + found.testing, expected.training + expected.testing)


def test_a_folder_that_holds_only_the_archive_reads_like_the_archive(made_up, tmp_path):
    shutil.make_archive(tmp_path / "3D_gaze_dataset", "xztar", made_up)
    (tmp_path / "LICENSE.txt").write_text("MIT")
    np.testing.assert_equal(read_dataset(tmp_path)[0].testing, read_dataset(made_up)[0].testing)


@pytest.mark.parametrize(
    "content, cause",
    [
        (None, "lacks LE_2D.txt"),
        (b"0,5\t0,5\n", "2 numbers"),
        (b"\x80\x04K.", "2 numbers"),
        (b"1 1\n", "number of lines"),
    ],
)
def test_a_bad_file_is_named(copy, tmp_path, capsys, content, cause):
    file = copy / "depth_user_1/training/0.75/7/LE_2D.txt"
    file.unlink() if content is None else file.write_bytes(content)
    assert main(["volume", str(copy), "--out", str(tmp_path / "out")]) == 1
    message = capsys.readouterr().err
    assert cause in message
    assert "training/0.75/7" in message


def test_other_mistakes_are_named(made_up, tmp_path, capsys):
    archive = Path(shutil.make_archive(tmp_path / "a", "xztar", made_up))
    archive.write_bytes(archive.read_bytes()[:-2000])
    cases = {
        "not a whole": [archive],
        "holds no depth_user": [tmp_path],
        "no test plane at 1.25": [made_up, "--test-planes", "1.25"],
    }
    for cause, words in cases.items():
        assert main(["volume", *map(str, words), "--out", str(tmp_path / "out")]) == 1
        assert cause in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.fixture(scope="module")
def real_users():
    if not REAL.exists():
        pytest.skip("the data set is not at hand")
    return read_dataset(REAL)


@pytest.mark.parametrize("name, limits", [("geometric", [0.538, 5.105, 0.585]), ("regression", [0.15, 2.2, 0.19])])
def test_the_figures_on_real_people(real_users, name, limits):
    errors = [trials.mean_errors(trials.predict(trials.OURS[name], one.training, one.testing)) for one in real_users]
    assert len(errors) == 11
    assert (np.mean(errors, axis=0) <= limits).all()


@pytest.mark.parametrize("name", trials.OURS)
def test_a_prediction_knows_neither_later_samples_nor_other_targets(real_users, name):
    user = real_users[2]
    whole = trials.predict(trials.OURS[name], user.training, user.testing)[17]
    start = whole.target._replace(plane_m=9.0, number=0, readings=whole.target.readings[:10], positions_mm=None)
    (alone,) = trials.predict(trials.OURS[name], user.training, [start])
    assert alone.points_mm == pytest.approx(whole.points_mm[:10], abs=1e-3)
