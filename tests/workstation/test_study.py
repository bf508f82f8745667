"""Many recordings at once."""

import os
import shutil
import subprocess
import sys

import pytest
from study_helpers import contents, error_deg, process, rows_of

from eyetrack_vr.export import results


@pytest.fixture
def profile(processed):
    return "--profile", processed / "profile.json"


@pytest.fixture
def two(brief, tmp_path):
    return [shutil.copytree(brief, tmp_path / person / "000") for person in ("P1", "=P2")]


def test_a_study_runs_in_parallel_past_a_bad_recording_and_resumes(two, profile, tmp_path, capsys):
    out, bad = tmp_path / "out", tmp_path / "bad"
    bad.mkdir()
    assert process(two[0], bad, two[1], "--out", out, *profile, "--jobs", 2) == 1
    statuses = {row["recording"]: row["status"] for row in rows_of(out / "summary.csv")}
    assert statuses == {"'=P2_000": "done", "P1_000": "done", "bad": "failed"}
    assert error_deg(out / "P1_000") < 0.4
    written_ns = (out / "P1_000/gaze_positions.csv").stat().st_mtime_ns
    (out / "=P2_000/features.csv").unlink()
    capsys.readouterr()
    assert process(*two, "--out", out, *profile) == 0
    assert "P1_000: up to date" in capsys.readouterr().out and (out / "=P2_000/features.csv").exists()
    assert (out / "P1_000/gaze_positions.csv").stat().st_mtime_ns == written_ns


def test_a_later_recording_of_the_same_name_replaces_nothing(two, profile, tmp_path):
    for source in two:
        assert process(source, "--out", tmp_path / "out", *profile) == 0
    assert [row["source"] for row in rows_of(tmp_path / "out/summary.csv")] == list(map(str, two))


def test_results_follow_a_recording_that_moves_and_outlast_one_that_takes_its_place(two, profile, tmp_path, capsys):
    assert process(two[0], "--out", tmp_path / "out", *profile) == 0
    moved = two[0].parent.rename(tmp_path / "archive") / "000"
    assert process(moved, "--out", tmp_path / "out", *profile) == 0
    assert "up to date" in capsys.readouterr().out
    (shutil.copytree(moved, two[0]) / "info.player.json").write_text('{"recording_uuid": "another"}')
    assert process(two[0], "--out", tmp_path / "out", *profile) == 0
    assert [row["recording"] for row in rows_of(tmp_path / "out/summary.csv")] == ["000", "P1_000"]


def test_other_options_process_again_and_the_users_files_stay(brief, profile, tmp_path):
    assert process(brief, "--out", tmp_path, *profile) == 0
    (tmp_path / "brief/notes.txt").write_text("mine")
    assert process(brief, "--out", tmp_path, *profile, "--eye", "1") == 0
    assert {row["eye_id"] for row in rows_of(tmp_path / "brief/features.csv")} == {"1"}
    assert (tmp_path / "brief/notes.txt").read_text() == "mine"


def test_an_export_of_players_is_not_replaced(brief, profile, tmp_path):
    (tmp_path / "brief").mkdir()
    (tmp_path / "brief/gaze_positions.csv").write_text("Player's")
    assert process(brief, "--out", tmp_path, *profile) == 1
    assert list(contents(tmp_path).values()) == [b"Player's"]


def test_an_interruption_leaves_the_earlier_results_whole(brief, profile, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    assert process(brief, "--out", tmp_path, *profile) == 0
    before = contents(tmp_path)
    monkeypatch.setattr(results, "write_report", interrupt)
    assert process(brief, "--out", tmp_path, *profile, "--eye", "left") == 130
    assert contents(tmp_path) == before


def test_a_path_that_the_output_cannot_encode_stops_nothing(brief, tmp_path):
    line = [sys.executable, "-m", "eyetrack_vr", "process", brief, "--out", tmp_path / "Ł 眼"]
    subprocess.run(line, check=True, capture_output=True, env={**os.environ, "PYTHONIOENCODING": "cp1252"})
    assert (tmp_path / "Ł 眼/summary.csv").is_file()


def test_dask_gives_the_same_files(two, profile, tmp_path):
    pytest.importorskip("distributed")
    # In a process of its own, because a cluster leaves threads and warnings behind.
    script = (
        "import sys; from distributed import LocalCluster; from eyetrack_vr.cli.main import main\n"
        "with LocalCluster(n_workers=1, host='127.0.0.1', dashboard_address='127.0.0.1:0') as c:\n"
        "    status = main([*sys.argv[1:], '--scheduler', c.scheduler_address])\n"
        "    assert 'eyetrack_vr.processing.job' in str(c.get_client().run(lambda: list(sys.modules)))\n"
        "sys.exit(status)"
    )
    words = ["process", *two, "--out", tmp_path / "dask", *profile]
    subprocess.run([sys.executable, "-c", script, *words], check=True, timeout=180)
    assert process(*two, "--out", tmp_path / "local", *profile) == 0
    assert contents(tmp_path / "dask") == contents(tmp_path / "local")
