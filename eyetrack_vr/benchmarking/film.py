"""The eyes that the timings run on: never at rest, so that no frame repeats the one before. Also runs on Python 3.6."""

from typing import List, Optional, Sequence

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.calibrate import calibrate
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network
from eyetrack_vr.optics.camera import Camera
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.scanpath import Saccade, angles_deg, directions_headset
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm
from eyetrack_vr.simulation.wearer import Moment, random_wearer

RATE_HZ, LOOP_S = 200.0, 8.0
FRAMES = round(RATE_HZ * LOOP_S)
PURSUIT_S, PURSUIT_DEG_S = 2.0, 15.0
SACCADES, FIELD_SD_DEG = 17, 6.0  # three a second outside the pursuit
TREMOR_SD_DEG, DRIFT_DEG_PER_ROOT_S, SWAY_MM = 0.03, 0.25, 0.1
BLINKS_S = (3.1, 6.5)
BLINK_TIMES_S, BLINK_CLOSURES = np.array([0.0, 0.06, 0.1, 0.24]), [0, 1, 1, 0]
DISTANCE_MM, FRAMES_PER_TARGET = 1500.0, 12


def free_viewing(seed: int) -> List[Moment]:
    """Returns a loop of pursuit, saccades, drift, tremor and blinks, as the pupil pulses and the headset sways."""
    rng, times_s = np.random.RandomState(seed), np.arange(FRAMES) / RATE_HZ
    looks_deg = np.vstack([[0, 0], np.clip(rng.normal(0, FIELD_SD_DEG, (SACCADES - 1, 2)), -15, 15), [0, 0]])
    onsets_s = np.linspace(PURSUIT_S + 0.1, LOOP_S - 0.2, SACCADES) + rng.uniform(-0.08, 0.08, SACCADES)
    angles = angles_deg(times_s, [Saccade(at_s, *step) for at_s, step in zip(onsets_s, np.diff(looks_deg, axis=0))])
    turn_rad = 2 * np.pi * np.minimum(times_s / PURSUIT_S, 1)
    angles += PURSUIT_DEG_S * PURSUIT_S / (2 * np.pi) * np.column_stack([np.sin(turn_rad), 1 - np.cos(turn_rad)])
    drift_deg = rng.normal(0, DRIFT_DEG_PER_ROOT_S / np.sqrt(RATE_HZ), (FRAMES, 2))
    angles += np.cumsum(drift_deg - drift_deg.mean(axis=0), axis=0) + rng.normal(0, TREMOR_SD_DEG, (FRAMES, 2))
    closures = sum(np.interp(times_s - start_s, BLINK_TIMES_S, BLINK_CLOSURES) for start_s in BLINKS_S)
    waves = np.sin(2 * np.pi * times_s / LOOP_S * np.array([[2], [7], [11]])).T.tolist()
    return [
        Moment(DISTANCE_MM * direction, 4.0 + 0.6 * pulse, (SWAY_MM * x, SWAY_MM * y, 0.0), lid_closure=float(closure))
        for direction, (pulse, x, y), closure in zip(directions_headset(angles), waves, np.asarray(closures))
    ]


class Film:
    """The eyes of one wearer in `free_viewing`. With no `camera`, the headset has the 200 Hz add-on."""

    def __init__(self, seed: int, camera: Optional[Camera] = None, eye_ids: Sequence[int] = (0, 1)) -> None:
        self.eyes, self.moments = random_wearer(seed, camera=camera), free_viewing(seed)
        self._cameras = [EyeCamera(eye, seed) for eye in self.eyes]
        self.frames = {eye_id: list(map(self._cameras[eye_id].frame, self.moments)) for eye_id in eye_ids}

    def frame(self, eye_id: int, time_s: float) -> Array:
        return self.frames[eye_id][round(time_s * RATE_HZ) % FRAMES]

    def profile(self, network: Network) -> Profile:
        """Calibrates the wearer on hmd-eyes' targets."""
        targets_mm = np.repeat(hmd_eyes_targets_mm(), FRAMES_PER_TARGET, axis=0)
        times_s = (np.arange(len(targets_mm)) / 30).tolist()
        features = [
            extractor.extract(self._cameras[extractor.eye_id].frame(Moment(target_mm)), time_s)
            for extractor in (Extractor(0, network), Extractor(1, network))
            for time_s, target_mm in zip(times_s, targets_mm)
        ]
        return calibrate(list(map(Reference, times_s, targets_mm.tolist())), features, aspect=1.0)
