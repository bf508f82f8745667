"""The gazers that need no glints. Recordings name them by class, so the names stay."""

from eyetrack_vr.pipeline.methods import METHODS
from eyetrack_vr.protocol.params import GEOMETRIC_GAZER, REGRESSION_GAZER

from .headset_gazer import HeadsetGazer


class RegressionVolumeGazer(HeadsetGazer):
    label = "Scene volume: regression"
    description = "Gaussian processes on both pupils. It needs no glints. Calibrate again when the headset has moved."
    method = METHODS[REGRESSION_GAZER]


class GeometricVolumeGazer(HeadsetGazer):
    label = "Scene volume: geometric"
    description = (
        "The meeting point of both eyes' rays. It needs no glints. Calibrate again when the headset has moved."
    )
    method = METHODS[GEOMETRIC_GAZER]
