"""A calibration as plain values, for Pupil's settings and recordings."""

from typing import Any, Dict, Mapping

import numpy as np

from eyetrack_vr.calibration.profile import report_from_dict, report_to_dict
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.volume.calibration import VolumeFit
from eyetrack_vr.gaze.volume.model import Method, VolumeModel
from eyetrack_vr.gaze.volume.report import volume_report
from eyetrack_vr.gaze.volume.types import EyePrior, TargetFixations, seen

VERSION = 2  # version 1 had `aspect` and `warnings` in place of `report`


def to_params(fit: VolumeFit) -> Dict[str, Any]:
    model = fit.model
    return {
        "version": VERSION,
        "method": model.method.value,
        "readings": [
            [reading.tolist() if seen(reading) else [None] * 5 for reading in pair] for pair in model.fixations.readings
        ],
        "targets_mm": model.fixations.targets_mm.tolist(),
        "eye_positions_mm": model.eye_prior.positions_mm.tolist(),
        "eye_sd_mm": float(model.eye_prior.sd_mm),
        "report": report_to_dict(fit.report),
    }


def from_params(params: Mapping[str, Any]) -> VolumeFit:
    if params.get("version") not in (1, VERSION):
        raise InputError(f"This scene-volume calibration has version {params.get('version')}. Update eyetrack_vr.")
    try:
        targets_mm = np.asarray_chkfinite(params["targets_mm"], float).reshape(-1, 3)
        fixations = TargetFixations(np.array(params["readings"], float).reshape(len(targets_mm), 2, 5), targets_mm)
        eye_prior = EyePrior(np.array(params["eye_positions_mm"], float).reshape(2, 3), float(params["eye_sd_mm"]))
        model = VolumeModel(Method(params["method"]), fixations, eye_prior)
        if params["version"] == 1:
            return VolumeFit(model, volume_report(model, float(params["aspect"]), params["warnings"]))
        return VolumeFit(model, report_from_dict(params["report"]))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"This scene-volume calibration is damaged ({error}). Calibrate again.") from error
