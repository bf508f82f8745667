"""CPU time and peak memory of events, trials and pupil responses, on simulated tables of two eyes at 200 Hz.

python benchmarks/analysis.py [MINUTES...]
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from eyetrack_vr.analysis.gaze_export import blinks_beside, events_in_export
from eyetrack_vr.analysis.recording import analyse
from eyetrack_vr.benchmarking.sample_tables import append_samples
from eyetrack_vr.processing.trial_rules import TrialRules
from eyetrack_vr.recording.annotations import Annotation
from eyetrack_vr.recording.tables import GAZE_CSV
from eyetrack_vr.simulation.scanpath import Saccade, angles_deg, directions_headset

RATE_HZ, TRIAL_S = 200, 5


def write_tables(folder, minutes):
    """Three saccades a second, and a blink every four seconds."""
    rng, times_s = np.random.default_rng(0), np.arange(60 * RATE_HZ) / RATE_HZ
    looks_deg = np.vstack([[0, 0], rng.uniform(-10, 10, (178, 2)), [0, 0]])
    path_deg = angles_deg(times_s, [Saccade(0.2 + at / 3, *step) for at, step in enumerate(np.diff(looks_deg, axis=0))])
    shut = (times_s + 1) % 4 < 0.15
    for minute in range(minutes):
        points_mm = 1000 * directions_headset(path_deg + rng.normal(0, 0.05, path_deg.shape))
        diameters_mm = np.where(shut[:, None], np.nan, rng.normal(4, 0.02, path_deg.shape))
        stamped_s = 1000 + 60 * minute + times_s + rng.uniform(0, 1e-4, len(times_s))
        append_samples(folder, stamped_s, points_mm, diameters_mm, np.where(shut, 0.0, 0.8))


def measure(folder, minutes):
    marks = [
        Annotation(1000 + TRIAL_S * trial + offset_s, label, 0.0, {"trial": trial, "condition": "near"})
        for trial in range(60 * minutes // TRIAL_S)
        for label, offset_s in (("trial_start", 0.5), ("trial_end", 4.5))
    ]
    started_s = time.process_time()
    analysis = analyse(folder, marks, TrialRules(), RATE_HZ, print)
    between_s = time.process_time()
    events_in_export(folder / GAZE_CSV, blinks_beside(folder / GAZE_CSV))
    print(
        f"{minutes} min: {len(analysis.events)} events and {len(analysis.trials)} trials in",
        f"{between_s - started_s:.1f} s, peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MiB;",
        f"events alone {time.process_time() - between_s:.1f} s",
    )


if __name__ == "__main__":
    for minutes in map(int, sys.argv[1:] or (6, 60)):
        with (
            tempfile.TemporaryDirectory() as scratch,
            ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool,
        ):
            for step in (write_tables, measure):
                pool.submit(step, Path(scratch), minutes).result()
