import csv
import json

import numpy as np

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.cli.main import main
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.simulation.pupil_recording import Session
from eyetrack_vr.simulation.unity_messages import UnitySettings
from eyetrack_vr.simulation.wearer import random_wearer

AHEAD_MM = np.array([0.0, 0.0, 1000.0])


def small_session(seed=1):
    settings = UnitySettings(seconds_per_target=0.6, samples_per_target=9)
    return Session(random_wearer(seed, camera=PUPIL_CAMERAS["cam1_320"]), seed=1, settings=settings)


def process(*words):
    return main(["process", *map(str, words), *(() if "--jobs" in words else ("--jobs", "1"))])


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def report_of(folder):
    return json.loads((folder / "report.json").read_bytes())


def gaze_of(folder, start_s=-np.inf, end_s=np.inf):
    """Times and points of the usable samples."""
    names = ["gaze_timestamp", "confidence", "gaze_point_3d_x", "gaze_point_3d_y", "gaze_point_3d_z"]
    table = np.array([[float(row[name]) for name in names] for row in rows_of(folder / "gaze_positions.csv")])
    table = table[(table[:, 1] >= 0.6) & (table[:, 0] >= start_s) & (table[:, 0] < end_s)]
    return table[:, 0], table[:, 2:]


def error_deg(folder, target_mm=AHEAD_MM, *span_s):
    return degrees_between(gaze_of(folder, *span_s)[1], target_mm).mean()


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
