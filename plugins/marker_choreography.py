"""Calibration in the room, on an AprilTag that the world camera sees. It takes one target on each trigger."""

import logging
from collections import deque
from typing import Any, Deque, Dict, List

import glfw
from calibration_choreography import CalibrationChoreographyPlugin, ChoreographyMode
from pyglui import ui

from eyetrack_vr.calibration.targets import Reference
from eyetrack_vr.capture.drawing import GREEN, ORANGE, WHITE, Dots, Line, Note, notes_box
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.volume.marker import SAMPLES_PER_TARGET, MarkerSession
from eyetrack_vr.gaze.volume.types import MIN_TARGETS
from eyetrack_vr.protocol import Message, Received, subjects
from eyetrack_vr.protocol.pupil_datums import is_3d
from eyetrack_vr.protocol.runs import read_run, write_references

from .guard import guarded
from .headset_gazer import projection
from .lettering import window_units
from .marker_finder import FAMILY, NO_FRAMES, MarkerFinder
from .painter import Painter
from .volume_gazers import GeometricVolumeGazer, RegressionVolumeGazer

logger = logging.getLogger(__name__)

SAMPLE, REDO, PROGRESS = "eyetrack_vr.marker.sample", "eyetrack_vr.marker.redo", "eyetrack_vr.marker.progress"
# A presenter's clicker sends the page keys.
KEYS = {glfw.KEY_SPACE: SAMPLE, glfw.KEY_PAGE_DOWN: SAMPLE, glfw.KEY_BACKSPACE: REDO, glfw.KEY_PAGE_UP: REDO}
DEFAULT_SIDE_MM, SIDE_RANGE_MM = 100.0, (10.0, 2000.0)
CAMERAS_APART_S = 1.0


class MarkerChoreography(CalibrationChoreographyPlugin):
    label = "Scene volume (marker)"

    def __init__(self, g_pool: Any, side_mm: float = DEFAULT_SIDE_MM, **kwargs: Any) -> None:
        super().__init__(g_pool, **kwargs)
        self.side_mm = DEFAULT_SIDE_MM
        self._set_side(side_mm)
        self._session, self._finder, self._sighting = MarkerSession(), MarkerFinder(), NO_FRAMES
        self._undecided: Deque[Received] = deque()  # pupil datums whose world frames may be still to come
        self._progress: Message = {}

    @classmethod
    def supported_gazer_classes(cls) -> List[type]:
        return [RegressionVolumeGazer, GeometricVolumeGazer]

    @classmethod
    def default_selected_gazer_class(cls) -> type:
        return RegressionVolumeGazer

    @classmethod
    def _choreography_description_text(cls) -> str:
        return (
            f"Press C and show one {FAMILY} AprilTag. The wearer looks at its centre and presses Space. "
            "Repeat across the view and at three or more distances, then press C again. Backspace takes a target back."
        )

    def _init_custom_menu_ui_elements(self) -> List[Any]:
        return [
            ui.Text_Input("side_mm", self, label="Black square's side, mm", setter=self._set_side),
            ui.Button("Take a target", lambda: self.notify_all({"subject": SAMPLE})),
            ui.Button("Redo the last target", lambda: self.notify_all({"subject": REDO})),
        ]

    def get_init_dict(self) -> Message:
        return {"side_mm": self.side_mm, "selected_gazer_class_name": self.selected_gazer_class.__name__}

    def init_ui(self) -> None:
        super().init_ui()
        self._painter = Painter()

    @guarded
    def on_key(self, key: int, scancode: int, action: int, mods: int) -> bool:
        if self.is_active and key in KEYS and action == glfw.PRESS:
            self.notify_all({"subject": KEYS[key]})
            return True
        return False

    @guarded
    def on_notify(self, notification: Message) -> None:
        if self.is_active and notification["subject"] == SAMPLE:
            self._session.trigger()
        elif self.is_active and notification["subject"] == REDO:
            self._session.redo()
        else:
            super().on_notify(notification)

    @guarded
    def recent_events(self, events: Dict[str, Any]) -> None:
        super().recent_events(events)
        if not self.is_active:
            return
        frame = events.get("frame")
        if frame:
            self._sighting = self._finder.find(
                frame, events.get("depth_frame"), self.g_pool.capture.intrinsics, self.side_mm
            )
            self._session.add_frame(float(frame.timestamp), self._sighting.position_camera_mm)
        self._undecided.extend(filter(is_3d, events.get("pupil", ())))
        self._keep_pupils(wait_s=CAMERAS_APART_S)
        self._publish_progress()

    @guarded
    def gl_display(self) -> None:
        if not self.is_active:
            return
        if self._sighting.corners_px is not None:
            corners_px, colour = self._sighting.corners_px, WHITE if self._session.samples is None else GREEN
            outline = Line(corners_px[[0, 1, 2, 3, 0]].tolist(), ORANGE)
            self._painter.paint([outline, Dots([corners_px.mean(axis=0).tolist()], colour, 12)])
        with window_units() as (_, _, scale):
            self._painter.paint(notes_box(self._notes(), (130, 60), 400)[0], scale)

    def on_choreography_started(self, mode: ChoreographyMode) -> None:
        self._session, self._sighting, self._progress = MarkerSession(), NO_FRAMES, {}
        super().on_choreography_started(mode)

    def _perform_stop(self) -> None:
        self._keep_pupils(wait_s=-float("inf"))
        self.ref_list = self._references()
        super()._perform_stop()

    def on_choreography_successfull(self, mode: ChoreographyMode, pupil_list: List[Any], ref_list: List[Any]) -> None:
        if not self.alive:  # another choreography was chosen halfway
            return
        if mode == ChoreographyMode.CALIBRATION:
            self._calibrate({"ref_list": ref_list, "pupil_list": pupil_list, "aspect": 1.0})
        elif ref_list and self.g_pool.active_gaze_mapping_plugin:
            super().on_choreography_successfull(mode, pupil_list, ref_list)

    def _calibrate(self, calib_data: Message) -> None:
        """Starts the gazer if a trial fit succeeds.

        Pupil removes the gazer in use before it fits the next, so make sure first that the fit succeeds.
        """
        gazer, count = self.selected_gazer_class, len(self._session.targets)
        try:
            if count < MIN_TARGETS:
                raise InputError(f"Take at least {MIN_TARGETS} targets, not {count}: show the marker and press Space.")
            gazer.method.fit(read_run(calib_data), "")
        except InputError as error:
            logger.error(str(error))
            failure = {"reason": str(error), "gazer_class_name": gazer.__name__, "record": True}
            self.notify_all({"subject": subjects.FAILED, "timestamp": self.g_pool.get_timestamp(), **failure})
        else:
            self._start_plugin(gazer, calib_data=calib_data)

    def _set_side(self, side_mm: float) -> None:
        if isinstance(side_mm, (int, float)) and SIDE_RANGE_MM[0] <= side_mm <= SIDE_RANGE_MM[1]:
            self.side_mm = float(side_mm)
        else:
            logger.error(f"The marker's side must be from {SIDE_RANGE_MM[0]:g} to {SIDE_RANGE_MM[1]:g} mm.")

    def _keep_pupils(self, wait_s: float) -> None:
        """Keeps only the pupil data of the targets.

        A long calibration is mostly pauses, whose pupil data would only fill the memory.
        """
        while self._undecided and abs(self._undecided[-1]["timestamp"] - self._undecided[0]["timestamp"]) > wait_s:
            datum = self._undecided.popleft()
            if self._session.covers(datum["timestamp"]):
                self.pupil_list.append(datum)

    def _references(self) -> List[Message]:
        """As hmd-eyes would send them, with the place in the frame that Pupil's accuracy figure needs."""
        references: List[Message] = []
        for timestamps_s, position_mm in self._session.targets:
            norm_pos = projection(self.g_pool.capture.intrinsics)(position_mm.tolist())
            samples = write_references([Reference(time_s, position_mm.tolist()) for time_s in timestamps_s])
            references += [{**sample, "norm_pos": norm_pos} for sample in samples]
        return references

    def _publish_progress(self) -> None:
        session = self._session
        progress = {
            "targets": len(session.targets),
            "ready": session.samples is None and session.position_camera_mm is not None,
            "sampling": session.samples is not None,
            "spoiled": session.spoiled,
            "marker": self._sighting.note,
        }
        if progress != self._progress:
            self._progress = progress
            self.notify_all({"subject": PROGRESS, **progress})

    def _notes(self) -> List[Note]:
        session, position_mm = self._session, self._sighting.position_camera_mm
        notes = [(f"Targets taken: {len(session.targets)}", WHITE)]
        if position_mm is None:
            notes.append((self._sighting.note, ORANGE))
        else:
            notes.append((f"Marker at {position_mm[2] / 1000:.2f} m, {self._sighting.note}", WHITE))
        if session.samples is not None:
            return [*notes, (f"Keep looking: {len(session.samples)} of {SAMPLES_PER_TARGET}", GREEN)]
        if session.spoiled:
            notes.append(("The marker moved or was lost. Take that target again.", ORANGE))
        return [*notes, ("Space takes a target, Backspace takes one back, C ends.", WHITE)]
