"""Stands in for the plugins when they cannot be imported, so it imports nothing of ours."""

import textwrap
from typing import Any, List

from calibration_choreography import CalibrationChoreographyPlugin
from calibration_choreography.hmd_plugin import HMD3DChoreographyPlugin
from OpenGL import GL
from pupil_detector_plugins.detector_base_plugin import PupilDetectorPlugin

from .lettering import Lettering, window_units

REMEDY = "The stock detector and gazer are on. Install eyetrack_vr again; `eyetrack-vr doctor` checks the installation."


def notices(error: Exception) -> List[type]:
    lines = textwrap.wrap(f"eyetrack_vr cannot be loaded: {error}. {REMEDY}", 55)

    class Notice:
        lettering = None

        def gl_display(self) -> None:
            self.lettering = self.lettering or Lettering()
            with window_units() as (_, _, scale):
                GL.glColor4f(0.0, 0.0, 0.0, 0.8)
                GL.glRectf(12 * scale, 132 * scale, 460 * scale, (148 + 19 * len(lines)) * scale)
                for row, line in enumerate(lines):
                    self.lettering.write((20, 140 + 19 * row), line, (1.0, 0.42, 0.1, 1.0), scale)

    class BrokenDetector(Notice, PupilDetectorPlugin):
        def init_ui(self) -> None: ...
        def deinit_ui(self) -> None: ...
        def recent_events(self, events: Any) -> None: ...
        def on_notify(self, notification: Any) -> None: ...

    # Under the real one's name, so that Pupil starts it for users who had chosen that.
    class HeadsetChoreography(Notice, HMD3DChoreographyPlugin):
        label = "eyetrack_vr (cannot be loaded)"
        is_user_selectable = is_session_persistent = True

        def __init__(self, g_pool: Any, **_: Any) -> None:
            super().__init__(g_pool)
            g_pool.plugin_by_name[HMD3DChoreographyPlugin.__name__] = type(self)  # or Unity would replace the notice

        def get_init_dict(self) -> Any:
            return {}

        def cleanup(self) -> None:
            self.g_pool.plugin_by_name[HMD3DChoreographyPlugin.__name__] = HMD3DChoreographyPlugin
            CalibrationChoreographyPlugin.cleanup(self)

    return [BrokenDetector, HeadsetChoreography]
