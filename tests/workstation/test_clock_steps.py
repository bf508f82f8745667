"""Recordings whose clock stepped, and whose calibrations are old or unusable."""

import json
import shutil

import numpy as np
import pytest
from study_helpers import process, report_of, rows_of

from eyetrack_vr.recording.pldata import read_messages
from eyetrack_vr.simulation.pupil_recording import START_S, write_pldata


def stepped(source, folder, at_s, step_s):
    shutil.copytree(source, folder)
    for path in folder.glob("eye*_timestamps.npy"):
        times_s = np.load(path)
        np.save(path, times_s + step_s * (times_s > at_s))
    return folder


def with_notes(source, folder, notes):
    shutil.copytree(source, folder)
    write_pldata(folder / "notify.pldata", [{"topic": f"notify.{one['subject']}", **one} for one in notes])
    return folder


@pytest.mark.parametrize("step_s", [-5.0, -1001.0, 7200.0])
def test_a_step_is_named_keeps_both_eyes_and_is_no_loss(brief, processed, tmp_path, step_s):
    source = stepped(brief, tmp_path / "r", START_S + 0.98, step_s)
    assert process(source, "--out", tmp_path / "out", "--profile", processed / "profile.json") == 0
    rows, report = rows_of(tmp_path / "out/r/gaze_positions.csv"), report_of(tmp_path / "out/r")
    assert sum(bool(row["gaze_normal0_z"] and row["gaze_normal1_z"]) for row in rows) >= 39
    assert float(rows[-1]["gaze_timestamp"]) == pytest.approx(START_S + 1.95 + step_s, abs=0.06)
    assert report["whole_recording"]["combined"]["loss_pct"] < 3 and "clock stepped" in " ".join(report["warnings"])


@pytest.mark.parametrize("at_s, words", [(4.0, "calibration at"), (11.0, "validation cannot be scored")])
def test_a_run_that_a_step_spoils_fails_for_that_reason(recorded, tmp_path, at_s, words):
    process(stepped(recorded, tmp_path / "r", START_S + at_s, -2.0), "--out", tmp_path / "out")
    report = report_of(tmp_path / "out/r")
    line = next(line for line in report["unreadable"] + report["warnings"] if words in line)
    assert "clock stepped back by 2.0 s during the run" in line and not report["validations"]


def test_video_that_ends_early_is_loss(brief, processed, tmp_path):
    source = shutil.copytree(brief, tmp_path / "r")
    info = json.loads((source / "info.player.json").read_text())
    (source / "info.player.json").write_text(json.dumps({**info, "duration_s": 8.0}))
    assert process(source, "--out", tmp_path / "out", "--profile", processed / "profile.json") == 0
    assert report_of(tmp_path / "out/r")["whole_recording"]["combined"]["loss_pct"] == pytest.approx(75, abs=1)


def test_a_calibration_of_pupil_1x_is_fitted(recorded, tmp_path):
    notes = list(read_messages(recorded / "notify.pldata", pytest.fail))
    references = [{**one, "id": eye_id} for note in notes[:20] for one in note.get("ref_data", ()) for eye_id in (0, 1)]
    old = {"subject": "calibration.calibration_data", "timestamp": 1011.0, "ref_list": references, "pupil_list": []}
    assert process(with_notes(recorded, tmp_path / "r", [old, *notes[20:]]), "--out", tmp_path / "out") == 0
    assert report_of(tmp_path / "out/r")["validations"][0]["overall"]["combined"]["accuracy_deg"] < 0.6


FLAT = {"ref_list": [{"norm_pos": [0.5, 0.5], "screen_pos": [640, 360], "timestamp": 1000.5}], "pupil_list": []}
EARLIER = {"ref_list": [{"mm_pos": [0.0, 0.0, 600.0], "timestamp": 4.0}], "pupil_list": []}


@pytest.mark.parametrize(
    "note, words",
    [
        ({"subject": "calibration.setup.v2", "calib_data": FLAT}, "targets are 2D"),
        ({"subject": "calibration.calibration_data", **FLAT}, "targets are 2D"),
        ({"subject": "calibration.calibration_data", **EARLIER}, "before the recording"),
        ({"subject": "calibration.result.v2", "gazer_class_name": "GazerHMD3D", "params": {}}, "before the recording"),
    ],
)
def test_a_calibration_that_cannot_be_used_is_named_as_what_it_is(brief, tmp_path, capsys, note, words):
    assert process(with_notes(brief, tmp_path / "r", [{**note, "timestamp": 5.0}]), "--out", tmp_path / "out") == 1
    told = capsys.readouterr().err
    assert words in told and "no calibration" not in told


def test_a_recording_with_next_to_no_usable_gaze_is_not_done(brief, processed, tmp_path):
    fields = json.loads((processed / "profile.json").read_text())
    for eye in fields["eyes"].values():
        eye["rig"]["leds_mm"] = (np.array(eye["rig"]["leds_mm"]) * [0.5, 1.5, 1]).tolist()
    (tmp_path / "p.json").write_text(json.dumps(fields))
    assert process(brief, "--out", tmp_path / "out", "--profile", tmp_path / "p.json") == 1
    (row,) = rows_of(tmp_path / "out/summary.csv")
    assert row["status"] == "incomplete" and "Next to no gaze" in row["message"]
