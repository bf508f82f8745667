"""The first pass over a recording: each eye's video to features."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.extractor import Extractor
from eyetrack_vr.features.network import Network
from eyetrack_vr.processing.spool import Spool, pack
from eyetrack_vr.processing.workers import single_threaded
from eyetrack_vr.quality.tracks import camera_rate_hz
from eyetrack_vr.recording import overlay
from eyetrack_vr.recording.folder import RecordingFolder
from eyetrack_vr.recording.video import gray_frames

PICTURES_PER_EYE = 4
Advance = Callable[[int], object]


@dataclass
class EyeVideo:
    """What one camera gave."""

    spool: Spool
    frames: int = 0
    times_s: Array = field(default_factory=lambda: np.zeros(0))  # of every frame that was due, read or not
    rate_hz: float = math.nan
    size_px: tuple[int, int] = (0, 0)
    stated_focal_px: float | None = None
    pictures: list[tuple[float, bytes]] = field(default_factory=list)  # times and JPEGs, evenly spaced
    warnings: list[str] = field(default_factory=list)
    unreadable: list[str] = field(default_factory=list)


def frames_due(recording: RecordingFolder, eye_id: int) -> int:
    """Roughly, for progress: by the size of the files of timestamps."""
    return sum(path.stat().st_size // 8 for path in recording.folder.glob(f"eye{eye_id}*_timestamps.npy"))


def extract_eye(
    recording: RecordingFolder, eye_id: int, model: Path, scratch: Path, advance: Advance = abs
) -> EyeVideo:
    network = Network(model)
    extractor = Extractor(eye_id, network)
    focal_px = functools.cache(functools.partial(recording.stated_focal_px, eye_id))
    eye = EyeVideo(Spool(scratch / f"eye{eye_id}.spool", eye_id, len(network.rig.leds_mm)))
    parts = _timed_parts(recording, eye_id, eye.unreadable)
    spacing = max(sum(map(len, parts.values())) // PICTURES_PER_EYE, 1)
    with single_threaded(), eye.spool.path.open("wb") as spool:
        for part, times_s in parts.items():
            video, before = recording.videos[eye_id][part], eye.frames
            try:
                for index, gray in gray_frames(video):
                    if index >= len(times_s):
                        eye.warnings.append(f"{video.name} has times for its first {len(times_s)} frames only.")
                        break
                    if math.isnan(time_s := times_s.item(index)):
                        continue
                    features = extractor.extract(gray, time_s)
                    eye.size_px, eye.stated_focal_px = features.size_px, focal_px(features.size_px)
                    spool.write(pack(part, index, features._replace(stated_focal_px=eye.stated_focal_px)))
                    if eye.frames % spacing == spacing // 2 and len(eye.pictures) < PICTURES_PER_EYE:
                        eye.pictures.append((time_s, overlay.encode(overlay.draw(gray, features), ".jpg")))
                    eye.frames += 1
                    advance(1)
            except InputError as error:
                eye.unreadable.append(str(error))
                continue
            if eye.frames - before < len(times_s):
                eye.warnings.append(
                    f"Only {eye.frames - before} of the {len(times_s)} frames of {video.name} are usable."
                )
    if eye.frames:
        eye.times_s = np.concatenate(list(parts.values()))
        eye.rate_hz = camera_rate_hz(eye.times_s)
    return eye


def _timed_parts(recording: RecordingFolder, eye_id: int, unreadable: list[str]) -> dict[int, Array]:
    parts = {}
    for part, video in enumerate(recording.videos[eye_id]):
        try:
            if video.suffix == ".writing":
                raise InputError(
                    f"{video} is not a readable video: Capture ended before it had saved the frames' times"
                )
            times_s = recording.timestamps_s(video)
            if np.isnan(times_s).all():
                raise InputError(f"{video} has no timestamps")
            parts[part] = times_s
        except InputError as error:
            unreadable.append(str(error))
    return parts
