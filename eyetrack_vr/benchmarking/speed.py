"""CPU time per eye frame, one frame at a time as in Capture. Also runs on Python 3.6, as a script."""

import sys
import time
from pathlib import Path
from typing import Any, Callable, Dict, List, Optional, Sequence, Tuple

import cv2
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.benchmarking import stock
from eyetrack_vr.benchmarking.table import format_table
from eyetrack_vr.benchmarking.thesis_features import ThesisExtractor
from eyetrack_vr.calibration.calibrate import calibrate
from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.optics.camera import PUPIL_CAMERAS, Camera
from eyetrack_vr.protocol.gaze_datums import corneal_gaze_datum
from eyetrack_vr.protocol.pupil_datums import PupilDatums
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm
from eyetrack_vr.simulation.wearer import ADDON_200HZ_CAMERA, Moment, WornEye, random_wearer

CAMERAS = (None, PUPIL_CAMERAS["cam3_400"], PUPIL_CAMERAS["cam1_640"])  # None is the 200 Hz add-on
RATE_HZ, FRAMES_PER_LOOK, FRAMES_PER_BLINK, LOOKS_PER_BLINK = 200.0, 40, 24, 9
WARM_UP_STRETCH = 3.0
THESIS_FRAMES, WEARER_SEEDS = 5, (11, 12)
OURS, STOCK, THESIS = "eyetrack_vr, pixels to gaze datum, ms", "Detector2D and pye3d, ms", "thesis networks, ms"
RESTLESS = "  with the network on every frame, ms"

Frame = Tuple[int, float, Array]
Consumer = Callable[[int, float, Array], Any]


def measure_speed(network: Network, thesis: Optional[ThesisExtractor]) -> Dict[str, Dict[str, float]]:
    cv2.setNumThreads(0)
    table = {}
    for camera in CAMERAS:
        runs = [_measure(seed, camera, network, thesis) for seed in WEARER_SEEDS]
        column = {row: float(np.mean([run[row] for run in runs])) for row in runs[0]}
        if STOCK in column:
            column["eyetrack_vr as a share of Pupil's"] = column[OURS] / column[STOCK]
            column["  the same, network on every frame"] = column[RESTLESS] / column[STOCK]
        if THESIS in column:
            column["times faster than the thesis's"] = column[THESIS] / column[OURS]
        table["{}×{}".format(*(camera or ADDON_200HZ_CAMERA).size_px)] = column
    return table


def _measure(
    seed: int, camera: Optional[Camera], network: Network, thesis: Optional[ThesisExtractor]
) -> Dict[str, float]:
    eyes = random_wearer(seed, camera=camera)
    frames, references, shut = _film(seed, eyes)
    extractors = [Extractor(eye_id, network) for eye_id in (0, 1)]
    profile = calibrate(
        references, [extractors[eye_id].extract(gray, t) for eye_id, t, gray in frames[::3]], aspect=1.0
    )

    def ours(**options: int) -> Consumer:
        extractors = [Extractor(eye_id, network, **options) for eye_id in (0, 1)]
        mapper, datums = GazeMapper(profile), {eye_id: PupilDatums(model) for eye_id, model in profile.eyes.items()}

        def track(eye_id: int, timestamp_s: float, gray: Array) -> Any:
            features = extractors[eye_id].extract(gray, timestamp_s)
            state = mapper.trackers[eye_id].update(features)
            pupils = datums[eye_id](features, state)
            return [corneal_gaze_datum(gaze, profile, pupils[1:]) for gaze in mapper.combine(state)]

        return track

    consumers = {OURS: ours(), RESTLESS: ours(network_every=1)}
    if stock.available():
        pipelines = [stock.pipeline(eye.stated_focal_px, eye.camera.size_px) for eye in eyes]
        consumers[STOCK] = lambda eye_id, timestamp_s, gray: pipelines[eye_id](gray, timestamp_s)
        # pye3d refits its model on every frame of its first five seconds, which would flatter us.
        for eye_id, timestamp_s, gray in frames[::5]:
            pipelines[eye_id](gray, WARM_UP_STRETCH * (timestamp_s - frames[-1][1]) - 1 / RATE_HZ)
    # Taking turns in short bursts gives both the same machine and leaves each its own caches.
    bursts = [frames[start : start + 100] for start in range(0, len(frames), 100)]
    times_ms = np.mean([[_mean_ms(consumer, burst) for consumer in consumers.values()] for burst in bursts], axis=0)
    column = dict(zip(consumers, times_ms.tolist()))
    if thesis:
        column[THESIS] = _mean_ms(lambda eye_id, _, gray: thesis.extract(gray, eye_id), frames[:THESIS_FRAMES])
    column["eyetrack_vr in a blink, ms"] = _mean_ms(consumers[OURS], shut)
    column["eyetrack_vr with no eye yet, ms"] = _mean_ms(ours(), shut)
    return column


def _film(seed: int, eyes: Sequence[WornEye]) -> Tuple[List[Frame], List[Reference], List[Frame]]:
    """Both eyes through hmd-eyes' targets, five looks a second, with blinks."""
    cameras = [EyeCamera(eye, seed) for eye in eyes]
    moments: List[Moment] = []
    for look, target_mm in enumerate(hmd_eyes_targets_mm()[np.random.RandomState(0).permutation(18)]):
        moments += [Moment(target_mm)] * FRAMES_PER_LOOK
        if look % LOOKS_PER_BLINK == LOOKS_PER_BLINK - 1:
            moments += [
                Moment(target_mm, lid_closure=closure)
                for closure in (0.5, 1, 0.5)
                for _ in range(FRAMES_PER_BLINK // 3)
            ]
    frames = [
        (eye_id, n / RATE_HZ, cameras[eye_id].frame(moment)) for n, moment in enumerate(moments) for eye_id in (0, 1)
    ]
    references = [Reference(n / RATE_HZ, moment.target_headset_mm.tolist()) for n, moment in enumerate(moments)]
    return frames, references, [frame for n, frame in enumerate(frames) if moments[n // 2].lid_closure == 1]


def _mean_ms(consumer: Consumer, frames: Sequence[Frame]) -> float:
    start_s = time.process_time()
    for frame in frames:
        consumer(*frame)
    return 1000 * (time.process_time() - start_s) / len(frames)


if __name__ == "__main__":
    paths = [Path(word) for word in sys.argv[1:]]
    print(
        format_table(
            "CPU time per eye frame (simulated)", measure_speed(Network(), ThesisExtractor(*paths) if paths else None)
        )
    )
