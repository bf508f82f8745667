"""`eyetrack-vr process`: gaze, tables and a report for each recording, and one summary."""

import argparse
from pathlib import Path
from typing import Any

from tqdm import tqdm

from eyetrack_vr.cli.study_options import EYE_IDS, PROGRESS, add_jobs, add_model, one_thread_per_worker, tell
from eyetrack_vr.processing.trial_rules import TrialRules


def numbers(text: str) -> tuple[int, ...]:
    return tuple(int(word) for word in text.split(","))


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recordings", nargs="+", type=Path, metavar="RECORDING", help="recordings, or study folders that hold them")
    add(
        "--out",
        type=Path,
        required=True,
        metavar="DIR",
        help="gets a folder for each recording, and the study's tables",
    )
    add("--profile", type=Path, metavar="FILE", help="map with this profile, whatever calibrations are recorded")
    add("--eye", choices=["both", *EYE_IDS], default="both", help="which to track; 0 is the right (default: both)")
    add("--recalibrate", action="store_true", help="fit the recorded targets again where Capture has fitted them")
    add("--method", choices=["corneal", "regression", "geometric"], help="fit the targets again, with this gaze method")
    add("--no-recentring", action="store_true", help="leave out the shifts of the recorded recentrings")
    add("--rig", type=Path, metavar="FILE", help="measured positions of the LEDs and the camera; fits again")
    add("--aspect", type=float, metavar="RATIO", help="what Unity divided the targets' y by; fits again")
    add(
        "--validation-runs",
        type=numbers,
        default=(),
        metavar="N,N",
        help="score these runs of targets, from 1, unfitted",
    )
    add_model(parser)
    add("--extract-again", action="store_true", help="find all features in the videos, also those that were recorded")
    add("--format", choices=["csv", "parquet"], default="csv", help="of the tables of samples (default: %(default)s)")
    add("--trial-start", default=TrialRules.start, metavar="LABEL", help="begins a trial (default: %(default)s)")
    ends = parser.add_mutually_exclusive_group().add_argument
    ends("--trial-end", default=TrialRules.end, metavar="LABEL", help="ends a trial (default: %(default)s)")
    ends(
        "--trial-window", type=float, nargs=2, metavar=("FROM", "TO"), help="a trial is these seconds around its start"
    )
    add("--trial-onset", metavar="LABEL", help="latencies and epochs count from it (default: from the start)")
    add(
        "--baseline",
        type=float,
        default=TrialRules.baseline_s,
        metavar="SECONDS",
        help="of the pupil, before the onset (default: %(default)s)",
    )
    add("--pattern", help="where paths say whose they are, such as {participant}/day{session}/{task}")
    add("--participants", type=Path, metavar="FILE.csv", help="columns recording, participant, session, task and more")
    add("--bids", action="store_true", help="also write the study as a BIDS data set, in DIR/bids")
    add("--bids-root", type=Path, metavar="FOLDER", help="write BIDS there instead; it may hold an EEG data set")
    add_jobs(parser)
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, whose workers must see the same paths")
    add("--force", action="store_true", help="also process recordings whose results are up to date")


def run(arguments: argparse.Namespace) -> int:
    one_thread_per_worker()
    from eyetrack_vr.export import summary_table
    from eyetrack_vr.export.identities import ParticipantTable, PathPattern
    from eyetrack_vr.export.ledger import Ledger
    from eyetrack_vr.export.results import write_results
    from eyetrack_vr.export.study import study_members
    from eyetrack_vr.export.study_files import STUDY_PAGE, write_study_files
    from eyetrack_vr.processing import batch, destination
    from eyetrack_vr.processing.options import Options
    from eyetrack_vr.processing.workers import usable_cores
    from eyetrack_vr.recording.discovery import find_recordings

    options = Options(
        profile=arguments.profile and arguments.profile.absolute(),
        model=arguments.model.absolute(),
        rig=arguments.rig and arguments.rig.absolute(),
        eye_id=EYE_IDS.get(arguments.eye),
        aspect=arguments.aspect,
        recalibrate=arguments.recalibrate,
        validation_runs=arguments.validation_runs,
        method=arguments.method,
        recentring=not arguments.no_recentring,
        extract_again=arguments.extract_again,
        table_format=arguments.format,
        trials=TrialRules(
            start=arguments.trial_start,
            end=arguments.trial_end,
            window_s=arguments.trial_window and tuple(arguments.trial_window),
            onset=arguments.trial_onset,
            baseline_s=arguments.baseline,
        ),
    )
    options.check()
    complaints: list[str] = []

    def complain(line: str) -> None:
        complaints.append(line)
        tell(line)

    pattern = PathPattern(arguments.pattern) if arguments.pattern else None
    table = ParticipantTable(arguments.participants, complain) if arguments.participants else None
    out, sources = arguments.out.absolute(), find_recordings(arguments.recordings, complain)
    bids = arguments.bids_root.absolute() if arguments.bids_root else out / destination.BIDS_FOLDER
    for folder in (out, bids):
        destination.check_outside(folder, [source.resolve() for source in sources])
    summary_table.claim_summary(Ledger(out))
    folders, outcomes, troubled = destination.result_folders(list(sources), out, sources), [], 0
    cores = arguments.jobs or usable_cores()
    with tqdm(bar_format=PROGRESS, disable=None, leave=False, smoothing=0) as bar:
        for outcome in batch.process_all(
            folders, options, write_results, cores=cores, scheduler=arguments.scheduler, force=arguments.force, bar=bar
        ):
            outcomes.append(outcome)
            with tqdm.external_write_mode():
                if outcome.result is batch.Result.FAILED:
                    tell(outcome.reason)
                    troubled += 1
                else:
                    report = summary_table.read_report(outcome.folder)
                    print(f"[{len(outcomes)}/{len(folders)}] {outcome.folder}: {outcome.result.value}", flush=True)
                    print_figures(report)
                    if outcome.reason:
                        tell(outcome.reason)
                    troubled += bool(report["unreadable"])
    finished = summary_table.finished_folders(out)
    if finished or len(sources) > 1:
        ledger, named = Ledger(out), {folders[source]: (source, path) for source, path in sources.items()}
        summary_table.claim_summary(ledger)
        members = study_members(ledger, named, pattern, table, complain)
        failures = summary_table.remember_failures(ledger, outcomes)
        wants_bids = finished and (arguments.bids or arguments.bids_root)
        write_study_files(ledger, members, failures, bids if wants_bids else None, complain)
    if len(sources) > 1:
        print(f"{len(sources) - troubled} of {len(sources)} recordings are complete. See {out / STUDY_PAGE}")
    return 1 if troubled or complaints else 0


def print_figures(report: dict[str, Any]) -> None:
    def shown(value: float | None, unit: str, digits: int = 2) -> str:
        return "unknown" if value is None else f"{value:.{digits}f}{unit}"

    recorded, extracted = (
        sum(camera.get("frames_by_source", {}).get(source, 0) for camera in report["cameras"].values())
        for source in ("recorded", "extracted")
    )
    print(f"  features: {recorded} frames as the plugin recorded them, {extracted} extracted from the videos")
    for number, one in enumerate(report["calibrations"], 1):
        error = shown(one["leave_one_out_error_deg"], " deg")
        print(f"  calibration {number} ({one['origin']}): leave-one-target-out error {error}")
    for number, one in enumerate(report["validations"], 1):
        overall = one["overall"]["combined"]
        print(
            f"  validation {number} (headset moved {shown(one['headset_shift_mm'], ' mm', 1)}):",
            f"accuracy {shown(overall['accuracy_deg'], ' deg')}, RMS-S2S {shown(overall['rms_s2s_deg'], ' deg')},",
            f"depth error {shown(overall['depth_error_dioptres'], ' dioptres')},",
            f"loss {shown(overall['loss_pct'], '%', 1)}",
        )
    loss_pct = report["whole_recording"]["combined"]["loss_pct"]
    print(f"  loss over the whole recording, with blinks: {shown(loss_pct, '%', 1)}", flush=True)
    if report["trials"]["complete"]:
        print(
            f"  trials: {report['trials']['complete']}; events:",
            ", ".join(f"{n} {c}" for n, c in report["events"].items()),
        )
    for line in report["unreadable"] + report["warnings"]:
        tell(f"{report['name']}: {line}")
