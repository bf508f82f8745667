"""The corneal-reflection gazer."""

from eyetrack_vr.capture.procedures import fit_profile
from eyetrack_vr.pipeline.mappers import CornealMapper, Mapper
from eyetrack_vr.protocol import Message, Received
from eyetrack_vr.protocol.params import read_params, write_params
from eyetrack_vr.protocol.runs import Run

from .headset_gazer import HeadsetGazer


class CornealGazer(HeadsetGazer):
    label = "Corneal reflections"
    description = "A model of each eye, tracked by its pupil and the LEDs' glints. It holds when the headset moves."

    @classmethod
    def fit(cls, run: Run) -> Message:
        return write_params(fit_profile(run, None, "post-hoc"))

    @classmethod
    def load(cls, params: Received) -> Mapper:
        return CornealMapper(*read_params(params))

    def get_init_dict(self) -> Message:
        raise NotImplementedError("it comes back from the profile's file")  # Pupil's sign for "do not save"
