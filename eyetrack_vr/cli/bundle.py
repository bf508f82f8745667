"""eyetrack-vr bundle"""

import argparse
from pathlib import Path

from eyetrack_vr import __version__
from eyetrack_vr.cli.pupil_options import add_runtime_options
from eyetrack_vr.installation.payload import PACKAGE, build_payload, write_zip
from eyetrack_vr.installation.runtime import BUNDLE_PLATFORMS, PupilPython


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--system", choices=list(BUNDLE_PLATFORMS), default="windows", help="where Pupil runs (default: windows)")
    add("--out", type=Path, default=Path(), metavar="PATH", help="a name ending in .zip, or a folder (default: here)")
    add_runtime_options(parser)


def run(arguments: argparse.Namespace) -> int:
    python, out = PupilPython(arguments.system), arguments.out
    if out.suffix.lower() != ".zip":
        build = "" if arguments.runtime == "cpu" else f"-{arguments.runtime}"
        out /= f"eyetrack_vr-{__version__}-{arguments.system}{build}.zip"
    write_zip(build_payload(python, arguments.runtime, arguments.wheel), out)
    print(f"Wrote {out} ({out.stat().st_size / 1e6:.1f} MB) for {python}.")
    print(f"Unzip it so that you have pupil_capture_settings/plugins/{PACKAGE}, and likewise for Player and Service.")
    return 0
