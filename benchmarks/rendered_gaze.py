"""Gaze error of simulated wearers, from rendered frames: extractor, calibration and tracker together."""

import argparse
import itertools
import time

import numpy as np

from eyetrack_vr.arrays import degrees_between
from eyetrack_vr.benchmarking.table import format_table
from eyetrack_vr.benchmarking.wearers import RATE_HZ, segments
from eyetrack_vr.calibration.calibrate import calibrate
from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.optics.camera import PUPIL_CAMERAS, Camera
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm
from eyetrack_vr.simulation.wearer import Moment, random_wearer

ASPECT, FRAMES_PER_TARGET = 0.9, 20
DEPTH_TARGETS_MM = [(20, 20, 300), (-40, 0, 500), (0, -60, 750), (150, 100, 2000), (-300, 0, 4000)]


def run_wearer(seed: int, camera: Camera) -> dict[str, float]:
    eyes = random_wearer(seed, camera=camera)
    cameras, extractors, frame_numbers = (
        [EyeCamera(eye, seed) for eye in eyes],
        [Extractor(0), Extractor(1)],
        itertools.count(),
    )

    def film(moment: Moment) -> list[EyeFeatures]:
        time_s = next(frame_numbers) / RATE_HZ
        found = [extractor.extract(filming.frame(moment), time_s) for extractor, filming in zip(extractors, cameras)]
        return [features._replace(stated_focal_px=float(camera.focal_px)) for features in found]

    shown_mm = np.repeat(hmd_eyes_targets_mm(), FRAMES_PER_TARGET, axis=0)
    pairs = [film(Moment(target_mm)) for target_mm in shown_mm]
    references = [
        Reference(pair[0].timestamp_s, (at_mm / [1, ASPECT, 1]).tolist()) for pair, at_mm in zip(pairs, shown_mm)
    ]
    unity_eyes_mm = {eye_id: eye.display.unity_eye_headset_mm.tolist() for eye_id, eye in enumerate(eyes)}
    start_s = time.process_time()
    profile = calibrate(references, [frame for pair in pairs for frame in pair], unity_eyes_headset_mm=unity_eyes_mm)
    figures, usable = {"calibration, CPU s": time.process_time() - start_s}, []

    mapper = GazeMapper(profile)
    depth = [Moment(np.array(target_mm, float)) for target_mm in DEPTH_TARGETS_MM for _ in range(8)]
    for name, moments in {"depth": depth, **segments()}.items():
        samples = [(moment, gaze) for moment in moments for frame in film(moment) for gaze in mapper.update(frame)]
        points_mm, wanted_mm = np.array(
            [
                (gaze.point_headset_mm, moment.target_headset_mm)
                for moment, gaze in samples
                if gaze.confidence >= USABLE_CONFIDENCE
            ]
        ).swapaxes(0, 1)
        usable.append(len(points_mm) / len(moments))
        figures[f"{name}, °"] = float(degrees_between(points_mm, wanted_mm).mean())
        if name == "depth":
            figures["depth, dioptres"] = float(
                np.abs(np.diff(1000 / np.linalg.norm([points_mm, wanted_mm], axis=2), axis=0)).mean()
            )
    return figures | {"loss, %": 100 * (1 - float(np.mean(usable)))}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--camera", choices=PUPIL_CAMERAS, default="cam3_192")
    parser.add_argument("--wearers", type=int, default=10)
    arguments = parser.parse_args()
    runs = [run_wearer(seed, PUPIL_CAMERAS[arguments.camera]) for seed in range(arguments.wearers)]
    columns = {
        "mean": {row: float(np.mean([run[row] for run in runs])) for row in runs[0]},
        "worst": {row: max(run[row] for run in runs) for row in runs[0]},
    }
    print(format_table(f"{arguments.camera} (simulated)", columns))


if __name__ == "__main__":
    main()
