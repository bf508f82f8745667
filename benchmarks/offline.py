"""Time and memory of the commands that work on files. Needs Linux.

    python benchmarks/offline.py process [--minutes N] [--stock-python PYTHON]
    python benchmarks/offline.py scaling
    python benchmarks/offline.py memory [--minutes N]

process: `process` with its defaults, from start-up to report, beside stock's decoding and detection without their
         start-up. Stock takes the eyes in turn, in one process. No thread pool is limited.
scaling: calibration, `detect` and Player's passes, at a usual size and at ten times that.
memory:  peak memory of `process` and its workers, for a recording by the plugin and one of a tenth of its length.

The recordings are of the 200 Hz add-on: hmd-eyes' calibration, and then the restless eyes of `benchmarking.film` in a
loop. Their frames are rendered once into --cache.
"""

import argparse
import itertools
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from eyetrack_vr.benchmarking import film
from eyetrack_vr.calibration.store import load_profile
from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.gaze.corneal_fit import fit_profile
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.recording.folder import open_recording
from eyetrack_vr.recording.pldata import read_messages
from eyetrack_vr.recording.video import gray_frames
from eyetrack_vr.simulation.awkward import awkward_wearer
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.plugin_recording import activation, write_pupil_datums
from eyetrack_vr.simulation.pupil_recording import (
    CAMERA_LAG_S,
    REACTION_S,
    START_S,
    TIME_BASE,
    Session,
    write_pldata,
    write_video,
)
from eyetrack_vr.simulation.target_sets import hmd_eyes_targets_mm
from eyetrack_vr.simulation.wearer import Moment, random_wearer

SEED, POSES_PER_TARGET, SKIPPED_SHARE, SHORT_MINUTES = 1, 16, 0.005, 0.75
# The peak of a child includes its parent's at the fork, so a small process in between reads it.
MEASURE = """import resource, subprocess, sys, time
start_s = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, time.perf_counter() - start_s, used.ru_maxrss / 1024)"""


class Cost(NamedTuple):
    cpu_s: float  # of all processes
    wall_s: float
    peak_mib: float = 0.0  # of the largest


def command(*words: object) -> Cost:
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "eyetrack_vr", *map(str, words)]
    return Cost(*map(float, subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout.split()))


class Footage:
    """Each eye's distinct frames as JPEGs, from which recordings of any length are put together."""

    def __init__(self, cache: Path) -> None:
        self.session, targets_mm = Session(random_wearer(SEED), seed=SEED), hmd_eyes_targets_mm()
        self.session.calibrate(targets_mm)
        self._cache, self._targets = cache / "footage", len(targets_mm)
        if not self._cache.exists():
            rng, sd_rad = np.random.default_rng(SEED), np.radians(film.TREMOR_SD_DEG)
            held_mm = np.repeat(targets_mm, POSES_PER_TARGET, axis=0)
            held_mm[:, :2] += held_mm[:, 2:] * rng.normal(0, sd_rad, (len(held_mm), 2))
            moments = [*film.free_viewing(SEED), *map(Moment, held_mm)]
            scratch = self.session.write(Path(tempfile.mkdtemp(dir=cache)) / "footage", rate_hz=0.1)
            for eye_id, eye in enumerate(self.session.wearer):
                frames = map(EyeCamera(eye, SEED).frame, moments)
                write_video(scratch / f"eye{eye_id}.mp4", frames, np.arange(len(moments)) / film.RATE_HZ)
            scratch.rename(self._cache)

    def order(self, frames: int) -> np.ndarray:
        """Returns which distinct frame each frame of a recording is."""
        index, per_target_s = np.arange(frames), self.session.duration_s / self._targets
        target = ((index / film.RATE_HZ - REACTION_S).clip(0) // per_target_s).astype(int)
        held = film.FRAMES + target * POSES_PER_TARGET + index % POSES_PER_TARGET
        return np.where(target < self._targets, held, (index - np.count_nonzero(target < self._targets)) % film.FRAMES)

    def recording(self, folder: Path, minutes: float) -> Path:
        shutil.copytree(self._cache, folder)
        order = self.order(round(60 * minutes * film.RATE_HZ)).tolist()
        for eye_id, video in enumerate(sorted(self._cache.glob("eye?.mp4"))):
            with av.open(str(video)) as original, av.open(str(folder / video.name), "w") as copy:
                stream = copy.add_stream_from_template(original.streams.video[0])
                jpegs = [bytes(packet) for packet in original.demux() if packet.size]
                for index, distinct in enumerate(order):
                    packet = av.Packet(jpegs[distinct])
                    packet.stream, packet.time_base, packet.is_keyframe = stream, TIME_BASE, True
                    packet.pts = packet.dts = round(index / film.RATE_HZ * TIME_BASE.denominator)
                    copy.mux(packet)
            times_s = START_S + eye_id * CAMERA_LAG_S + np.arange(len(order)) / film.RATE_HZ
            np.save(folder / f"{video.stem}_timestamps.npy", times_s)
        return folder

    def features(self, folder: Path) -> Iterator[EyeFeatures]:
        """Yields what the plugin finds in a recording. It skips a few frames, as it does under load."""
        recording, rng, eyes = open_recording(folder), np.random.default_rng(SEED), []
        for eye_id, (video,) in recording.videos.items():
            extractor, times_s = Extractor(eye_id), recording.timestamps_s(video).tolist()
            found = [extractor.extract(gray) for _, gray in gray_frames(self._cache / video.name)]
            focal_px = recording.stated_focal_px(eye_id, found[0].size_px)
            eyes.append(zip(times_s, map(found.__getitem__, self.order(len(times_s))), itertools.repeat(focal_px)))
        for time_s, features, focal_px in itertools.chain.from_iterable(zip(*eyes)):
            if rng.random() > SKIPPED_SHARE:
                yield features._replace(timestamp_s=time_s, stated_focal_px=focal_px)

    def add_plugin(self, folder: Path, profile_path: Path) -> Path:
        """Makes it a recording during which our plugin ran, and was calibrated."""
        profile, activated_s = load_profile(profile_path), self.session.now_s + 1
        write_pupil_datums(folder, self.features(folder), profile, activated_s)
        write_pldata(folder / "notify.pldata", [*self.session.notifications, activation(profile, activated_s)])
        return folder

    def profile(self, scratch: Path) -> Path:
        command("process", self.recording(scratch / "calibration", 0.5), "--out", scratch / "fitted")
        return scratch / "fitted/calibration/profile.json"


def time_stock(arguments: argparse.Namespace, scratch: Path) -> None:
    """Prints the cost of the short recording's frames and of all. Our decoder is at least as fast as Player's."""
    from eyetrack_vr.benchmarking.stock import pipeline

    recording, costs = open_recording(arguments.recording), np.zeros((2, 2))
    for eye_id, (video,) in recording.videos.items():
        size_px, times_s = next(gray_frames(video))[1].shape[::-1], recording.timestamps_s(video)
        detect, frames = pipeline(recording.stated_focal_px(eye_id, size_px), size_px), gray_frames(video)
        start = np.array([time.process_time(), time.perf_counter()])
        for cost, count in zip(costs, (round(60 * SHORT_MINUTES * film.RATE_HZ), None)):
            for index, gray in itertools.islice(frames, count):
                detect(gray, times_s.item(index))
            cost += (time.process_time(), time.perf_counter()) - start
    print(*costs.ravel())


def time_process(arguments: argparse.Namespace, scratch: Path) -> None:
    footage, lengths = Footage(arguments.cache), (SHORT_MINUTES, arguments.minutes or 3.0)
    sources = [footage.recording(scratch / f"{minutes} minutes", minutes) for minutes in lengths]
    line = [arguments.stock_python, __file__, "stock", sources[-1]]
    stock = np.array(subprocess.run(line, check=True, stdout=subprocess.PIPE).stdout.split(), float).reshape(2, 2)
    print("| Minutes | | CPU s | Wall s | Share of stock's CPU time | Of its wall time |\n|---|---|---|---|---|---|")
    for minutes, source, (stock_cpu_s, stock_wall_s) in zip(lengths, sources, stock):
        print(f"| {minutes:g} | Stock | {stock_cpu_s:.1f} | {stock_wall_s:.1f} | | |")
        for name in ("From the videos", "Recorded by the plugin"):
            if name != "From the videos":
                footage.add_plugin(source, scratch / "out" / source.name / "profile.json")
            rounds = [command("process", source, "--out", scratch / "out", "--force") for _ in range(arguments.rounds)]
            cpu_s, wall_s, _ = map(statistics.median, zip(*rounds))
            shares = f"{cpu_s / stock_cpu_s:.3f} | {wall_s / stock_wall_s:.3f}"
            print(f"| {minutes:g} | {name} | {cpu_s:.1f} | {wall_s:.1f} | {shares} |", flush=True)


def time_calibration(targets: int) -> Cost:
    """Fits a second of each target at 200 Hz."""
    rng, times_s = np.random.default_rng(0), (np.arange(200 * targets) / 200).tolist()
    shown_mm = np.repeat(np.c_[rng.uniform(-300, 300, (targets, 2)), rng.uniform(800, 2000, targets)], 200, axis=0)
    moments, eyes = [*map(Moment, shown_mm)], awkward_wearer(0, PUPIL_CAMERAS["cam2_192"])
    features = [frame for eye in eyes for frame in eye.features(rng, moments, times_s, 0.1)]
    cpu_s, wall_s = time.process_time(), time.perf_counter()
    fit_profile([*map(Reference, times_s, shown_mm.tolist())], features)
    return Cost(time.process_time() - cpu_s, time.perf_counter() - wall_s)


def time_player(source: Path) -> dict[str, Cost]:
    """Runs Player's mapping and our export on a recording's datums, with the stand-in for Pupil from the tests."""
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from host_double.pupil import intrinsics

    # isort: split
    from eyetrack_vr_plugins.player_export import export
    from eyetrack_vr_plugins.player_job import Job, map_recording
    from file_methods import Serialized_Dict

    datums = [Serialized_Dict(one) for one in read_messages(source / "pupil.pldata", print) if "sphere" in one]
    times_s, clocks = [datum["timestamp"] for datum in datums], [(time.process_time(), time.perf_counter())]
    steps = map_recording(Job(), str(source), datums, times_s, intrinsics((1280, 720), 800.0))
    gaze = [datum for step in steps for _, datum in step.gaze]
    clocks.append((time.process_time(), time.perf_counter()))
    export(source, gaze, datums)
    clocks.append((time.process_time(), time.perf_counter()))
    assert len(gaze) > len(datums) / 3
    return dict(zip(("Player's mapping", "Player's export"), itertools.starmap(Cost, np.diff(clocks, axis=0))))


def time_scaling(arguments: argparse.Namespace, scratch: Path) -> None:
    footage = Footage(arguments.cache)
    profile = footage.profile(scratch)
    print("| Job | Size | CPU s | Wall s |\n|---|---|---|---|")

    def row(name: str, size: str, cost: Cost) -> None:
        print(f"| {name} | {size} | {cost.cpu_s:.2f} | {cost.wall_s:.2f} |", flush=True)

    for times in (1, 10):
        row("Calibration", f"{18 * times} targets", time_calibration(18 * times))
        source, images = footage.recording(scratch / f"{times}x", times * 0.5), scratch / f"images {times}"
        video, size, out = source / "eye0.mp4", f"{30 * times} s", ("--out", scratch / "features.csv")
        images.mkdir()
        for index, gray in gray_frames(video, range(0, 6000 * times, 20)):
            cv2.imwrite(str(images / f"eye0_{index}.png"), gray)
        row("`detect`", f"{300 * times} images", command("detect", images, *out))
        row("`detect`", f"{size} of one eye", command("detect", video, *out))
        row("`detect --overlay`", f"{size} of one eye", command("detect", video, *out, "--overlay", scratch / "drawn"))
        for name, cost in time_player(footage.add_plugin(source, profile)).items():
            row(name, f"{size} of both eyes", cost)


def measure_memory(arguments: argparse.Namespace, scratch: Path) -> None:
    footage, longest = Footage(arguments.cache), arguments.minutes or 60.0
    profile = footage.profile(scratch)
    print("| Minutes | Format | CPU s | Wall s | Peak MiB of a process | Tables, MB |\n|---|---|---|---|---|---|")
    for minutes, table_format in ((longest / 10, "csv"), (longest / 10, "parquet"), (longest, "csv")):
        if not (source := scratch / f"{minutes} minutes").exists():
            footage.add_plugin(footage.recording(source, minutes), profile)
        cost = command("process", source, "--out", scratch / "out", "--format", table_format)
        size_mb = sum(path.stat().st_size for path in (scratch / "out" / source.name).glob(f"*.{table_format}")) / 1e6
        costs = f"{cost.cpu_s:.0f} | {cost.wall_s:.0f} | {cost.peak_mib:.0f}"
        print(f"| {minutes:g} | {table_format} | {costs} | {size_mb:.0f} |", flush=True)


if __name__ == "__main__":
    jobs = {"process": time_process, "scaling": time_scaling, "memory": measure_memory, "stock": time_stock}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=jobs)
    parser.add_argument("recording", nargs="?", type=Path, help=argparse.SUPPRESS)  # for stock's own process
    parser.add_argument("--stock-python", default=sys.executable, help="one that has our benchmark extra")
    parser.add_argument("--minutes", type=float, help="of the long recording (default: 3, and 60 for memory)")
    parser.add_argument("--rounds", type=int, default=3, help="of ours, whose median is shown (default: %(default)s)")
    parser.add_argument("--cache", type=Path, help="keeps the rendered frames for the next run")
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        chosen.cache = chosen.cache or Path(temporary)
        chosen.cache.mkdir(parents=True, exist_ok=True)
        jobs[chosen.job](chosen, Path(temporary))
