import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.calibration.targets import Reference, Target
from eyetrack_vr.quality.measures import measure
from eyetrack_vr.quality.tracks import Track, camera_rate_hz, point_track, tracks_of
from eyetrack_vr.quality.validation import validate, validation_targets, validation_to_dict
from eyetrack_vr.simulation.target_sets import grid_targets_mm, hmd_eyes_targets_mm

AHEAD = Target(0.0, 1.0, np.array([0.0, 0.0, 2000.0]))


def track_at(azimuths_deg, confidences=1.0, distance_mm=2000.0, rate_hz=100.0):
    radians = np.radians(azimuths_deg)
    points_mm = distance_mm * np.column_stack([np.sin(radians), 0 * radians, np.cos(radians)])
    times_s = (np.arange(len(radians)) + 0.5) / rate_hz
    return point_track(times_s, np.ones(len(radians)) * confidences, points_mm, np.ones(len(radians), bool))


def test_the_two_accuracies_differ_as_their_definitions_say():
    measures = measure(track_at([1.0, -1.0] * 50), AHEAD, 100.0)
    assert measures.accuracy_deg == pytest.approx(1.0)
    assert measures.offset_deg == pytest.approx(0.0, abs=1e-9)
    assert (measures.rms_s2s_deg, measures.sd_deg) == pytest.approx((2.0, 1.0))
    assert (measures.loss_pct, measures.effective_rate_hz) == (0.0, 100.0)


def test_gross_errors_count():
    assert measure(track_at([0.0] * 80 + [30.0] * 20), AHEAD, 100.0).accuracy_deg == pytest.approx(6.0)


def test_unconfident_and_absent_samples_are_loss_and_no_step_spans_them():
    measures = measure(track_at([0.0] * 30 + [40.0] * 10 + [2.0] * 30, [1] * 30 + [0.5] * 10 + [1] * 30), AHEAD, 100.0)
    assert (measures.loss_pct, measures.accuracy_deg, measures.rms_s2s_deg) == pytest.approx((40.0, 1.0, 0.0))


def test_depth_error_is_in_metres_and_dioptres():
    measures = measure(track_at([0.0] * 100, distance_mm=1000.0), AHEAD, 100.0)
    assert (measures.depth_error_m, measures.depth_error_dioptres) == pytest.approx((1.0, 0.5))


def test_an_eye_sees_the_target_from_its_own_position():
    track = Track(np.array([0.5]), np.ones(1), np.array([[0.0, 0.0, 1.0]]), np.array([32.0, 0.0, 0.0]))
    assert measure(track, AHEAD, 1.0).offset_right_deg == pytest.approx(math.degrees(math.atan(32 / 2000)))


def test_a_target_without_samples_counts_as_loss_and_stays_plain_json():
    result = validate({"combined": track_at([1.0] * 100)}, [AHEAD, AHEAD._replace(start_s=1.0, end_s=2.0)])
    fields = json.loads(json.dumps(validation_to_dict(result), allow_nan=False))
    assert fields["overall"]["combined"]["loss_pct"] == pytest.approx(50.0)
    assert fields["overall"]["combined"]["accuracy_deg"] == pytest.approx(1.0)
    assert fields["targets"][1]["measures"]["combined"]["accuracy_deg"] is None


def test_no_gaze_at_all_is_total_loss():
    overall = validation_to_dict(validate(tracks_of([]), [AHEAD]))["overall"]["combined"]
    assert (overall["loss_pct"], overall["accuracy_deg"]) == (100.0, None)


@pytest.mark.parametrize("targets_mm, profile_aspect", [(hmd_eyes_targets_mm(), 1.3), (grid_targets_mm(10), 0.9)])
def test_the_aspect_is_undone(targets_mm, profile_aspect):
    references = [Reference(2.0 * i + s, mm / [1, 0.9, 1]) for i, mm in enumerate(targets_mm) for s in (0, 0.5)]
    found_mm = [target.position_headset_mm for target in validation_targets(references, profile_aspect)]
    np.testing.assert_allclose(found_mm, targets_mm, atol=0.01)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.integers(0, 10**6), st.floats(30, 200), st.floats(0, 0.3))
def test_dropped_frames_do_not_lower_the_expected_rate(seed, rate_hz, dropped):
    rng = np.random.default_rng(seed)
    times_s = (np.arange(1000) + rng.normal(0, 0.03, 1000)) / rate_hz
    assert camera_rate_hz(times_s[rng.random(1000) >= dropped]) == pytest.approx(rate_hz, rel=0.01)
