"""The pupil detector, which Pupil starts by itself in each eye process."""

import logging
import time
from pathlib import Path
from typing import Any, Dict, Optional

from pupil_detector_plugins.detector_base_plugin import EVENT_KEY, PupilDetectorPlugin
from pyglui import ui

from eyetrack_vr.calibration.profile import profile_from_dict
from eyetrack_vr.capture import stock_gazers
from eyetrack_vr.capture.detection import Choice, Detection
from eyetrack_vr.capture.drawing import LED_COLOURS, MARGIN, notes_box
from eyetrack_vr.capture.eye_view import eye_notes, features_drawing
from eyetrack_vr.capture.settings import in_use_marker, load_settings, own_folder
from eyetrack_vr.errors import InputError
from eyetrack_vr.optics.rig import rig_from_dict
from eyetrack_vr.protocol import OURS, Message, subjects

from .guard import guarded
from .lettering import window_units
from .painter import Painter
from .recorded import sole_profile

logger = logging.getLogger(__name__)

PYE3D = "Pye3DPlugin"
STOCK_DETECTORS = ("Detector2DPlugin", PYE3D)
REPORT_INTERVAL_S = 1.0


class CornealDetector(PupilDetectorPlugin):
    label = "eyetrack_vr"
    icon_chr = "VR"
    icon_size_delta = -8
    order = 0.05  # after the camera and before the stock detectors, which it mutes

    def __init__(self, g_pool: Any) -> None:
        super().__init__(g_pool)
        # Player feeds frames as fast as the loop turns, and wants a result for each.
        self.detection = Detection(g_pool.eye_id, synchronous=g_pool.app == "player")
        self._report: Message = self.detection.report()
        self._next_report_s, self._muting = 0.0, False
        self._folder = own_folder(g_pool.user_dir)
        self._session_choice, self._for_stock_gazers, self._feeds_pye3d = Choice(False), False, False
        self._intrinsics: Any = None
        self._stated_focal_px: Optional[float] = None
        if g_pool.app == "player":
            self._configure_for_player()
        else:
            # Service has no menu in which to choose us, and Capture forgets the choice when it crashes.
            if g_pool.app == "service" or in_use_marker(self._folder).exists():
                self.notify_all({"subject": "start_plugin", "name": "HeadsetChoreography"})
            self.notify_all({"subject": subjects.EYE_READY})
            self._for_stock_gazers = stock_gazers.is_chosen(self._folder)
            self._configure()

    @property
    def pupil_detector(self) -> "CornealDetector":
        return self

    def get_properties(self) -> Dict[str, Any]:
        return {}

    @classmethod
    def parse_pretty_class_name(cls) -> str:
        return "eyetrack_vr Detector"

    @guarded
    def recent_events(self, events: Dict[str, Any]) -> None:
        running = self.detection.running
        if running or self._muting:
            self._muting = running
            stock_enabled = self.enabled and not running
            for plugin in self.g_pool.plugins:  # both at once: pye3d crashes without the 2D detector
                if type(plugin).__name__ in STOCK_DETECTORS and plugin.enabled != stock_enabled:
                    plugin.enabled = stock_enabled
        frame = events.get("frame")
        if frame and running and self.enabled:
            datums = self.detection.on_frame(frame.gray, float(frame.timestamp), self._focal_px())
            if self._feeds_pye3d:
                pye3d = next((plugin for plugin in self.g_pool.plugins if type(plugin).__name__ == PYE3D), None)
                datums = stock_gazers.with_pye3d(datums, pye3d, frame)
            events[EVENT_KEY] = [*events.get(EVENT_KEY, ()), *datums]
        if time.monotonic() >= self._next_report_s:
            self._publish_report()

    @guarded
    def on_notify(self, notification: Message) -> None:
        if notification["subject"] == subjects.EYE_CONFIGURE:
            profile, rig = notification["profile"], notification["rigs"].get(str(self.g_pool.eye_id))
            network = notification["provider"], notification["weights"]
            calibration = profile and profile_from_dict(profile), rig and rig_from_dict(rig)
            self._session_choice = Choice(notification["on"], *network, *calibration)
            self._configure()
        elif notification["subject"] == subjects.DETECT_FOR_STOCK_GAZERS and self.g_pool.app != "player":
            if not isinstance(notification.get("on"), bool):
                self.notify_all({"subject": subjects.ERROR, "reason": "on must be true or false"})
                return
            self._for_stock_gazers = notification["on"]
            self._configure()
            stock_gazers.choose(self._folder, self._for_stock_gazers)
        else:
            super().on_notify(notification)

    def cleanup(self) -> None:
        self.detection.stop()

    def init_ui(self) -> None:
        super().init_ui()
        self._painter = Painter()
        self.menu.label = self.pretty_class_name
        where = "the eyetrack_vr gaze source" if self.g_pool.app == "player" else "the Calibration menu"
        self.menu.append(ui.Info_Text(f"Finds the pupil and each LED's glint. For our gazers, choose it in {where}."))
        if self.g_pool.app != "player":
            self.menu.append(
                ui.Switch(
                    "_for_stock_gazers",
                    self,
                    label="Use with Pupil's own calibrations",
                    setter=lambda on: self.notify_all({"subject": subjects.DETECT_FOR_STOCK_GAZERS, "on": bool(on)}),
                )
            )
            self.menu.append(ui.Info_Text("For both eyes. Calibrate again after you change it."))
        for led, colour in enumerate(LED_COLOURS):
            self.menu.append(ui.Color_Legend(colour[:3], f"LED {led}"))

    @guarded
    def gl_display(self) -> None:
        if self.detection.running and self.enabled and self.detection.latest:
            self._painter.paint(features_drawing(self.detection.latest.features))
        with window_units() as (width, _, scale):
            self._painter.paint(notes_box(eye_notes(self._report), (MARGIN, 60), width - 2 * MARGIN)[0], scale)

    @guarded
    def _configure(self) -> None:
        """Our own gazers come first. Without them, the detector runs only if it was chosen for Pupil's."""
        choice = self._session_choice
        self._feeds_pye3d = self._for_stock_gazers and not choice.on
        if self._feeds_pye3d:
            settings = load_settings(self._folder)
            choice = Choice(True, settings.provider, settings.weights)
        self.detection.configure(choice)

    def _focal_px(self) -> Optional[float]:
        intrinsics = self.g_pool.capture.intrinsics
        if intrinsics is not self._intrinsics:
            known = intrinsics is not None and intrinsics.cam_type != "dummy" and 0 < intrinsics.focal_length < 1e5
            self._intrinsics, self._stated_focal_px = intrinsics, float(intrinsics.focal_length) if known else None
        return self._stated_focal_px

    def _publish_report(self) -> None:
        self._next_report_s = time.monotonic() + REPORT_INTERVAL_S
        earlier, self._report = self._report, self.detection.report()
        if self._feeds_pye3d:
            self._report["advice"] = []  # it is about a headset's fit
        if self._report["problem"] not in ("", earlier["problem"]):
            logger.error(self._report["problem"])
        if any(report["running"] or report["problem"] for report in (earlier, self._report)):
            self.notify_all(dict(self._report))

    @guarded
    def _configure_for_player(self) -> None:
        try:
            settings = load_settings(self._folder)
        except InputError as error:
            self.detection.problem = f"The stock detector is on: {error}"
            return
        on = settings.detector == OURS
        self.detection.configure(Choice(on, settings.provider, settings.weights, self._recorded_profile()))

    @guarded
    def _recorded_profile(self) -> Any:
        return sole_profile(str(Path(self.g_pool.capture.source_path).parent))
