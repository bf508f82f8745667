"""A simulated wearer without images: true features plus noise."""

from functools import lru_cache

import numpy as np

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.calibration.calibrate import calibrate
from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm
from eyetrack_vr.simulation.wearer import Moment, random_wearer

AHEAD = Moment(np.array([0.0, 0.0, 1000.0]))
RATE_HZ, FRAMES_PER_TARGET = 10.0, 12


class FeatureWearer:
    def __init__(self, seed=0, camera="cam1_640"):
        self.eyes, self.rng = list(random_wearer(seed, camera=PUPIL_CAMERAS[camera])), np.random.default_rng(seed)
        self.unity_eyes_mm = {eye_id: eye.display.unity_eye_headset_mm.tolist() for eye_id, eye in enumerate(self.eyes)}

    def hold(self, moment, start_s=0.0, frames=1, rate_hz=RATE_HZ):
        """Both eyes' features, in order of time."""
        truths = [eye.true_features(moment, 0.0) for eye in self.eyes]
        return [self._noisy(truth, start_s + n / rate_hz) for n in range(frames) for truth in truths]

    def _noisy(self, truth, time_s):
        pupil = truth.pupil._make(np.add(truth.pupil, self.rng.normal(0, 0.05, 5) * [1, 1, 1, 1, 0]).tolist())
        glints_px = truth.glints_px + self.rng.normal(0, 0.05, truth.glints_px.shape)
        return truth._replace(timestamp_s=time_s, pupil=pupil, glints_px=glints_px)

    def session(self, targets_mm=None, aspect=1.0, looks=None):
        """References and features. `looks` says where the eyes went instead, by target; None is shut."""
        references, features = [], []
        for index, target_mm in enumerate(hmd_eyes_targets_mm() if targets_mm is None else targets_mm):
            look_mm = (looks or {}).get(index, target_mm)
            frames = self.hold(
                Moment(target_mm if look_mm is None else np.array(look_mm)), 1.2 * index, FRAMES_PER_TARGET
            )
            features += [shut(frame) for frame in frames] if look_mm is None else frames
            references += [
                Reference(frame.timestamp_s, (target_mm / [1, aspect, 1]).tolist()) for frame in frames[6::2]
            ]
        return references, features

    def calibrate(self, references, features, **options):
        return calibrate(references, features, unity_eyes_headset_mm=self.unity_eyes_mm, **options)


@lru_cache(maxsize=None)
def usual_profile(seed=0, camera="cam1_640"):
    wearer = FeatureWearer(seed, camera)
    return wearer.calibrate(*wearer.session(aspect=0.9))


def shut(features):
    return features._replace(pupil=None, confidence=0.0, glints_px=features.glints_px * np.nan, openness=0.0)


def swapped(features):
    """What the other eye's camera would give: the two see mirror images, one of them upside down."""
    last_px, pupil = features.size_px[1] - 1, features.pupil
    return features._replace(
        pupil=pupil._replace(y_px=last_px - pupil.y_px, angle_rad=-pupil.angle_rad),
        lights=features.all_lights() * [1, -1, 1] + [0, last_px, 0],
        glints_px=features.glints_px * np.nan,
        swapped=True,
    )


def track(mapper, features):
    return [gaze for frame in features for gaze in mapper.update(frame)]


def error_deg(gazes, moment):
    return float(degrees_between(np.array([gaze.point_headset_mm for gaze in gazes]), moment.target_headset_mm).mean())
