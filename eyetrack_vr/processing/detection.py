"""Features of loose images and videos."""

import functools
import os
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from eyetrack_vr.errors import InputError
from eyetrack_vr.processing.file_pieces import FilePiece, cut_file, detect_batch
from eyetrack_vr.processing.publishing import keeping_earlier
from eyetrack_vr.processing.workers import load_network, single_threaded, worker_processes
from eyetrack_vr.recording import overlay
from eyetrack_vr.recording.long_tables import block_writer
from eyetrack_vr.recording.stills import IMAGE_SUFFIXES, eye_id_from_name
from eyetrack_vr.recording.tables import feature_columns
from eyetrack_vr.recording.typed_tables import find_header
from eyetrack_vr.recording.video import VIDEO_SUFFIXES, is_other_media

BATCH_FRAMES = 500
SUFFIXES = IMAGE_SUFFIXES | VIDEO_SUFFIXES


@dataclass
class Detections:
    frames: int = 0
    confident: int = 0
    failures: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def detect_files(
    paths: Sequence[Path],
    table: Path,
    *,
    eye_id: int | None,
    model: Path,
    overlay_folder: Path | None,
    advance: Callable[[int], object],
    cores: int = 1,
) -> Detections:
    """Carries on past a file that cannot be read, and raises if none can."""
    found = Detections()
    files = list(dict.fromkeys(file for path in paths for file in _files_in(path, found.failures)))
    if table.is_dir() or table.suffix.lower() in SUFFIXES:
        raise InputError(f"the table cannot be written to {table}: name a .csv file")
    _check_ours(table)
    leds = len(load_network(model).rig.leds_mm)
    root = Path(os.path.commonpath([os.path.abspath(file.parent) for file in files])) if overlay_folder else Path()
    pieces = [
        piece
        for file in files
        for piece in cut_file(
            file,
            eye_id_from_name(file) if eye_id is None else eye_id,
            overlay_folder and overlay_folder / Path(os.path.abspath(file)).relative_to(root),
        )
    ]
    counts, clips, frames = Counter[str](), dict[Path, list[Path]](), sum(piece.effort for piece in pieces)
    with (
        single_threaded(),
        tempfile.TemporaryDirectory() as clip_folder,
        worker_processes(cores, frames) as in_order,
        keeping_earlier(table, found.warnings) as scratch,
        block_writer(scratch, feature_columns(leds), ".csv") as write,
    ):
        for batch in in_order(functools.partial(detect_batch, model, Path(clip_folder)), _batches(pieces)):
            write(batch.rows)
            counts += batch.counts
            found.failures += batch.failures
            for path, clip in batch.clips:
                clips.setdefault(path, []).append(clip)
            advance(batch.counts["frames"])
        for path, own in clips.items():
            try:
                overlay.join_videos(own, path)
            except PermissionError as error:
                found.failures.append(str(error))
        if not counts["frames"]:
            raise InputError(found.failures[0])
    found.frames, found.confident = counts["frames"], counts["confident"]
    unnamed, unknown, swapped = counts["unnamed"], counts["unknown"], counts["swapped"]
    if unnamed:
        found.warnings.append(f"{unnamed} frames have no glints, because their eye is not named: pass --eye.")
    if unknown > found.confident / 2:
        found.warnings.append(
            f"{unknown} frames have a pupil and no glints, because no known ring of LEDs shows. "
            "`process` learns any other ring from a calibration."
        )
    if swapped:
        found.warnings.append(f"{swapped} frames have no glints, because they look swapped with the other camera's.")
    return found


def _check_ours(table: Path) -> None:
    if table.exists() and (table.stat().st_size or table.suffix.lower() != ".csv"):
        try:
            find_header(table, feature_columns(0))
        except InputError:
            raise InputError(f"{table} exists and is not a table from this command: choose another --out") from None


def _files_in(path: Path, failures: list[str]) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path} does not exist")
    files = [file for file in sorted(path.iterdir()) if not file.name.startswith(".") and file.stem != "world"]
    others = [
        f"{file} is in a format that is not read: convert it to PNG or MP4" for file in files if is_other_media(file)
    ]
    files = [file for file in files if file.suffix.lower() in SUFFIXES and file.is_file()]
    if others and not files:
        raise InputError(others[0])
    failures += others
    if not files:
        raise InputError(f"{path} holds no images or eye videos; its subfolders are not searched")
    return files


def _batches(pieces: Sequence[FilePiece]) -> Iterator[list[FilePiece]]:
    """Groups small pieces, so that handing one out costs little beside its work."""
    batch, effort = list[FilePiece](), 0
    for piece in pieces:
        batch.append(piece)
        if (effort := effort + piece.effort) >= BATCH_FRAMES:
            yield batch
            batch, effort = [], 0
    if batch:
        yield batch
