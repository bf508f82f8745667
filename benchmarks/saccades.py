"""Saccades and blinks from pixels: simulated wearers are filmed at 200 Hz, and `process` runs with its defaults.

python benchmarks/saccades.py [SEED...]
"""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from eyetrack_vr.cli.main import main
from eyetrack_vr.simulation.pupil_recording import START_S, Session
from eyetrack_vr.simulation.scanpath import Saccade, angles_deg, directions_headset
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm
from eyetrack_vr.simulation.wearer import random_wearer

AMPLITUDES_DEG, APART_S, DISTANCE_MM = (2, 4, 8, 12, 16), 0.3, 1500.0
BLINK_TIMES_S, BLINK_CLOSURES = np.array([0.0, 0.06, 0.1, 0.24]), [0, 1, 1, 0]


class Scanning(Session):
    """Out and back twice for each amplitude, in random directions and between the frames; then two blinks."""

    def __init__(self, wearer, seed):
        super().__init__(wearer, seed=seed)
        rng, self.saccades = np.random.default_rng(seed), []
        for amplitude_deg in np.repeat(AMPLITUDES_DEG, 2):
            step_deg = amplitude_deg * np.exp(2j * np.pi * rng.random())
            for sign in (1, -1):
                onset_s = START_S + 0.7 + APART_S * len(self.saccades) + rng.uniform(0, 0.005)
                self.saccades.append(Saccade(onset_s, sign * step_deg.real, sign * step_deg.imag))
        self.blinks_s = self.saccades[-1].onset_s + np.array([0.4, 1.0])
        self.now_s = self.blinks_s[-1] + 0.6

    def moment_at(self, time_s):
        (direction,) = directions_headset(angles_deg(np.array([time_s]), self.saccades))
        closure = max(np.interp(time_s - start_s, BLINK_TIMES_S, BLINK_CLOSURES) for start_s in self.blinks_s)
        return self.moment._replace(target_headset_mm=DISTANCE_MM * direction, lid_closure=float(closure))


def process(session, folder, rate_hz, *options):
    with contextlib.redirect_stdout(io.StringIO()):
        main(["process", str(session.write(folder, rate_hz=rate_hz)), "--out", f"{folder}-out", *options])
    return Path(f"{folder}-out", folder.name)


def errors(seed, scratch):
    wearer = random_wearer(seed)
    calibrating, scanning = Session(wearer, seed=seed), Scanning(wearer, seed)
    calibrating.calibrate(hmd_eyes_targets_mm())
    profile = process(calibrating, scratch / "calibration", 30.0) / "profile.json"
    events = pd.read_csv(process(scanning, scratch / "scan", 200.0, "--profile", str(profile)) / "events.csv")
    print(f"Wearer {seed}, of {len(scanning.saccades)} saccades and 2 blinks:", events.type.value_counts().to_dict())
    found = events[events.type == "saccade"]
    for true in scanning.saccades:
        nearest = found.loc[(found.start_timestamp - true.onset_s).abs().idxmin()]
        yield {
            "amplitude": round(true.amplitude_deg),
            "onset, ms": 1000 * (nearest.start_timestamp - true.onset_s),
            "amplitude, deg": nearest.amplitude_deg - true.amplitude_deg,
            "peak velocity, %": 100 * (nearest.peak_velocity_deg_s / true.peak_velocity_deg_s - 1),
        }


if __name__ == "__main__":
    rows = []
    for seed in map(int, sys.argv[1:] or (1, 2, 3)):
        with tempfile.TemporaryDirectory() as scratch:
            rows += errors(seed, Path(scratch))
    table = pd.DataFrame(rows).set_index("amplitude")
    print("Mean error:", table.groupby("amplitude").mean().round(2), sep="\n")
    print("Size of the error:", table.abs().agg(["mean", "max", "count"]).round(2), sep="\n")
