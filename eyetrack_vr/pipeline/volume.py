"""The scene-volume estimators on Pupil's datums: ours or pye3d's."""

from datetime import datetime, timezone
from typing import Iterable, Optional, Sequence

import numpy as np

from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.volume.calibration import VolumeFit, calibrate
from eyetrack_vr.gaze.volume.model import Method, VolumeModel
from eyetrack_vr.gaze.volume.params import from_params, to_params
from eyetrack_vr.gaze.volume.tracker import VolumeTracker
from eyetrack_vr.gaze.volume.types import EyeSample
from eyetrack_vr.pipeline.mappers import Mapper, PairedMapper
from eyetrack_vr.pipeline.methods import BOTH_EYES, METHODS_BY_WORD, VOLUME_FORMAT, Calibration
from eyetrack_vr.protocol import Message, Received
from eyetrack_vr.protocol.gaze_datums import VOLUME_FIELDS, gaze_datum
from eyetrack_vr.protocol.pupil_datums import DATUM_VERSION, is_3d
from eyetrack_vr.protocol.runs import Run


def _sample(datum: Received) -> EyeSample:
    reading = np.array([*datum["norm_pos"], *datum["circle_3d"]["normal"]], float)
    return EyeSample(datum["id"], datum["timestamp"], datum["confidence"], reading)


class VolumeCalibration(Calibration):
    def __init__(self, fit: VolumeFit, name: str, created: str) -> None:
        self.method, self.name, self.created = METHODS_BY_WORD[fit.model.method.value], name, created
        self.report, self.eye_ids, self._fit = fit.report, tuple(sorted(fit.model.sights)), fit

    def mapper(self, eye_ids: Iterable[int] = BOTH_EYES, *, check_wearer: bool = True) -> Mapper:
        return VolumeMapper(self._fit.model, eye_ids, self.name)

    def params(self, eye_ids: Iterable[int] = BOTH_EYES) -> Message:
        return {**self.to_dict(), "eye_ids": list(eye_ids)}

    def to_dict(self) -> Message:
        return {"format": VOLUME_FORMAT, "name": self.name, "created": self.created, **to_params(self._fit)}

    def named(self, name: str) -> Calibration:
        return VolumeCalibration(self._fit, name, self.created)


def fit_volume(run: Run, estimator: str, name: str) -> Calibration:
    samples, eyes_mm = [_sample(datum) for datum in run.pupil_datums if is_3d(datum)], run.unity_eyes_headset_mm
    fit = calibrate(Method(estimator), run.references, samples, unity_eyes_headset_mm=eyes_mm, aspect=run.aspect)
    return VolumeCalibration(fit, name, datetime.now(timezone.utc).isoformat(timespec="milliseconds"))


def load_volume(params: Received) -> Calibration:
    """Params of version 1 have neither name nor time."""
    return VolumeCalibration(from_params(params), str(params.get("name", "")), str(params.get("created", "")))


class VolumeMapper(PairedMapper):
    def __init__(self, model: VolumeModel, eye_ids: Iterable[int] = BOTH_EYES, name: str = "") -> None:
        eye_ids = set(model.sights) & set(eye_ids)
        if not eye_ids:
            raise InputError("The chosen eye is not in this calibration.")
        super().__init__(eye_ids)
        self._tracker, self._name = VolumeTracker(model), name

    def map_pair(self, timestamp_s: float, datums: Sequence[Received]) -> Optional[Message]:
        gaze = self._tracker.gaze(timestamp_s, [_sample(datum) for datum in datums])
        if gaze is None:
            return None
        used = [datum for datum in datums if datum["id"] in gaze.rays]  # Player tells the eye from these
        datum = gaze_datum(timestamp_s, gaze.confidence, gaze.point_mm, gaze.rays, used, self.project)
        datum[VOLUME_FIELDS] = {
            "version": DATUM_VERSION,
            "profile": self._name,
            "sd_deg": gaze.sd_deg,
            "distance_interval_mm": gaze.distance_interval_mm,
        }
        return datum
