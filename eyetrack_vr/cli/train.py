"""eyetrack-vr train"""

import argparse
import importlib.util
from pathlib import Path

from eyetrack_vr.errors import InputError

SHIPPED_STEPS = 36_000
FINE_TUNING_STEPS, FINE_TUNING_RATE = 2_000, 0.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, required=True, metavar="FILE.onnx", help="an interrupted run resumes when repeated")
    add("--labelled", type=Path, action="append", default=[], metavar="PATH", help="labelled frames to mix in")
    add("--labelled-share", type=float, default=0.12, metavar="SHARE", help="of each batch (default: %(default)s)")
    add("--rig", type=Path, metavar="FILE", help="render this rig in place of the add-on")
    add("--fine-tune", nargs="?", const="", metavar="FILE.onnx", help="start from the shipped model, or from this one")
    add("--architecture", choices=["unet", "thesis-glints", "thesis-pupil"], default="unet")
    add("--steps", type=int, help=f"default: {SHIPPED_STEPS}, or {FINE_TUNING_STEPS} with --fine-tune")
    add(
        "--rate",
        type=float,
        metavar="SHARE",
        help=f"of the full learning rate; default: 1, or {FINE_TUNING_RATE} with --fine-tune",
    )
    add("--seed", type=int, default=0)
    add("--device", choices=["auto", "cpu", "cuda"], default="auto")


def run(arguments: argparse.Namespace) -> int:
    if not (importlib.util.find_spec("torch") and importlib.util.find_spec("onnx")):
        raise InputError('training needs the "train" extra: run pip install ".[train]" in the checkout')
    import torch
    from eyetrack_vr_models import EXTRACTOR_ONNX

    from eyetrack_vr.optics.rig import load_rig, nominal_rig
    from eyetrack_vr.training.labelled import read_labels
    from eyetrack_vr.training.trainer import Plan, train

    fine_tune = arguments.fine_tune is not None
    steps = arguments.steps if arguments.steps is not None else FINE_TUNING_STEPS if fine_tune else SHIPPED_STEPS
    if steps < 1 or arguments.seed < 0 or not 0 <= arguments.labelled_share <= 1:
        raise InputError("--steps must be at least 1, --seed at least 0, and --labelled-share from 0 to 1")
    rate = arguments.rate if arguments.rate is not None else FINE_TUNING_RATE if fine_tune else 1.0
    if not 0 < rate <= 2:
        raise InputError("--rate must be over 0 and at most 2")
    if arguments.out.suffix != ".onnx":
        raise InputError(f"--out must name a file that ends in .onnx, not {arguments.out}")
    if arguments.device == "cuda" and not torch.cuda.is_available():
        raise InputError("PyTorch sees no CUDA device: use --device cpu")
    rig = load_rig(arguments.rig) if arguments.rig else nominal_rig()
    labels = [label for path in arguments.labelled for label in read_labels(path, len(rig.leds_mm))]
    start_from = Path(arguments.fine_tune or EXTRACTOR_ONNX) if fine_tune else None
    plan = Plan(arguments.architecture, rig, labels, arguments.labelled_share, steps, arguments.seed, start_from, rate)
    use_gpu = arguments.device != "cpu" and torch.cuda.is_available()
    train(plan, arguments.out, device=torch.device("cuda" if use_gpu else "cpu"))
    print(f"Wrote {arguments.out}")
    return 0
