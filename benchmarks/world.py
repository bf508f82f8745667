"""CPU time and peak memory that a scene adds to the analysis of simulated gaze at 200 Hz.

python benchmarks/world.py [MINUTES [OBJECTS [OBJECT_RATE_HZ]]]

By default it is an hour with 100 objects, each posed on every frame at 90 Hz. That takes 3.3 GB of scratch space.
"""

import multiprocessing
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import msgpack
import numpy as np
from analysis import RATE_HZ, TRIAL_S, write_tables

from eyetrack_vr.analysis.clocks import clock_table
from eyetrack_vr.analysis.recording import analyse
from eyetrack_vr.analysis.world_gaze import WorldMapper
from eyetrack_vr.processing.trial_rules import TrialRules
from eyetrack_vr.recording.annotations import Annotation
from eyetrack_vr.recording.pldata import read_messages
from eyetrack_vr.recording.scene import RecordedScene
from eyetrack_vr.simulation.virtual_scene import scene_messages, swinging_head


def write_recording(folder, minutes, objects, object_rate_hz):
    """Boxes and balls of 10 to 40 cm sway and spin, 1 to 6 m in front of a head that swings by 30°."""
    write_tables(folder, minutes)
    rng = np.random.default_rng(0)
    homes_m = rng.uniform(1, 6, (objects, 1, 1)) * rng.uniform((-0.8, -0.3, 1), (0.8, 0.3, 1), (objects, 1, 3)) + (
        0,
        1.6,
        0,
    )
    speeds, sizes_m = rng.uniform(0.3, 2, (objects, 1, 3)), rng.uniform(0.1, 0.4, (objects, 1, 3))
    with (folder / "notify.pldata").open("wb") as file:
        for message in scene_messages(swinging_head(), [], 1000, 1000 + 60 * minutes):
            times_s = np.array(message["head"])[None, :: 90 // object_rate_hz, :1]
            rows, phases = np.zeros((objects, times_s.size, 11)), speeds * times_s
            rows[..., :1], rows[..., 1:4], rows[..., 8:] = times_s, homes_m + 0.3 * np.sin(phases), sizes_m
            rows[..., 5], rows[..., 7] = np.sin(phases[..., 0]), np.cos(phases[..., 0])
            message["objects"] = [
                {"name": f"object {number}", "shape": ("box", "sphere")[number % 2], "poses": poses}
                for number, poses in enumerate(rows.tolist())
            ]
            file.write(msgpack.packb((message["topic"], msgpack.packb(message))))


def measure(folder, minutes, with_scene):
    marks = [
        Annotation(1000 + TRIAL_S * trial + offset_s, label, 0.0, {})
        for trial in range(60 * minutes // TRIAL_S)
        for label, offset_s in (("trial_start", 0.5), ("trial_end", 4.5))
    ]
    started_s, world = time.process_time(), None
    if with_scene:
        for _ in range(2):  # process also passes over the scene for the calibrations and for the clocks
            clock_table(read_messages(folder / "notify.pldata", print), {})
        world = WorldMapper(RecordedScene(folder, print), print)
    objects = analyse(folder, marks, TrialRules(), RATE_HZ, print, world).objects
    share = 0 if objects is None else objects.dwell_s.sum() / (4 * len(marks) / 2)
    return time.process_time() - started_s, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, share


def main(minutes=60, objects=100, object_rate_hz=90):
    with (
        tempfile.TemporaryDirectory() as plain,
        tempfile.TemporaryDirectory() as scene,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool,
    ):
        pool.submit(write_tables, Path(plain), minutes).result()
        plain_s, plain_mib, _ = pool.submit(measure, Path(plain), minutes, False).result()
        pool.submit(write_recording, Path(scene), minutes, objects, object_rate_hz).result()
        scene_s, scene_mib, share = pool.submit(measure, Path(scene), minutes, True).result()
    print(
        f"{minutes} min, {objects} objects at {object_rate_hz} Hz, {share:.0%} of the gaze on one:",
        f"{scene_s - plain_s:.1f} s more than {plain_s:.1f} s; peak {scene_mib:.0f} MiB against {plain_mib:.0f}",
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
