"""The second pass: features to gaze, through the tracker and the datums that Capture uses."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.gaze.binocular import GazeMapper
from eyetrack_vr.gaze.types import Gaze
from eyetrack_vr.processing.schedule import Stage
from eyetrack_vr.processing.spool import Spool, in_time_order
from eyetrack_vr.protocol import Message, columns
from eyetrack_vr.protocol.gaze_datums import corneal_gaze_datum
from eyetrack_vr.protocol.pupil_datums import PupilDatums, datum_2d, model_key
from eyetrack_vr.recording.exports import PlayerTables
from eyetrack_vr.recording.folder import RecordingFolder, Warn
from eyetrack_vr.recording.tables import csv_writer, feature_columns, feature_row

GAZE_CSV, PUPIL_CSV, FEATURES_CSV = "gaze_positions.csv", "pupil_positions.csv", "features.csv"
DETAILS_CSV = "eyetrack_vr_gaze.csv"


def write_features(recording: RecordingFolder, spools: Sequence[Spool], folder: Path) -> None:
    with csv_writer(folder / FEATURES_CSV, feature_columns(spools[0].leds)) as writer:
        for spool in spools:
            names = [video.name for video in recording.videos[spool.eye_id]]
            writer.writerows(feature_row(names[part], frame, features) for part, frame, features in spool.frames())


def write_gaze(
    recording: RecordingFolder, spools: Sequence[Spool], stages: Sequence[Stage], folder: Path, warn: Warn
) -> Iterator[tuple[Stage, Gaze]]:
    """Yields each sample as it is written."""
    project = recording.world_projection()
    with ExitStack() as stack:
        pupil_file, gaze_file = (
            stack.enter_context((folder / name).open("w", encoding="utf-8", newline="\r\n"))
            for name in (PUPIL_CSV, GAZE_CSV)
        )
        tables = PlayerTables(pupil_file, gaze_file, recording.world_timestamps_s(warn))
        details = stack.enter_context(csv_writer(folder / DETAILS_CSV, columns.GAZE_COLUMNS))
        for stage, gaze in _mapped(in_time_order(spools), stages, tables.write_pupil):
            base_data = [{"timestamp": eye.timestamp_s, "id": eye.eye_id} for eye in gaze.eyes]
            datum = corneal_gaze_datum(gaze, stage.profile.name, base_data, project)
            tables.write_gaze(datum)
            details.writerow(columns.gaze_row(datum))
            yield stage, gaze


def _mapped(
    frames: Iterator[EyeFeatures], stages: Sequence[Stage], write_pupil: Callable[[list[Message]], None]
) -> Iterator[tuple[Stage, Gaze]]:
    features = next(frames, None)
    for stage, following in zip(stages, [*stages[1:], None]):
        mapper = GazeMapper(stage.profile, stage.eye_ids)
        datums = {one: PupilDatums(stage.profile.eyes[one], model_key(stage.profile, one)) for one in mapper.trackers}
        while features and not (following and features.timestamp_s >= following.start_s):
            if features.eye_id in datums:
                state = mapper.trackers[features.eye_id].update(features)
                write_pupil(datums[features.eye_id](features, state))
                for gaze in mapper.combine(state):
                    yield stage, gaze
            else:
                write_pupil([datum_2d(features)])
            features = next(frames, None)
        for gaze in mapper.flush():
            yield stage, gaze
