"""Post-hoc mapping and the export, on what the double has published."""

import csv
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
from host_double.bench import ASIDE_MM, Bench, on
from host_double.pupil import intrinsics

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.protocol.recorded import Activation, RecordedCalibration, recorded_events
from eyetrack_vr.simulation.target_sets import grid_targets_mm
from eyetrack_vr.simulation.unity_messages import UnitySettings, calibration_script

# isort: split
from eyetrack_vr_plugins.corneal_gazer import CornealGazer
from eyetrack_vr_plugins.player_export import HeadsetExporter, export
from eyetrack_vr_plugins.player_job import Job, map_recording
from file_methods import read_only
from gaze_mapping import CalibrationError

WORLD = intrinsics((1280, 720))


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    """A calibration, and then a look aside."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        bench = Bench(tmp_path_factory.mktemp("live"), monkeypatch)
        bench.start("service")
        bench.calibrate(grid_targets_mm(12))
        bench.look_s = bench.now_s
        bench.wear(0.5, ASIDE_MM)
        bench.close()
    bench.notes = [note for note in on(bench.published, "notify") if note.get("record")]
    bench.datums = [read_only(msgpack.packb(d)) for d in on(bench.published, "pupil") if d["topic"].endswith("3d")]
    return bench


def record(folder, notes):
    packed = (msgpack.packb((note["topic"], msgpack.packb(note))) for note in notes)
    (folder / "notify.pldata").write_bytes(b"".join(packed))
    return str(folder)


def mapped(job, rec_dir, datums):
    steps = list(map_recording(job, rec_dir, datums, [datum["timestamp"] for datum in datums], WORLD))
    return [gaze for step in steps for _, gaze in step.gaze], steps[-1].status


def error_deg(gazes):
    return degrees_between(np.array([gaze["gaze_point_3d"] for gaze in gazes[-8:]]), ASIDE_MM).max()


def of_unity(notes):
    return [note for note in notes if "should" in note["subject"] or "ref_data" in note["subject"]]


def test_the_recorded_calibration_gives_the_live_gaze(live, tmp_path):
    gazes, status = mapped(Job(), record(tmp_path, live.notes), live.datums)
    assert "recorded calibration" in status and len(gazes) == len(live.datums) / 2
    assert [gaze["gaze_point_3d"] for gaze in gazes[-10:]] == [
        g["gaze_point_3d"] for g in on(live.published, "gaze")[-10:]
    ]


def test_pupils_from_before_the_calibration_get_the_size_that_they_have_after_it(live, tmp_path):
    steps = map_recording(
        Job(), record(tmp_path, live.notes), live.datums, [d["timestamp"] for d in live.datums], WORLD
    )
    again = {(datum["id"], time_s): datum for step in steps for time_s, datum in step.pupils}
    recorded_mm = np.array([datum["diameter_3d"] for datum in live.datums if datum["id"] == 0])
    shown_mm = [again.get((0, d["timestamp"]), d)["diameter_3d"] for d in live.datums if d["id"] == 0]
    assert np.ptp(shown_mm) < 0.06 < np.ptp(recorded_mm)


def test_a_new_fit_needs_only_unitys_messages_and_uses_its_eye_positions(live, tmp_path):
    gazes, status = mapped(Job(), record(tmp_path, of_unity(live.notes)), live.datums)
    assert "new fit" in status and error_deg(gazes) < 0.3
    assert gazes[-1]["eye_centers_3d"]["1"] == of_unity(live.notes)[0]["translation_eye1"]


def test_a_calibration_from_before_the_recording_can_be_fitted_again(live, tmp_path):
    notes = [note for note in live.notes if note["subject"].endswith(".v2")]
    datums = [datum for datum in live.datums if datum["timestamp"] > live.look_s]
    assert error_deg(mapped(Job("CornealGazer"), record(tmp_path, notes), datums)[0]) < 0.3


def test_a_profile_maps_a_recording_of_the_left_eye_alone(live, tmp_path):
    profile = str(live.user_dir / "eyetrack_vr/profiles/default.json")
    gazes, _ = mapped(Job(profile), record(tmp_path, []), [datum for datum in live.datums if datum["id"] == 1])
    assert {(gaze["topic"], gaze["base_data"][0]["id"]) for gaze in gazes} == {("gaze.3d.1.", 1)}
    assert error_deg(gazes) < 1.0


def test_what_cannot_be_mapped_says_why(live, tmp_path):
    stock = [{name: value for name, value in datum.items() if name != "eyetrack_vr"} for datum in live.datums]
    assert "Detect pupils again" in mapped(Job(), record(tmp_path, of_unity(live.notes)), stock)[1]
    assert "no calibration by eyetrack_vr" in mapped(Job("recorded"), str(tmp_path), live.datums)[1]
    assert (
        "notify.pldata is not a usable profile"
        in mapped(Job(str(tmp_path / "notify.pldata")), str(tmp_path), live.datums)[1]
    )
    assert "no calibration with 3D targets" in mapped(Job(), record(tmp_path, []), live.datums)[1]
    newer = [{**datum, "eyetrack_vr": {**datum["eyetrack_vr"], "version": 99}} for datum in live.datums]
    assert "version 99" in mapped(Job(), record(tmp_path, live.notes), newer)[1]


def test_pupils_own_post_hoc_calibration_takes_the_recorded_targets(live, tmp_path):
    g_pool = SimpleNamespace(app="player", rec_dir=record(tmp_path, live.notes), user_dir=tmp_path, get_timestamp=float)
    g_pool.ipc_pub = SimpleNamespace(notify=lambda note: None)
    gazer = CornealGazer(
        g_pool, calib_data={"ref_list": [{"screen_pos": (0, 0)}], "pupil_list": on(live.published, "pupil")}
    )
    assert error_deg(list(gazer.map_pupil_to_gaze(live.datums))) < 0.3
    with pytest.raises(CalibrationError):
        gazer.fit_on_calib_data({"pupil_list": live.datums[:2]})


def test_the_export_has_a_row_for_each_of_our_datums(live, tmp_path):
    def series(datums):
        return SimpleNamespace(
            by_ts_window=lambda window: [d for d in datums if window[0] < d["timestamp"] < window[1]]
        )

    g_pool = SimpleNamespace(
        gaze_positions=series(on(live.published, "gaze")), pupil_positions={(..., "3d"): series(live.datums)}
    )
    HeadsetExporter(g_pool).on_notify(
        {"subject": "should_export", "export_dir": tmp_path, "ts_window": (live.look_s, 1e9)}
    )
    gaze, pupil = (
        list(csv.DictReader((tmp_path / f"eyetrack_vr_{n}.csv").read_text().splitlines())) for n in ("gaze", "pupil")
    )
    assert (len(gaze), len(pupil)) == (10, 20)
    assert float(gaze[-1]["eye1_pupil_diameter_mm"]) == pytest.approx(4.0, abs=0.3) and float(pupil[0]["glint0_x"]) > 0


def test_the_export_makes_room_for_a_larger_ring_that_comes_later(live, tmp_path):
    first, second = [dict(datum) for datum in live.datums if "eyetrack_vr" in datum][-2:]
    second["eyetrack_vr"] = {**second["eyetrack_vr"], "glints_px": [[7.0, 8.0]] * 6}
    export(tmp_path, [], [first, second])
    rows = csv.DictReader((tmp_path / "eyetrack_vr_pupil.csv").read_text().splitlines())
    assert [row["glint5_y"] for row in rows] == ["", "8.0"] and len(list(tmp_path.iterdir())) == 1


def test_the_recorders_leading_calibration_counts_as_before_whatever_its_clock_said():
    references = [{"mm_pos": [0.0, 100.0, 1000.0], "timestamp": 9e6}]
    setup = {"subject": "calibration.setup.v2", "calib_data": {"ref_list": references}}
    result = {"subject": "calibration.result.v2", "timestamp": 9e6, "gazer_class_name": "A", "params": {}}
    script = [note for _, note in calibration_script(grid_targets_mm(10), 50.0, UnitySettings())]
    events = recorded_events([setup, result, {**result, "timestamp": 20.0}, *script])
    assert [type(event) for event in events] == [RecordedCalibration, Activation, Activation, RecordedCalibration]
    assert [event.time_s for event in events] == pytest.approx([-np.inf, -np.inf, 20.0, 63.5], abs=0.5)
    assert events[0].run.references[0].position_headset_mm == (0.0, -100.0, 1000.0)
