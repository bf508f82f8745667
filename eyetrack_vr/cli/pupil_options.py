"""Options shared by the commands that deal with Pupil's plugin folders."""

import argparse
import sys
from pathlib import Path

from eyetrack_vr.installation.folders import settings_folders
from eyetrack_vr.installation.runtime import DISTRIBUTIONS


def add_place_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--settings", type=_path, metavar="DIR", help="this one settings folder, in place of the bundles' three")
    add("--source", type=_path, metavar="CHECKOUT", help="the three settings folders of a Pupil run from source")


def add_python_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--python", type=_path, metavar="PROGRAM", help="the Python that runs Pupil (default with --source: this one)"
    )


def add_runtime_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_mutually_exclusive_group().add_argument
    add("--runtime", choices=list(DISTRIBUTIONS), default="cpu", help="the onnxruntime to fetch (default: cpu)")
    add("--wheel", type=_path, metavar="FILE", help="use this onnxruntime wheel, and fetch nothing")


def chosen_folders(arguments: argparse.Namespace) -> list[Path]:
    return settings_folders(settings=arguments.settings, checkout=arguments.source)


def chosen_python(arguments: argparse.Namespace) -> Path | None:
    """None stands for the Python inside the bundle."""
    return arguments.python or (Path(sys.executable) if arguments.source else None)


def report(action: str, folder: Path, kept: Path | None) -> None:
    print(f"{action} {folder}")
    if kept:
        print(f"  files that had been added or changed there are kept in {kept}")


def _path(text: str) -> Path:
    return Path(text).expanduser()  # Windows' shells leave ~ as it is
