from gaze_mapping import GazerHMD3D
from plugin import Plugin

ChoreographyMode = object


class CalibrationChoreographyPlugin(Plugin):
    order, family, is_active = 0.3, "choreography", False

    def __init__(self, g_pool, selected_gazer_class_name=None):
        super().__init__(g_pool)
        self.selected_gazer_class = GazerHMD3D

    def _update_gazer_description_ui_text(self): ...


class HMD3DChoreographyPlugin(CalibrationChoreographyPlugin):
    def on_notify(self, notification):
        if notification["subject"] == "calibration.should_start":
            self.is_active = True
        elif notification["subject"] == "calibration.should_stop" and self.is_active:
            self.is_active = False
            calib_data = {"ref_list": [], "pupil_list": []}
            name = self.selected_gazer_class.__name__
            self.notify_all({"subject": "start_plugin", "name": name, "args": {"calib_data": calib_data}})


class ScreenMarkerChoreographyPlugin(CalibrationChoreographyPlugin):
    pass
