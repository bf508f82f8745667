"""`eyetrack-vr demo`: a simulated wearer is recorded, calibrated, tracked and validated."""

import argparse
import shutil
from pathlib import Path

from tqdm import tqdm

from eyetrack_vr.cli.process import print_figures
from eyetrack_vr.cli.study_options import PROGRESS, one_thread_per_worker

RATE_HZ = 30.0
CAMERAS = ("addon200", "cam1_320", "cam1_640", "cam2_192", "cam2_400", "cam3_192", "cam3_400")


def seed(text: str) -> int:
    return abs(int(text))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, default=Path("demo-output"), metavar="DIR", help="default: %(default)s")
    parser.add_argument("--seed", type=seed, default=1, help="which wearer and headset (default: %(default)s)")
    parser.add_argument("--camera", choices=CAMERAS, default="addon200", help="default: %(default)s")


def run(arguments: argparse.Namespace) -> int:
    one_thread_per_worker()
    from eyetrack_vr.errors import InputError
    from eyetrack_vr.export.results import write_results
    from eyetrack_vr.export.summary_table import read_report
    from eyetrack_vr.processing.destination import check_outside, staging
    from eyetrack_vr.processing.job import PASSES, process_recording
    from eyetrack_vr.processing.options import Options
    from eyetrack_vr.processing.workers import single_threaded
    from eyetrack_vr.recording.folder import open_recording
    from eyetrack_vr.report import REPORT_HTML
    from eyetrack_vr.simulation.demo_session import demo_session

    source, results = arguments.out.absolute() / "recording", arguments.out.absolute() / "demo"
    check_outside(results, [])
    if source.exists() and not open_recording(source).simulated:
        raise InputError(f"{source} is not from an earlier demo: choose another --out")
    session = demo_session(arguments.seed, arguments.camera)
    frames = round(2 * RATE_HZ * session.duration_s)
    print(
        "A simulated wearer calibrates on 18 targets, and is validated before and after the headset slips.", flush=True
    )
    with staging(source) as scratch, single_threaded():
        with tqdm(desc="Rendering", total=frames, unit=" frames", disable=None, leave=False) as bar:
            written = session.write(scratch / source.name, rate_hz=RATE_HZ, advance=bar.update)
        shutil.rmtree(source, ignore_errors=True)
        written.rename(source)
    with tqdm(desc="Tracking", total=PASSES * frames, bar_format=PROGRESS, disable=None, leave=False) as bar:
        process_recording(open_recording(source), results, Options(), write_results, advance=bar.update)
    print_figures(read_report(results))
    print(f"These are simulated eyes; expect larger errors from people.\nReport: {results / REPORT_HTML}")
    return 0
