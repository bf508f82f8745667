"""The second pass: features to gaze, through the pipelines and mappers that run in Capture."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.gaze.eye_tracker import EyeTracker
from eyetrack_vr.pipeline.eye_pipeline import with_tracked_glints
from eyetrack_vr.pipeline.timeline import Stage, Timeline
from eyetrack_vr.processing.frames import SpooledFrames
from eyetrack_vr.protocol import Message, columns
from eyetrack_vr.recording.exports import PlayerTables
from eyetrack_vr.recording.folder import RecordingFolder, Warn
from eyetrack_vr.recording.tables import csv_writer, feature_columns, feature_row

GAZE_CSV, PUPIL_CSV, FEATURES_CSV = "gaze_positions.csv", "pupil_positions.csv", "features.csv"
DETAILS_CSV = "eyetrack_vr_gaze.csv"


def write_features(recording: RecordingFolder, frames: SpooledFrames, profile: Profile | None, folder: Path) -> None:
    """Numbers the glints by the profile, whose model knows better than the extractor where each is due."""
    models = profile.eyes if profile else {}
    trackers = {eye_id: EyeTracker(model) for eye_id, model in models.items()}
    leds = max([frames.spools[0].leds, *(len(model.rig.leds_mm) for model in models.values())])
    with csv_writer(folder / FEATURES_CSV, feature_columns(leds)) as writer:
        for spool in frames.spools:
            names, tracker = [video.name for video in recording.videos[spool.eye_id]], trackers.get(spool.eye_id)
            for part, frame, features in spool.frames():
                if tracker:
                    features = with_tracked_glints(features, tracker.update(features), tracker.model.rig, frames.design)
                spare = [None] * (2 * leds - features.glints_px.size)
                writer.writerow(feature_row(names[part], frame, features) + spare)


def write_gaze(
    recording: RecordingFolder, frames: SpooledFrames, stages: Sequence[Stage], folder: Path, warn: Warn
) -> Iterator[Message]:
    """Yields each gaze datum as it is written."""
    timeline = Timeline(stages, recording.world_projection())
    with ExitStack() as stack:
        pupil_file, gaze_file = (
            stack.enter_context((folder / name).open("w", encoding="utf-8", newline="\r\n"))
            for name in (PUPIL_CSV, GAZE_CSV)
        )
        tables = PlayerTables(pupil_file, gaze_file, recording.world_timestamps_s(warn))
        details = stack.enter_context(csv_writer(folder / DETAILS_CSV, columns.GAZE_COLUMNS))
        for gaze in _mapped(frames, timeline, tables):
            tables.write_gaze(gaze)
            details.writerow(columns.gaze_row(gaze))
            yield gaze


def _mapped(frames: SpooledFrames, timeline: Timeline, tables: PlayerTables) -> Iterator[Message]:
    pipelines, stage = frames.pipelines(), None
    for steady_s, features in frames.in_order():
        yield from timeline.advance(steady_s)
        if timeline.stage is not stage:
            stage = timeline.stage
            pipelines = frames.switched(pipelines, stage.calibration.profile if stage else None)
        datum_2d, datum_3d = pipelines[features.eye_id].follow(features).datums
        tables.write_pupil([datum_2d, datum_3d])
        yield from timeline.map(datum_3d)
    yield from timeline.flush()
