"""A Pupil recording on disk. Nothing here writes."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.files import read_json
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.protocol.recorded import Event, recorded_events
from eyetrack_vr.protocol.world_camera import NO_WORLD_CAMERA, Projection, world_projection
from eyetrack_vr.recording.pldata import read_intrinsics, read_messages, read_timestamps_s
from eyetrack_vr.recording.video import VIDEO_SUFFIXES, is_other_media, timestamps_path

INFO = "info.player.json"
DUMMY_FOCAL_PX = 1000.0
Warn = Callable[[str], None]


@dataclass(frozen=True)
class RecordingFolder:
    folder: Path
    info: dict[str, Any]
    videos: dict[int, list[Path]]  # by eye id, for those recorded; the parts of a split video in order

    @property
    def simulated(self) -> bool:
        return self.info.get("system_info") == "simulated wearer"

    def timestamps_s(self, video: Path) -> Array:
        return read_timestamps_s(timestamps_path(video))

    def stated_focal_px(self, eye_id: int, size_px: tuple[int, int]) -> float | None:
        """Returns the focal length in Pupil's intrinsics, or None for dummies."""
        lens = _lens(read_intrinsics(self.folder / f"eye{eye_id}.intrinsics").get(str(size_px)))
        return lens.focal_px if lens and lens.focal_px != DUMMY_FOCAL_PX else None

    def world_projection(self) -> Projection:
        lenses = filter(None, map(_lens, read_intrinsics(self.folder / "world.intrinsics").values()))
        return next((world_projection(*lens) for lens in lenses), NO_WORLD_CAMERA)

    def world_timestamps_s(self, warn: Warn) -> Array:
        try:
            parts_s = [self.timestamps_s(video) for video in _parts(self.folder, "world")]
        except InputError as error:
            warn(f"world_index is left empty: {error}.")
            parts_s = []
        return np.concatenate([np.zeros(0), *parts_s])

    def events(self, warn: Warn) -> list[Event]:
        try:
            return recorded_events(read_messages(self.folder / "notify.pldata", warn))
        except (KeyError, TypeError, AttributeError) as error:
            raise InputError(f"notify.pldata holds a malformed calibration message ({error!r})") from error

    def source_files(self) -> list[Path]:
        """Returns the files that a result depends on.

        Player adds and rewrites others whenever it opens the recording.
        """
        datums = ("notify.pldata", "gaze.pldata", "pupil.pldata")
        patterns = ("eye[01]*", "world*_timestamps.npy", "world.intrinsics", *datums)
        return sorted(path for one in patterns for path in self.folder.glob(one) if "_lookup" not in path.name)


def open_recording(folder: Path) -> RecordingFolder:
    if not folder.is_dir():
        raise InputError(
            f"{folder} " + ("is a file: name the recording's folder" if folder.exists() else "does not exist")
        )
    videos = {eye_id: parts for eye_id in EYE_NAMES if (parts := _parts(folder, f"eye{eye_id}"))}
    if not videos:
        raise InputError(f"{folder} {_why_not(folder)}")
    if (folder / "info.csv").exists() and not (folder / INFO).exists():
        raise InputError(f"{folder} is from Pupil 1.x or Pupil Mobile: open it once in Player, which converts it")
    return RecordingFolder(folder, read_info(folder), videos)


def read_info(folder: Path) -> dict[str, Any]:
    """Returns the recording's description, or nothing: a crash can leave it out."""
    try:
        return read_json(folder / INFO, dict, "description")
    except (InputError, TypeError, OSError):
        return {}


def _parts(folder: Path, camera: str) -> list[Path]:
    """Includes the parts that Capture never finished and those in other formats, so that they are reported."""
    numbered = [
        (int(match[1] or 0), path)
        for path in folder.glob(f"{camera}*")
        if (match := re.fullmatch(rf"{camera}(?:_(\d+))?(\.\w+)(\.writing)?", path.name))
        and (match[2].lower() in VIDEO_SUFFIXES or is_other_media(path))
    ]
    # Of two files of one part, the one that Capture wrote.
    chosen = dict(
        sorted(numbered, key=lambda part: (part[0], not is_other_media(part[1]), part[1].suffix.lower() == ".mp4"))
    )
    return list(chosen.values())


def _why_not(folder: Path) -> str:
    if (folder / INFO).exists():
        return 'has no eye videos: switch on "Record eye videos" in Capture\'s Recorder'
    inside = next((path.parent for pattern in ("*/", "*/*/") for path in sorted(folder.glob(pattern + INFO))), None)
    hint = f"; name the recordings inside it, such as {inside}" if inside else ""
    return f"is not a Pupil recording: it has no eye0 or eye1 video{hint}"


class _Lens(NamedTuple):
    cam_type: str
    camera_matrix: Array
    dist_coefs: Array
    size_px: list[float]

    @property
    def focal_px(self) -> float:
        return float(self.camera_matrix[0, 0])


def _lens(fields: Any) -> _Lens | None:
    try:
        matrix = np.array(fields["camera_matrix"], float).reshape(3, 3)
        distortion, size_px = (
            np.array(fields.get("dist_coefs", ()), float),
            np.array(fields["resolution"], float).reshape(2),
        )
    except (TypeError, KeyError, ValueError):
        return None
    usable = math.isfinite(matrix.sum() + distortion.sum()) and min(matrix[0, 0], matrix[1, 1], *size_px) > 0
    return _Lens(str(fields.get("cam_type")), matrix, distortion, size_px.tolist()) if usable else None
