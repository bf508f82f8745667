"""What the report needs of a stream of gaze, in memory that does not grow with its length."""

import math
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.gaze.types import Status
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.pipeline.clock import RecordingClock
from eyetrack_vr.pipeline.tracks import TrackBuilder
from eyetrack_vr.protocol import OURS, Received
from eyetrack_vr.quality.measures import fick_angles_deg
from eyetrack_vr.quality.tracks import COMBINED, Track

TRACES = ("azimuth", "elevation", "dioptres", "right shift", "left shift")
BINS_PER_S, MOST_BINS, ROWS_PER_CHUNK = 200, 60_000, 4096
# One usable gaze sample. The shifts are by eye id.
_SAMPLE = np.dtype([("time_s", float), ("point_mm", float, 3), ("eyes", float), ("shifts_mm", float, 2)])


class _Window(NamedTuple):
    start_s: float
    end_s: float
    tracks: TrackBuilder
    samples: list[Array]


class GazeTally:
    """What `GazeSummary` takes from a stretch of gaze. Any process can gather one."""

    def __init__(self, windows_s: Sequence[tuple[float, float]]) -> None:
        self.usable: Counter[str] = Counter()  # samples, by the name of their track
        self.statuses: Counter[tuple[str, str]] = Counter()  # by the datums' words for eye and status
        self.times_s, self.samples = array("d"), array("d")
        self.tracks = [(*window_s, TrackBuilder()) for window_s in windows_s]

    def add(self, gaze: Received) -> None:
        time_s, own_eyes = gaze["timestamp"], gaze[OURS]["eyes"] if OURS in gaze else {}
        self.times_s.append(time_s)
        for start_s, end_s, tracks in self.tracks:
            if start_s <= time_s <= end_s:
                tracks.add(gaze)
        for eye_id, eye in own_eyes.items():
            self.statuses[eye_id, eye["status"]] += 1
        if gaze["confidence"] < USABLE_CONFIDENCE:
            return
        self.usable[COMBINED] += 1
        shifts_mm = [math.nan, math.nan]
        for pupil in gaze["base_data"]:
            eye_id = pupil["id"]
            self.usable[EYE_NAMES[eye_id]] += 1
            shift_mm = own_eyes.get(str(eye_id), {}).get("shift_mm")
            shifts_mm[eye_id] = math.nan if shift_mm is None else shift_mm
        self.samples.fromlist([time_s, *gaze["gaze_point_3d"], 1 + ("eye_centers_3d" in gaze), *shifts_mm])


class GazeSummary:
    def __init__(
        self, span_s: tuple[float, float], windows_s: Sequence[tuple[float, float]], clock: RecordingClock
    ) -> None:
        """Samples are kept only within `windows_s`. Over `span_s`, in steady time, each bin keeps its extremes."""
        self.span_s, self.windows_s, self._clock = span_s, windows_s, clock
        bins = min(round((span_s[1] - span_s[0]) * BINS_PER_S) + 1, MOST_BINS)
        self.lowest, self.highest = np.full((2, bins, len(TRACES)), np.nan, np.float32)
        self.usable: Counter[str] = Counter()  # samples, by the name of their track
        self.first_s, self.last_s = math.inf, -math.inf
        self.statuses: Counter[tuple[int, Status]] = Counter()
        self._windows = [_Window(*window_s, TrackBuilder(), [np.zeros(0, _SAMPLE)]) for window_s in windows_s]
        self.count = 0

    def add(self, datums: Iterable[Received]) -> None:
        tally = GazeTally(self.windows_s)
        for datum in datums:
            tally.add(datum)
            if len(tally.times_s) >= ROWS_PER_CHUNK:
                self.merge(tally)
                tally = GazeTally(self.windows_s)
        self.merge(tally)

    def merge(self, tally: GazeTally) -> None:
        """Takes in the next stretch of gaze, tallied with the same windows."""
        steady_s = self._clock.steady_times_s(np.array(tally.times_s))
        self.first_s, self.last_s = float(steady_s.min(initial=self.first_s)), float(steady_s.max(initial=self.last_s))
        self.count += len(steady_s)
        self.usable += tally.usable
        for (eye_id, status), count in tally.statuses.items():
            self.statuses[int(eye_id), Status[status.upper()]] += count
        for window, (_, _, tracks) in zip(self._windows, tally.tracks):
            window.tracks.extend(tracks)
        self._add_samples(np.array(tally.samples).view(_SAMPLE))

    def _add_samples(self, samples: Array) -> None:
        for window in self._windows:
            if len(inside := samples[(samples["time_s"] >= window.start_s) & (samples["time_s"] <= window.end_s)]):
                window.samples.append(inside)
        steady_s, (start_s, end_s) = self._clock.steady_times_s(samples["time_s"]), self.span_s
        shown = (steady_s >= start_s) & (steady_s <= end_s)
        samples, points_mm = samples[shown], samples["point_mm"][shown]
        dioptres = np.where(samples["eyes"] == 2, 1000 / np.linalg.norm(points_mm, axis=1), np.nan)
        values = np.column_stack([fick_angles_deg(points_mm), dioptres, samples["shifts_mm"]])
        bins = ((steady_s[shown] - start_s) / max(end_s - start_s, 1e-9) * (len(self.lowest) - 1)).round().astype(int)
        np.fmin.at(self.lowest, bins, values)
        np.fmax.at(self.highest, bins, values)

    def tracks(self, window: int) -> dict[str, Track]:
        return self._windows[window].tracks.tracks()

    def shifts_mm(self, window: int, start_s: float, end_s: float) -> Array:
        """Returns how far the eyes were from where they sat in the calibration."""
        samples = np.concatenate(self._windows[window].samples)
        shifts_mm = samples["shifts_mm"][(samples["time_s"] >= start_s) & (samples["time_s"] < end_s)]
        found_mm: Array = shifts_mm[np.isfinite(shifts_mm)]
        return found_mm
