from .gazer_base import REGISTERED, CalibrationError, GazerBase

__all__ = ["CalibrationError", "GazerHMD3D", "registered_gazer_classes"]


class GazerHMD3D(GazerBase):
    """It calibrates on anything and maps nothing."""

    def __init__(self, g_pool, eye_translations=None, **options):
        super().__init__(g_pool, **options)

    def fit_on_calib_data(self, calib_data): ...
    def set_params(self, params): ...

    def get_params(self):
        return {}

    def get_init_dict(self):
        return {"params": {}}

    def map_pupil_to_gaze(self, pupil_data):
        return []


def registered_gazer_classes():
    return list(REGISTERED)
