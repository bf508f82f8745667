"""Gaze error of simulated wearers on any unit, from their frames: extractor, calibration and tracker together."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.benchmarking.wearers import RATE_HZ, calibration_looks, segments
from eyetrack_vr.calibration.calibrate import calibrate
from eyetrack_vr.calibration.failure import CalibrationError
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm
from eyetrack_vr.simulation.wearer import Moment, WornEye, random_ring, random_wearer

ASPECT, FRAMES_PER_TARGET = 0.9, 12
HEADSET_OFF_S = 1.0
DEPTH_TARGETS_MM = [(20, 20, 300), (-40, 0, 500), (0, -60, 750), (150, 100, 2000), (-300, 0, 4000)]
Film = Callable[[Moment, float], list[EyeFeatures]]  # both eyes' features of a moment, with a timestamp


class UnitOutcome(NamedTuple):
    profile: Profile | None  # None if the calibration failed
    errors_deg: dict[str, float]  # by segment
    loss_pct: float  # of the worst segment


def random_unit_wearer(seed: int) -> tuple[WornEye, WornEye]:
    """Returns a wearer on a ring of 4 to 10 LEDs, each of whose cameras has its own roll and mirroring."""
    rng = np.random.default_rng([seed, 5])
    right, left = random_wearer(seed, rig=random_ring(rng, 4 + seed % 7))
    return right, left._replace(rig=left.rig.rolled(rng.uniform(-np.pi, np.pi), bool(rng.random() < 0.5)))


def filmed(eyes: Sequence[WornEye], seed: int, network: Network) -> Film:
    cameras = [(EyeCamera(eye, seed), Extractor(eye_id, network)) for eye_id, eye in enumerate(eyes)]
    return lambda moment, time_s: [
        extractor.extract(camera.frame(moment), time_s)._replace(stated_focal_px=camera.eye.stated_focal_px)
        for camera, extractor in cameras
    ]


def run_unit(eyes: Sequence[WornEye], film: Film, seed: int) -> UnitOutcome:
    """Calibrates on hmd-eyes' default targets, with nothing known of the unit, and scores each segment."""
    times_s = (number / RATE_HZ for number in itertools.count())
    shown_mm = np.repeat(hmd_eyes_targets_mm(), FRAMES_PER_TARGET, axis=0)
    looks = calibration_looks(np.random.default_rng([seed, 6]), hmd_eyes_targets_mm())
    pairs = [film(look, next(times_s)) for look in looks for _ in range(FRAMES_PER_TARGET)]
    references = [Reference(pair[0].timestamp_s, (at / [1, ASPECT, 1]).tolist()) for pair, at in zip(pairs, shown_mm)]
    unity_eyes_mm = {eye_id: eye.display.unity_eye_headset_mm.tolist() for eye_id, eye in enumerate(eyes)}
    try:
        profile = calibrate(references, list(itertools.chain(*pairs)), unity_eyes_headset_mm=unity_eyes_mm)
    except CalibrationError:
        return UnitOutcome(None, {}, 100.0)

    mapper, errors_deg, losses = GazeMapper(profile), {}, []
    depth = [Moment(np.array(target_mm, float)) for target_mm in DEPTH_TARGETS_MM for _ in range(5)]
    for name, moments in {"depth": depth, **segments()}.items():
        if name == "re-donned":
            times_s = (time_s + HEADSET_OFF_S for time_s in times_s)
        misses_deg = [
            float(degrees_between(gaze.point_headset_mm, moment.target_headset_mm))
            for moment in moments
            for features in film(moment, next(times_s))
            for gaze in mapper.update(features)
            if gaze.confidence >= USABLE_CONFIDENCE
        ]
        errors_deg[name] = float(np.mean(misses_deg)) if misses_deg else math.inf
        losses.append(100 * (1 - len(misses_deg) / len(moments)))
    return UnitOutcome(profile, errors_deg, max(losses))
