import numpy as np
import pytest
from feature_wearer import AHEAD, FeatureWearer, error_deg, shut, swapped, track, usual_profile
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.eye_tracker import EyeTracker
from eyetrack_vr.gaze.pairing import Pairing
from eyetrack_vr.gaze.recentre import WRONG_PERSON, measure_look, recentre, undo_recentring
from eyetrack_vr.gaze.surrogate import GAZE_ANGLES, Surrogate
from eyetrack_vr.gaze.types import Status
from eyetrack_vr.optics.camera import Camera
from eyetrack_vr.optics.ellipse import Ellipse
from eyetrack_vr.simulation.wearer import Moment

ASIDE = Moment(np.array([170.0, 170.0, 1000.0]))


@pytest.fixture
def wearer():
    return FeatureWearer()


@pytest.fixture
def mapper():
    return GazeMapper(usual_profile())


def test_the_polynomial_is_the_forward_model():
    surrogate = Surrogate(usual_profile().eyes[0])
    variables = np.random.default_rng(0).uniform(-0.55, 0.55, (200, 6))
    tables, exact = np.array([surrogate(row) for row in variables]), surrogate.exact(surrogate.pose(variables))
    assert np.percentile(np.abs(tables[:, 0] - exact)[:, :15], 99) < 0.1
    assert np.degrees(np.abs(tables[:, 0] - exact)[:, GAZE_ANGLES]).max() < 0.01
    nudged = surrogate.exact(surrogate.pose(variables + 1e-5 * np.eye(6)[3]))
    assert np.percentile(np.abs(tables[:, 4] - (nudged - exact) / 1e-5)[:, :15], 99) < 0.5


@pytest.mark.parametrize("slip_mm", [(4, 0, 0), (0, -4, 0), (0, 0, -4), (2, 3, -3)])
def test_a_shifted_headset_needs_no_new_calibration_from_the_first_frame_on(wearer, mapper, slip_mm):
    track(mapper, wearer.hold(AHEAD, frames=30, rate_hz=200))
    moved = ASIDE._replace(slip_mm=slip_mm, roll_deg=2)
    for fresh_or_not in (mapper, GazeMapper(usual_profile())):
        gazes = track(fresh_or_not, wearer.hold(moved, 0.15, frames=5, rate_hz=200))
        assert len(gazes) == 5
        assert min(gaze.confidence for gaze in gazes) > 0.8
        assert max(error_deg([gaze], moved) for gaze in gazes) < 0.35


def test_a_saccade_is_not_smoothed(wearer, mapper):
    track(mapper, wearer.hold(AHEAD, frames=100, rate_hz=200))
    assert error_deg(track(mapper, wearer.hold(ASIDE, 0.5)), ASIDE) < 0.15


@pytest.mark.parametrize("distance_mm", [300.0, 1000.0, 4000.0])
def test_the_interval_holds_the_depth(wearer, mapper, distance_mm):
    gaze = track(mapper, wearer.hold(Moment(np.array([0, 0, distance_mm])), frames=10))[-1]
    assert gaze.distance_interval_mm[0] < distance_mm < gaze.distance_interval_mm[1] < 20_000
    assert abs(1000 / gaze.point_headset_mm[2] - 1000 / distance_mm) < 0.08
    assert not gaze.far


@pytest.mark.parametrize("divergence_deg", [0.0, 0.5])
def test_parallel_and_diverging_rays_give_a_far_steady_point(wearer, mapper, divergence_deg):
    aside_mm = 1e8 * np.radians(divergence_deg / 2)
    right, left = (wearer.hold(Moment(np.array([x_mm, 0, 1e8])), frames=20) for x_mm in (aside_mm, -aside_mm))
    gazes = track(mapper, [frame for pair in zip(right[::2], left[1::2]) for frame in pair])[3:]
    assert all(gaze.far and gaze.point_headset_mm[2] > 10_000 for gaze in gazes)
    assert max(error_deg([gaze], AHEAD) for gaze in gazes) < 0.15


def test_a_deviating_eye_does_not_move_the_other(wearer, mapper):
    straight, squint = wearer.hold(AHEAD, frames=10), wearer.hold(Moment(np.array([140.0, 0, 1000])), frames=10)
    mixed = [frame for pair in zip(straight[::2], squint[1::2]) for frame in pair]
    both, alone = track(mapper, mixed), track(GazeMapper(usual_profile(), [0]), mixed)
    np.testing.assert_array_equal(both[-1].eyes[0].ray_headset.direction, alone[-1].eyes[0].ray_headset.direction)
    assert error_deg(alone, AHEAD) < 0.6


@pytest.mark.parametrize("silent", [False, True])
def test_losing_an_eye_holds_the_depth(wearer, mapper, silent):
    near = Moment(np.array([50.0, 0, 400]))
    before = track(mapper, wearer.hold(near, frames=60, rate_hz=200))[-1]
    later = [shut(f) if f.eye_id else f for f in wearer.hold(near, 0.3, 400, 200) if not (silent and f.eye_id)]
    gazes = track(mapper, later)
    assert len(gazes) == 400
    assert gazes[-1].timestamp_s == later[-1].timestamp_s
    assert all(len(gaze.eyes) == 1 and gaze.confidence > 0.8 for gaze in gazes)
    assert degrees_between(gazes[0].point_headset_mm, before.point_headset_mm) < 0.5
    assert gazes[-1].point_headset_mm[2] == pytest.approx(400, rel=0.05)


def test_without_glints_the_pupil_carries_on_and_says_so(wearer, mapper):
    def blind(frames):
        return [frame._replace(glints_px=frame.glints_px * np.nan) for frame in frames]

    assert track(GazeMapper(usual_profile()), blind(wearer.hold(ASIDE)))[0].confidence < 0.6
    track(mapper, wearer.hold(AHEAD, frames=10))
    gazes = track(mapper, blind(wearer.hold(ASIDE, 1.0, frames=80)))
    assert gazes[0].eyes[0].status is Status.PUPIL_ONLY
    assert gazes[-1].confidence < 0.6 < gazes[0].confidence < 0.8
    assert error_deg(gazes, ASIDE) < 0.3


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(0, 3), st.integers(1, 2))
def test_with_false_and_hidden_glints_confidence_falls_before_accuracy(seed, hidden, false):
    wearer, rng, tracker = FeatureWearer(), np.random.default_rng(seed), EyeTracker(usual_profile().eyes[0])
    for frame in wearer.hold(AHEAD, frames=5, rate_hz=100)[::2]:
        tracker.update(frame)
    frame, leds = wearer.hold(AHEAD, 0.05)[0], rng.permutation(5)
    frame.glints_px[leds[:false]] += rng.choice([-1, 1], (false, 2)) * rng.uniform(3, 15, (false, 2))
    frame.glints_px[leds[5 - hidden :]] = np.nan
    state = tracker.update(frame)
    error = degrees_between(state.ray_headset.direction, AHEAD.target_headset_mm - state.ray_headset.origin_mm)
    assert error < 0.6 or state.confidence < 0.6
    if hidden + false <= 1:
        assert (state.glints_used, state.status) == (4, Status.TRACKING)


@pytest.mark.parametrize("stated", [True, False])
def test_a_profile_from_192_px_applies_at_400(stated):
    wearer = FeatureWearer(camera="cam2_400")
    features = [frame if stated else frame._replace(stated_focal_px=None) for frame in wearer.hold(ASIDE, frames=10)]
    gazes = track(GazeMapper(usual_profile(camera="cam2_192")), features)
    assert error_deg(gazes, ASIDE) < 0.3
    assert gazes[-1].confidence > 0.8


def test_another_camera_and_swapped_cameras_are_refused(wearer, mapper):
    state = mapper.trackers[0].update(swapped(wearer.hold(AHEAD)[0]))
    assert (state.confidence, "swapped" in state.status.value) == (0, True)
    wearer.eyes[0] = wearer.eyes[0]._replace(camera=Camera((400, 400), 562.0))
    assert mapper.trackers[0].update(wearer.hold(AHEAD)[0]).status is Status.OTHER_CAMERA


def test_the_diameter_ignores_angle_and_depth_and_is_never_clipped(wearer, mapper):
    def diameter_mm(moment):
        return track(GazeMapper(usual_profile()), wearer.hold(moment, frames=8))[-1].sources[0].pupil_diameter_mm

    moments = [Moment(np.array([x_mm, y_mm, 1000.0])) for x_mm, y_mm in [(466, 0), (-466, 0), (0, 466)]]
    moments += [AHEAD._replace(slip_mm=(0, 0, z_mm)) for z_mm in (-3, 3)]
    assert np.abs(np.array([diameter_mm(moment) for moment in moments]) - diameter_mm(AHEAD)).max() < 0.1
    assert diameter_mm(AHEAD._replace(pupil_diameter_mm=0.7)) is None
    assert diameter_mm(AHEAD._replace(pupil_diameter_mm=9.8)) is None


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.lists(st.floats(-2000, 2000) | st.just(float("nan")), min_size=15, max_size=15))
def test_nonsense_features_are_never_confident_and_leave_no_trace(numbers):
    wearer, tracker = FeatureWearer(), EyeTracker(usual_profile().eyes[0])
    good = wearer.hold(AHEAD)[0]
    state = tracker.update(good._replace(pupil=Ellipse(*numbers[:5]), glints_px=np.reshape(numbers[5:], (5, 2))))
    assert state.confidence < 0.6
    assert np.isfinite(state.ray_headset.direction).all()
    assert tracker.update(good._replace(timestamp_s=0.005)).confidence > 0.8


def test_recentring_removes_a_bias_and_can_be_undone(wearer):
    biased = Moment(np.array([15.0, -10.0, 1000.0]))
    result = recentre(usual_profile(), wearer.hold(biased, frames=20))
    assert result.warnings == []
    assert error_deg(track(GazeMapper(result.profile), wearer.hold(biased, frames=10)), AHEAD) < 0.1
    assert error_deg(track(GazeMapper(undo_recentring(result.profile)), wearer.hold(biased, frames=10)), biased) < 0.1
    with pytest.raises(InputError, match="No eye was seen"):
        recentre(usual_profile(), [shut(frame) for frame in wearer.hold(AHEAD, frames=20)])


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_one_point_warns_of_another_person_on_the_same_headset(wearer, seed):
    other = FeatureWearer(seed)
    other.eyes = [eye._replace(rig=worn.rig) for eye, worn in zip(other.eyes, wearer.eyes)]
    assert measure_look(usual_profile(), other.hold(AHEAD, frames=20)).warnings == [WRONG_PERSON]


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.sampled_from([0, 5, -5]))
def test_unsynchronised_cameras_pair_once_each_through_a_clock_step(seed, step_s):
    rng, pairing = np.random.default_rng(seed), Pairing()
    frames = [
        (n / rate + phase, eye)
        for eye, rate, phase in [(0, 200, 0), (1, 199, rng.uniform(0, 0.005))]
        for n in range(400)
    ]
    frames = sorted((frame for frame in frames if rng.random() > 0.05), key=lambda frame: frame[0] + 0.007 * frame[1])
    groups = [
        group for time_s, eye in frames for group in pairing.add(eye, time_s + step_s * (time_s > 1), (time_s, eye))
    ]
    groups += pairing.flush()
    used = [sample for _, samples in groups for sample in samples]
    assert len(frames) - 4 <= len(set(used)) == len(used)
    assert (np.diff([time_s for time_s, _ in groups]) <= 0).sum() == (step_s < 0)
    assert 380 < len(groups) < 425
