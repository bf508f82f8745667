"""Holds the session for as long as our choreography is chosen, which Unity replaces before every calibration."""

from typing import Any, Dict

from plugin import System_Plugin_Base

from eyetrack_vr.capture.clock_marks import ClockMarks
from eyetrack_vr.capture.dispatcher import Dispatcher
from eyetrack_vr.capture.session import CaptureSession
from eyetrack_vr.capture.settings import own_folder
from eyetrack_vr.errors import InputError
from eyetrack_vr.protocol import Message, subjects

from .guard import guarded
from .last_annotations import record_waiting_annotations
from .menus import fill_control_menu
from .panel import HeadsetPanel
from .pupil_host import PupilHost, our_gazers


class HeadsetControl(System_Plugin_Base):
    icon_chr = "VR"
    icon_size_delta = -8
    order = 0.35  # after the choreography, and before the gazers that it adds to the list
    alive: bool

    def __init__(self, g_pool: Any) -> None:
        super().__init__(g_pool)
        self.host = PupilHost(g_pool)
        self.session = CaptureSession(self.host, own_folder(g_pool.user_dir))
        self.dispatcher, self.orphaned = Dispatcher(self.session), False
        self._clock_marks, self._first_turn = ClockMarks(self.host), True

    @classmethod
    def parse_pretty_class_name(cls) -> str:
        return "eyetrack_vr"

    def get_init_dict(self) -> Message:
        raise NotImplementedError("the choreography starts it")  # Pupil's sign for "do not save"

    @guarded
    def on_notify(self, notification: Message) -> None:
        if notification["subject"] == subjects.RESULT and notification["gazer_class_name"] in our_gazers():
            self.host.spare_accuracy_visualizer()
        if notification["subject"] == "recording.should_stop":
            record_waiting_annotations(self.g_pool)
        if self._is_wanted():
            try:
                self.dispatcher.on_notify(notification)
            except InputError as error:
                self.session.complain(error)

    @guarded
    def recent_events(self, events: Dict[str, Any]) -> None:
        if self._is_wanted():
            self.dispatcher.on_datums(events.get("pupil", ()), events.get("gaze", ()))
            self._clock_marks.poll()

    @guarded
    def on_drop(self, paths: Any) -> bool:
        weights = [path for path in paths if path.lower().endswith(".onnx")]
        if weights:
            self.session.change({"weights": weights[0]})
        return bool(weights)

    @guarded
    def cleanup(self) -> None:
        self.session.close()

    def init_ui(self) -> None:
        self.add_menu()
        self.menu.label, self.menu_icon.order = self.pretty_class_name, 0.31
        fill_control_menu(self.menu, self.session)
        self.g_pool.plugins.add(HeadsetPanel, {"dispatcher": self.dispatcher})

    def deinit_ui(self) -> None:
        self.remove_menu()
        for plugin in self.g_pool.plugins:
            if isinstance(plugin, HeadsetPanel):
                plugin.alive = False

    def _is_wanted(self) -> bool:
        if self._first_turn:
            self._first_turn = False
            self.host.restore_gazer()
        if self.alive and self.orphaned:
            self.alive = False
            if self.session.settings.uses_our_detector():
                self.host.deactivate()  # the stock detectors come back, and it was not fitted to their data
        return self.alive
