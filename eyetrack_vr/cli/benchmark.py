"""eyetrack-vr benchmark"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from eyetrack_vr.errors import InputError

Table = tuple[str, dict[str, dict[str, float]]]

RENDERS = (("addon200", 0, False), ("cam1_640", 0, False), ("cam1_640", 10, False), ("cam1_640", 10, True))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "labelled",
        type=Path,
        nargs="*",
        metavar="PATH",
        help="labelled frames to score; with nothing, it measures speed",
    )
    add(
        "--renders",
        type=int,
        default=0,
        metavar="N",
        help="score rendered videos of N wearers, with and without false glints",
    )
    add("--wearers", type=int, default=0, metavar="N", help="gaze error over N awkward simulated wearers")
    add("--model", type=Path, metavar="FILE.onnx", help="an extractor of your own")
    add("--thesis", type=Path, nargs=2, metavar=("GLINTS.onnx", "PUPIL.onnx"), help="the thesis's networks, from train")


def run(arguments: argparse.Namespace) -> int:
    from eyetrack_vr.benchmarking.table import format_table

    if min(arguments.renders, arguments.wearers) < 0:
        raise InputError("--renders and --wearers cannot be negative")
    for title, columns in _tables(arguments):
        print(format_table(title, columns), end="\n\n", flush=True)
    return 0


def _tables(arguments: argparse.Namespace) -> Iterator[Table]:
    from tqdm import tqdm

    from eyetrack_vr.benchmarking import accuracy, speed, stock, wearers
    from eyetrack_vr.benchmarking.thesis_features import ThesisExtractor
    from eyetrack_vr.features.network import Network
    from eyetrack_vr.optics.camera import PUPIL_CAMERAS
    from eyetrack_vr.simulation import target_sets
    from eyetrack_vr.training.labelled import read_labels

    network = Network(arguments.model) if arguments.model else Network()
    thesis = ThesisExtractor(*arguments.thesis) if arguments.thesis else None
    if not stock.available() and not arguments.wearers:
        print(stock.MISSING, file=sys.stderr)
    for path in arguments.labelled:
        labels = read_labels(path, len(network.rig.leds_mm))
        frames = tqdm(accuracy.labelled_frames(labels), total=len(labels), unit="frame", leave=False, disable=None)
        yield f"{path.name} ({len(labels)} frames)", accuracy.score(frames, accuracy.detectors(network, thesis))
    if arguments.renders:
        for name, false_glints, standing in RENDERS:
            renders = accuracy.rendered_frames(
                PUPIL_CAMERAS.get(name), network.rig, arguments.renders, false_glints=false_glints, standing=standing
            )
            title = f"{name}, {false_glints} {'standing ' * standing}false glints added (simulated)"
            yield title, accuracy.score(renders, accuracy.detectors(network, thesis))
    if arguments.wearers:
        for name, targets_mm in (
            ("hmd-eyes' 18 targets", target_sets.hmd_eyes_targets_mm()),
            ("nine targets at ±5°", target_sets.thesis_calibration_targets_mm()),
        ):
            seeds = tqdm(range(arguments.wearers), unit="wearer", leave=False, disable=None)
            yield f"{name} (simulated)", wearers.summarise([wearers.run_wearer(seed, targets_mm) for seed in seeds])
    if not (arguments.labelled or arguments.renders or arguments.wearers):
        yield speed.TITLE, speed.measure_speed(network, thesis)
