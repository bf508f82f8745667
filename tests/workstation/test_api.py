import doctest
import json
import re
import shutil
from pathlib import Path

import mne
import numpy as np
import pandas as pd
import pytest
from study_helpers import process, report_of

from eyetrack_vr.analysis import events
from eyetrack_vr.api import InputError, load_results, open_recording, recordings
from eyetrack_vr.cli.main import main
from eyetrack_vr.export import identities
from eyetrack_vr.processing import trial_rules


def test_the_examples_of_the_docs_run_and_agree(recorded, processed, tmp_path, monkeypatch):
    shutil.copytree(recorded, tmp_path / "demo-output/recording")
    monkeypatch.chdir(tmp_path)
    page, names = (Path(__file__).parents[2] / "docs/python-api.md").read_text(encoding="utf-8"), {}
    for example in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(example, names)
    (validation,) = report_of(processed)["validations"]
    assert names["accuracy_deg"][1, "left"] == pytest.approx(validation["overall"]["left"]["accuracy_deg"])
    upper_left = names["gaze"].query("{start_s} < gaze_timestamp < {end_s}".format(**validation["targets"][0]))
    assert upper_left[["azimuth_deg", "elevation_deg"]].median().tolist() == pytest.approx([-10, -9.85], abs=0.6)
    np.testing.assert_allclose(names["points_headset_mm"], names["left"].gaze.filter(like="gaze_point_3d"), rtol=1e-6)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["demo-output", "results"]


def test_a_recording_without_a_calibration_gives_pupils_and_no_gaze(brief):
    results = open_recording(brief).track()
    assert results.gaze.empty and len(results.pupils) == 2 * len(results.features) > 0


def test_bad_input_raises_with_the_cause(brief, tmp_path):
    with pytest.raises(InputError, match="method must be"):
        open_recording(brief).track(method="best")
    with pytest.raises(InputError, match="'right' and 'left'"):
        open_recording(brief).track(eye="middle")
    with pytest.raises(InputError, match="no finished results"):
        load_results(tmp_path)


@pytest.mark.parametrize("module", [recordings, events, identities, trial_rules])
def test_the_examples_in_the_docstrings_run(module, demo, monkeypatch):
    monkeypatch.chdir(demo[0])
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_a_recording_is_tracked_once_and_only_when_a_table_is_used(brief, monkeypatch):
    calls, track = [], recordings.process_recording
    monkeypatch.setattr(recordings, "process_recording", lambda *given, cores: (calls.append(given[1]), track(*given)))
    recording = open_recording(brief)
    assert recording.eyes == ["right", "left"] and not calls
    assert len(recording.pupil_trace) == 80 and recording.events.empty and recording.trials.empty and len(calls) == 1
    del recording
    assert not calls[0].exists()


def test_results_that_were_replaced_are_never_mixed_in(brief, tmp_path):
    both = open_recording(brief).track(out=tmp_path)
    opened = load_results(tmp_path / "brief")
    assert process(brief, "--out", tmp_path, "--eye", "left") == 0
    assert set(both.pupils.eye_id) == {0, 1}
    with pytest.raises(InputError, match="have changed"):
        print(opened.pupils)


def test_the_command_and_results_of_the_first_release_give_the_same_events(demo, tmp_path):
    new = load_results(demo[0] / "demo-output/demo")
    assert main(["events", str(new.path / "gaze_positions.csv"), "--out", str(tmp_path / "events.csv")]) == 0
    assert (tmp_path / "events.csv").read_bytes() == (new.path / "events.csv").read_bytes()
    added = shutil.ignore_patterns("events.csv", "trials.csv", "annotations.csv", "pupil_trace.csv", "pupil_epochs.csv")
    old = shutil.copytree(new.path, tmp_path / "old", ignore=added)
    stamp = json.loads((old / "job.json").read_bytes())
    (old / "job.json").write_text(json.dumps({**stamp, "files": [path.name for path in old.iterdir()]}))
    pd.read_csv(old / "eyetrack_vr_gaze.csv").iloc[:, :17].to_csv(old / "eyetrack_vr_gaze.csv", index=False)
    assert load_results(old).events.start_timestamp.equals(new.events.start_timestamp)
    assert load_results(old).gaze.binocular.sum() == new.gaze.binocular.sum() > 0
    with pytest.raises(InputError, match="process again"):
        print(load_results(old).trials)


def test_pymovements_finds_the_same_fixations_in_what_it_is_given(studied):
    gaze = load_results(studied[1] / "007_day1_000").to_pymovements()
    ours = gaze.events.frame.to_pandas().query("name == 'fixation'")
    gaze.detect("idt", dispersion_threshold=1.0, minimum_duration=100, name="theirs")
    gaze.compute_event_properties("location")
    theirs = gaze.events.frame.to_pandas().query("name == 'theirs'")
    assert theirs.onset.tolist() == pytest.approx(ours.onset.tolist(), abs=51) and len(theirs) == 2
    assert theirs.location.iloc[1] == pytest.approx([-8.53, -5.65], abs=0.5)


def test_mne_cuts_epochs_in_its_own_units_and_knows_the_blinks(demo):
    recording = load_results(demo[0] / "demo-output/demo")
    raw = recording.to_mne()
    assert raw.get_channel_types() == ["eyegaze", "eyegaze", "pupil"] * 2
    starts, _ = mne.events_from_annotations(raw, {"trial_start": 1}, verbose=False)
    late = mne.Epochs(raw, starts, tmin=-0.2, tmax=0.95, baseline=None, verbose=False).get_data(verbose=False)[..., -2:]
    assert np.degrees(late[:, [0, 3]].mean(axis=(1, 2))) == pytest.approx([6, -12, -9, 15], abs=0.4)
    assert late[:, [2, 5]].mean(axis=(1, 2)) == pytest.approx([4.4e-3, 4.1e-3] * 2, abs=1e-4)
    assert raw.annotations.count()["BAD_blink"] == 2 and np.isnan(raw.get_data("eyegaze")).any()
    mne.preprocessing.eyetracking.interpolate_blinks(raw, buffer=0.1, interpolate_gaze=True)
    assert not np.isnan(raw.get_data("eyegaze")).any()
