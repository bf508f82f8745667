"""Time and memory of the commands that work on files. Needs Linux.

    python benchmarks/offline.py process [RECORDING...] [--stock-python PYTHON]
    python benchmarks/offline.py scaling
    python benchmarks/offline.py memory [--rate HZ] [--blank]

process: CPU time of `process --profile`, start-up and report included, beside the stock decoding and detection
         without their start-up. The two take turns, and the median of the rounds is shown.
scaling: calibration, `detect` and the report, at a usual size and at ten times that.
memory:  peak memory of `process --profile` on six minutes and on an hour.
"""

import argparse
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import av
import cv2
import numpy as np

from eyetrack_vr.calibration.calibrate import calibrate
from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.recording.folder import open_recording
from eyetrack_vr.recording.video import gray_frames
from eyetrack_vr.simulation.awkward import awkward_wearer
from eyetrack_vr.simulation.demo_session import demo_session
from eyetrack_vr.simulation.pupil_recording import START_S, TIME_BASE, write_pldata, write_video
from eyetrack_vr.simulation.wearer import Moment

SIMULATED = {"cam2_192": "mjpeg", "cam3_400": "mjpeg", "cam1_640": "h264"}
# The peak of a child includes its parent's at the fork, so a small process in between reads it.
MEASURE = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)"""


def command(*words: object) -> tuple[float, float]:
    """CPU seconds and peak MiB."""
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "eyetrack_vr", *map(str, words)]
    cpu_s, peak_mib = subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout.split()
    return float(cpu_s), float(peak_mib)


def simulate(scratch: Path, camera: str, rate_hz: float = 30.0) -> Path:
    return demo_session(1, camera).write(scratch / camera, rate_hz=rate_hz, codec=SIMULATED[camera])


def profile_of(source: Path, scratch: Path) -> Path:
    command("process", source, "--out", scratch / "fitted")
    return scratch / "fitted" / source.name / "profile.json"


def time_stock(arguments: argparse.Namespace, scratch: Path) -> None:
    """With our decoder, which is at least as fast as Player's."""
    from eyetrack_vr.benchmarking.stock import pipeline

    cv2.setNumThreads(1)
    recording, cpu_s, frames = open_recording(arguments.recordings[0]), 0.0, 0
    for eye_id, video in ((eye_id, video) for eye_id, videos in recording.videos.items() for video in videos):
        size_px, times_s = next(gray_frames(video))[1].shape[::-1], recording.timestamps_s(video)
        detect = pipeline(recording.stated_focal_px(eye_id, size_px) or 1000.0, size_px)
        before_s = time.process_time()
        frames += sum(1 for index, gray in gray_frames(video) if detect(gray, times_s.item(index)))
        cpu_s += time.process_time() - before_s
    print(cpu_s, frames)


def time_process(arguments: argparse.Namespace, scratch: Path) -> None:
    print("| Recording | Frames | Ours, CPU s | Stock, CPU s | Ratio |\n|---|---|---|---|---|")
    one_thread = {**os.environ, "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    for source in arguments.recordings or (simulate(scratch, camera, arguments.rate) for camera in SIMULATED):
        profile, rounds = profile_of(source, scratch), []
        for _ in range(arguments.rounds):
            ours_s, _ = command("process", source, "--out", scratch / "out", "--profile", profile, "--force")
            line = [arguments.stock_python, __file__, "stock", source]
            stock_s, frames = subprocess.run(line, check=True, stdout=subprocess.PIPE, env=one_thread).stdout.split()
            rounds.append((ours_s, float(stock_s), ours_s / float(stock_s)))
        ours_s, stock_median_s, ratio = map(statistics.median, zip(*rounds))
        print(f"| {source.name} | {int(frames)} | {ours_s:.1f} | {stock_median_s:.1f} | {ratio:.2f} |", flush=True)


def repeated(source: Path, folder: Path, frames: int, rate_hz: float) -> Path:
    """The JPEGs of `source` over and over, not encoded again."""
    folder.mkdir()
    for video in source.glob("eye?.mp4"):
        with av.open(str(video)) as original, av.open(str(folder / video.name), "w") as copy:
            stream = copy.add_stream_from_template(original.streams.video[0])
            jpegs = [bytes(packet) for packet in original.demux() if packet.size]
            for index, jpeg in zip(range(frames), itertools.cycle(jpegs)):
                packet = av.Packet(jpeg)
                packet.stream, packet.time_base, packet.is_keyframe = stream, TIME_BASE, True
                packet.pts = packet.dts = round(index / rate_hz / TIME_BASE)
                copy.mux(packet)
        np.save(folder / f"{video.stem}_timestamps.npy", START_S + np.arange(frames) / rate_hz)
    for path in source.glob("*.intrinsics"):
        (folder / path.name).write_bytes(path.read_bytes())
    return folder


def time_calibration(targets: int) -> float:
    """CPU seconds, for a second of each target at 200 Hz."""
    rng, times_s = np.random.default_rng(0), (np.arange(200 * targets) / 200).tolist()
    shown_mm = np.repeat(np.c_[rng.uniform(-300, 300, (targets, 2)), rng.uniform(800, 2000, targets)], 200, axis=0)
    moments, eyes = [*map(Moment, shown_mm)], awkward_wearer(0, PUPIL_CAMERAS["cam2_192"])
    features = [frame for eye in eyes for frame in eye.features(rng, moments, times_s, 0.1)]
    before_s = time.process_time()
    calibrate([*map(Reference, times_s, shown_mm.tolist())], features)
    return time.process_time() - before_s


def time_scaling(arguments: argparse.Namespace, scratch: Path) -> None:
    from eyetrack_vr.export.results import write_results
    from eyetrack_vr.processing import job
    from eyetrack_vr.processing.options import Options

    source = simulate(scratch, "cam2_192")
    options, count = Options(profile=profile_of(source, scratch)), len(np.load(source / "eye0_timestamps.npy"))
    grays = [gray for _, gray in gray_frames(source / "eye0.mp4")]
    runs = [note for note in demo_session(1, "cam2_192").notifications if "ref_list" in note]
    print("| Job | Size | CPU s | Peak MiB |\n|---|---|---|---|")

    def row(name: str, size: str, *words: object) -> None:
        cpu_s, peak_mib = command("detect", *words, "--out", scratch / "features.csv")
        print(f"| {name} | {size} | {cpu_s:.2f} | {peak_mib:.0f} |", flush=True)

    for times in (1, 10):
        print(f"| calibration | {18 * times} targets | {time_calibration(18 * times):.2f} | |", flush=True)
        longer, images = repeated(source, scratch / f"{times}x", times * count, 30.0), scratch / f"images {times}"
        images.mkdir()
        for index, gray in zip(range(300 * times), itertools.cycle(grays[::4])):
            cv2.imwrite(str(images / f"eye0_{index}.png"), gray)
        row("detect", f"{300 * times} images", images)
        row("detect", f"video of {times * count} frames", longer / "eye0.mp4")
        row("detect --overlay", f"video of {times * count} frames", longer / "eye0.mp4", "--overlay", scratch / "drawn")
        shifted = [
            {**run, "ref_list": [{**one, "timestamp": one["timestamp"] + lap * count / 30} for one in run["ref_list"]]}
            for lap in range(times)
            for run in runs
        ]
        write_pldata(longer / "notify.pldata", shifted)
        report = mock.Mock(wraps=write_results)
        job.process_recording(open_recording(longer), scratch / f"out {times}", options, report)
        before_s = time.process_time()
        write_results(report.call_args.args[0], longer.name, scratch)
        size = f"{times * count / 30:.0f} s, {len(shifted)} validations"
        print(f"| report | {size} | {time.process_time() - before_s:.2f} | |", flush=True)


def measure_memory(arguments: argparse.Namespace, scratch: Path) -> None:
    source = simulate(scratch, "cam2_192")
    profile = profile_of(source, scratch)
    if arguments.blank:
        for video in source.glob("eye?.mp4"):
            write_video(video, [np.zeros((16, 16), np.uint8)], np.zeros(1))
    print("| Minutes | Frames | CPU s | Peak MiB |\n|---|---|---|---|")
    for minutes in (6, 60):
        frames = round(60 * minutes * arguments.rate)
        longer = repeated(source, scratch / f"{minutes} minutes", frames, arguments.rate)
        cpu_s, peak_mib = command("process", longer, "--out", scratch / "out", "--profile", profile, "--jobs", 1)
        print(f"| {minutes} | {2 * frames} | {cpu_s:.0f} | {peak_mib:.0f} |", flush=True)


if __name__ == "__main__":
    jobs = {"process": time_process, "scaling": time_scaling, "memory": measure_memory, "stock": time_stock}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("recordings", nargs="*", type=Path, help="with a calibration (default: simulated ones)")
    parser.add_argument("--stock-python", default=sys.executable, help="one that has our benchmark extra")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--rate", type=float, default=120.0, help="of the simulated cameras (default: %(default)g Hz)")
    parser.add_argument("--blank", action="store_true", help="tiny frames with no eye: ten times faster, as many rows")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        jobs[chosen.job](chosen, Path(temporary))
