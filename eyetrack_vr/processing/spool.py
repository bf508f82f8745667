"""Features wait on disk between detection and mapping, so that memory does not grow with the recording."""

import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np

from eyetrack_vr.features.lights import MAX_LIGHTS
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.ellipse import Ellipse

PUPIL = slice(13, 18)  # after the single numbers, and before the lights and the glints
ROWS_PER_READ = 2048
_NO_PUPIL = (math.nan,) * 5
_GLINTS_START = PUPIL.stop + 3 * MAX_LIGHTS


def pack(part: int, frame: int, features: EyeFeatures) -> bytes:
    lights, row = features.all_lights(), np.zeros(_GLINTS_START + features.glints_px.size)
    head = (features.timestamp_s, part, frame, *features.size_px, features.confidence, features.openness)
    tail = (features.swapped, features.stated_focal_px or 0, *features.up, features.iris_px, len(lights))
    row[: PUPIL.stop] = (*head, *tail, *(features.pupil or _NO_PUPIL))
    row[PUPIL.stop : PUPIL.stop + lights.size], row[_GLINTS_START:] = lights.ravel(), features.glints_px.ravel()
    return row.tobytes()


@dataclass(frozen=True)
class Spool:
    """One eye's file of `pack`ed frames. They come back to the last bit."""

    path: Path
    eye_id: int
    leds: int

    def frames(self, start_s: float = -math.inf, end_s: float = math.inf) -> Iterator[tuple[int, int, EyeFeatures]]:
        """Yields each with its video's part and its index there."""
        width = _GLINTS_START + 2 * self.leds
        with self.path.open("rb") as file:
            while len(rows := np.fromfile(file, float, ROWS_PER_READ * width).reshape(-1, width)):
                rows = rows[(rows[:, 0] >= start_s) & (rows[:, 0] <= end_s)]
                all_lights = rows[:, PUPIL.stop : _GLINTS_START].reshape(len(rows), MAX_LIGHTS, 3)
                all_glints_px = rows[:, _GLINTS_START:].reshape(len(rows), self.leds, 2)
                for row, lights, glints_px in zip(rows[:, : PUPIL.stop].tolist(), all_lights, all_glints_px):
                    time_s, part, frame, width_px, height_px, confidence, openness, *tail = row[: PUPIL.start]
                    swapped, focal_px, up_x, up_y, iris_px, count = tail
                    pupil = None if math.isnan(row[PUPIL.start]) else Ellipse(*row[PUPIL])
                    seen = ((int(width_px), int(height_px)), pupil, glints_px, confidence, openness, bool(swapped))
                    more = (focal_px or None, lights[: int(count)], (up_x, up_y), iris_px)
                    yield int(part), int(frame), EyeFeatures(self.eye_id, time_s, *seen, *more)


def in_time_order(
    spools: Iterable[Spool], start_s: float = -math.inf, end_s: float = math.inf
) -> Iterator[EyeFeatures]:
    eyes = [(features for _, _, features in spool.frames(start_s, end_s)) for spool in spools]
    return iter(heapq.merge(*eyes, key=attrgetter("timestamp_s")))
