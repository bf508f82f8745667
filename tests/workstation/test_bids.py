"""The BIDS export, against the validator and MNE-BIDS."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest
from study_helpers import contents, process

from eyetrack_vr.analysis.timebase import Timebase
from eyetrack_vr.quality.tracks import camera_rate_hz

WINDOWS = Path(__file__).parents[3] / "shared/data/windows-timestamps"
STEM = "sub-007/ses-2/beh/sub-007_ses-2_task-vr"


def validate(root):
    result = subprocess.run(
        [Path(sys.executable).with_name("bids-validator-deno"), root], capture_output=True, text=True, timeout=180
    )
    assert result.returncode == 0, result.stdout + result.stderr


def table(stem):
    sidecar = json.loads(stem.with_suffix(".json").read_bytes())
    return sidecar, pd.read_csv(stem.with_suffix(".tsv.gz"), sep="\t", names=sidecar["Columns"])


def test_each_eyes_angles_have_y_up_and_the_events_line_up(studied):
    for label, eye, x_mm in (("eye1", "right", 31.5), ("eye2", "left", -31.5), ("eye3", "cyclopean", 0.0)):
        sidecar, rows = table(studied[1] / f"bids/{STEM}_recording-{label}_physio")
        assert sidecar["RecordedEye"] == eye
        assert np.diff(rows.timestamp) == pytest.approx(1 / sidecar["SamplingFrequency"], abs=2e-6)
        upper_left_deg = np.degrees(np.arctan((-150 - x_mm) / 1000)), 5.65
        assert rows[["x_coordinate", "y_coordinate"]][-8:].median().tolist() == pytest.approx(upper_left_deg, abs=0.6)
    marks = pd.read_csv(studied[1] / f"bids/{STEM}_events.tsv", sep="\t")
    assert marks.iloc[:, :3].to_numpy().tolist() == [
        [0.5, 1.0, "trial"],
        [0.5, 0, "trial_start"],
        [1.5, 0, "trial_end"],
    ]
    movements = table(studied[1] / f"bids/{STEM}_recording-eye3_physioevents")[1]
    assert movements.query("trial_type == 'saccade'").onset.tolist() == pytest.approx([1000.7], abs=0.01)


def test_the_validator_accepts_it(studied):
    validate(studied[1] / "bids")


def test_new_labels_replace_the_old_ones(study):
    assert process(*study, "--bids", "--pattern", "{participant}/{task}") == 0
    names = sorted(path.name for path in (study[2] / "bids").rglob("*_events.tsv"))
    assert names == [f"sub-{who}_events.tsv" for who in ("007_task-day1", "007_task-day2", "P2_task-day1")]
    assert not list((study[2] / "bids").rglob("ses-*"))


def test_it_joins_an_eeg_data_set_and_changes_nothing_in_it(study, tmp_path, capsys):
    root = tmp_path / "eeg"
    raw = mne.io.RawArray(np.zeros((1, 300)), mne.create_info(["Cz"], 100, "eeg"), verbose=False)
    raw.set_annotations(mne.Annotations([1.0], [0.0], ["beep"]))
    eeg = mne_bids.BIDSPath(subject="007", session="2", task="vr", datatype="eeg", root=root)
    mne_bids.write_raw_bids(raw, eeg, format="BrainVision", allow_preload=True, verbose="error")
    before = contents(root)
    assert process(*study, "--bids-root", root) == 0
    after, listing = contents(root), Path("participants.tsv")
    assert after[listing].startswith(before.pop(listing)) and b"\nsub-P2\tn/a" in after[listing]
    assert before.items() <= after.items() and (root / f"{STEM}_events.tsv").exists()
    assert list(mne_bids.read_raw_bids(eeg, verbose="error").annotations.description) == ["beep"]
    validate(root)

    assert process(*study, "--bids-root", root) == 0 and contents(root) == after
    (root / ".eyetrack_vr.json").unlink()
    (root / f"{STEM}_events.tsv").write_text("theirs")
    assert process(*study, "--bids-root", root) == 1 and (root / f"{STEM}_events.tsv").read_text() == "theirs"
    assert process(*study, "--bids-root", root, "--pattern", "{participant}") == 1
    assert "sub-007 has sessions there" in capsys.readouterr().err


def test_an_export_of_the_first_release_is_taken_over(study):
    root = study[2] / "bids"
    for path in (*root.glob("sub-*"), root / ".eyetrack_vr.json"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    (root / "participants.tsv").write_text("participant_id\trecording\nsub-007day1000\t./007_day1_000\n")
    (root / "sub-007day1000/beh").mkdir(parents=True)
    (root / "sub-007day1000/beh/sub-007day1000_task-vr_recording-eye1_physio.json").write_text("{}")
    assert process(*study, "--bids") == 0
    assert (root / "participants.tsv").read_text() == "participant_id\trecording\nsub-007\tn/a\nsub-P2\tn/a\n"
    assert sorted(path.name for path in root.glob("sub-*")) == ["sub-007", "sub-P2"]


def stamped_like_windows():
    exposed_s = np.arange(7440) / 124
    return np.ceil(exposed_s / 0.004) * 0.004 + np.random.default_rng(0).exponential(0.0002, len(exposed_s)) - 888e3


@pytest.mark.parametrize("dropped", [0.0, 0.6])
@pytest.mark.parametrize("source", ["simulated", "real"])
def test_rows_never_drift_from_the_rate(source, dropped):
    if source == "real" and not WINDOWS.exists():
        pytest.skip("needs the shared recordings")
    times_s = np.load(WINDOWS / "eye0_timestamps.npy") if source == "real" else stamped_like_windows()
    times_s = times_s[np.random.default_rng(1).random(len(times_s)) >= dropped]
    rate_hz = camera_rate_hz(times_s)
    rows_s = Timebase(times_s, rate_hz).resample(pd.DataFrame({"time": times_s}), "time").time
    assert ((rows_s - times_s[0]) * rate_hz - rows_s.index).abs().max() < 0.85
    assert rows_s.isna().mean() == pytest.approx(dropped, abs=0.03) and rows_s.nunique() > 0.97 * len(times_s)


def test_the_size_of_the_blocks_changes_no_row(monkeypatch):
    times_s = np.delete(stamped_like_windows(), np.s_[990:1500])
    timebase, samples = Timebase(times_s, 124.0), pd.DataFrame({"time": times_s})
    whole = timebase.resample(samples, "time").time.to_numpy()
    monkeypatch.setattr("eyetrack_vr.analysis.timebase.BLOCK_ROWS", 100)
    blocks = timebase.resample_blocks((samples[start : start + 333] for start in range(0, len(samples), 333)), "time")
    np.testing.assert_array_equal(pd.concat(blocks).time, whole)


def test_a_step_of_the_clock_adds_no_rows():
    times_s = np.r_[5000 + np.arange(500) / 100, np.arange(500) / 100]
    assert Timebase(times_s, 100.0).resample(pd.DataFrame({"time": times_s}), "time").time.tolist() == list(times_s)
