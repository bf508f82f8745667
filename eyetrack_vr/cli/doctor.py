"""eyetrack-vr doctor"""

import argparse
import platform
from collections.abc import Iterable
from itertools import chain

from eyetrack_vr import __version__
from eyetrack_vr.cli import pupil_options
from eyetrack_vr.installation import checkup
from eyetrack_vr.installation.folders import plugin_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pupil_options.add_place_options(parser)
    pupil_options.add_python_option(parser)


def run(arguments: argparse.Namespace) -> int:
    folders, python = pupil_options.chosen_folders(arguments), pupil_options.chosen_python(arguments)
    faults = _show(
        f"This command: eyetrack_vr {__version__}, Python {platform.python_version()}",
        chain(checkup.check_windows_runtime(), checkup.check_own_model()),
    )
    for settings in folders:
        findings = list(checkup.check_folder(settings, required=bool(arguments.settings or arguments.source)))
        if plugin_folder(settings).exists():
            untried = checkup.Finding("this copy was not run, because only Pupil can start the bundle's Python")
            findings += checkup.check_installed_model(settings, python) if python else [untried]
        faults += _show(str(settings), findings)
    return 1 if faults else 0


def _show(heading: str, findings: Iterable[checkup.Finding]) -> int:
    print(heading, flush=True)
    faults = 0
    for text, remedy in findings:
        print(f"  FAULT: {text}\n    To fix it: {remedy}" if remedy else f"  {text}")
        faults += bool(remedy)
    return faults
