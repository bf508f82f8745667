"""What the commands that work through frames have in common."""

import argparse
import os
import sys
from pathlib import Path

from eyetrack_vr_models import EXTRACTOR_ONNX

EYE_IDS = {"right": 0, "left": 1, "0": 0, "1": 1}
PROGRESS = "{l_bar}{bar}| {elapsed}<{remaining}"  # with no count, because each frame comes up in two passes


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model", type=Path, default=EXTRACTOR_ONNX, metavar="FILE.onnx", help="weights from eyetrack-vr train"
    )


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--jobs", type=count, metavar="N", help="processes at once (default: one for each core)")


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be 1 or more")
    return int(text)


def one_thread_per_worker() -> None:
    """Call before numpy is imported: OpenBLAS starts a thread for each core as it loads, and they spin."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def tell(line: str) -> None:
    print(f"eyetrack-vr: {line}", file=sys.stderr)
