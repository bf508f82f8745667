"""Features of loose images and videos."""

import math
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.files import replacing
from eyetrack_vr.optics.camera import EYE_NAMES, LEFT_EYE
from eyetrack_vr.processing.publishing import keeping_earlier
from eyetrack_vr.processing.workers import single_threaded
from eyetrack_vr.recording import overlay
from eyetrack_vr.recording.stills import IMAGE_SUFFIXES, eye_id_from_name, gray_pages
from eyetrack_vr.recording.tables import csv_writer, feature_columns, feature_row
from eyetrack_vr.recording.typed_tables import find_header
from eyetrack_vr.recording.video import VIDEO_SUFFIXES, frame_rate_hz, gray_frames, is_other_media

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
) -> Detections:
    """Carries on past a file that cannot be read, and raises if none can."""
    found = Detections()
    files = list(dict.fromkeys(file for path in paths for file in _files_in(path, found.failures)))
    if table.is_dir() or table.suffix.lower() in SUFFIXES:
        raise InputError(f"the table cannot be written to {table}: name a .csv file")
    _check_ours(table)
    network = Network(model)
    extractors = {one: Extractor(one, network) for one in EYE_NAMES}
    root = Path(os.path.commonpath([os.path.abspath(file.parent) for file in files])) if overlay_folder else Path()
    unnamed = swapped = unknown = 0
    with (
        single_threaded(),
        keeping_earlier(table, found.warnings) as scratch,
        csv_writer(scratch, feature_columns(len(network.rig.leds_mm))) as writer,
    ):
        for file in files:
            camera = eye_id_from_name(file) if eye_id is None else eye_id
            frames = _features_of(file, camera, extractors)
            if overlay_folder:
                frames = _drawn(frames, file, overlay_folder / Path(os.path.abspath(file)).relative_to(root))
            try:
                for index, _, features in frames:
                    writer.writerow(feature_row(str(file), index, features, eye_known=camera is not None))
                    found.frames += 1
                    found.confident += features.confidence >= USABLE_CONFIDENCE
                    unnamed += camera is None
                    clear = camera is not None and features.confidence >= USABLE_CONFIDENCE and not features.swapped
                    unknown += clear and all(map(math.isnan, features.glints_px[:, 0]))
                    swapped += camera is not None and features.swapped
                    advance(1)
            except (InputError, PermissionError) as error:
                found.failures.append(str(error) if str(file) in str(error) else f"{file}: {error}")
        if not found.frames:
            raise InputError(found.failures[0])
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


Found = tuple[int, Array, EyeFeatures]


def _features_of(file: Path, eye_id: int | None, extractors: dict[int, Extractor]) -> Iterator[Found]:
    # An unnamed frame is taken to be upright, as the left camera's are.
    extractor = extractors[LEFT_EYE if eye_id is None else eye_id]
    if file.suffix.lower() in VIDEO_SUFFIXES:
        extractor = Extractor(extractor.eye_id, extractor.network)
        frames = ((index, gray, extractor.extract(gray)) for index, gray in gray_frames(file))
    else:
        frames = ((page, gray, extractor.extract_still(gray)) for page, gray in enumerate(gray_pages(file)))
    for index, gray, features in frames:
        glints_px = features.glints_px * math.nan if eye_id is None else features.glints_px
        yield index, gray, features._replace(timestamp_s=math.nan, glints_px=glints_px)


def _drawn(frames: Iterator[Found], source: Path, path: Path) -> Iterator[Found]:
    """Passes the frames on, and draws each.

    The source's whole name is kept and added to, so that no overlay can replace a source or another overlay.
    """
    if source.suffix.lower() in VIDEO_SUFFIXES:
        with overlay.video_writer(Path(f"{path}.overlay.mp4"), frame_rate_hz(source)) as write:
            for index, gray, features in frames:
                write(overlay.draw(gray, features))
                yield index, gray, features
        return
    for page, gray, features in frames:
        with replacing(Path(f"{path}{f'.{page}' if page else ''}.overlay.png")) as scratch:
            scratch.write_bytes(overlay.encode(overlay.draw(gray, features), ".png"))
        yield page, gray, features
