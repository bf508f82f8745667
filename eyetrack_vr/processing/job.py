"""One recording, from its folder to its results."""

from collections.abc import Callable, Sequence
from pathlib import Path

from eyetrack_vr.errors import InputError
from eyetrack_vr.features.network import Network
from eyetrack_vr.files import write_json
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.pipeline.plan import plan_timeline, with_validation_runs
from eyetrack_vr.pipeline.recorded_gaze import read_recorded_gaze, with_deactivations
from eyetrack_vr.pipeline.refit import run_span_s
from eyetrack_vr.processing import destination, publishing
from eyetrack_vr.processing.extraction import Advance, EyeVideo, extract_eye, frames_due
from eyetrack_vr.processing.findings import Findings, profile_file_names
from eyetrack_vr.processing.frames import SpooledFrames
from eyetrack_vr.processing.gaze_summary import GazeSummary
from eyetrack_vr.processing.mapping import FEATURES_CSV, GAZE_CSV, PUPIL_CSV, write_features, write_gaze
from eyetrack_vr.processing.options import Options
from eyetrack_vr.processing.span import recording_clock, recording_span_s
from eyetrack_vr.processing.workers import own_process, single_threaded
from eyetrack_vr.protocol.recorded import Event, RecordedCalibration, RecordedValidation
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.recording.folder import RecordingFolder

NO_CALIBRATION = (
    "It holds no calibration, so it has pupils and no gaze. For gaze, pass a profile with --profile, "
    "or calibrate while recording."
)
LEAST_USABLE_SHARE = 0.1  # of the frames that a calibration covers
WORTH_A_PROCESS_FRAMES = 20_000  # of one eye: starting one then costs about 1%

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
    publishing.check_replaceable(folder, [GAZE_CSV, PUPIL_CSV, FEATURES_CSV, "profile.json"])
    made_with, warnings = destination.fingerprint(recording, options), list[str]()
    events = with_validation_runs(recording.events(warnings.append), options.validation_runs)
    with destination.staging(folder) as scratch, single_threaded():
        videos = _extract(recording, chosen_eyes(recording, options), options, scratch, cores, advance)
        write_results(_track(recording, options, events, videos, scratch, warnings), folder.name, scratch)
        for video in videos:
            video.spool.path.unlink()
        return publishing.publish(scratch, folder, recording.folder, made_with)


def _track(
    recording: RecordingFolder,
    options: Options,
    events: list[Event],
    videos: Sequence[EyeVideo],
    folder: Path,
    warnings: list[str],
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
    frames = SpooledFrames([eye.spool for eye in eyes], clock, Network(options.model), choices.rigs or captures_rigs)
    stages, failures, notes = plan_timeline(events, frames, choices)
    if stages:
        warnings += failures + notes
    elif failures:
        unreadable += failures
    else:
        warnings.append(NO_CALIBRATION)

    write_features(recording, frames, stages[-1].calibration.profile if stages else None, folder)
    for name, stage in [*zip(profile_file_names(stages), stages), *zip(["profile.json"], stages[-1:])]:
        write_json(folder / name, stage.calibration.to_dict())
    validations = [event.run for event in events if isinstance(event, RecordedValidation)]
    ours, stock = (GazeSummary(span_s, [run_span_s(run) for run in validations], clock) for _ in range(2))
    samples = 0
    for gaze in write_gaze(recording, frames, stages, folder, warnings.append):
        ours.add(gaze)
        samples += 1
    ours.flush()
    if stages and ours.usable[COMBINED] < max(LEAST_USABLE_SHARE * samples, 1):
        unreadable.append(f"Next to no gaze is usable: {ours.usable[COMBINED]} of {samples} samples.")
    findings = Findings(
        recording, options, events, eyes, frames, stages, validations, ours, stock, warnings, unreadable
    )
    findings.read_stock_gaze()
    return findings


def _extract(
    recording: RecordingFolder, eye_ids: Sequence[int], options: Options, scratch: Path, cores: int, advance: Advance
) -> list[EyeVideo]:
    if cores < 2 or len(eye_ids) < 2 or frames_due(recording, eye_ids[1]) < WORTH_A_PROCESS_FRAMES:
        return [extract_eye(recording, eye_id, options.model, scratch, advance) for eye_id in eye_ids]
    with own_process() as process:
        second = process.submit(extract_eye, recording, eye_ids[1], options.model, scratch)
        first = extract_eye(recording, eye_ids[0], options.model, scratch, lambda frames: advance(2 * frames))
        return [first, second.result()]
