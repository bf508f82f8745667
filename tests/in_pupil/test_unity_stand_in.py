"""The stand-in's messages, parser and targets, against values worked out from the C# of hmd-eyes."""

import copy
import struct
from pathlib import Path

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.simulation import target_sets
from eyetrack_vr.simulation.unity_messages import UnitySettings, calibration_script, reference_message, wire_frames
from eyetrack_vr.simulation.unity_parser import UnityParseError, parse_gaze, parse_pupil

RECORDED = Path(__file__).resolve().parents[3] / "shared/data/rendered/cam1_640/notify.pldata"
GAZE = {
    "confidence": 1.0,
    "timestamp": 5.0,
    "gaze_point_3d": [10.0, 20.0, 500.0],
    "eye_centers_3d": {"0": [31.0, 0.0, 0.0], "1": [-31.0, 0.0, 0.0]},
    "gaze_normals_3d": {"0": [0.0, 0.0, 1.0], "1": [0.0, 0.0, 1.0]},
}
ELLIPSE = {"center": [1.0, 2.0], "axes": [3.0, 4.0], "angle": 5.0}
PUPIL = {
    "id": 1,
    "method": "a 3d method",
    "confidence": 0.5,
    "timestamp": 5.0,
    "norm_pos": [0.1, 0.2],
    "diameter": 30.0,
    "ellipse": ELLIPSE,
    "model_confidence": 1.0,
    "diameter_3d": 4.0,
    "theta": 0,
    "phi": 0,
    "circle_3d": {"center": [0.0, 0.0, 30.0], "normal": [0.0, 0.0, -1.0], "radius": 2.0},
    "sphere": {"center": [0.0, 0.0, 40.0], "radius": 10.0},
    "projected_sphere": dict(ELLIPSE),
}


def spoilt_copies(datum):
    """The datum, once for each of its reals, with that one made an integer."""
    for key, value in datum.items() if isinstance(datum, dict) else enumerate(datum):
        changes = spoilt_copies(value) if isinstance(value, (dict, list)) else [0] if isinstance(value, float) else []
        for change in changes:
            spoilt = copy.copy(datum)
            spoilt[key] = change
            yield spoilt


@pytest.mark.parametrize(
    "parse, datum, reals", [(lambda d: parse_gaze("gaze.3d.01.", d), GAZE, 17), (parse_pupil, PUPIL, 28)]
)
def test_an_integer_for_any_real_is_refused(parse, datum, reals):
    assert parse(datum).timestamp_s == 5.0
    spoilt = list(spoilt_copies(datum))
    assert len(spoilt) == reals
    for each in spoilt:
        with pytest.raises(UnityParseError):
            parse(each)


@pytest.mark.parametrize("key", sorted(set(PUPIL) - {"method", "ellipse", "circle_3d", "sphere", "projected_sphere"}))
def test_a_missing_pupil_field_is_named(key):
    with pytest.raises(UnityParseError, match=key):
        parse_pupil({name: value for name, value in PUPIL.items() if name != key})


@pytest.mark.parametrize(
    "topic, change", [("gaze.3d.01", {}), ("gaze.3d.0.", {}), ("gaze.3d.01.", {"confidence": np.float64(1)})]
)
def test_other_topics_and_numpy_values_are_refused(topic, change):
    with pytest.raises(UnityParseError):
        parse_gaze(topic, {**GAZE, **change})


def test_one_eye_and_a_point_behind_the_viewer():
    datum = {
        **GAZE,
        "gaze_point_3d": [1.0, 2.0, -3.0],
        "eye_center_3d": [-31.0, 0.0, 0.0],
        "gaze_normal_3d": [0.0, 0.0, 1.0],
    }
    gaze = parse_gaze("gaze.3d.1.", datum)
    assert gaze.point_headset_mm.tolist() == [-1, -2, 3]
    assert list(gaze.eye_centres_headset_mm) == [1]


def test_samples_fall_on_unitys_frames():
    # 25 Hz is every second frame at 50 Hz, and the 30th sample ends the target early.
    assert UnitySettings(frame_rate_hz=50).sample_offsets_s() == pytest.approx(0.3 + 0.04 * np.arange(30))
    # At 90 Hz it is every fourth frame, and the time runs out first.
    assert UnitySettings().sample_offsets_s() == pytest.approx(np.arange(27, 136, 4) / 90)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.tuples(*[st.floats(-3000, 3000)] * 3), st.floats(0.5, 2), st.floats(0, 1e6))
def test_references_survive_the_wire(target_mm, aspect, onset_s):
    message = reference_message(np.array(target_mm), onset_s, UnitySettings(aspect=aspect))
    topic, payload = wire_frames(message)
    assert (topic, msgpack.unpackb(payload)) == (b"notify.calibration.add_ref_data", message)
    sent_mm = message["ref_data"][0]["mm_pos"]
    assert sent_mm == pytest.approx([target_mm[0], -target_mm[1] / aspect, target_mm[2]], abs=2e-3)
    assert b"\xca" + struct.pack(">f", sent_mm[2]) in payload  # msgpack's 32-bit float


@pytest.mark.skipif(not RECORDED.exists(), reason="needs the shared recordings")
def test_default_calibration_matches_one_written_apart_from_ours():
    with RECORDED.open("rb") as file:
        recorded = [msgpack.unpackb(payload) for _, payload in msgpack.Unpacker(file)]
    ours = [message for _, message in calibration_script(target_sets.hmd_eyes_targets_mm(), 0.0, UnitySettings())]
    positions = [[m["ref_data"][0]["mm_pos"] for m in messages if "ref_data" in m] for messages in (recorded, ours)]
    np.testing.assert_allclose(*positions, atol=1e-3)


def test_script_is_in_unitys_order():
    times_s, messages = zip(*calibration_script(target_sets.thesis_calibration_targets_mm(), 100.0, UnitySettings()))
    subjects = [message["subject"].split(".")[-1] for message in messages]
    assert subjects == ["start_plugin", "should_start"] + ["add_ref_data"] * 9 + ["should_stop"]
    assert times_s == pytest.approx([100, *(100 + 1.5 * np.arange(10)), 113.5])
    assert messages[1]["translation_eye0"] == [31.5, 0, 0]


def test_the_papers_grids():
    grid_mm = target_sets.thesis_test_targets_mm(15)
    assert grid_mm[:, 2].tolist() == [1000] * 9 + [2000] * 9
    assert degrees_between(grid_mm[[1, 3, 14, 16]], np.array([0, 0, 1])) == pytest.approx([15] * 4)
    training_mm, test_mm = target_sets.volume_training_targets_mm(), target_sets.volume_test_targets_mm()
    assert (len(training_mm), len(test_mm)) == (100, 60)
    assert sorted(set(test_mm[:, 2])) == [750, 1250, 1750, 2250, 2750]
    assert degrees_between(test_mm[:12], test_mm[-12:]) == pytest.approx(0, abs=1e-9)
    assert (np.ptp(test_mm[:12, :2], axis=0) / np.ptp(training_mm[:20, :2], axis=0)) == pytest.approx([3 / 4, 2 / 3])


@pytest.mark.parametrize("time_s, slip_mm", [(5.25, (0, 0, 0)), (12.25, (0, 5, 0)), (27.75, (-5, 0, 0))])
def test_slippage_keeps_the_target_still_for_the_head(time_s, slip_mm):
    moment = target_sets.slippage_moment(time_s)
    assert moment.slip_mm == pytest.approx(slip_mm)
    assert moment.target_headset_mm - slip_mm == pytest.approx([0, 0, 1000])
