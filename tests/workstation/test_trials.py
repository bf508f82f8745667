"""Annotations, trials and pupil responses, on tables whose truth is known."""

from pathlib import Path

import msgpack
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from study_helpers import rows_of

from eyetrack_vr.analysis.recording import analyse
from eyetrack_vr.analysis.tables import read_table, write_table
from eyetrack_vr.analysis.trials import annotation_table, find_trials
from eyetrack_vr.benchmarking.sample_tables import append_samples
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.processing.trial_rules import TrialRules
from eyetrack_vr.recording.annotations import Annotation, read_annotations
from eyetrack_vr.simulation.scanpath import Saccade, angles_deg, directions_headset

RECORDED = Path(__file__).parents[3] / "shared/data/released-0.1.0/wrong-recentring"
TIMES_S = np.arange(2400) / 200


def start(time_s, **fields):
    return Annotation(time_s, "trial_start", 0.0, fields)


def end(time_s, **fields):
    return Annotation(time_s, "trial_end", 0.0, fields)


def trials_of(*annotations, **rules):
    troubles = []
    return find_trials(annotations, TrialRules(**rules), ["loss_pct"], troubles.append), troubles


def during(start_s, end_s):
    return (start_s <= TIMES_S) & (end_s > TIMES_S)


def wearer(folder):
    """Trial 7 is clean. Trial 8 has a blink, then one eye. In trial 9 frames are missing before the saccade."""
    saccades = [Saccade(1.1, 0.5, 0), Saccade(1.25, 8, 0), Saccade(2.0, -8, 0), Saccade(4.18, 0, 5), Saccade(8.6, 4, 0)]
    diameters_mm = np.interp(TIMES_S, [4, 5, 7, 7.5], [0, 0.6, 0.6, 0])[:, None] + [4.0, 3.0]
    diameters_mm[during(4.48, 4.72)] -= 0.2  # under the lid
    diameters_mm[during(4.5, 4.7)] = diameters_mm[during(5.1, 6.1), 1] = np.nan
    diameters_mm[500] = 8.0
    samples = (TIMES_S, 1000 * directions_headset(angles_deg(TIMES_S, saccades)), diameters_mm)
    append_samples(folder, *(one[~during(8.1, 8.5)] for one in (*samples, 0.8 * ~during(4.5, 4.7))))
    marks = [
        mark(at + lasts, trial=trial)
        for trial, at in ((7, 1), (8, 4), (9, 8))
        for mark, lasts in ((start, 0), (end, 2))
    ]
    return analyse(folder, marks, TrialRules(), 200.0, pytest.fail)


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    wearer(folder := tmp_path_factory.mktemp("analysed"))
    return folder


def test_each_trial_has_its_counts_loss_and_first_saccade(analysed):
    trials = read_table(analysed / "trials.csv")
    assert trials[["trial", "saccades", "blinks"]].to_numpy().tolist() == [[7, 3, 0], [8, 1, 1], [9, 1, 0]]
    assert trials.loss_pct.tolist() == pytest.approx([0, 10, 20], abs=0.3)
    assert trials.first_saccade_latency_ms.tolist() == pytest.approx([250, 180, np.nan], abs=5, nan_ok=True)
    assert trials.first_saccade_amplitude_deg.tolist() == pytest.approx([8, 5, np.nan], abs=0.05, nan_ok=True)
    assert trials.mean_pupil_mm[0] == pytest.approx(3.5) and set(trials.baseline_pupil_mm) == {3.5}


def test_samples_and_events_carry_their_trial_and_say_which_eyes_gave_them(analysed):
    samples, events = pd.read_csv(analysed / "eyetrack_vr_gaze.csv"), read_table(analysed / "events.csv")
    assert samples.trial.value_counts().to_dict() == {7: 400, 8: 400, 9: 320}
    assert events[events.type == "saccade"].trial.tolist() == [7, 7, 7, 8, 9]
    ahead, one_eye = samples.iloc[0], samples[samples.gaze_timestamp.between(5.1, 6.09)]
    assert (ahead.eye0_azimuth_deg, ahead.eye1_azimuth_deg) == pytest.approx((-1.833, 1.833), abs=0.01)
    assert ahead.binocular == 1 and ahead.vergence_deg == pytest.approx(2 * np.degrees(np.arctan(0.032)), abs=0.01)
    assert not one_eye.binocular.any() and one_eye[["vergence_deg", "eye1_azimuth_deg"]].isna().all(axis=None)


def test_the_pupil_is_bridged_over_blinks_and_spikes_but_not_over_long_gaps(analysed):
    trace = pd.read_csv(analysed / "pupil_trace.csv")
    right, left = (trace[trace.eye_id == eye_id].set_index("timestamp") for eye_id in (0, 1))
    assert right.diameter_mm.to_numpy() == pytest.approx(
        np.interp(right.index, [4, 5, 7, 7.5], [4, 4.6, 4.6, 4]), abs=1e-3
    )
    assert right.bridged[2.5] and right.bridged.loc[4.46:4.79].all() and right.bridged.sum() < 75
    assert right.blink.sum() == 40 and left.diameter_mm.loc[5.1:6.1].isna().all()


def test_an_epoch_keeps_its_level_when_one_eye_is_lost(analysed):
    epoch = pd.read_csv(analysed / "pupil_epochs.csv").query("trial == 8")
    assert epoch.time_s.tolist() == pytest.approx(np.arange(-10, 100) / 50)
    assert epoch.change_mm.to_numpy() == pytest.approx(np.interp(epoch.time_s, [0, 1], [0, 0.6]), abs=1e-3)
    assert epoch.time_s[epoch.bridged == 1].agg(["min", "max"]).tolist() == pytest.approx([0.46, 0.78])


def test_the_size_of_the_blocks_changes_nothing(analysed, tmp_path, monkeypatch):
    for module in ("typed_tables", "long_tables"):
        monkeypatch.setattr(f"eyetrack_vr.recording.{module}.BLOCK_ROWS", 1900)
    wearer(tmp_path)
    for path in analysed.iterdir():
        pd.testing.assert_frame_equal(pd.read_csv(tmp_path / path.name), pd.read_csv(path), atol=2e-4)


def test_marks_that_do_not_pair_are_named_and_make_no_trial():
    marks = [end(0.5), start(1, trial=1), start(2, trial=2), end(3, trial=2), start(4, trial=3), start(5, trial=3)]
    trials, troubles = trials_of(*marks, end(6), start(7, trial=4), end(8, trial=5))
    statuses = ["no_start", "no_end", "complete", "started_again", "complete", "no_end", "no_start"]
    assert list(trials.status) == statuses and len(troubles) == 5 and "'trial_start' at 4.000" in troubles[2]
    assert trials.duration_s.dropna().to_dict() == {2: 1.0, 4: 1.0}
    assert trials.trial.fillna(0).tolist() == [0, 1, 2, 0, 3, 4, 5]


@pytest.mark.parametrize(("step_s", "spoiled"), [(7200, [1]), (-100, [1]), (-3, [0, 1])])
def test_a_step_of_the_clock_spoils_only_the_trials_that_it_touches(step_s, spoiled):
    def stamped(times_s):
        return 100 + times_s + np.where(times_s > 5, step_s, 0)

    marks = [mark(float(stamped(at + lasts)), trial=at) for at in (1, 4, 9) for mark, lasts in ((start, 0), (end, 1.9))]
    trials = find_trials(marks, TrialRules(), [], [].append, RecordingClock(stamped(TIMES_S))).dropna(
        subset="duration_s"
    )
    assert trials.trial.tolist() == np.delete([1, 4, 9], spoiled).tolist() and set(trials.status) == {"complete"}


def test_trials_are_counted_where_their_own_numbers_repeat():
    trials, _ = trials_of(start(1, trial=5, loss_pct="x"), end(2), start(3, trial=5), end(4))
    assert trials[["trial", "field_trial", "field_loss_pct"]].iloc[0].tolist() == [1, 5, "x"] and trials.trial[1] == 2


def test_the_end_adds_its_fields_and_overwrites_none():
    trials, _ = trials_of(start(1, side="left", x=1), end(2, side="left", x=2, key="a"), start(3, x=3), end(4, x=3))
    assert trials.iloc[:, 6:].fillna("").to_dict("list") == {
        "side": ["left", ""],
        "x": [1, 3],
        "end_x": [2, 3],
        "key": ["a", ""],
    }


def test_a_window_an_onset_and_a_wrong_label():
    marks = [start(1), Annotation(1.4, "cue", 0.0, {}), end(2), start(3), end(4)]
    window, _ = trials_of(*marks, start="cue", window_s=(-0.4, 1.0))
    assert window.iloc[0, 2:5].tolist() == pytest.approx([1.0, 2.4, 1.4])
    cued, troubles = trials_of(*marks, onset="cue")
    assert cued.onset_timestamp.dropna().tolist() == [1.4] and "Trial 2 has no 'cue'" in troubles[0]
    none, troubles = trials_of(*marks, start="TrialStart")
    assert none.empty and len(troubles) == 1 and "'trial_start', 'trial_end', 'cue'" in troubles[0]


def test_a_malformed_annotation_costs_only_itself_and_players_edits_win(tmp_path):
    good = {"label": "cue", "timestamp": 2, "where": {"x": [1.5, None]}}
    payloads = [*map(msgpack.packb, ({"label": "late", "timestamp": "soon"}, {"timestamp": 1.0}, 5)), b"\xc1"]
    packed = [msgpack.packb(("annotation", payload)) for payload in (*payloads, msgpack.packb(good))]
    (tmp_path / "annotation.pldata").write_bytes(b"".join(packed))
    (tmp_path / "annotation_player.pldata").touch()
    troubles = []
    assert read_annotations(tmp_path, troubles.append) == [(2.0, "cue", 0.0, {"where": '{"x": [1.5, null]}'})]
    assert len(troubles) == 4 and "'late'" in troubles[0] and "'soon'" in troubles[0]
    (tmp_path / "annotation_player.pldata").write_bytes(2 * packed[-1])
    assert len(read_annotations(tmp_path, pytest.fail)) == 2


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.lists(st.sampled_from(["=", "+A1", "@", "NA", "007", '"', ",", "\n", "\t", "ü", " x"]), min_size=1).map("".join)
)
def test_text_stays_text(tmp_path_factory, text):
    path, marks = tmp_path_factory.mktemp("text") / "a.csv", [Annotation(1.0, text, 0.0, {text: text, "x": -1e-9})]
    write_table(path, annotation_table(marks, trials_of()[0]))
    (row,) = rows_of(path)
    assert not any(cell.startswith(("=", "+", "@", "\t")) for cell in (*row, *row.values()))
    assert read_table(path).iloc[0][["label", text, "x"]].tolist() == [text, text, -1e-9]


def test_a_field_for_each_annotation_does_not_make_a_column_for_each():
    table = annotation_table([Annotation(at, "hit", 0.0, {f"key{at}": at}) for at in range(500)], trials_of()[0])
    assert table.shape == (500, 205) and table.other_fields[499] == '{"key499": 499}'


@pytest.mark.skipif(not RECORDED.exists(), reason="needs the shared recordings")
def test_the_annotations_of_a_real_capture():
    trials, troubles = trials_of(*read_annotations(RECORDED, pytest.fail), onset="target_on")
    assert not troubles and trials.ecc.tolist() == [10, -10, 15, -15, 5, -5]
    assert (trials.onset_timestamp - trials.start_timestamp).tolist() == pytest.approx([0.8] * 6, abs=0.01)
