"""CPU time and delay of one eye's detector, with frames arriving in real time. Also runs on Python 3.6, as a script.

The CPU time is the whole process's, and no thread pool is limited.
"""

import sys
import time
from pathlib import Path
from typing import Callable, Dict, List, Optional, Sequence, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.benchmarking import stock
from eyetrack_vr.benchmarking.film import FRAMES, LOOP_S, RATE_HZ, Film
from eyetrack_vr.benchmarking.table import format_table
from eyetrack_vr.benchmarking.thesis_features import ThesisExtractor
from eyetrack_vr.capture.detection import Choice, Detection
from eyetrack_vr.features.network import Network
from eyetrack_vr.optics.camera import PUPIL_CAMERAS, Camera
from eyetrack_vr.simulation.empty_scene import render_empty_scene
from eyetrack_vr.simulation.render import expose
from eyetrack_vr.simulation.wearer import ADDON_200HZ_CAMERA

TITLE = "One eye at 200 Hz, in real time (simulated)"
# None is the 200 Hz add-on. Each wearer is timed on one eye.
WEARER_SEEDS = {None: (21, 22, 23), PUPIL_CAMERAS["cam3_400"]: (24,), PUPIL_CAMERAS["cam1_640"]: (25,)}
BURST_FRAMES, PAUSE_S = 400, 0.3  # in the pause, a pool that one detector woke goes back to sleep
THESIS_FRAMES, EMPTY_TAKES = 5, 20
OURS, STOCK = "eyetrack_vr", "Detector2D and pye3d"

Detector = Callable[[Array, float], List[float]]  # from a frame and its time to the times of the frames that are done


class Timing:
    """Feeds a detector in real time."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self._cpu_s = detector, 0.0
        self._arrivals_s: Dict[float, float] = {}
        self._delays_s: List[float] = []

    def burst(self, frames: Sequence[Array], times_s: Sequence[float]) -> None:
        time.sleep(PAUSE_S)
        start_s, cpu_s = time.perf_counter() - times_s[0], time.process_time()
        for gray, time_s in zip(frames, times_s):
            time.sleep(max(start_s + time_s - time.perf_counter(), 0))
            self._arrivals_s[time_s] = time.perf_counter()
            for done_s in self._detector(gray, time_s):
                if done_s >= times_s[0]:  # any other has waited through the other detector's turn
                    self._delays_s.append(time.perf_counter() - self._arrivals_s[done_s])
        self._cpu_s += time.process_time() - cpu_s

    def figures(self) -> Tuple[float, float, float, float]:
        """CPU time a frame, median and 99th percentile of the delay, all in ms, and the percentage of frames done."""
        median_ms, late_ms = 1000 * np.percentile(self._delays_s, [50, 99])
        frames = len(self._arrivals_s)
        return 1000 * self._cpu_s / frames, median_ms, late_ms, 100 * len(self._delays_s) / frames


def measure_speed(network: Network, thesis: Optional[ThesisExtractor]) -> Dict[str, Dict[str, float]]:
    table = {}
    for camera, seeds in WEARER_SEEDS.items():
        runs = [_measure(seed, camera, network, thesis) for seed in seeds]
        column = {row: float(np.mean([run[row] for run in runs])) for row in runs[0]}
        for row in ("CPU time", "99th percentile") if stock.available() else ():
            column[f"{row}, as a share of stock's"] = column[f"{OURS}: {row}, ms"] / column[f"{STOCK}: {row}, ms"]
        table["{}×{}".format(*(camera or ADDON_200HZ_CAMERA).size_px)] = column
    return table


def _measure(
    seed: int, camera: Optional[Camera], network: Network, thesis: Optional[ThesisExtractor]
) -> Dict[str, float]:
    eye_id = seed % 2
    film, detection = Film(seed, camera, [eye_id]), Detection(eye_id, synchronous=False)
    frames, eye, times_s = film.frames[eye_id], film.eyes[eye_id], (np.arange(FRAMES) / RATE_HZ).tolist()
    detection.configure(Choice(True, network.provider.name, str(network.path), film.profile(network)))

    def ours(gray: Array, time_s: float) -> List[float]:
        return [datum["timestamp"] for datum in detection.on_frame(gray, time_s, eye.stated_focal_px)[1::2]]

    detectors = {OURS: ours}
    if stock.available():
        pipeline = stock.pipeline(eye.stated_focal_px, eye.camera.size_px)
        detectors[STOCK] = lambda gray, time_s: [pipeline(gray, time_s)["timestamp"]]
    # pye3d refits its model on every frame of its first five seconds, which would flatter us.
    for detector in detectors.values():
        for gray, time_s in zip(frames[::4], times_s[::4]):
            detector(gray, time_s - LOOP_S)
    timings = {name: Timing(detector) for name, detector in detectors.items()}
    for start in range(0, FRAMES, BURST_FRAMES):  # taking turns gives both the same machine
        for timing in timings.values():
            timing.burst(frames[start : start + BURST_FRAMES], times_s[start : start + BURST_FRAMES])
    rows = ("CPU time, ms", "median delay, ms", "99th percentile, ms", "frames done, %")
    column = {f"{name}: {row}": figure for name in timings for row, figure in zip(rows, timings[name].figures())}

    rng, unworn = np.random.default_rng(seed), Timing(ours)
    light = render_empty_scene(rng, frames[0].shape)[0]
    takes = [expose(rng, light, blur_px=1.0, noise=1.5, sharpening=0.3) for _ in range(EMPTY_TAKES)]
    unworn.burst(takes * (BURST_FRAMES // EMPTY_TAKES), [LOOP_S + time_s for time_s in times_s])
    column[f"{OURS} with no eye: CPU time, ms"] = unworn.figures()[0]
    detection.stop()
    if thesis:
        cpu_s = time.process_time()
        for gray in frames[:THESIS_FRAMES]:
            thesis.extract(gray, eye_id)
        column["The thesis's networks: CPU time, ms"] = 1000 * (time.process_time() - cpu_s) / THESIS_FRAMES
    return column


if __name__ == "__main__":
    paths = [Path(word) for word in sys.argv[1:]]
    print(format_table(TITLE, measure_speed(Network(), ThesisExtractor(*paths) if paths else None)))
