from pathlib import Path

from file_methods import save_object
from plugin import Plugin

REGISTERED = []


class CalibrationError(Exception):
    message = ""


class GazerBase(Plugin):
    family = "gazer"

    def __init_subclass__(cls):
        if cls.should_register():
            REGISTERED.append(cls)

    @classmethod
    def should_register(cls):
        return True

    def __init__(self, g_pool, calib_data=None, params=None, raise_calibration_error=False):
        super().__init__(g_pool)
        if calib_data is None:
            self.set_params(params)
        else:
            self._announce_calibration_setup(calib_data)
            try:
                self.fit_on_calib_data(calib_data)
            except CalibrationError as error:
                self.alive = False
                self._announce("calibration.failed", reason=error.message)
            else:
                self._announce("calibration.successful")
                self._announce_calibration_result(self.get_params())
        if self.alive:
            g_pool.active_gaze_mapping_plugin = self

    def _announce_calibration_setup(self, calib_data):
        self._announce("calibration.setup.v2", "prerecorded_calibration_setup", calib_data=calib_data)

    def _announce_calibration_result(self, params):
        self._announce("calibration.result.v2", "prerecorded_calibration_result", params=params)

    def _announce(self, subject, file_name=None, **fields):
        note = {"subject": subject, "gazer_class_name": type(self).__name__, "record": True, **fields}
        note["timestamp"] = self.g_pool.get_timestamp()
        if file_name:
            save_object(note, Path(self.g_pool.user_dir, file_name))
        self.notify_all(note)
