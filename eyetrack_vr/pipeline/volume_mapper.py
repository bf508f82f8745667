"""The scene-volume estimators on Pupil's datums: ours or pye3d's."""

from typing import Optional, Sequence

import numpy as np

from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.volume.calibration import calibrate
from eyetrack_vr.gaze.volume.model import Method
from eyetrack_vr.gaze.volume.params import from_params, to_params
from eyetrack_vr.gaze.volume.tracker import VolumeTracker
from eyetrack_vr.gaze.volume.types import EyeSample
from eyetrack_vr.pipeline.mappers import PairedMapper
from eyetrack_vr.protocol import Message, Received
from eyetrack_vr.protocol.gaze_datums import gaze_datum
from eyetrack_vr.protocol.pupil_datums import DATUM_VERSION, is_3d
from eyetrack_vr.protocol.runs import Run

VOLUME_FIELDS = "eyetrack_vr_volume"


def _sample(datum: Received) -> EyeSample:
    reading = np.array([*datum["norm_pos"], *datum["circle_3d"]["normal"]], float)
    return EyeSample(datum["id"], datum["timestamp"], datum["confidence"], reading)


def fit_volume(method: Method, run: Run) -> Message:
    samples = [_sample(datum) for datum in run.pupil_datums if is_3d(datum)]
    return to_params(
        calibrate(method, run.references, samples, unity_eyes_headset_mm=run.unity_eyes_headset_mm, aspect=run.aspect)
    )


class VolumeMapper(PairedMapper):
    def __init__(self, params: Received) -> None:
        model = from_params(params).model
        eye_ids = set(model.sights) & set(params.get("eye_ids", model.sights))
        if not eye_ids:
            raise InputError("The chosen eye is not in this calibration.")
        super().__init__(eye_ids)
        self._tracker = VolumeTracker(model)

    def map_pair(self, timestamp_s: float, datums: Sequence[Received]) -> Optional[Message]:
        gaze = self._tracker.gaze(timestamp_s, [_sample(datum) for datum in datums])
        if gaze is None:
            return None
        used = [datum for datum in datums if datum["id"] in gaze.rays]  # Player tells the eye from these
        datum = gaze_datum(timestamp_s, gaze.confidence, gaze.point_mm, gaze.rays, used, self.project)
        datum[VOLUME_FIELDS] = {
            "version": DATUM_VERSION,
            "sd_deg": gaze.sd_deg,
            "distance_interval_mm": gaze.distance_interval_mm,
        }
        return datum
