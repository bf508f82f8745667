"""A study's folder: finding its recordings, saying whose they are, and the tables that join them."""

import re
from pathlib import Path

import pandas as pd
import pytest
from study_helpers import process, rows_of

from eyetrack_vr.errors import InputError
from eyetrack_vr.export.identities import ParticipantTable, PathPattern, from_profile
from eyetrack_vr.processing.destination import result_folders
from eyetrack_vr.recording.discovery import find_recordings

PATTERN = "--pattern", "{participant}/day{session}"


def test_recordings_are_found_once_and_named_alike_in_any_order_of_arrival(tmp_path):
    def names():
        found = find_recordings([tmp_path / "study", tmp_path / "study"], pytest.fail)
        return [folder.name for folder in result_folders(list(found), tmp_path / "out", found).values()]

    for place, expected in (("P2/a/000", ["P2_a_000"]), ("P1/a/000", ["P1_a_000", "P2_a_000"])):
        for inner in (place, f"{place}/exports/000", f".trash/{place}"):
            (tmp_path / "study" / inner).mkdir(parents=True)
            (tmp_path / "study" / inner / "info.player.json").write_text("{}")
        assert names() == expected
    (tmp_path / "study/P1/loop").symlink_to(tmp_path / "study")
    assert len(names()) == 2


def test_the_studys_tables_carry_participant_and_session(studied):
    trials, events = (rows_of(studied[1] / name) for name in ("trials.csv", "events.csv"))
    assert [(row["recording"], row["participant"], row["session"], row["trial"]) for row in trials] == [
        ("007_day1_000", "007", "1", "1"),
        ("007_day2_000", "007", "2", "1"),
        ("P#2_day1_000", "P#2", "1", "1"),
    ]
    assert {row["condition"] for row in trials} == {"'=near\t<b>"}
    assert {row["participant"] for row in events if row["trial"] == "1"} == {"007", "P#2"}


def test_a_table_overrules_the_pattern_and_is_remembered(study, tmp_path, capsys):
    table = tmp_path / "people.csv"
    table.write_text("People\nRecording;Participant;Group\n007;Ann;a\n007\\day2;Bo;b\nP#2;;c\n", "utf-8-sig")
    assert process(*study, *PATTERN, "--participants", table) == 1
    assert capsys.readouterr().err.count("people.csv, line 5") == 1
    assert process(*study) == 0
    who = [(row["participant"], row["session"], row["group"]) for row in rows_of(study[2] / "trials.csv")]
    assert who == [("Ann", "1", "a"), ("Bo", "2", "b"), ("P#2", "1", "")]


def test_recordings_of_one_session_are_runs_and_an_unmatched_one_is_named(study, capsys):
    assert process(*study, "--pattern", "0{participant}") == 1
    assert "P#2/day1/000 is not matched" in capsys.readouterr().err
    assert [row["run"] for row in rows_of(study[2] / "trials.csv")] == ["1", "2", ""]


def test_no_file_of_the_users_and_no_edit_is_lost(study, capsys):
    (study[2] / "trials.csv").write_text("edited")
    assert process(*study) == 0
    assert (study[2] / "trials (edited 1).csv").read_text() == "edited" and len(rows_of(study[2] / "trials.csv")) == 3
    (study[2] / ".eyetrack_vr.json").unlink()
    (study[2] / "events.csv").write_text("mine")
    assert process(*study) == 1 and "events.csv exists and is not a result" in capsys.readouterr().err
    assert (study[2] / "events.csv").read_text() == "mine"


def test_patterns_and_profiles():
    assert PathPattern("sub-{participant}_{task}/*").match(Path("/a/sub-1_go_on/000"), None) == {
        "participant": "1",
        "task": "go_on",
    }
    assert PathPattern("{participant}/day{session}").match(Path("/s/x/P1/day1"), Path("x/P1/day1")) is None
    with pytest.raises(InputError, match="must name"):
        PathPattern("{subject}")

    def named(*names, until_s=10.0):
        stages = [{"profile": name, "applies_until_s": until_s} for name in names]
        return from_profile({"calibrations": stages, "start_s": 0.0, "duration_s": 10.0}).get("participant")

    assert [named("A", "A"), named("A", "B"), named("default"), named("A", until_s=3.0)] == ["A", None, None, None]


def test_rows_that_disagree_are_named_and_neither_is_taken(tmp_path):
    (tmp_path / "t.csv").write_text("recording,participant\nP1/000,Ann\np1/000,Bo\n")
    troubles = []
    assert ParticipantTable(tmp_path / "t.csv", troubles.append).match(Path("/s/P1/000"), None, "000") is None
    assert "lines 2 and 3 disagree" in troubles[0]


def test_the_statistics_of_the_manual_run(studied, monkeypatch):
    monkeypatch.chdir(studied[1].parent)
    page, names = (Path(__file__).parents[2] / "docs/study.md").read_text(encoding="utf-8"), {}
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], names)
    assert isinstance(names["means"], pd.DataFrame) and list(names["means"].index) == ["007", "P#2"]
    assert names["means"].iloc[:, 0].tolist() == pytest.approx([0.4, 0.4], abs=0.1)
