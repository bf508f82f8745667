"""The gazers that need no glints. Recordings name them by class, so the names stay."""

import logging

from eyetrack_vr.gaze.volume.model import Method
from eyetrack_vr.pipeline.mappers import Mapper
from eyetrack_vr.pipeline.volume_mapper import VolumeMapper, fit_volume
from eyetrack_vr.protocol import Message, Received
from eyetrack_vr.protocol.runs import Run

from .headset_gazer import HeadsetGazer

logger = logging.getLogger(__name__)


class _VolumeGazer(HeadsetGazer):
    method: Method

    @classmethod
    def fit(cls, run: Run) -> Message:
        return fit_volume(cls.method, run)

    @classmethod
    def load(cls, params: Received) -> Mapper:
        return VolumeMapper(params)

    def set_params(self, params: Received) -> None:
        super().set_params(params)
        for warning in params["warnings"] if self.alive else ():
            logger.warning(warning)


class RegressionVolumeGazer(_VolumeGazer):
    label = "Scene volume: regression"
    description = "Gaussian processes on both pupils. It needs no glints. Calibrate again when the headset has moved."
    method = Method.REGRESSION


class GeometricVolumeGazer(_VolumeGazer):
    label = "Scene volume: geometric"
    description = (
        "The meeting point of both eyes' rays. It needs no glints. Calibrate again when the headset has moved."
    )
    method = Method.GEOMETRIC
