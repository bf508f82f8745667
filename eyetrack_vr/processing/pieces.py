"""Cuts the second pass into pieces of time that depend on the recording alone, never on the number of cores."""

import heapq
import math
from collections.abc import Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.processing.extraction import EyeVideo
from eyetrack_vr.processing.spool import Spool, SpooledFrame

PIECE_FRAMES = 8192  # of both eyes together
RUN_IN_S = 1.0  # tracked before a piece, so that its filters have settled: see test_pieces.py


class EyeRows(NamedTuple):
    spool: Spool
    first_row: int
    steady_s: Array  # of each row from there on

    def frames(self) -> Iterator[tuple[float, SpooledFrame]]:
        first_row, steady_s = self.first_row, self.steady_s.tolist()
        frames = self.spool.frames(first_row, first_row + len(steady_s))
        return ((steady_s[frame.row - first_row], frame) for frame in frames)

    def during(self, start_s: float, end_s: float) -> "EyeRows":
        first, stop = np.searchsorted(self.steady_s, (start_s, end_s)).tolist()
        return EyeRows(self.spool, self.first_row + first, self.steady_s[first:stop])


class Piece(NamedTuple):
    span_s: tuple[float, float]  # in steady time, with the run-in
    run_in: list[EyeRows]
    own: list[EyeRows]


def in_steady_order(eyes: Sequence[EyeRows]) -> Iterator[tuple[float, SpooledFrame]]:
    """Yields both eyes' frames as they were taken, each with its steady time."""
    return iter(heapq.merge(*(eye.frames() for eye in eyes), key=itemgetter(0)))


def cut_into_pieces(videos: Sequence[EyeVideo], clock: RecordingClock) -> list[Piece]:
    eyes = [EyeRows(video.spool, 0, _steady_s(video.times_s, clock)) for video in videos]
    all_s = np.concatenate([eye.steady_s for eye in eyes])
    all_s.sort()
    seams_s = [_seam_s(all_s, index) for index in range(PIECE_FRAMES, len(all_s) - 1, PIECE_FRAMES)]
    pieces = []
    for start_s, end_s in zip([-math.inf, *seams_s], [*seams_s, math.inf]):
        first = int(np.searchsorted(all_s, start_s - RUN_IN_S))
        early_s = min(_seam_s(all_s, first), start_s) if first else -math.inf
        run_in, own = ([eye.during(*span_s) for eye in eyes] for span_s in ((early_s, start_s), (start_s, end_s)))
        pieces.append(Piece((early_s, end_s), run_in, own))
    return pieces


def _steady_s(times_s: Array, clock: RecordingClock) -> Array:
    """Never goes back, and has no NaN, so that it can be searched."""
    steady_s, timed = np.full(len(times_s), -math.inf), np.isfinite(times_s)
    steady_s[timed] = clock.followed_s(times_s[timed])
    return np.maximum.accumulate(steady_s, out=steady_s)


def _seam_s(all_s: Array, index: int) -> float:
    """Returns the time of this frame or the next, whichever follows the longer pause, so that no pair is parted."""
    before_s, own_s, next_s = all_s[index - 1 : index + 2].tolist()
    return float(own_s if own_s - before_s >= next_s - own_s else next_s)
