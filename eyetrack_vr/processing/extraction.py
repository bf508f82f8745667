"""The first pass: every frame's features go into the spools, from the plugin's datums or else from the video."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.processing.options import Options
from eyetrack_vr.processing.recorded_features import OTHER_SIZE, recorded_pieces
from eyetrack_vr.processing.spool import FeatureSource, Spool, pack, record_type
from eyetrack_vr.processing.workers import InOrder, load_network
from eyetrack_vr.quality.tracks import camera_rate_hz
from eyetrack_vr.recording import overlay
from eyetrack_vr.recording.folder import RecordingFolder, Warn
from eyetrack_vr.recording.video import gray_frames, indexed_frames

PICTURES_PER_EYE = 4
# Each piece gets a fresh extractor. Their length is fixed, so that any number of cores gives the same features.
PIECE_FRAMES = 4096
Advance = Callable[[int], object]


class VideoPart(NamedTuple):
    number: int
    path: Path
    first_row: int  # in the spool
    stop_row: int
    size_px: tuple[int, int]  # of its first frame
    stored: int | None  # frames, if a reader can start anywhere


@dataclass
class EyeVideo:
    """What one camera gave. Arrays have a row for every frame that was due, read or not."""

    spool: Spool
    parts: list[VideoPart]
    times_s: Array
    sources: Array  # of `FeatureSource`
    size_px: tuple[int, int] = (0, 0)
    stated_focal_px: float | None = None
    pictures: list[tuple[float, bytes]] = field(default_factory=list)  # times and JPEGs, evenly spaced
    warnings: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)

    @property
    def frames(self) -> int:
        return int(np.count_nonzero(self.sources))

    @functools.cached_property
    def rate_hz(self) -> float:
        return camera_rate_hz(self.times_s) if self.frames else math.nan


class _Piece(NamedTuple):
    spool: Spool
    part: VideoPart
    frames: Array  # their indices in the part, ascending
    times_s: Array


def frames_due(recording: RecordingFolder, eye_id: int) -> int:
    """Roughly, for progress: by the size of the files of timestamps."""
    return sum(path.stat().st_size // 8 for path in recording.folder.glob(f"eye{eye_id}*_timestamps.npy"))


def gather_features(
    recording: RecordingFolder,
    eye_ids: Sequence[int],
    options: Options,
    scratch: Path,
    in_order: InOrder,
    advance: Advance,
    warn: Warn,
) -> list[EyeVideo]:
    """Fills a spool for each eye. No frame is extracted twice, and none whose features were recorded."""
    leds = len(load_network(options.model).rig.leds_mm)
    eyes = {eye_id: _open_eye(recording, Spool(scratch / f"eye{eye_id}.spool", eye_id, leds)) for eye_id in eye_ids}
    if not options.extract_again:
        _take_recorded(recording, eyes, options.model, in_order, advance, warn)
    pieces = (piece for eye in eyes.values() for part in eye.parts for piece in _pieces(eye, part))
    for eye_id, rows in in_order(functools.partial(_extract, recording, options.model), pieces):
        eyes[eye_id].sources[rows] = FeatureSource.EXTRACTED
        advance(len(rows))
    for eye in eyes.values():
        _describe(recording, eye)
    return list(eyes.values())


def _open_eye(recording: RecordingFolder, spool: Spool) -> EyeVideo:
    parts, all_times_s, unreadable = list[VideoPart](), [np.zeros(0)], []
    for number, video in enumerate(recording.videos[spool.eye_id]):
        try:
            if video.suffix == ".writing":
                raise InputError(
                    f"{video} is not a readable video: Capture ended before it had saved the frames' times"
                )
            times_s = recording.timestamps_s(video)
            if np.isnan(times_s).all():
                raise InputError(f"{video} has no timestamps")
            first_row = sum(map(len, all_times_s))
            all_times_s.append(times_s)  # an unreadable video's frames count as loss
            height_px, width_px = next(gray_frames(video))[1].shape
            rows = (first_row, first_row + len(times_s))
            parts.append(VideoPart(number, video, *rows, (width_px, height_px), indexed_frames(video)))
        except InputError as error:
            unreadable.append(str(error))
    times_s = np.concatenate(all_times_s)
    spool.create(len(times_s))
    return EyeVideo(spool, parts, times_s, np.zeros(len(times_s), np.uint8), unreadable=unreadable)


def _take_recorded(
    recording: RecordingFolder, eyes: dict[int, EyeVideo], model: Path, in_order: InOrder, advance: Advance, warn: Warn
) -> None:
    """Gives each datum to the frame with its very timestamp."""
    distrusted, troubles = Counter[str](), list[str]()
    orders = {eye_id: np.argsort(eye.times_s) for eye_id, eye in eyes.items() if eye.parts}
    for piece in recorded_pieces(recording.folder, load_network(model), in_order):
        distrusted += piece.distrusted
        troubles += piece.warnings
        for eye_id in piece.records.keys() & orders.keys():
            eye, order, records = eyes[eye_id], orders[eye_id], piece.records[eye_id]
            rows = order[np.searchsorted(eye.times_s, records["time_s"], sorter=order).clip(max=len(order) - 1)]
            filmed = eye.times_s[rows] == records["time_s"]
            for part in eye.parts:
                inside = filmed & (rows >= part.first_row) & (rows < part.stop_row)
                fitting = inside & (records["width_px"] == part.size_px[0]) & (records["height_px"] == part.size_px[1])
                distrusted[OTHER_SIZE] += int(inside.sum() - fitting.sum())
                taken = records[fitting]
                taken["part"], taken["frame"] = part.number, rows[fitting] - part.first_row
                eye.spool.write(rows[fitting], taken)
                eye.sources[rows[fitting]] = FeatureSource.RECORDED
                advance(len(taken))
    if any(eye.frames for eye in eyes.values()):  # otherwise nothing rests on that file
        for line in troubles[:1]:
            warn(line)
    for reason, count in (+distrusted).items():
        warn(f"The features in {count} recorded datums {reason}, so those frames are extracted from the video.")


def _pieces(eye: EyeVideo, part: VideoPart) -> Iterator[_Piece]:
    times_s, sources = eye.times_s[part.first_row : part.stop_row], eye.sources[part.first_row : part.stop_row]
    frames = np.flatnonzero(np.isfinite(times_s) & (sources == FeatureSource.MISSING))
    length = PIECE_FRAMES if part.stored else len(times_s)
    for start in range(0, len(frames), length):
        yield _Piece(eye.spool, part, frames[start : start + length], times_s[frames[start : start + length]])


def _extract(recording: RecordingFolder, model: Path, piece: _Piece) -> tuple[int, Array]:
    """Writes a piece's features into its spool. Returns the eye and the rows that it could fill."""
    spool, part = piece.spool, piece.part
    extractor, times_s = Extractor(spool.eye_id, load_network(model)), dict(zip(piece.frames.tolist(), piece.times_s))
    focal_px = functools.cache(functools.partial(recording.stated_focal_px, spool.eye_id))
    record_bytes, rows = record_type(spool.leds).itemsize, list[int]()
    with spool.path.open("r+b") as file:
        for index, gray in gray_frames(part.path, list(times_s)):
            features = extractor.extract(gray, float(times_s[index]), focal_px((gray.shape[1], gray.shape[0])))
            if not rows or rows[-1] != part.first_row + index - 1:
                file.seek((part.first_row + index) * record_bytes)
            file.write(pack(features, FeatureSource.EXTRACTED, part.number, index))
            rows.append(part.first_row + index)
    return spool.eye_id, np.array(rows, int)


def _describe(recording: RecordingFolder, eye: EyeVideo) -> None:
    """Names what is missing, and draws a few frames for the report."""
    found = np.flatnonzero(eye.sources)
    spacing = max(len(found) // PICTURES_PER_EYE, 1)
    shown = found[spacing // 2 :: spacing][:PICTURES_PER_EYE].tolist()
    for part in eye.parts:
        due, usable = part.stop_row - part.first_row, np.count_nonzero(eye.sources[part.first_row : part.stop_row])
        wanted = [row - part.first_row for row in shown if part.first_row <= row < part.stop_row]
        for index, gray in gray_frames(part.path, [*wanted, due]):
            if index == due:
                eye.warnings.append(f"{part.path.name} has times for its first {due} frames only.")
                break
            (frame,) = eye.spool.frames(part.first_row + index, part.first_row + index + 1)
            eye.pictures.append(
                (frame.features.timestamp_s, overlay.encode(overlay.draw(gray, frame.features), ".jpg"))
            )
        if usable < due:
            eye.warnings.append(f"Only {usable} of the {due} frames of {part.path.name} are usable.")
        eye.size_px, eye.stated_focal_px = part.size_px, recording.stated_focal_px(eye.spool.eye_id, part.size_px)
