"""Cameras at any roll or mirroring, with any number of LEDs, which nobody tells the product about."""

from functools import lru_cache

import numpy as np
import pytest
from feature_wearer import AHEAD, FeatureWearer, error_deg, track
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.profile import profile_from_dict, profile_to_dict
from eyetrack_vr.calibration.unknowns import RigPrior, measured_rig
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.types import Status
from eyetrack_vr.optics.mounting import mounting_of
from eyetrack_vr.optics.rig import nominal_rig
from eyetrack_vr.simulation.target_sets import grid_targets_mm
from eyetrack_vr.simulation.wearer import Moment, leds_beside_camera, random_ring, random_wearer

CORNER = Moment(np.array([-170.0, 170.0, 1000.0]))
REDONNED = CORNER._replace(slip_mm=(2, 3, -3), roll_deg=2)


class UnitWearer(FeatureWearer):
    """The features hold lights in any order and no LED numbers, as those of an unknown ring do."""

    def __init__(self, seed=0, **unit):
        super().__init__(seed)
        self.eyes = list(random_wearer(seed, **unit))

    def _noisy(self, truth, time_s):
        features = super()._noisy(truth, time_s)
        return features._replace(lights=self.rng.permutation(features.all_lights()), glints_px=np.full((5, 2), np.nan))

    def profile(self, **options):
        return self.calibrate(*self.session(), **options)

    def gazes(self, profile, moment, frames=8, rate_hz=30):
        return track(GazeMapper(profile), self.hold(moment, frames=frames, rate_hz=rate_hz))


@lru_cache(maxsize=None)
def addon_profile():
    return UnitWearer().profile()


def apart_deg(first_deg, second_deg):
    return abs((first_deg - second_deg + 180) % 360 - 180)


def test_the_200_hz_add_on_is_recognised_and_gets_its_usual_numbers():
    wearer, profile = UnitWearer(), addon_profile()
    assert profile.report.warnings == []
    for eye, fields in zip(wearer.eyes, profile_to_dict(profile)["eyes"].values()):
        assert fields["mounting"]["unit"] == "Vive add-on, 200 Hz"
        assert np.abs(np.array(fields["rig"]["leds_mm"]) - eye.rig.leds_mm).max() < 5
    assert error_deg(wearer.gazes(profile, CORNER), CORNER) < 0.2
    assert error_deg(wearer.gazes(profile, REDONNED), CORNER) < 0.35


@settings(max_examples=7, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(4, 10))
def test_any_ring_roll_and_mirroring_is_found_stored_and_followed_through_slip(seed, leds):
    rig = random_ring(np.random.default_rng(seed), leds)
    wearer = UnitWearer(seed, rig=rig)
    profile = profile_from_dict(profile_to_dict(wearer.profile()))
    for eye, model in zip(wearer.eyes, profile.eyes.values()):
        found, true = mounting_of(model.rig), mounting_of(eye.rig)
        assert found.mirrored == rig.mirrored
        assert found.leds == leds or (leds == 4 and found.vive_ring)  # the add-on, with one LED hidden
        assert apart_deg(found.roll_deg, true.roll_deg) < 4
    gazes = wearer.gazes(profile, REDONNED)
    assert error_deg(gazes, CORNER) < 0.5
    assert {eye.status for gaze in gazes for eye in gaze.sources} == {Status.TRACKING}


def test_a_ring_turned_by_36_degrees_is_not_taken_for_the_add_ons():
    turned = (nominal_rig().leds_mm[:, :2] @ [1, 1j]) * np.exp(1j * np.radians(36))
    wearer = UnitWearer(rig=nominal_rig()._replace(leds_mm=np.c_[turned.real, turned.imag, np.zeros(5)]))
    assert error_deg(wearer.gazes(wearer.profile(), REDONNED), CORNER) < 0.5


@pytest.mark.parametrize(("leds", "slip_tracking"), [(2, "coarse"), (1, "sideways")])
def test_one_or_two_leds_calibrate_and_say_how_they_follow_slip(leds, slip_tracking):
    wearer = UnitWearer(rig=leds_beside_camera(leds).rolled(1.0))
    profile = wearer.profile()
    assert {mounting_of(model.rig).slip_tracking for model in profile.eyes.values()} == {slip_tracking}
    assert error_deg(wearer.gazes(profile, CORNER), CORNER) < 0.7
    gazes = wearer.gazes(profile, REDONNED)
    assert error_deg(gazes, CORNER) < 1.5
    assert {eye.status for eye in gazes[-1].sources} == {Status.FEW_LEDS}


def test_a_camera_on_a_stalk_is_found_from_the_pupils_shape():
    from scipy.spatial.transform import Rotation

    rig, swing = leds_beside_camera(2), Rotation.from_rotvec([0, 0, np.radians(75)]).as_matrix()
    moved = rig._replace(
        leds_mm=rig.leds_mm @ swing.T,
        camera_mm=swing @ rig.camera_mm,
        lens_from_upright_camera=swing @ rig.lens_from_upright_camera,
    )
    wearer = UnitWearer(rig=moved)
    profile = wearer.profile()
    assert np.linalg.norm(profile.eyes[0].rig.camera_mm - wearer.eyes[0].rig.camera_mm) < 10
    assert error_deg(wearer.gazes(profile, REDONNED), CORNER) < 1.5


def test_with_no_leds_the_outline_calibrates_and_slip_is_never_confidently_wrong():
    wearer = UnitWearer(rig=leds_beside_camera(0).rolled(2.0, True))
    profile = wearer.profile()
    assert all("no LED reflections" in warning for warning in profile.report.warnings)
    assert len(profile.report.warnings) == 2
    mapper = GazeMapper(profile)
    still = track(mapper, wearer.hold(CORNER, frames=10, rate_hz=30))
    assert error_deg(still, CORNER) < 0.3
    assert {(eye.status, eye.confidence >= 0.6) for gaze in still for eye in gaze.sources} == {(Status.NO_LEDS, True)}
    slipped = track(mapper, wearer.hold(CORNER._replace(slip_mm=(2, -2, 0)), 0.34, frames=90, rate_hz=30))
    assert slipped[0].confidence < 0.6 < slipped[-1].confidence
    assert max(error_deg([gaze], CORNER) for gaze in slipped if gaze.confidence >= 0.6) < 4
    assert error_deg(slipped[-10:], CORNER) < 1.5


@pytest.mark.parametrize("dioptres", [-4.0, 3.0])
def test_spectacles_are_measured_and_allowed_for(dioptres):
    wearer = UnitWearer(spectacles_dioptres=dioptres)
    profile = profile_from_dict(profile_to_dict(wearer.profile()))
    assert [model.spectacles_dioptres for model in profile.eyes.values()] == pytest.approx([dioptres] * 2, abs=1)
    assert [model.spectacles_dioptres for model in addon_profile().eyes.values()] == [0, 0]
    assert error_deg(wearer.gazes(profile, REDONNED), CORNER) < 0.4


def test_a_target_whose_glints_were_missed_counts_with_its_pupil():
    wearer = UnitWearer()
    references, features = wearer.session()
    missed = [int(frame.timestamp_s / 1.2 + 1e-6) in (3, 8, 13) for frame in features]
    features = [frame._replace(lights=np.zeros((0, 3))) if gone else frame for frame, gone in zip(features, missed)]
    report = wearer.calibrate(references, features).report
    assert report.warnings == []
    assert all(np.hypot(*report.targets[index].misses_deg[0]) < 0.5 for index in (3, 8, 13))


def test_glare_that_stands_still_is_no_led():
    wearer = UnitWearer(rig=leds_beside_camera(0))
    references, features = wearer.session(grid_targets_mm(3), aspect=1.0)
    features = [frame._replace(lights=np.array([[90.0, 100.0, 0.9]])) for frame in features]
    assert len(wearer.calibrate(references, features, aspect=1.0).eyes[0].rig.leds_mm) == 0


@pytest.mark.parametrize("rig", [None, random_ring(np.random.default_rng(1), 8), leds_beside_camera(2)])
def test_swapped_cameras_are_named_whatever_the_ring(rig):
    wearer = UnitWearer(rig=rig)
    references, features = wearer.session()
    with pytest.raises(CalibrationError) as raised:
        wearer.calibrate(references, [frame._replace(eye_id=1 - frame.eye_id) for frame in features])
    assert raised.value.failure is Failure.SWAPPED


@pytest.mark.parametrize("seed", range(3))
def test_at_one_distance_the_swapped_add_on_is_told_from_a_rolled_one_that_looks_the_same(seed):
    rolled, usual = UnitWearer(seed, rig=nominal_rig().rolled(0.8)), UnitWearer(seed)
    references, features = rolled.session(grid_targets_mm(10))
    assert not rolled.calibrate(references, [frame._replace(swapped=True) for frame in features]).report.poor
    references, features = usual.session(grid_targets_mm(10))
    with pytest.raises(CalibrationError) as raised:
        usual.calibrate(references, [frame._replace(eye_id=1 - frame.eye_id, swapped=True) for frame in features])
    assert raised.value.failure is Failure.SWAPPED


@pytest.mark.parametrize(
    "rig",
    [
        nominal_rig(),
        nominal_rig().rolled(2.5),
        nominal_rig().rolled(np.pi, True),
        random_ring(np.random.default_rng(2), 6),
    ],
)
def test_another_unit_is_noticed_when_it_is_plugged_in_and_calibrates_past_the_learnt_rig(rig):
    mapper, other = GazeMapper(addon_profile()), UnitWearer(rig=rig)
    assert track(mapper, UnitWearer().hold(AHEAD, frames=5))[-1].confidence > 0.8
    gazes = track(mapper, other.hold(AHEAD, 5.0, frames=5) + other.hold(CORNER, 5.5, frames=5))
    assert max(gaze.confidence for gaze in gazes) < 0.6
    assert Status.OTHER_CAMERA in {eye.status for gaze in gazes for eye in gaze.sources}
    learnt = {eye_id: RigPrior(model.rig) for eye_id, model in addon_profile().eyes.items()}
    assert error_deg(other.gazes(other.profile(rigs=learnt), REDONNED), CORNER) < 0.5


def test_a_rig_file_gives_its_numbering_at_any_roll_or_is_said_not_to_fit():
    wearer = UnitWearer(position_sd_mm=0.3)
    backwards = nominal_rig()._replace(leds_mm=nominal_rig().leds_mm[::-1])
    profile = wearer.profile(rigs=dict.fromkeys((0, 1), measured_rig(backwards)))
    assert profile.report.warnings == []
    assert np.abs(profile.eyes[0].rig.leds_mm - backwards.leds_mm).max() < 2
    profile = wearer.profile(rigs={0: measured_rig(random_ring(np.random.default_rng(0), 4))})
    assert profile.report.warnings == ["The right eye's glints do not fit the rig file, so it was not used."]
    assert error_deg(wearer.gazes(profile, REDONNED), CORNER) < 0.35
