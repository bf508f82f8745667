"""The corneal-reflection gazer."""

from eyetrack_vr.pipeline.methods import CORNEAL
from eyetrack_vr.protocol import Message

from .headset_gazer import HeadsetGazer


class CornealGazer(HeadsetGazer):
    label = "Corneal reflections"
    description = "A model of each eye, tracked by its pupil and the LEDs' glints. It holds when the headset moves."
    method = CORNEAL

    def get_init_dict(self) -> Message:
        raise NotImplementedError("it comes back from the profile's file")  # Pupil's sign for "do not save"
