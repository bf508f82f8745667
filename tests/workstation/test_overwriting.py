"""No run of `process` costs a file of the user's, an edit, or the results before it."""

import json
import os
import shutil
from pathlib import Path

import pytest
from study_helpers import contents, process, rows_of


@pytest.fixture
def run(brief, processed, tmp_path):
    return lambda *words: process(*words, "--out", tmp_path / "out", "--profile", processed / "profile.json")


@pytest.mark.parametrize("by_0_1_0", [False, True])
def test_an_edited_result_is_kept(run, brief, tmp_path, by_0_1_0):
    folder = tmp_path / "out/brief"
    assert run(brief) == 0
    if by_0_1_0:
        stamp = json.loads((folder / "job.json").read_text())
        (folder / "job.json").write_text(json.dumps({key: stamp[key] for key in stamp if key != "digests"}))
    (folder / "features.csv").write_text("corrected")
    os.utime(folder / "features.csv", (4e9, 4e9))
    assert run(brief, "--force") == 0
    assert [path.read_text() for path in folder.glob("*edited*")] == ["corrected"] and rows_of(folder / "features.csv")


@pytest.mark.parametrize("opened_during_the_work", [False, True])
def test_a_result_that_is_open_in_excel_costs_nothing(
    run, brief, tmp_path, monkeypatch, capsys, opened_during_the_work
):
    assert run(brief) == 0
    before, replace = contents(tmp_path / "out/brief"), os.replace

    def as_on_windows(source, target):
        is_open = not (opened_during_the_work and source == target)
        if is_open and tmp_path / "out/brief/pupil_positions.csv" in map(Path, (source, target)):
            raise PermissionError(13, "in use by another process")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_on_windows)
    assert run(brief, "--eye", "left") == 1
    assert "open in Excel" in capsys.readouterr().err and contents(tmp_path / "out/brief") == before


def test_a_users_summary_is_refused_before_any_work(run, brief, tmp_path, capsys):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/summary.csv").write_text("participant,age\nP1,31\n")
    assert run(brief) == 1
    assert "summary.csv exists" in capsys.readouterr().err
    assert list(contents(tmp_path / "out").values()) == [b"participant,age\nP1,31\n"]


@pytest.mark.parametrize("by_0_1_0", [False, True])
def test_an_edited_summary_is_kept(run, brief, tmp_path, by_0_1_0):
    assert run(brief) == 0 == run(brief)
    summary = tmp_path / "out/summary.csv"
    summary.write_text(edited := summary.read_text().replace("done", "exclude"))
    if by_0_1_0:
        for path in list(summary.parent.glob("[!s]*.*")):
            path.unlink()
    assert run(brief) == 0
    assert [path.read_text() for path in summary.parent.glob("summary *")] == [edited]


def test_a_failed_recording_keeps_its_row_until_it_succeeds(run, brief, tmp_path):
    def statuses():
        return {row["recording"]: row["status"] for row in rows_of(tmp_path / "out/summary.csv")}

    bad = shutil.copytree(brief, tmp_path / "bad", ignore=shutil.ignore_patterns("*.npy"))
    assert run(brief, bad) == 1 and run(brief) == 0
    assert statuses() == {"bad": "failed", "brief": "done"}
    shutil.copytree(brief, bad, dirs_exist_ok=True)
    assert run(bad) == 0 and statuses() == {"bad": "done", "brief": "done"}
