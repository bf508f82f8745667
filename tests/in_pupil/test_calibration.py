import json
from pathlib import Path

import msgpack
import numpy as np
import pytest
from feature_wearer import AHEAD, FeatureWearer, error_deg, track, usual_profile
from hypothesis import given, settings
from hypothesis import strategies as st

from eyetrack_vr.calibration.failure import CalibrationError, Failure
from eyetrack_vr.calibration.profile import profile_from_dict, profile_to_dict
from eyetrack_vr.calibration.store import ProfileStore, load_profile
from eyetrack_vr.calibration.targets import Reference, Target, aspect_from_circles
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.optics.rig import nominal_rig, rig_to_dict
from eyetrack_vr.simulation.target_sets import grid_targets_mm, hmd_eyes_targets_mm
from eyetrack_vr.simulation.wearer import Moment

CORNER = Moment(np.array([-200.0, 200.0, 1000.0]))
SESSION = FeatureWearer().session(aspect=0.9)


def corner_error_deg(profile, wearer=None):
    return error_deg(track(GazeMapper(profile), (wearer or FeatureWearer()).hold(CORNER, frames=10)), CORNER)


def test_the_default_targets_calibrate_a_rig_that_is_not_nominal():
    report = usual_profile().report
    assert report.aspect == pytest.approx(0.9, abs=1e-3)
    assert (report.poor, report.warnings) == (False, [])
    assert report.error_deg < 0.2
    assert corner_error_deg(usual_profile()) < 0.15


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.floats(0.6, 2.2), st.integers(5, 12), st.floats(-200, 200), st.booleans())
def test_any_circle_gives_the_aspect_away(aspect, points, centre_y_mm, with_centre):
    around = np.append(np.zeros(int(with_centre)), 150 * np.exp(2j * np.pi * np.arange(points) / points))
    targets = [
        Target(0, 1, np.array([at.real + 20, (at.imag + centre_y_mm) / aspect, 900], np.float32)) for at in around
    ]
    assert aspect_from_circles(targets) == pytest.approx(aspect, rel=1e-3)


@pytest.mark.parametrize(("stretch", "aspect"), [(1.0, 0.8), (1.0, 1.8), (0.6, 1.0)])
def test_grids_calibrate_whether_or_not_the_client_divides(stretch, aspect):
    wearer = FeatureWearer()
    profile = wearer.calibrate(*wearer.session(grid_targets_mm(5) * [1, stretch, 1], aspect))
    assert profile.report.aspect == pytest.approx(aspect, abs=1e-3)
    assert corner_error_deg(profile) < 0.5


def test_three_bad_targets_are_dropped_and_named():
    wearer = FeatureWearer()
    profile = wearer.calibrate(*wearer.session(looks={3: None, 8: [0, 0, 1000], 13: [-194, 60, 1000]}))
    assert [index for index, target in enumerate(profile.report.targets) if target.dropped_eyes] == [3, 8, 13]
    assert all("4, 9, 14" in warning for warning in profile.report.warnings)
    assert len(profile.report.warnings) == 2
    assert corner_error_deg(profile) < 0.15


@pytest.mark.parametrize(("look", "failure"), [(None, Failure.LOW_CONFIDENCE), ([0, 0, 1000], Failure.POOR_FIT)])
def test_fifteen_bad_targets_fail(look, failure):
    wearer = FeatureWearer()
    with pytest.raises(CalibrationError) as raised:
        wearer.calibrate(*wearer.session(looks=dict.fromkeys(range(3, 18), look)))
    assert raised.value.failure is failure


def test_sloppy_fixation_is_called_poor():
    wearer, rng = FeatureWearer(), np.random.default_rng(0)
    looks = {n: at + at[2] * np.append(rng.normal(0, 0.02, 2), 0) for n, at in enumerate(hmd_eyes_targets_mm())}
    assert wearer.calibrate(*wearer.session(looks=looks)).report.poor


@pytest.mark.parametrize(
    ("references", "change", "failure"),
    [
        ([], {}, Failure.NO_TARGETS),
        ([Reference(1.0, [0.0, float("nan"), 1.0]), Reference(1.0, [0.0, 0.0, 2.0])], {}, Failure.BAD_TARGETS),
        ([Reference(n, [n % 2 * 100.0, 0, 1000]) for n in range(400)], {}, Failure.TOO_MANY_TARGETS),
        (SESSION[0][:36], {}, Failure.TOO_FEW_TARGETS),
        (SESSION[0], None, Failure.NO_PUPILS),
        (SESSION[0], {"confidence": 0.4}, Failure.LOW_CONFIDENCE),
        ([Reference(time_s + 500, at) for time_s, at in SESSION[0]], {}, Failure.CLOCKS_APART),
    ],
)
def test_each_cause_of_failure_has_its_own_reason(references, change, failure):
    features = [] if change is None else [frame._replace(**change) for frame in SESSION[1]]
    with pytest.raises(CalibrationError) as raised:
        FeatureWearer().calibrate(references, features)
    assert raised.value.failure is failure


@pytest.mark.parametrize("offset_s", [-0.2, 0.2])
def test_target_times_may_be_off(offset_s):
    profile = FeatureWearer().calibrate([Reference(time_s + offset_s, at) for time_s, at in SESSION[0]], SESSION[1])
    assert corner_error_deg(profile) < 0.15


@pytest.mark.parametrize("stated_focal_px", [None, 335.0, 1340.0])
def test_wrong_or_dummy_intrinsics_change_neither_gaze_nor_millimetres(stated_focal_px):
    wearer = FeatureWearer()
    profile = wearer.calibrate(SESSION[0], [frame._replace(stated_focal_px=stated_focal_px) for frame in SESSION[1]])
    gazes = track(GazeMapper(profile), wearer.hold(CORNER, frames=10))
    assert error_deg(gazes, CORNER) < 0.2
    assert gazes[-1].eyes[0].pupil_diameter_mm == pytest.approx(4, rel=0.1)


def test_one_eye_calibrates_alone_and_to_the_same_model():
    profile = FeatureWearer().calibrate(SESSION[0], SESSION[1][1::2])
    assert profile_to_dict(profile)["eyes"] == {"1": profile_to_dict(usual_profile())["eyes"]["1"]}
    assert "right eye is not calibrated" in profile.report.warnings[0]


def test_the_next_person_starts_from_the_learnt_rig_unless_one_is_measured(tmp_path):
    store, true_mm = ProfileStore(tmp_path), FeatureWearer().eyes[1].rig.leds_mm
    assert store.rigs() == {}
    store.remember_rigs(usual_profile())

    def shape_error_mm(leds_mm):
        return np.std((leds_mm - true_mm)[:, :2], axis=0).mean()

    assert shape_error_mm(store.rigs()[1].rig.leds_mm) < 0.7 * shape_error_mm(nominal_rig().leds_mm)
    wearer, headset = FeatureWearer(5), FeatureWearer()
    wearer.eyes = [eye._replace(rig=worn.rig) for eye, worn in zip(wearer.eyes, headset.eyes)]
    assert corner_error_deg(wearer.calibrate(*wearer.session(), rigs=store.rigs()), wearer) < 0.15
    (tmp_path / "rig.json").write_text(json.dumps(rig_to_dict(nominal_rig())))
    np.testing.assert_array_equal(store.rigs()[1].rig.leds_mm, nominal_rig().leds_mm)


def test_a_stored_profile_gives_the_same_gaze_to_the_last_bit(tmp_path):
    store, features = ProfileStore(tmp_path), FeatureWearer().hold(CORNER, frames=5)
    store.save(usual_profile()._replace(name="Zoë 01"))
    packed = profile_from_dict(msgpack.unpackb(msgpack.packb(profile_to_dict(usual_profile()))))
    assert store.names() == ["Zoë 01"]
    points = [
        [gaze.point_headset_mm.tolist() for gaze in track(GazeMapper(profile), features)]
        for profile in (usual_profile(), store.load("Zoë 01"), packed)
    ]
    assert points[0] == points[1] == points[2]


def test_a_version_1_profile_opens_whole():
    path = Path(__file__).with_name("profile_v1.json")

    def holds(new, old):
        if not isinstance(old, dict):
            return new == old
        return all(holds(new[name], value) for name, value in old.items() if name != "version")

    assert holds(profile_to_dict(load_profile(path)), json.loads(path.read_text(encoding="utf-8")))
    assert corner_error_deg(load_profile(path)) < 0.15


def test_a_new_calibration_keeps_the_one_it_replaces(tmp_path):
    store = ProfileStore(tmp_path)
    store.save(usual_profile()._replace(created="2026-01-01T10:00:00+00:00"))
    store.save(usual_profile())
    assert load_profile(tmp_path / "profiles" / "replaced" / "default 20260101100000.json").created.startswith(
        "2026-01-01"
    )


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[:500], "not valid JSON"),
        (lambda text: '{"eyes": {}}', "not an eyetrack_vr profile"),
        (lambda text: text.replace('"version": 2', '"version": 7', 1), "version is 7"),
        (lambda text: text.replace('"focal_px"', '"focal"'), "'focal_px' is missing"),
        (lambda text: text.replace('"cornea_radius_mm": ', '"cornea_radius_mm": -'), "no eye has this anatomy"),
    ],
)
def test_a_file_that_cannot_be_read_is_named_and_left_alone(tmp_path, damage, words):
    store = ProfileStore(tmp_path)
    store.save(usual_profile())
    text = damage(store.path("default").read_text())
    store.path("default").write_text(text)
    for action in (lambda: store.load("default"), lambda: store.save(usual_profile())):
        with pytest.raises(InputError, match=words):
            action()
    assert store.path("default").read_text() == text


@pytest.mark.parametrize("name", ["", "../other", "a/b", "NUL", "name.", ".hidden", "x" * 65, "a\n"])
def test_names_that_no_file_can_have_are_refused(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a profile"):
        ProfileStore(tmp_path).save(usual_profile()._replace(name=name))
    assert not list(tmp_path.iterdir())


def test_the_headset_may_move_during_calibration():
    wearer, references, features = FeatureWearer(), SESSION[0], SESSION[1][: 9 * 24]
    for index, target_mm in list(enumerate(hmd_eyes_targets_mm()))[9:]:
        features = features + wearer.hold(
            AHEAD._replace(target_headset_mm=target_mm, slip_mm=(1, 3, 0)), 1.2 * index, 12
        )
    assert corner_error_deg(wearer.calibrate(references, features)) < 0.2
