"""The entry in the Calibration menu. While it is chosen, it answers to the name that Unity asks for."""

from typing import Any, List, Optional

from calibration_choreography import CalibrationChoreographyPlugin
from calibration_choreography.hmd_plugin import HMD3DChoreographyPlugin
from gaze_mapping import GazerHMD3D

from eyetrack_vr.protocol import Message, subjects

from .control import HeadsetControl
from .guard import guarded
from .pupil_host import our_gazers

NAME_IN_UNITY = HMD3DChoreographyPlugin.__name__
RUN_SUBJECTS = (subjects.SHOULD_START, subjects.ADD_REF_DATA, subjects.SHOULD_STOP)


class HeadsetChoreography(HMD3DChoreographyPlugin):
    label = "eyetrack_vr (Unity)"
    is_user_selectable = is_session_persistent = True
    _menu_was_open = False  # that of the last instance

    def __init__(self, g_pool: Any, **_: Any) -> None:
        self._control: Optional[HeadsetControl] = None
        super().__init__(g_pool)
        g_pool.plugin_by_name[NAME_IN_UNITY] = type(self)
        self._control = _find_control(g_pool)
        self._replaces_itself, self._control.orphaned = self._control.orphaned, False

    @classmethod
    def supported_gazer_classes(cls) -> List[type]:
        return [*our_gazers().values(), GazerHMD3D]

    @classmethod
    def _choreography_description_text(cls) -> str:
        return "Start the calibration from Unity, with hmd-eyes as it is. HMD 3D is the stock gazer and detector."

    @property
    def selected_gazer_class(self) -> type:
        chosen = self._control.session.settings.gazer if self._control else ""
        return our_gazers().get(chosen, GazerHMD3D)

    @selected_gazer_class.setter
    def selected_gazer_class(self, gazer: type) -> None:
        if self._control:  # the base class also sets it, before there is a session
            self._control.host.send(subjects.SET, gazer=gazer.__name__)

    def get_init_dict(self) -> Message:
        return {}

    def init_ui(self) -> None:
        """Leaves the menus as they are when Unity starts it anew. Pupil opens the menu of every plugin that starts."""
        bar = self.g_pool.menubar
        before = [(menu, menu.collapsed) for menu in (bar, *bar.elements)]
        super().init_ui()
        if self._replaces_itself and not HeadsetChoreography._menu_was_open:
            for menu, collapsed in (*before, (self.menu, True)):
                menu.collapsed = collapsed

    def deinit_ui(self) -> None:
        HeadsetChoreography._menu_was_open = not self.menu.collapsed
        super().deinit_ui()

    def cleanup(self) -> None:
        self.g_pool.plugin_by_name[NAME_IN_UNITY] = HMD3DChoreographyPlugin
        if self._control:
            self._control.orphaned = True
        CalibrationChoreographyPlugin.cleanup(self)  # the parent's would take us off the menu

    @guarded
    def on_notify(self, notification: Message) -> None:
        subject = notification["subject"]
        if subject == subjects.STATUS:
            self._update_gazer_description_ui_text()
        elif subject in RUN_SUBJECTS and self._control:
            dispatcher = self._control.dispatcher
            if self.is_active or (subject == subjects.SHOULD_START and not dispatcher.takes_run(notification)):
                super().on_notify(notification)
            else:
                dispatcher.on_run_message(notification)


def _find_control(g_pool: Any) -> HeadsetControl:
    if not any(isinstance(plugin, HeadsetControl) and plugin.alive for plugin in g_pool.plugins):
        g_pool.plugins.add(HeadsetControl)
    return next(plugin for plugin in g_pool.plugins if isinstance(plugin, HeadsetControl))
