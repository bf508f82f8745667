"""Writes the tables of gaze, pupils and features. They stay Parquet until the analysis has read them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from eyetrack_vr.arrays import Array
from eyetrack_vr.processing.mapping import MappedPiece
from eyetrack_vr.processing.workers import worker_threads
from eyetrack_vr.protocol.columns import GAZE_COLUMNS as DETAIL_COLUMNS
from eyetrack_vr.recording.exports import GAZE_COLUMNS, PUPIL_COLUMNS, with_world_index
from eyetrack_vr.recording.long_tables import arrow_blocks, block_writer, convert_to_csv
from eyetrack_vr.recording.tables import (
    DETAILS_CSV,
    FEATURES_CSV,
    GAZE_CSV,
    PARQUET,
    PUPIL_CSV,
    SAMPLE_TABLES,
    feature_columns,
    table_in,
)


@contextmanager
def piece_writer(
    folder: Path, eye_ids: Sequence[int], leds: int, world_times_s: Array
) -> Iterator[Callable[[MappedPiece], None]]:
    """Yields the function that takes each piece. The second eye's features wait in a file, and follow the first's."""
    edges_s = (world_times_s[1:] + world_times_s[:-1]) / 2 if len(world_times_s) else None
    waiting = {eye_id: folder / f"eye{eye_id}{PARQUET}" for eye_id in eye_ids[1:]}
    with block_writer((folder / FEATURES_CSV).with_suffix(PARQUET), feature_columns(leds)) as write_features:
        with ExitStack() as stack:

            def writer(path: Path, names: Sequence[str]) -> Callable[[Any], None]:
                return stack.enter_context(block_writer(path.with_suffix(PARQUET), names))

            pupils, gaze = writer(folder / PUPIL_CSV, PUPIL_COLUMNS), writer(folder / GAZE_CSV, GAZE_COLUMNS)
            details = writer(folder / DETAILS_CSV, DETAIL_COLUMNS)
            features = {eye_id: writer(path, feature_columns(leds)) for eye_id, path in waiting.items()}

            def write(piece: MappedPiece) -> None:
                pupils(with_world_index(piece.pupils, piece.pupils["pupil_timestamp"], edges_s))
                gaze(with_world_index(piece.gaze, piece.gaze["gaze_timestamp"], edges_s))
                details(piece.details)
                for eye_id, block in piece.features.items():
                    features.get(eye_id, write_features)(block)

            yield write
        for path in waiting.values():
            for block in arrow_blocks(path):
                write_features(block)
            path.unlink()


def convert_tables_to_csv(folder: Path, cores: int) -> None:
    with worker_threads(cores) as in_order:
        for path in (table_in(folder, name) for name in SAMPLE_TABLES):
            if path.suffix == PARQUET:
                convert_to_csv(path, in_order)
