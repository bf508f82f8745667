"""The world window's plots: gaze against time, and the error at each target."""

import math
from collections import deque
from typing import Deque, Dict, List, Sequence, Tuple

import numpy as np

from eyetrack_vr.calibration.profile import Report
from eyetrack_vr.capture.drawing import (
    GREEN,
    GREY,
    MARGIN,
    ORANGE,
    RED,
    SKY,
    WHITE,
    YELLOW,
    Dots,
    Drawing,
    Line,
    Point,
    Text,
)
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.protocol import Received
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.quality.validation import Validation

PLOT_SIZE = (240, 186)
MAGNIFICATION = 5
TRACE_S, TRACE_RANGE_DEG, TRACE_STEP_S = 5.0, 25.0, 0.008
RECENT_S = 1.0  # longer than a blink
EYE_COLOURS = {0: ORANGE, 1: SKY}


class GazeTrace:
    def __init__(self) -> None:
        self._samples: Deque[Tuple[float, Sequence[float]]] = deque(maxlen=int(TRACE_S / TRACE_STEP_S))

    def add(self, gaze_datums: Sequence[Received]) -> None:
        for gaze in gaze_datums:
            step_s = gaze["timestamp"] - self._samples[-1][0] if self._samples else math.inf
            if abs(step_s) >= TRACE_STEP_S and gaze["confidence"] >= USABLE_CONFIDENCE and "gaze_point_3d" in gaze:
                self._samples.append((gaze["timestamp"], gaze["gaze_point_3d"]))

    def has_recent_gaze(self, now_s: float) -> bool:
        return bool(self._samples) and abs(now_s - self._samples[-1][0]) < RECENT_S

    def drawing(self, corner: Point, now_s: float) -> Drawing:
        (x, y), (width, height) = corner, PLOT_SIZE
        drawing = _frame(corner, f"Gaze, {TRACE_S:.0f} s, ±{TRACE_RANGE_DEG:.0f}°")
        drawing.append(Line([(x, y + height / 2), (x + width, y + height / 2)], GREY))
        rows = np.array([(time_s - now_s, *point) for time_s, point in self._samples]).reshape(-1, 4)
        rows = rows[(rows[:, 0] > -TRACE_S) & (rows[:, 0] <= 0)]
        for axis, sign, name, colour in ((1, 1, "across", YELLOW), (2, -1, "up", GREEN)):
            share = np.clip(np.degrees(np.arctan2(sign * rows[:, axis], rows[:, 3])) / TRACE_RANGE_DEG, -1, 1)
            points = np.column_stack([x + width * (1 + rows[:, 0] / TRACE_S), y + height * (1 - share) / 2])
            drawing += [Dots(points.tolist(), colour, 3), Text((x + width - 130 + 50 * axis, y + 4), name, colour)]
        return drawing


def calibration_plot(report: Report, corner: Point) -> Drawing:
    """Draws each eye's miss of each target, when that target is left out of the fit."""
    places, scale = _places([target.position_headset_mm for target in report.targets], corner)
    drawing = [*_frame(corner, f"Calibration error ×{MAGNIFICATION}"), Dots(places, WHITE, 6)]
    for eye_id, colour in EYE_COLOURS.items():
        drawing.append(Text((corner[0] + PLOT_SIZE[0] - 75 + 40 * eye_id, corner[1] + 4), EYE_NAMES[eye_id], colour))
    for target, place in zip(report.targets, places):
        if target.dropped_eyes:
            drawing.append(Dots([place], RED, 12))
        for eye_id, miss_deg in target.misses_deg.items():
            end = np.clip(place + np.array(miss_deg) * scale * MAGNIFICATION, corner, np.add(corner, PLOT_SIZE))
            drawing.append(Line([place, end.tolist()], EYE_COLOURS[eye_id]))
    return drawing


def validation_plot(validation: Validation, corner: Point) -> Drawing:
    """Writes the accuracy under each target."""
    places, _ = _places([target.position_headset_mm.tolist() for target in validation.targets], corner)
    drawing = [*_frame(corner, "Validation error in degrees"), Dots(places, WHITE, 6)]
    errors_by_place: Dict[Tuple[int, int], List[float]] = {}
    for (x, y), measures in zip(places, validation.by_target[COMBINED]):
        errors_by_place.setdefault((round(x), round(y)), []).append(measures.accuracy_deg)
    for (x, y), errors_deg in errors_by_place.items():  # targets at several depths share a place
        worst_deg = float(np.max(errors_deg))
        drawing.append(
            Text((x - 12, y + 2), f"{worst_deg:.2f}") if math.isfinite(worst_deg) else Dots([(x, y)], RED, 12)
        )
    return drawing


def _frame(corner: Point, title: str) -> Drawing:
    x, y = corner
    return [Line([(x, y), (x, y + PLOT_SIZE[1])], GREY), Text((x + MARGIN, y + 4), title)]


def _places(positions_headset_mm: Sequence[Sequence[float]], corner: Point) -> Tuple[List[Point], float]:
    """Returns where the targets lie in a plot, and its units to a degree."""
    positions_mm = np.array(positions_headset_mm).reshape(-1, 3)
    angles_deg = np.degrees(np.arctan2(positions_mm[:, :2], positions_mm[:, 2:]))
    scale = (PLOT_SIZE[1] / 2 - 30) / float(np.abs(angles_deg).max(initial=1.0))
    return (angles_deg * scale + np.add(corner, np.divide(PLOT_SIZE, 2)) + (0, 6)).tolist(), scale
