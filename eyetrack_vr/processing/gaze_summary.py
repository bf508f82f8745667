"""What the report needs of a stream of gaze, in memory that does not grow with its length."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.gaze.types import Gaze, Status
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.protocol import OURS
from eyetrack_vr.quality.measures import fick_angles_deg
from eyetrack_vr.quality.tracks import COMBINED, Track, point_track

# A row is the combined gaze, then each eye's. All three begin with time, confidence and a vector.
TIME, CONFIDENCE, VECTOR, EYES_USED, DIAMETER, SHIFT = 0, 1, slice(2, 5), 5, 5, 6
WIDTH = 7
ABSENT = (math.nan,) * WIDTH
TRACES = ("azimuth", "elevation", "dioptres", "right pupil", "left pupil", "right shift", "left shift")
BINS, ROWS_PER_CHUNK = 900, 4096
REUSED_PERIODS = 0.6


class GazeSummary:
    def __init__(self, span_s: tuple[float, float], windows_s: Sequence[tuple[float, float]]) -> None:
        """Samples are kept only within `windows_s`. Over `span_s`, each bin of time keeps its extremes."""
        self.span_s, self._windows_s = span_s, windows_s
        self.lowest, self.highest = np.full((2, BINS, len(TRACES)), np.nan)
        self.usable = np.zeros(3, int)  # samples: combined, right, left
        self.first_s, self.last_s = math.inf, -math.inf
        self.statuses: Counter[tuple[int, Status]] = Counter()
        self._kept: list[list[Array]] = [[np.zeros((0, 3, WIDTH))] for _ in windows_s]
        self._rows: list[Sequence[float]] = []

    def add(self, gaze: Gaze, profile: Profile) -> None:
        row = [(gaze.timestamp_s, gaze.confidence, *gaze.point_headset_mm.tolist(), len(gaze.eyes), 0), ABSENT, ABSENT]
        for eye in gaze.sources:
            self.statuses[eye.eye_id, eye.status] += 1
            resting_mm = profile.eyes[eye.eye_id].rotation_centre_mm.tolist()
            shift_mm = math.dist(eye.rotation_centre_lens_mm.tolist(), resting_mm)
            row[1 + eye.eye_id] = (
                *(eye.timestamp_s, eye.confidence, *eye.ray_headset.direction.tolist()),
                *(eye.pupil_diameter_mm or math.nan, shift_mm if eye.status is Status.TRACKING else math.nan),
            )
        self._append(row)

    def add_stock(self, datums: Iterable[Mapping[str, Any]], rate_hz: float) -> None:
        """The stock matcher uses each frame twice, so its samples are thinned to the cameras' rate."""
        last_s = -math.inf
        for datum in datums:
            try:
                time_s, confidence = float(datum["timestamp"]), float(datum["confidence"])
                x_mm, y_mm, z_mm = map(float, datum["gaze_point_3d"])
            except (KeyError, TypeError, ValueError):
                continue  # a 2D gazer's
            if OURS not in datum and math.isfinite(time_s) and abs(time_s - last_s) >= REUSED_PERIODS / rate_hz:
                last_s, sign = time_s, math.copysign(1, z_mm)  # Unity turns a point behind the viewer around
                point = (time_s, confidence, sign * x_mm, sign * y_mm, sign * z_mm, 1 + ("eye_centers_3d" in datum), 0)
                self._append([point, ABSENT, ABSENT])

    def _append(self, row: Sequence[Sequence[float]]) -> None:
        self._rows += row
        if len(self._rows) >= 3 * ROWS_PER_CHUNK:
            self.flush()

    def flush(self) -> None:
        rows, self._rows = np.array(self._rows, float).reshape(-1, 3, WIDTH), []
        times_s, (start_s, end_s) = rows[:, 0, TIME], self.span_s
        self.first_s, self.last_s = float(times_s.min(initial=self.first_s)), float(times_s.max(initial=self.last_s))
        for kept, (first_s, last_s) in zip(self._kept, self._windows_s):
            if len(inside := rows[(times_s >= first_s) & (times_s <= last_s)]):
                kept.append(inside)
        usable = (rows[:, :, CONFIDENCE] >= USABLE_CONFIDENCE) & (np.linalg.norm(rows[:, :, VECTOR], axis=-1) > 0)
        self.usable += usable.sum(axis=0)
        shown = usable[:, 0] & (times_s >= start_s) & (times_s <= end_s)
        points_mm, rows = rows[shown, 0, VECTOR], rows[shown]
        dioptres = np.where(rows[:, 0, EYES_USED] == 2, 1000 / np.linalg.norm(points_mm, axis=1), np.nan)
        values = np.column_stack([fick_angles_deg(points_mm), dioptres, rows[:, 1:, DIAMETER], rows[:, 1:, SHIFT]])
        bins = ((times_s[shown] - start_s) / max(end_s - start_s, 1e-9) * (BINS - 1)).astype(int)
        np.fmin.at(self.lowest, bins, values)
        np.fmax.at(self.highest, bins, values)

    def tracks(self, window: int, profile: Profile | None = None) -> dict[str, Track]:
        """The combined track, and with a profile to place them, the eyes'."""
        rows = np.concatenate(self._kept[window])
        both = rows[:, 0]
        tracks = {COMBINED: point_track(both[:, TIME], both[:, CONFIDENCE], both[:, VECTOR], both[:, EYES_USED] == 2)}
        for eye_id, model in sorted(profile.eyes.items()) if profile else ():
            eye = rows[np.isfinite(rows[:, 1 + eye_id, TIME]), 1 + eye_id]
            if len(eye := eye[np.argsort(eye[:, TIME], kind="stable")]):
                origin_mm = model.display.unity_eye_headset_mm
                tracks[EYE_NAMES[eye_id]] = Track(eye[:, TIME], eye[:, CONFIDENCE], eye[:, VECTOR], origin_mm)
        return tracks

    def shifts_mm(self, window: int, start_s: float, end_s: float) -> Array:
        """How far the eyes were from where they sat in the calibration."""
        rows = np.concatenate(self._kept[window])
        shifts_mm = rows[(rows[:, 0, TIME] >= start_s) & (rows[:, 0, TIME] < end_s), 1:, SHIFT]
        found_mm: Array = shifts_mm[np.isfinite(shifts_mm)]
        return found_mm
