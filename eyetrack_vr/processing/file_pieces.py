"""Cuts loose images and videos into pieces that any process can take, and finds the features in those."""

import itertools
import math
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.types import USABLE_CONFIDENCE, EyeFeatures
from eyetrack_vr.files import replacing
from eyetrack_vr.optics.camera import EYE_NAMES, LEFT_EYE
from eyetrack_vr.processing import extraction
from eyetrack_vr.processing.workers import load_network
from eyetrack_vr.recording import overlay
from eyetrack_vr.recording.stills import gray_pages
from eyetrack_vr.recording.tables import Columns, FeatureRows, as_text
from eyetrack_vr.recording.video import VIDEO_SUFFIXES, frame_rate_hz, gray_frames, indexed_frames

STILL_EFFORT = 5  # a lone image needs a search, which takes as long as so many frames of a video
Found = tuple[int, Array, EyeFeatures]


class FilePiece(NamedTuple):
    file: Path
    eye_id: int | None
    overlay: Path | None  # where its drawing goes, before the ending is added
    frames: range | None  # None for the whole file
    effort: int  # roughly, in frames of a video

    @property
    def is_video(self) -> bool:
        return self.file.suffix.lower() in VIDEO_SUFFIXES


class DetectedBatch(NamedTuple):
    rows: Columns
    counts: Counter[str]  # of frames
    failures: list[str]
    clips: list[tuple[Path, Path]]  # each overlay video, with its next part


def cut_file(file: Path, eye_id: int | None, overlay_path: Path | None) -> list[FilePiece]:
    whole, length = FilePiece(file, eye_id, overlay_path, None, STILL_EFFORT), extraction.PIECE_FRAMES
    if not whole.is_video:
        return [whole]
    try:
        frames = range(indexed_frames(file) or 0)
    except (InputError, PermissionError):
        frames = range(0)  # reading it will name the cause
    if len(frames) <= length:
        return [whole._replace(effort=len(frames) or length)]
    parts = (frames[start : start + length] for start in frames[::length])
    return [whole._replace(frames=part, effort=len(part)) for part in parts]


def detect_batch(model: Path, clip_folder: Path, pieces: Sequence[FilePiece]) -> DetectedBatch:
    network = load_network(model)
    extractors = {eye_id: Extractor(eye_id, network) for eye_id in EYE_NAMES}
    rows, batch = FeatureRows(len(network.rig.leds_mm)), DetectedBatch({}, Counter(), [], [])
    for piece in pieces:
        name, frames = as_text(str(piece.file), "./").encode(errors="replace").decode(), _features(piece, extractors)
        if piece.overlay:
            frames = _drawn(frames, piece, clip_folder, batch.clips)
        try:
            for index, _, features in frames:
                rows.add(name, index, features, features.glints_px.tolist(), eye_known=piece.eye_id is not None)
                batch.counts.update(_kinds(features, piece.eye_id is not None))
        except (InputError, PermissionError) as error:
            batch.failures.append(str(error) if str(piece.file) in str(error) else f"{piece.file}: {error}")
    return batch._replace(rows=rows.columns())


def _kinds(features: EyeFeatures, named: bool) -> Iterator[str]:
    yield "frames"
    if confident := features.confidence >= USABLE_CONFIDENCE:
        yield "confident"
    if not named:
        yield "unnamed"
    elif features.swapped:
        yield "swapped"
    elif confident and all(map(math.isnan, features.glints_px[:, 0])):
        yield "unknown"


def _features(piece: FilePiece, extractors: dict[int, Extractor]) -> Iterator[Found]:
    # An unnamed frame is taken to be upright, as the left camera's are. Its LEDs cannot be told apart.
    extractor = extractors[LEFT_EYE if piece.eye_id is None else piece.eye_id]
    if piece.is_video:
        extractor = Extractor(extractor.eye_id, extractor.network)
        frames = ((index, gray, extractor.extract(gray)) for index, gray in gray_frames(piece.file, piece.frames))
    else:
        frames = ((page, gray, extractor.extract_still(gray)) for page, gray in enumerate(gray_pages(piece.file)))
    for index, gray, features in frames:
        glints_px = features.glints_px * math.nan if piece.eye_id is None else features.glints_px
        yield index, gray, features._replace(timestamp_s=math.nan, glints_px=glints_px)


def _drawn(
    frames: Iterator[Found], piece: FilePiece, clip_folder: Path, clips: list[tuple[Path, Path]]
) -> Iterator[Found]:
    """Passes the frames on, and draws each.

    The source's whole name is kept and added to, so that no overlay can replace a source or another overlay.
    """
    if piece.is_video:
        clip = clip_folder / f"{uuid.uuid4().hex}.mp4"
        if first := next(frames, None):
            with overlay.video_writer(clip, frame_rate_hz(piece.file)) as write:
                for index, gray, features in itertools.chain([first], frames):
                    write(overlay.draw(gray, features))
                    yield index, gray, features
            clips.append((Path(f"{piece.overlay}.overlay.mp4"), clip))
        return
    for page, gray, features in frames:
        with replacing(Path(f"{piece.overlay}{f'.{page}' if page else ''}.overlay.png")) as scratch:
            scratch.write_bytes(overlay.encode(overlay.draw(gray, features), ".png"))
        yield page, gray, features
