class CalibrationSetupNotification:
    @staticmethod
    def file_name():
        return "prerecorded_calibration_setup"


class CalibrationResultNotification:
    @staticmethod
    def file_name():
        return "prerecorded_calibration_result"
