"""Features wait on disk between detection and mapping, so that memory does not grow with the recording."""

import heapq
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import numpy as np

from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.optics.ellipse import Ellipse

PUPIL, GLINTS = slice(9, 14), slice(14, None)
ROWS_PER_READ = 2048
_NO_PUPIL = (math.nan,) * 5


def pack(part: int, frame: int, features: EyeFeatures) -> bytes:
    head = (features.timestamp_s, part, frame, *features.size_px, features.confidence, features.openness)
    tail = (features.swapped, features.stated_focal_px or 0, *(features.pupil or _NO_PUPIL))
    return np.array(head + tail, float).tobytes() + features.glints_px.astype(float, copy=False).tobytes()


@dataclass(frozen=True)
class Spool:
    """One eye's file of `pack`ed frames. They come back to the last bit."""

    path: Path
    eye_id: int
    leds: int

    def frames(self, start_s: float = -math.inf, end_s: float = math.inf) -> Iterator[tuple[int, int, EyeFeatures]]:
        """Each with its video's part and its index there."""
        width = PUPIL.stop + 2 * self.leds
        with self.path.open("rb") as file:
            while len(rows := np.fromfile(file, float, ROWS_PER_READ * width).reshape(-1, width)):
                rows = rows[(rows[:, 0] >= start_s) & (rows[:, 0] <= end_s)]
                for row, glints_px in zip(rows[:, : PUPIL.stop].tolist(), rows[:, GLINTS].reshape(-1, self.leds, 2)):
                    time_s, part, frame, width_px, height_px, confidence, openness, swapped, focal_px = row[:9]
                    pupil = None if math.isnan(row[PUPIL.start]) else Ellipse(*row[PUPIL])
                    seen = ((int(width_px), int(height_px)), pupil, glints_px, confidence, openness, bool(swapped))
                    yield int(part), int(frame), EyeFeatures(self.eye_id, time_s, *seen, focal_px or None)


def in_time_order(
    spools: Iterable[Spool], start_s: float = -math.inf, end_s: float = math.inf
) -> Iterator[EyeFeatures]:
    eyes = [(features for _, _, features in spool.frames(start_s, end_s)) for spool in spools]
    return iter(heapq.merge(*eyes, key=attrgetter("timestamp_s")))
