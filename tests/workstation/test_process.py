"""What a recording says happened decides which profile maps which frames."""

import json
import shutil

import msgpack
import numpy as np
import pytest
from study_helpers import AHEAD_MM, error_deg, gaze_of, process, report_of, rows_of, small_session

from eyetrack_vr.calibration.store import load_profile
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.gaze.eye_tracker import EyeTracker
from eyetrack_vr.optics.rig import rig_to_dict
from eyetrack_vr.pipeline.mappers import CornealMapper
from eyetrack_vr.protocol.params import CORNEAL_GAZER, write_params
from eyetrack_vr.protocol.pupil_datums import PupilDatums, model_key
from eyetrack_vr.protocol.subjects import RESULT, SETUP
from eyetrack_vr.recording.pldata import read_messages
from eyetrack_vr.recording.video import gray_frames
from eyetrack_vr.simulation.pupil_recording import write_pldata
from eyetrack_vr.simulation.target_sets import grid_targets_mm, hmd_eyes_targets_mm


def activation(profile, time_s, eye_ids=(0, 1)):
    fields = {"gazer_class_name": CORNEAL_GAZER, "params": write_params(profile, eye_ids)}
    return {"subject": RESULT, "topic": f"notify.{RESULT}", "timestamp": time_s, **fields}


def turned(profile, right_deg):
    return profile._replace(eyes={k: eye._replace(recentre_deg=(right_deg, 0.0)) for k, eye in profile.eyes.items()})


def other_person(profile):
    eyes = {
        k: eye._replace(anatomy=eye.anatomy._replace(kappa_y_deg=eye.anatomy.kappa_y_deg + 2))
        for k, eye in profile.eyes.items()
    }
    return profile._replace(eyes=eyes)


def with_notifications(recording, folder, messages):
    shutil.copytree(recording, folder)
    write_pldata(folder / "notify.pldata", messages)
    return folder


def live_datums(recording, profile):
    """What the eye processes would publish."""
    datums = []
    for eye_id, model in profile.eyes.items():
        extractor, tracker = Extractor(eye_id), EyeTracker(model)
        publish = PupilDatums(model, model_key(profile, eye_id))
        times_s = np.load(recording / f"eye{eye_id}_timestamps.npy").tolist()
        for index, gray in gray_frames(recording / f"eye{eye_id}.mp4"):
            features = extractor.extract(gray, times_s[index])._replace(stated_focal_px=339.0)
            datums += msgpack.unpackb(msgpack.packb(publish(features, tracker.update(features))))
    return sorted(datums, key=lambda datum: datum["timestamp"])


@pytest.fixture(scope="module")
def profile(processed):
    return load_profile(processed / "profile.json")


def test_gaze_lands_on_the_validation_targets_which_are_not_fitted(processed):
    report = report_of(processed)
    (calibration,), (validation,) = report["calibrations"], report["validations"]
    assert (calibration["targets"], calibration["aspect"]) == (18, pytest.approx(0.9, abs=1e-3))
    errors_deg = []
    for shown_mm, target in zip(grid_targets_mm(10.0, 1500.0)[[0, 2, 6, 8]], validation["targets"], strict=True):
        errors_deg.append(error_deg(processed, shown_mm, target["start_s"], target["end_s"]))
    assert max(errors_deg) < 0.6
    assert validation["overall"]["combined"]["accuracy_deg"] == pytest.approx(np.mean(errors_deg), abs=1e-3)
    assert (np.diff(gaze_of(processed)[0]) > 0).all()


def test_every_frame_has_its_rows_and_every_row_its_cells(processed, recorded):
    frames = sum(len(np.load(recorded / f"eye{eye_id}_timestamps.npy")) for eye_id in (0, 1))
    pupils = rows_of(processed / "pupil_positions.csv")
    assert (len(rows_of(processed / "features.csv")), len(pupils)) == (frames, 2 * frames)
    for name in ("pupil_positions.csv", "gaze_positions.csv", "features.csv", "eyetrack_vr_gaze.csv"):
        assert not any(None in row or None in row.values() for row in rows_of(processed / name))
    solid = [row for row in pupils if "3d" in row["method"]]
    assert np.median([float(row["diameter_3d"]) for row in solid]) == pytest.approx(4.0, abs=0.4)
    assert np.linalg.norm([float(solid[5][f"circle_3d_normal_{axis}"]) for axis in "xyz"]) == pytest.approx(1, abs=0.01)


def test_the_same_frames_give_the_same_gaze_as_live(brief, processed, profile, tmp_path):
    mapper = CornealMapper(profile)
    live = [gaze for datum in live_datums(brief, profile) for gaze in mapper.map(datum)] + mapper.flush()
    assert process(brief, "--out", tmp_path, "--profile", processed / "profile.json") == 0
    times_s, points_mm = gaze_of(tmp_path / "brief")
    assert times_s.tolist() == [gaze["timestamp"] for gaze in live]
    np.testing.assert_allclose(points_mm, [gaze["gaze_point_3d"] for gaze in live], rtol=1e-7)


def test_three_calibrations_are_kept_and_each_applies_from_its_own_time(tmp_path):
    session, looks_s = small_session(), []
    for lie_deg in (0.0, 2.0, -2.0):
        earlier = len(session.notifications)
        session.calibrate(hmd_eyes_targets_mm()[1::3])
        for sample in (one for note in session.notifications[earlier:] for one in note.get("ref_data", ())):
            sample["mm_pos"][0] += 1000 * np.tan(np.radians(lie_deg)).item()
        session.moment = session.moment._replace(target_headset_mm=AHEAD_MM)
        session.hold(0.6)
        looks_s.append(session.now_s)
    assert process(session.write(tmp_path / "three", rate_hz=15.0), "--out", tmp_path / "out") == 0
    folder = tmp_path / "out/three"
    x_mm, _, z_mm = np.transpose([gaze_of(folder, end_s - 0.3, end_s)[1].mean(axis=0) for end_s in looks_s])
    assert np.degrees(x_mm / z_mm) == pytest.approx([0, 2, -2], abs=0.5)
    assert len({(folder / f"profile_{number}.json").read_text() for number in (1, 2, 3)}) == 3
    assert (folder / "profile.json").read_text() == (folder / "profile_3.json").read_text()


def test_an_earlier_calibration_a_recentring_and_a_choice_of_eye_are_honoured(brief, profile, tmp_path):
    # The first message carries a time from before a restart, later than any frame.
    notes = [activation(profile, 9e4), activation(turned(profile, 3.0), 1000.7), activation(profile, 1001.4, [1])]
    assert process(with_notifications(brief, tmp_path / "r", notes), "--out", tmp_path / "out") == 0
    folder = tmp_path / "out/r"
    assert error_deg(folder, AHEAD_MM, 0, 1000.69) < 0.4
    assert error_deg(folder, AHEAD_MM, 1000.71, 1001.39) == pytest.approx(3.0, abs=0.4)
    late = [row for row in rows_of(folder / "gaze_positions.csv") if float(row["gaze_timestamp"]) > 1001.41]
    assert late and all(row["gaze_normal1_z"] and not row["gaze_normal0_z"] for row in late)
    assert report_of(folder)["calibrations"][1]["origin"] == "recentred in Capture"


def test_captures_fit_is_used_unless_a_new_one_is_asked_for(recorded, profile, tmp_path):
    notes = list(read_messages(recorded / "notify.pldata", pytest.fail))
    stop = next(at for at, note in enumerate(notes) if note["subject"].endswith("should_stop"))
    notes.insert(stop + 1, activation(other_person(profile), notes[stop]["timestamp"] + 0.1))
    source = with_notifications(recorded, tmp_path / "r", notes)
    rig = tmp_path / "rig.json"
    rig.write_text(json.dumps(rig_to_dict(profile.eyes[0].rig)))
    accuracies_deg = []
    for options in ((), ("--rig", rig, "--eye", "right", "--aspect", 0.9)):
        assert process(source, "--out", tmp_path / "out", *options) == 0
        accuracies_deg.append(report_of(tmp_path / "out/r")["validations"][0]["overall"]["right"]["accuracy_deg"])
    assert accuracies_deg == pytest.approx([2.0, 0.0], abs=0.6)


@pytest.fixture(scope="module")
def earlier_setup(recorded, profile):
    notes = list(read_messages(recorded / "notify.pldata", pytest.fail))
    references = [sample for note in notes[:20] for sample in note.get("ref_data", ())]
    calib_data = {"ref_list": references, "pupil_list": live_datums(recorded, profile)}
    return {"subject": SETUP, "topic": f"notify.{SETUP}", "timestamp": 5.0, "calib_data": calib_data}


def test_an_earlier_calibration_is_fitted_and_recentred_again(earlier_setup, brief, profile, tmp_path):
    notes = [earlier_setup, activation(profile, 6.0), activation(turned(profile, 3.0), 1001.2)]
    assert process(with_notifications(brief, tmp_path / "r", notes), "--out", tmp_path / "out", "--recalibrate") == 0
    assert "fitted again" in report_of(tmp_path / "out/r")["calibrations"][0]["origin"]
    assert error_deg(tmp_path / "out/r", AHEAD_MM, 0, 1001.19) < 0.4
    assert error_deg(tmp_path / "out/r", AHEAD_MM, 1001.21) == pytest.approx(3.0, abs=0.4)


def test_a_profile_chosen_after_the_last_calibration_is_not_replaced_by_its_fit(
    earlier_setup, brief, profile, tmp_path
):
    notes = [earlier_setup, activation(other_person(profile), 6.0)]
    assert process(with_notifications(brief, tmp_path / "r", notes), "--out", tmp_path / "out", "--recalibrate") == 0
    assert error_deg(tmp_path / "out/r") == pytest.approx(2.0, abs=0.4)
    assert "was not fitted again" in report_of(tmp_path / "out/r")["warnings"][0]


def test_an_earlier_calibration_with_the_stock_detector_is_refused_with_the_reason(brief, tmp_path, capsys):
    calib_data = {"ref_list": [{"mm_pos": [0.0, 0.0, 600.0], "timestamp": 4.0}], "pupil_list": [{"id": 0}]}
    setup = {"subject": SETUP, "topic": f"notify.{SETUP}", "timestamp": 5.0, "calib_data": calib_data}
    assert process(with_notifications(brief, tmp_path / "r", [setup]), "--out", tmp_path / "out") == 1
    assert "before the recording" in capsys.readouterr().err
    assert not rows_of(tmp_path / "out/r/gaze_positions.csv") and rows_of(tmp_path / "out/r/pupil_positions.csv")


def test_a_recorded_calibration_run_can_validate_a_saved_profile(recorded, processed, tmp_path):
    options = ("--profile", processed / "profile.json", "--validation-runs", "1", "--eye", "left")
    assert process(recorded, "--out", tmp_path, *options) == 0
    assert [len(run["targets"]) for run in report_of(tmp_path / "wearer")["validations"]] == [18, 4]


@pytest.mark.parametrize(
    "options, cause",
    [
        (("--aspect", "nan"), "aspect"),
        (("--profile", "nowhere.json"), "nowhere.json"),
        (("--model", __file__), "cannot load"),
        (("--rig", __file__), "not a usable rig"),
        (("--validation-runs", "3"), "no run number 3"),
    ],
)
def test_a_wrong_option_gets_one_line(recorded, tmp_path, capsys, options, cause):
    assert process(recorded, "--out", tmp_path / "out", *options) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line and not (tmp_path / "out").exists()
