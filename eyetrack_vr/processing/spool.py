"""Features wait on disk between detection and mapping, so that memory does not grow with the recording."""

import enum
import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.lights import MAX_LIGHTS
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.ellipse import Ellipse

ROWS_PER_READ = 2048
_SINGLES = (
    *("source", "part", "frame", "datum_offset", "datum_bytes", "time_s", "width_px", "height_px", "confidence"),
    *("openness", "swapped", "focal_px", "up_x", "up_y", "iris_px", "light_count"),
)
_NO_PUPIL = (math.nan,) * 5
_LIGHT_BYTES = 3 * 8


class FeatureSource(enum.IntEnum):
    MISSING = 0  # what an unwritten row holds
    EXTRACTED = 1
    RECORDED = 2


class SpooledFrame(NamedTuple):
    row: int
    part: int  # of a split video
    frame: int  # in that part
    features: EyeFeatures
    datum_offset: int  # of the recorded 3d datum, in pupil.pldata
    datum_bytes: int  # 0 where there is none


def record_type(leds: int) -> np.dtype[np.void]:
    arrays = [("pupil", float, 5), ("lights", float, (MAX_LIGHTS, 3)), ("glints_px", float, (leds, 2))]
    return np.dtype([*((name, float) for name in _SINGLES), *arrays])


def pack(
    features: EyeFeatures, source: FeatureSource, part: int = 0, frame: int = 0, datum: tuple[int, int] = (0, 0)
) -> bytes:
    """Returns one record. `datum` is the offset and the size of the recorded datum."""
    lights = features.all_lights()
    seen = (features.timestamp_s, *features.size_px, features.confidence, features.openness, features.swapped)
    more = (features.stated_focal_px or 0, *features.up, features.iris_px, len(lights), *(features.pupil or _NO_PUPIL))
    return (
        array("d", (source, part, frame, *datum, *seen, *more)).tobytes()
        + lights.astype(float, copy=False).tobytes().ljust(MAX_LIGHTS * _LIGHT_BYTES, b"\0")
        + features.glints_px.astype(float, copy=False).tobytes()
    )


@dataclass(frozen=True)
class Spool:
    """One eye's file, with a record for every frame that has a timestamp. They come back to the last bit.

    Several processes may write different rows at once.
    """

    path: Path
    eye_id: int
    leds: int

    def create(self, rows: int) -> None:
        with self.path.open("wb") as file:
            file.truncate(rows * record_type(self.leds).itemsize)

    def write(self, rows: Array, records: Array) -> None:
        breaks = np.flatnonzero(np.diff(rows) != 1) + 1
        with self.path.open("r+b") as file:
            for run, own in zip(np.split(rows, breaks), np.split(records, breaks)) if len(rows) else ():
                file.seek(int(run[0]) * records.itemsize)
                file.write(own.tobytes())

    def frames(self, first_row: int, stop_row: int) -> Iterator[SpooledFrame]:
        """Yields the frames of these rows that have features."""
        kind, eye_id = record_type(self.leds), self.eye_id
        for start in range(first_row, stop_row, ROWS_PER_READ):
            records = np.fromfile(self.path, kind, min(ROWS_PER_READ, stop_row - start), offset=start * kind.itemsize)
            numbers = records.view(float).reshape(len(records), -1)[:, : len(_SINGLES) + len(_NO_PUPIL)].tolist()
            for row, (own, lights, glints_px) in enumerate(
                zip(numbers, records["lights"], records["glints_px"]), start
            ):
                source, part, frame, offset, size, time_s, width_px, height_px, confidence, openness = own[:10]
                swapped, focal_px, up_x, up_y, iris_px, count, *outline = own[10:]
                if source:
                    pupil = None if math.isnan(outline[0]) else Ellipse(*outline)
                    seen = ((int(width_px), int(height_px)), pupil, glints_px, confidence, openness, bool(swapped))
                    more = (focal_px or None, lights[: int(count)], (up_x, up_y), iris_px)
                    features = EyeFeatures(eye_id, time_s, *seen, *more)
                    yield SpooledFrame(row, int(part), int(frame), features, int(offset), int(size))
