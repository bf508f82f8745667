"""One recording, from its folder to its results."""

from collections.abc import Callable, Sequence
from pathlib import Path

from eyetrack_vr.errors import InputError
from eyetrack_vr.files import write_json
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.pipeline.plan import plan_timeline, with_validation_runs
from eyetrack_vr.pipeline.recorded_gaze import read_recorded_gaze, with_deactivations
from eyetrack_vr.pipeline.refit import run_span_s
from eyetrack_vr.processing import destination, publishing
from eyetrack_vr.processing.extraction import Advance, EyeVideo, frames_due, gather_features
from eyetrack_vr.processing.findings import Findings, profile_file_names
from eyetrack_vr.processing.frames import SpooledFrames
from eyetrack_vr.processing.gaze_summary import GazeSummary
from eyetrack_vr.processing.mapping import map_pieces, most_leds
from eyetrack_vr.processing.options import Options
from eyetrack_vr.processing.sample_files import convert_tables_to_csv, piece_writer
from eyetrack_vr.processing.span import recording_clock, recording_span_s
from eyetrack_vr.processing.stock_gaze import add_stock_gaze
from eyetrack_vr.processing.workers import InOrder, load_network, single_threaded, worker_processes
from eyetrack_vr.protocol.recorded import Event, RecordedCalibration, RecordedValidation
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.recording.folder import RecordingFolder
from eyetrack_vr.recording.tables import SAMPLE_TABLES

NO_CALIBRATION = (
    "It holds no calibration, so it has pupils and no gaze. For gaze, pass a profile with --profile, "
    "or calibrate while recording."
)
LEAST_USABLE_SHARE = 0.1  # of the frames that a calibration covers
PASSES = 2  # for progress, each frame counts once for its features and once for its gaze

# Called once the tables are written, with the results' name and their folder. It must be picklable.
ResultWriter = Callable[[Findings, str, Path], None]


def chosen_eyes(recording: RecordingFolder, options: Options) -> list[int]:
    if options.eye_id is not None and options.eye_id not in recording.videos:
        raise InputError(f"it has no video of the {EYE_NAMES[options.eye_id]} eye (eye{options.eye_id})")
    return list(recording.videos) if options.eye_id is None else [options.eye_id]


def process_recording(
    recording: RecordingFolder,
    folder: Path,
    options: Options,
    write_results: ResultWriter,
    *,
    cores: int = 1,
    advance: Advance = abs,
) -> list[Path]:
    """Writes all of a recording's results to `folder`, or none. Returns where edited earlier files were kept."""
    destination.check_outside(folder, [recording.folder.resolve()])
    publishing.check_not_open(folder)
    tables = [str(Path(name).with_suffix(f".{options.table_format}")) for name in SAMPLE_TABLES]
    publishing.check_replaceable(folder, [*tables, "profile.json"])
    made_with, warnings = destination.fingerprint(recording, options), list[str]()
    events = with_validation_runs(recording.events(warnings.append), options.validation_runs)
    eye_ids = chosen_eyes(recording, options)
    with destination.staging(folder) as scratch, single_threaded():
        with worker_processes(cores, sum(frames_due(recording, eye_id) for eye_id in eye_ids)) as in_order:
            videos = gather_features(recording, eye_ids, options, scratch, in_order, advance, warnings.append)
            findings = _track(recording, options, events, videos, scratch, warnings, in_order, advance)
        write_results(findings, folder.name, scratch)
        for video in videos:
            video.spool.path.unlink()
        if options.table_format == "csv":
            convert_tables_to_csv(scratch, cores)
        return publishing.publish(scratch, folder, recording.folder, made_with)


def _track(
    recording: RecordingFolder,
    options: Options,
    events: list[Event],
    videos: Sequence[EyeVideo],
    folder: Path,
    warnings: list[str],
    in_order: InOrder,
    advance: Advance,
) -> Findings:
    """Plans the timeline and writes the tables and profiles."""
    unreadable = [line for video in videos for line in video.unreadable]
    warnings += [line for video in videos for line in video.warnings]
    eyes = [video for video in videos if video.frames]
    if not eyes:
        raise InputError(unreadable[0] if unreadable else "no frame of its eye videos has a timestamp")
    recorded, choices = read_recorded_gaze(recording.folder), options.choices()
    clock = recording_clock(eyes, recorded.pupil_times_s, events)
    span_s = recording_span_s(recording, eyes, clock, recorded.pupil_times_s, warnings.append)
    events = with_deactivations(events, recorded, clock)
    captures_rigs = next((event.run.rigs for event in events if isinstance(event, RecordedCalibration)), None)
    frames = SpooledFrames(eyes, clock, load_network(options.model), choices.rigs or captures_rigs)
    stages, failures, notes = plan_timeline(events, frames, choices)
    if stages:
        warnings += failures + notes
    elif failures:
        unreadable += failures
    else:
        warnings.append(NO_CALIBRATION)

    for name, stage in [*zip(profile_file_names(stages), stages), *zip(["profile.json"], stages[-1:])]:
        write_json(folder / name, stage.calibration.to_dict())
    validations = [event.run for event in events if isinstance(event, RecordedValidation)]
    windows_s = [run_span_s(run) for run in (*validations, *(stage.run for stage in stages[:1] if stage.run))]
    ours, stock = GazeSummary(span_s, windows_s, clock), GazeSummary(span_s, windows_s[: len(validations)], clock)
    world_times_s = recording.world_timestamps_s(warnings.append)
    with piece_writer(folder, frames.eye_ids, most_leds(frames, stages), world_times_s) as write:
        for piece in map_pieces(recording, frames, stages, windows_s, in_order):
            write(piece)
            ours.merge(piece.tally)
            advance(sum(len(block["frame"]) for block in piece.features.values()))
    if stages and ours.usable[COMBINED] < max(LEAST_USABLE_SHARE * ours.count, 1):
        unreadable.append(f"Next to no gaze is usable: {ours.usable[COMBINED]} of {ours.count} samples.")
    findings = Findings(
        recording, options, events, eyes, frames, stages, validations, ours, stock, warnings, unreadable
    )
    add_stock_gaze(stock, recording.folder, events, findings.rate_hz, in_order, warnings.append)
    return findings
