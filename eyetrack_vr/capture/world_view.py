"""The world window's panel: who, whether ready and the last accuracy in large type, with details and plots below."""

import math
from typing import List, Optional, Sequence, Tuple

from eyetrack_vr.capture.dispatcher import Dispatcher
from eyetrack_vr.capture.drawing import BLACK, MARGIN, RED, SLATE, WHITE, YELLOW, Box, Drawing, Note, Text, notes_box
from eyetrack_vr.capture.eye_view import eye_notes
from eyetrack_vr.capture.plots import PLOT_SIZE, GazeTrace, calibration_plot, validation_plot
from eyetrack_vr.capture.readiness import readiness
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.protocol import Received
from eyetrack_vr.quality.tracks import COMBINED
from eyetrack_vr.quality.validation import Validation

# Pupil's buttons and recording timer lie left of this. Its log ends 280 above the bottom of the default window.
LEFT = 215
HEADLINE_HEIGHT, HEADLINE_SIZE = 86, 66
HEADLINE_SHARES = (0.33, 0.42, 0.25)  # of the width: who, whether ready, accuracy
LEAST_NOTES_WIDTH = 420  # plots give way to it


class WorldPanel:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._session, self._trace = dispatcher, dispatcher.session, GazeTrace()
        self._validation: Optional[Validation] = None
        self._validated_s, self._validated_shifts = 0.0, self._shifts()

    def update(self, gaze_datums: Sequence[Received]) -> None:
        self._trace.add(gaze_datums)
        if self._session.validation is not self._validation:
            self._validation = self._session.validation
            self._validated_s, self._validated_shifts = self._session.host.now_s(), self._shifts()

    def drawing(self, gazer_label: str, right: float, bottom: float) -> Drawing:
        """Draws along the bottom of the free part of the window. With the panel switched off, only problems show."""
        width, shown = max(right - MARGIN - LEFT, 200), self._session.settings.show_panel
        notes = [note for note in self._notes(gazer_label) if shown or note[1] == RED]
        has_errors = bool(self._session.validation or self._session.calibration)
        plots = shown * min(1 + has_errors, max(int((width - LEAST_NOTES_WIDTH) // PLOT_SIZE[0]), 0))
        notes_width = width - plots * PLOT_SIZE[0]
        height = max(notes_box(notes, (0, 0), notes_width)[1], shown * PLOT_SIZE[1])
        top = bottom - MARGIN - height
        drawing = [Box((LEFT, top), (width, height), BLACK), *notes_box(notes, (LEFT, top), notes_width)[0]]
        now_s, last_corner = self._session.host.pupil_time_s(), (LEFT + width - PLOT_SIZE[0], top)
        if plots > has_errors:
            drawing += self._trace.drawing((LEFT + notes_width, top), now_s)
        if plots and self._session.validation:
            drawing += validation_plot(self._session.validation, last_corner)
        elif plots and self._session.calibration:
            drawing += calibration_plot(self._session.calibration.report, last_corner)
        return drawing + self._headline(top - HEADLINE_HEIGHT, width, now_s) if shown else drawing

    def _headline(self, top: float, width: float, now_s: float) -> Drawing:
        session = self._session
        state, colour = readiness(self._dispatcher, has_gaze=self._trace.has_recent_gaze(now_s))
        # The stock gazer keeps no profiles, so the chosen name would say nothing about its calibration.
        who = session.settings.profile if session.calibration or not session.host.active_gazer_name() else "Stock"
        cells = [
            ("Profile, recentred" if session.is_recentred() else "Profile", who, SLATE, WHITE),
            ("The next run is a validation" if session.validate_next else "", state, colour, BLACK),
            (*self._accuracy(), SLATE, WHITE),
        ]
        drawing: Drawing = []
        left = float(LEFT)
        for share, (caption, words, ground, ink) in zip(HEADLINE_SHARES, cells):
            room = share * width - 2 * MARGIN
            drawing.append(Box((left, top), (share * width, HEADLINE_HEIGHT), ground))
            drawing.append(Text((left + MARGIN, top + 3), caption, ink, width=room))
            drawing.append(Text((left + MARGIN, top + 16), words, ink, HEADLINE_SIZE, room))
            left += share * width
        return drawing

    def _accuracy(self) -> Tuple[str, str]:
        """Returns a caption and the figure."""
        session = self._session
        if session.validation:
            minutes = (session.host.now_s() - self._validated_s) // 60
            shifted = self._shifts() != self._validated_shifts
            when = "before recentring" if shifted else f"{minutes:.0f} min ago" if minutes else "just now"
            error_deg, caption = session.validation.overall[COMBINED].accuracy_deg, f"Validated {when}"
        else:
            error_deg = session.calibration.report.error_deg if session.calibration else math.nan
            caption = "Calibration error" if session.calibration else "Accuracy"
        return caption, f"{error_deg:.2f}°" if math.isfinite(error_deg) else "–"

    def _shifts(self) -> List[List[float]]:
        profile = self._session.profile
        return [list(model.recentre_deg) for _, model in sorted(profile.eyes.items())] if profile else []

    def _notes(self, gazer_label: str) -> List[Note]:
        session, reports = self._session, sorted(self._session.eye_reports.items())
        detector = "eyetrack_vr" if any(report["running"] for _, report in reports) else "stock"
        notes = [
            (session.message, RED),
            (f"Detector: {detector}.  Gazer: {gazer_label or 'none'}.  Eyes: {session.settings.eyes}.", WHITE),
        ]
        for eye_id, report in reports:
            notes += [(f"{EYE_NAMES[eye_id].title()}: {words}", colour) for words, colour in eye_notes(report)]
        if session.validation:
            figures = "accuracy {accuracy_deg:.2f}°, precision {rms_s2s_deg:.2f}° RMS, loss {loss_pct:.1f}%"
            notes.append((f"Validation: {figures.format_map(session.validation.overall[COMBINED]._asdict())}", WHITE))
        if session.calibration:
            notes.append((f"Calibration: {session.calibration.report.error_deg:.2f}° with each target left out", WHITE))
            notes += [(warning, YELLOW) for warning in session.calibration.report.warnings]
        return notes
