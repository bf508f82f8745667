"""Draws our panel in Capture's world window. It is a plugin of its own so as to be drawn last."""

import math
from typing import Any, Dict

from plugin import System_Plugin_Base

from eyetrack_vr.capture.dispatcher import Dispatcher
from eyetrack_vr.capture.drawing import Drawing
from eyetrack_vr.capture.world_view import WorldPanel

from .guard import guarded
from .lettering import window_units
from .painter import Painter

LAYOUT_INTERVAL_S = 0.05  # laying the panel out costs more than painting it


class HeadsetPanel(System_Plugin_Base):
    order = 0.85  # after Pupil's gaze marker

    def __init__(self, g_pool: Any, dispatcher: Dispatcher) -> None:
        super().__init__(g_pool)
        self._panel, self._painter = WorldPanel(dispatcher), Painter()
        self._drawing: Drawing = []
        self._next_layout_s = -math.inf

    @guarded
    def recent_events(self, events: Dict[str, Any]) -> None:
        self._panel.update(events.get("gaze", ()))

    @guarded
    def gl_display(self) -> None:
        label, menu = getattr(self.g_pool.active_gaze_mapping_plugin, "label", ""), self.g_pool.menubar
        with window_units() as (width, height, scale):
            # The menu's left edge, which the user can drag, is counted from the window's right.
            right = width if menu.collapsed else width - menu.configuration["size"][0] + menu.configuration["pos"][0]
            if self.g_pool.get_now() >= self._next_layout_s:
                self._next_layout_s = self.g_pool.get_now() + LAYOUT_INTERVAL_S
                self._drawing = self._panel.drawing(label, right, height)
            self._painter.paint(self._drawing, scale)
