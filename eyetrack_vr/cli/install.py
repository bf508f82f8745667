"""eyetrack-vr install"""

import argparse

from eyetrack_vr.cli import pupil_options
from eyetrack_vr.installation.folders import install, plugin_folder
from eyetrack_vr.installation.payload import build_payload
from eyetrack_vr.installation.runtime import PupilPython, source_python, this_system


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pupil_options.add_place_options(parser)
    pupil_options.add_python_option(parser)
    pupil_options.add_runtime_options(parser)


def run(arguments: argparse.Namespace) -> int:
    folders, executable = pupil_options.chosen_folders(arguments), pupil_options.chosen_python(arguments)
    python = source_python(executable) if executable else PupilPython(this_system())
    payload = build_payload(python, arguments.runtime, arguments.wheel)
    for settings in folders:
        pupil_options.report("Installed", plugin_folder(settings), install(payload, settings))
    print(f"This copy is for {python}. Restart Pupil to load it.")
    return 0
