"""`eyetrack-vr events`: fixations, saccades, pursuit and blinks in a table of gaze."""

import argparse
from pathlib import Path

from eyetrack_vr.cli.study_options import one_thread_per_worker, tell
from eyetrack_vr.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "gaze", type=Path, metavar="GAZE.csv", help="gaze_positions.csv from process or Player, or its .parquet"
    )
    parser.add_argument("--out", type=Path, required=True, metavar="EVENTS.csv", help="gets a row for each event")


def run(arguments: argparse.Namespace) -> int:
    one_thread_per_worker()
    from eyetrack_vr.analysis.events import COLUMNS
    from eyetrack_vr.analysis.gaze_export import blinks_beside, check_export, events_in_export, is_gaze_table
    from eyetrack_vr.analysis.recording import with_trials
    from eyetrack_vr.analysis.segmentation import TYPES
    from eyetrack_vr.analysis.tables import TRIALS_CSV, read_table, write_table
    from eyetrack_vr.analysis.world_events import events_in_world, has_world
    from eyetrack_vr.processing.destination import read_stamp
    from eyetrack_vr.processing.publishing import keeping_earlier

    if arguments.out.is_file() and arguments.out.stat().st_size:
        with arguments.out.open("rb") as file:
            if not file.readline(1000).startswith(",".join(COLUMNS).encode()):
                raise InputError(f"{arguments.out} exists and is not a table of events: choose another --out")
    check_export(arguments.gaze)
    blinks_s = blinks_beside(arguments.gaze)
    if is_gaze_table(arguments.gaze) and has_world(arguments.gaze.parent):
        events, _ = events_in_world(arguments.gaze.parent, blinks_s)
    else:
        events = events_in_export(arguments.gaze, blinks_s)
    if is_gaze_table(arguments.gaze) and (trials := arguments.gaze.with_name(TRIALS_CSV)).is_file():
        events = with_trials(events, read_table(trials)) if read_stamp(trials.parent) else events
    warnings: list[str] = []
    with keeping_earlier(arguments.out, warnings) as scratch:
        write_table(scratch, events)
    for line in warnings:
        tell(line)
    print(f"{arguments.out}:", ", ".join(f"{name} {(events.type == name).sum()}" for name in TYPES))
    if blinks_s is None:
        print("No table of lids lies beside the gaze, so only the blinks that disturb the gaze are found.")
    return 0
