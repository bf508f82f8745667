"""What the world window shows: what is active, the error at each target, and gaze against time."""

import math
from collections import deque
from typing import Deque, Dict, List, Sequence, Tuple

import numpy as np

from eyetrack_vr.calibration.profile import Report
from eyetrack_vr.capture.dispatcher import Dispatcher
from eyetrack_vr.capture.drawing import (
    GREEN,
    GREY,
    MARGIN,
    ORANGE,
    RED,
    SHADE,
    SKY,
    WHITE,
    YELLOW,
    Box,
    Dots,
    Drawing,
    Line,
    Note,
    Point,
    Text,
    notes_box,
)
from eyetrack_vr.capture.eye_view import eye_notes
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.protocol import Received
from eyetrack_vr.protocol.params import CORNEAL_GAZER
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.quality.validation import Validation

CORNER, WIDTH, PLOT_SIZE = (130, 110), 620, (305, 260)
MAGNIFICATION = 5
TRACE_S, TRACE_RANGE_DEG, TRACE_STEP_S = 5.0, 25.0, 0.008
EYE_COLOURS = {0: ORANGE, 1: SKY}


class GazeTrace:
    def __init__(self) -> None:
        self._samples: Deque[Tuple[float, Sequence[float]]] = deque(maxlen=int(TRACE_S / TRACE_STEP_S))

    def add(self, gaze_datums: Sequence[Received]) -> None:
        for gaze in gaze_datums:
            step_s = gaze["timestamp"] - self._samples[-1][0] if self._samples else math.inf
            if abs(step_s) >= TRACE_STEP_S and gaze["confidence"] >= USABLE_CONFIDENCE and "gaze_point_3d" in gaze:
                self._samples.append((gaze["timestamp"], gaze["gaze_point_3d"]))

    def drawing(self, corner: Point, now_s: float) -> Drawing:
        (x, y), (width, height) = corner, PLOT_SIZE
        drawing: Drawing = [
            Box(corner, PLOT_SIZE, SHADE),
            Line([(x, y + height / 2), (x + width, y + height / 2)], GREY),
        ]
        drawing.append(Text((x + MARGIN, y + 4), f"Gaze over {TRACE_S:.0f} s, ±{TRACE_RANGE_DEG:.0f}°"))
        rows = np.array([(time_s - now_s, *point) for time_s, point in self._samples]).reshape(-1, 4)
        rows = rows[(rows[:, 0] > -TRACE_S) & (rows[:, 0] <= 0)]
        for axis, sign, name, colour in ((1, 1, "across", YELLOW), (2, -1, "up", GREEN)):
            share = np.clip(np.degrees(np.arctan2(sign * rows[:, axis], rows[:, 3])) / TRACE_RANGE_DEG, -1, 1)
            points = np.column_stack([x + width * (1 + rows[:, 0] / TRACE_S), y + height * (1 - share) / 2])
            drawing += [Dots(points.tolist(), colour, 3), Text((x + width - 140 + 55 * axis, y + 4), name, colour)]
        return drawing


def world_drawing(dispatcher: Dispatcher, trace: GazeTrace, gazer_label: str, now_s: float) -> Drawing:
    """With the panel switched off, only problems show."""
    session, notes = dispatcher.session, world_notes(dispatcher, gazer_label)
    if not session.settings.show_panel:
        return notes_box([note for note in notes if note[1] == RED], CORNER, WIDTH)[0]
    drawing, bottom = notes_box(notes, CORNER, WIDTH)
    drawing += trace.drawing((CORNER[0], bottom + 10), now_s)
    beside = (CORNER[0] + WIDTH - PLOT_SIZE[0], bottom + 10)
    if session.validation:
        drawing += _validation_drawing(session.validation, beside)
    elif session.profile and session.host.active_gazer_name() == CORNEAL_GAZER:
        drawing += _calibration_drawing(session.profile.report, beside)
    return drawing


def world_notes(dispatcher: Dispatcher, gazer_label: str) -> List[Note]:
    session, settings = dispatcher.session, dispatcher.session.settings
    reports = sorted(session.eye_reports.items())
    detector = "eyetrack_vr" if any(report["running"] for _, report in reports) else "stock"
    notes = [(f"Detector: {detector}.  Gazer: {gazer_label or 'none until you calibrate'}.", WHITE)]
    if settings.gazer == CORNEAL_GAZER:
        state = "not calibrated" if not session.profile else "recentred" if session.is_recentred() else "calibrated"
        notes.append((f"Profile: {settings.profile} ({state}).  Eyes: {settings.eyes}.", WHITE))
    for eye_id, report in reports:
        notes += [(f"{EYE_NAMES[eye_id].title()}: {words}", colour) for words, colour in eye_notes(report)]
    if dispatcher.collection:
        notes.append(("Validating..." if dispatcher.collection.validating else "Calibrating...", SKY))
    elif dispatcher.look:
        notes.append(("Look at the target...", SKY))
    elif session.validate_next:
        notes.append(("The next run is a validation.", SKY))
    if session.validation:
        figures = "accuracy {accuracy_deg:.2f}°, precision {rms_s2s_deg:.2f}° RMS, loss {loss_pct:.1f}%"
        notes.append((f"Validation: {figures.format_map(session.validation.overall[COMBINED]._asdict())}", WHITE))
    if session.profile and session.host.active_gazer_name() == CORNEAL_GAZER:
        notes.append((f"Calibration: {session.profile.report.error_deg:.2f}° with each target left out", WHITE))
        notes += [(warning, YELLOW) for warning in session.profile.report.warnings]
    return [*notes, (session.message, RED)]


def _calibration_drawing(report: Report, corner: Point) -> Drawing:
    places, scale, drawing = _targets([target.position_headset_mm for target in report.targets], corner)
    drawing.append(Text((corner[0] + MARGIN, corner[1] + 4), f"Calibration error ×{MAGNIFICATION}"))
    for eye_id, colour in EYE_COLOURS.items():
        drawing.append(Text((corner[0] + PLOT_SIZE[0] - 85 + 45 * eye_id, corner[1] + 4), EYE_NAMES[eye_id], colour))
    for target, place in zip(report.targets, places):
        if target.dropped_eyes:
            drawing.append(Dots([place], RED, 12))
        for eye_id, miss_deg in target.misses_deg.items():
            end = np.clip(place + np.array(miss_deg) * scale * MAGNIFICATION, corner, np.add(corner, PLOT_SIZE))
            drawing.append(Line([place, end.tolist()], EYE_COLOURS[eye_id]))
    return drawing


def _validation_drawing(validation: Validation, corner: Point) -> Drawing:
    places, _, drawing = _targets([target.position_headset_mm.tolist() for target in validation.targets], corner)
    drawing.append(Text((corner[0] + MARGIN, corner[1] + 4), "Validation error in degrees"))
    errors_by_place: Dict[Tuple[int, int], List[float]] = {}
    for (x, y), measures in zip(places, validation.by_target[COMBINED]):
        errors_by_place.setdefault((round(x), round(y)), []).append(measures.accuracy_deg)
    for (x, y), errors_deg in errors_by_place.items():  # targets at several depths share a place
        worst_deg = float(np.max(errors_deg))
        drawing.append(
            Text((x - 12, y + 2), f"{worst_deg:.2f}") if math.isfinite(worst_deg) else Dots([(x, y)], RED, 12)
        )
    return drawing


def _targets(positions_headset_mm: Sequence[Sequence[float]], corner: Point) -> Tuple[List[Point], float, Drawing]:
    """Where the targets lie in a plot, its units to a degree, and the plot with the targets alone."""
    positions_mm = np.array(positions_headset_mm).reshape(-1, 3)
    angles_deg = np.degrees(np.arctan2(positions_mm[:, :2], positions_mm[:, 2:]))
    scale = (PLOT_SIZE[1] / 2 - 36) / float(np.abs(angles_deg).max(initial=1.0))
    places = (angles_deg * scale + np.add(corner, np.divide(PLOT_SIZE, 2)) + (0, 6)).tolist()
    return places, scale, [Box(corner, PLOT_SIZE, SHADE), Dots(places, WHITE, 6)]
