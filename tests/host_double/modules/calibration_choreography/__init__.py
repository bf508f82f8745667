from gaze_mapping import GazerHMD3D
from plugin import Plugin

ChoreographyMode = object


class CalibrationChoreographyPlugin(Plugin):
    order, family, is_active = 0.3, "choreography", False

    def __init__(self, g_pool, selected_gazer_class_name=None):
        super().__init__(g_pool)
        self.selected_gazer_class = GazerHMD3D

    def _update_gazer_description_ui_text(self): ...


class ScreenMarkerChoreographyPlugin(CalibrationChoreographyPlugin):
    pass
