"""Dispatches to one module per command, importing only the one that runs."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence

from eyetrack_vr import __version__
from eyetrack_vr.errors import InputError

COMMANDS = {
    "demo": "calibrate and track a simulated wearer, with no hardware",
    "detect": "find the pupil and the glints in images or videos",
    "process": "detect, calibrate and map gaze in Pupil recordings",
    "events": "find fixations, saccades, pursuit and blinks in a table of gaze",
    "monitor": "plot live gaze from a running Capture or Service",
    "volume": "score the scene-volume estimators on the data set of Elmadjian et al.",
    "install": "put the plugin into Pupil's settings folders",
    "uninstall": "take the plugin out of Pupil's settings folders",
    "bundle": "build the zip for a Pupil bundle's plugin folder",
    "doctor": "say what is installed, and whether it runs",
    "train": "train or fine-tune the feature extractor",
    "benchmark": "measure accuracy and speed beside Pupil's detectors",
}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot take every letter of a path
        sys.stdout.reconfigure(errors="backslashreplace")
    words = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(prog="eyetrack-vr", description="Eye tracking for VR research.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if words[:1] == [name]:
            module = importlib.import_module(f"eyetrack_vr.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(words)
    try:
        return int(arguments.run(arguments))
    except (InputError, OSError) as error:
        print(f"eyetrack-vr: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
