"""What is asked of a fit before it is used."""

import numpy as np
import pytest
from feature_wearer import FeatureWearer, usual_profile

from eyetrack_vr.calibration.verdict import targets_used
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.corneal_fit import WRONG_RIG, fit_profile, verified
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm


def with_leds_reversed(profile, *eye_ids):
    def spoil(model):
        return model._replace(rig=model.rig._replace(leds_mm=model.rig.leds_mm[::-1] * [0.7, 1.3, 1]))

    return profile._replace(eyes={one: spoil(eye) if one in eye_ids else eye for one, eye in profile.eyes.items()})


def test_a_fit_that_cannot_track_its_own_frames_fails_and_names_the_likely_cause():
    _, frames = FeatureWearer().session()
    with pytest.raises(InputError, match="of its own frames.*order"):
        verified(with_leds_reversed(usual_profile(), 0, 1), frames, WRONG_RIG)
    profile = verified(with_leds_reversed(usual_profile(), 0), frames, WRONG_RIG)
    assert list(profile.eyes) == [1] and "right eye tracks only" in profile.report.warnings[0]


@pytest.mark.parametrize("missed", [3, 8])
def test_many_missed_targets_are_poor_and_count_in_the_error(missed):
    wearer, targets_mm, rng = FeatureWearer(), hmd_eyes_targets_mm(), np.random.default_rng(0)
    looks = {}
    for index in rng.permutation(18)[:missed]:
        turn_rad = rng.uniform(0, 2 * np.pi)
        looks[index] = targets_mm[index] + targets_mm[index, 2] * 0.105 * np.array(
            [np.cos(turn_rad), np.sin(turn_rad), 0]
        )
    report = fit_profile(*wearer.session(looks=looks), unity_eyes_headset_mm=wearer.unity_eyes_mm).report
    assert (targets_used(report), report.poor) == (18 - missed, missed == 8)
    assert report.error_deg == pytest.approx(6 * 8 / 18 if missed == 8 else 0, abs=0.3)
