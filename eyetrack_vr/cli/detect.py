"""`eyetrack-vr detect`: the pupil and the glints of images and videos, as one table."""

import argparse
from pathlib import Path

from tqdm import tqdm

from eyetrack_vr.cli.study_options import EYE_IDS, add_jobs, add_model, one_thread_per_worker, tell


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="images, videos, or folders of them")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE.csv", help="one row for each frame")
    parser.add_argument(
        "--eye",
        choices=EYE_IDS,
        help="which camera: 0 is the right eye's (default: by a name that starts with eye0 or eye1, else no glints)",
    )
    parser.add_argument(
        "--overlay",
        type=Path,
        nargs="?",
        const=True,
        metavar="DIR",
        help="also draw the results, into DIR (default: FILE_overlay beside the table)",
    )
    add_model(parser)
    add_jobs(parser)


def run(arguments: argparse.Namespace) -> int:
    one_thread_per_worker()
    from eyetrack_vr.processing.detection import detect_files
    from eyetrack_vr.processing.workers import usable_cores

    out, overlay = arguments.out, arguments.overlay
    overlay = out.with_name(f"{out.stem}_overlay") if overlay is True else overlay
    with tqdm(unit=" frames", disable=None, leave=False) as bar:
        found = detect_files(
            arguments.paths,
            out,
            eye_id=EYE_IDS.get(arguments.eye),
            model=arguments.model,
            overlay_folder=overlay,
            advance=bar.update,
            cores=arguments.jobs or usable_cores(),
        )
    for line in (*found.failures, *found.warnings):
        tell(line)
    print(
        f"Found a pupil in {found.confident} of {found.frames} frames. Wrote {out}"
        + (f" and {overlay}" * bool(overlay))
    )
    return 1 if found.failures else 0
