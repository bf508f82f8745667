import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.gaze.pairing import Pairing
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.protocol.recorded import ClockStep
from eyetrack_vr.quality.tracks import camera_rate_hz

TRUE_S = 5000 + np.arange(2000) / 100


@pytest.mark.parametrize("step_s", [-5.0, -5010.0, 7200.0, -888000.0])
def test_steady_time_runs_on_through_a_step(step_s):
    times_s = TRUE_S + step_s * (TRUE_S > 5010)
    clock = RecordingClock(times_s)
    assert [step.step_s for step in clock.steps] == pytest.approx([step_s])
    assert list(map(clock.follower(), times_s)) == pytest.approx(TRUE_S, abs=1e-6)
    times_s[1003] -= step_s  # a datum that was on its way
    assert [step.step_s for step in RecordingClock(times_s).steps] == pytest.approx([step_s], abs=0.1)


def test_a_short_silence_is_a_dropout_unless_capture_recorded_a_step():
    times_s = TRUE_S + 5 * (TRUE_S > 5010)
    assert not RecordingClock(times_s).steps
    assert RecordingClock(times_s, [ClockStep(5015.02, 5.0)]).span_s[1] == pytest.approx(TRUE_S[-1])


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.sampled_from([20, 30, 120, 200]), st.sampled_from([-2.0, -5010.0, 7200.0]), st.floats(0, 0.03))
def test_both_eyes_stay_paired_after_a_step_whichever_is_late(rate_hz, step_s, delay_s):
    frames = [(5000 + n / rate_hz, eye_id) for n in range(3 * rate_hz) for eye_id in (0, 1)]
    frames.sort(key=lambda frame: frame[0] + (delay_s + 1.2 / rate_hz * (rate_hz < 50)) * frame[1])
    pairing = Pairing()
    groups = [group for time_s, eye in frames for group in pairing.add(eye, time_s + step_s * (time_s > 5001), eye)]
    assert [eyes for _, eyes in groups[-rate_hz:]] == [(0, 1)] * rate_hz
    assert (np.abs(np.diff([time_s for time_s, _ in groups])) > 1).sum() == 1


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.floats(0, 0.75), st.floats(0, 0.1))
def test_the_rate_is_the_cameras_when_most_frames_are_dropped_and_some_are_stamped_late(seed, dropped, late):
    rng = np.random.default_rng(seed)
    times_s = (
        np.arange(6000) + rng.normal(0, 0.03, 6000) + (rng.random(6000) < late) * rng.uniform(0, 0.8, 6000)
    ) / 124
    assert camera_rate_hz(times_s[rng.random(6000) >= dropped]) == pytest.approx(124, rel=0.02)
