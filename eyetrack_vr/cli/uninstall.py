"""eyetrack-vr uninstall"""

import argparse

from eyetrack_vr.cli import pupil_options
from eyetrack_vr.installation.folders import is_installed, plugin_folder, uninstall


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pupil_options.add_place_options(parser)


def run(arguments: argparse.Namespace) -> int:
    for settings in pupil_options.chosen_folders(arguments):
        if is_installed(settings):
            pupil_options.report("Removed", plugin_folder(settings), uninstall(settings))
        else:
            print(f"Not installed in {settings}")
    return 0
