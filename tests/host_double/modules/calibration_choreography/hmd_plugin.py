from . import CalibrationChoreographyPlugin


class HMD3DChoreographyPlugin(CalibrationChoreographyPlugin):
    def on_notify(self, notification):
        if notification["subject"] == "calibration.should_start":
            self.is_active = True
        elif notification["subject"] == "calibration.should_stop" and self.is_active:
            self.is_active = False
            calib_data = {"ref_list": [], "pupil_list": []}
            name = self.selected_gazer_class.__name__
            self.notify_all({"subject": "start_plugin", "name": name, "args": {"calib_data": calib_data}})
