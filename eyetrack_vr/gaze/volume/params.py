"""A calibration as plain values, for Pupil's settings and recordings."""

from typing import Any, Dict, Mapping

import numpy as np

from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.volume.calibration import VolumeCalibration
from eyetrack_vr.gaze.volume.model import Method, VolumeModel
from eyetrack_vr.gaze.volume.types import EyePrior, TargetFixations

VERSION = 1


def to_params(calibration: VolumeCalibration) -> Dict[str, Any]:
    model = calibration.model
    return {
        "version": VERSION,
        "method": model.method.value,
        "readings": model.fixations.readings.tolist(),
        "targets_mm": model.fixations.targets_mm.tolist(),
        "eye_positions_mm": model.eye_prior.positions_mm.tolist(),
        "eye_sd_mm": float(model.eye_prior.sd_mm),
        "aspect": float(calibration.aspect),
        "warnings": calibration.warnings,
    }


def from_params(params: Mapping[str, Any]) -> VolumeCalibration:
    if params.get("version") != VERSION:
        raise InputError(f"This scene-volume calibration has version {params.get('version')}, not {VERSION}.")
    try:
        targets_mm = np.asarray_chkfinite(params["targets_mm"], float).reshape(-1, 3)
        fixations = TargetFixations(np.array(params["readings"], float).reshape(len(targets_mm), 2, 5), targets_mm)
        eye_prior = EyePrior(np.array(params["eye_positions_mm"], float).reshape(2, 3), float(params["eye_sd_mm"]))
        model = VolumeModel(Method(params["method"]), fixations, eye_prior)
        return VolumeCalibration(model, float(params["aspect"]), list(params["warnings"]))
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"This scene-volume calibration is damaged ({error}). Calibrate again.") from error
