"""One person's calibration, and its plain form for JSON and msgpack."""

import math
from typing import Any, Dict, List, Mapping, NamedTuple, Optional

import numpy as np

from eyetrack_vr.calibration.baseline import WearerBaseline, baseline_from_dict, baseline_to_dict
from eyetrack_vr.calibration.model import EyeModel, Noise
from eyetrack_vr.errors import InputError
from eyetrack_vr.optics.camera import EYE_NAMES, Camera
from eyetrack_vr.optics.display import Display
from eyetrack_vr.optics.eye import ANATOMY_SPREAD, Anatomy
from eyetrack_vr.optics.mounting import mounting_of
from eyetrack_vr.optics.rig import rig_from_dict, rig_to_dict

FORMAT, VERSION = "eyetrack_vr.profile", 2  # version 1 has no spectacles and no mirrored cameras
DEFAULT_NAME = "default"
IMPOSSIBLE_ANATOMY_SDS = 20
IMPOSSIBLE_DIOPTRES = 30.0


class TargetReport(NamedTuple):
    position_headset_mm: List[float]  # the aspect undone
    misses_deg: Dict[int, List[float]]  # by eye, rightwards and downwards, when this target is left out of the fit
    dropped_eyes: List[int]


class Report(NamedTuple):
    error_deg: float  # leave-one-target-out, the mean of the eyes
    poor: bool
    aspect: float
    targets: List[TargetReport]
    warnings: List[str]


class Profile(NamedTuple):
    name: str
    created: str  # ISO 8601
    eyes: Dict[int, EyeModel]
    report: Report
    baseline: Optional[WearerBaseline] = None  # files of version 1 may have none


def profile_to_dict(profile: Profile) -> Dict[str, Any]:
    return {
        "format": FORMAT,
        "version": VERSION,
        "name": profile.name,
        "created": profile.created,
        "eyes": {str(eye_id): _model_to_dict(model) for eye_id, model in profile.eyes.items()},
        "report": report_to_dict(profile.report),
        "baseline": baseline_to_dict(profile.baseline),
    }


def report_to_dict(report: Report) -> Dict[str, Any]:
    targets = [
        {**target._asdict(), "misses_deg": {str(eye_id): miss for eye_id, miss in target.misses_deg.items()}}
        for target in report.targets
    ]
    return {**report._asdict(), "targets": targets}


def profile_from_dict(fields: Any) -> Profile:
    if not hasattr(fields, "get") or fields.get("format") != FORMAT:
        raise InputError("it is not an eyetrack_vr profile")
    if fields.get("version") not in (1, VERSION):
        raise InputError(
            f"its version is {fields.get('version')!r} and this release reads up to {VERSION}: update eyetrack_vr"
        )
    try:
        eyes = {int(eye_id): _model_from_dict(int(eye_id), model) for eye_id, model in fields["eyes"].items()}
        if not eyes or not set(eyes) <= set(EYE_NAMES):
            raise ValueError("it must hold eye 0, eye 1 or both")
        report, baseline = report_from_dict(fields["report"]), baseline_from_dict(fields.get("baseline", None))
        return Profile(str(fields["name"]), str(fields["created"]), eyes, report, baseline)
    except KeyError as error:
        raise InputError(f"it is damaged: {error} is missing") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise InputError(f"it is damaged: {error}") from error


def _model_to_dict(model: EyeModel) -> Dict[str, Any]:
    return {
        "rig": rig_to_dict(model.rig),
        "size_px": list(model.camera.size_px),
        "focal_px": float(model.camera.focal_px),
        "stated_focal_px": model.stated_focal_px,
        "anatomy": {name: float(value) for name, value in model.anatomy._asdict().items()},
        "unity_eye_headset_mm": model.display.unity_eye_headset_mm.tolist(),
        "rotation_centre_mm": model.rotation_centre_mm.tolist(),
        "noise": dict(model.noise._asdict()),
        "error_deg": model.error_deg,
        "recentre_deg": list(model.recentre_deg),
        "spectacles_dioptres": float(model.spectacles_dioptres),
        "up_logit": model.up_logit,
        "mounting": mounting_of(model.rig).to_dict(),  # for the reader; it follows from the rig
    }


def _model_from_dict(eye_id: int, fields: Mapping[str, Any]) -> EyeModel:
    rig = rig_from_dict(fields["rig"])
    anatomy = Anatomy(*_numbers([fields["anatomy"][name] for name in Anatomy._fields], len(Anatomy._fields)))
    noise = Noise(*_numbers([fields["noise"][name] for name in Noise._fields], len(Noise._fields)))
    width_px, height_px = _numbers(fields["size_px"], 2)
    focal_px, stated_px, error_deg = _numbers(
        [fields["focal_px"], fields["stated_focal_px"] or 0, fields["error_deg"]], 3
    )
    centre_mm = np.array(_numbers(fields["rotation_centre_mm"], 3))
    if min(width_px, height_px, focal_px, *noise) <= 0 or min(stated_px, error_deg) < 0:
        raise ValueError("a size, focal length or error is not positive")
    strangeness = np.abs((np.array(anatomy) - np.array(Anatomy())) / np.array(ANATOMY_SPREAD)).max()
    if strangeness > IMPOSSIBLE_ANATOMY_SDS or anatomy.asphericity <= -1:
        raise ValueError("no eye has this anatomy")
    if (centre_mm - rig.camera_mm) @ rig.lens_from_upright_camera[:, 2] < anatomy.rotation_depth_mm:
        raise ValueError("the eye is not in front of the camera")
    right_deg, down_deg = _numbers(fields["recentre_deg"], 2)
    power_dioptres, up_logit = _numbers([fields.get(name, 0.0) for name in ("spectacles_dioptres", "up_logit")], 2)
    if abs(power_dioptres) > IMPOSSIBLE_DIOPTRES:
        raise ValueError("no spectacles have this power")
    return EyeModel(
        rig=rig,
        camera=Camera((int(width_px), int(height_px)), focal_px),
        anatomy=anatomy,
        display=Display(eye_id, np.array(_numbers(fields["unity_eye_headset_mm"], 3)), rig.typical_cornea_centre_mm),
        rotation_centre_mm=centre_mm,
        noise=noise,
        stated_focal_px=stated_px or None,
        error_deg=error_deg,
        recentre_deg=(right_deg, down_deg),
        spectacles_dioptres=power_dioptres,
        up_logit=up_logit,
    )


def report_from_dict(fields: Mapping[str, Any]) -> Report:
    targets = [
        TargetReport(
            _numbers(target["position_headset_mm"], 3),
            {int(eye_id): _numbers(miss, 2) for eye_id, miss in target["misses_deg"].items()},
            [int(eye_id) for eye_id in target["dropped_eyes"]],
        )
        for target in fields["targets"]
    ]
    error_deg, aspect = _numbers([fields["error_deg"], fields["aspect"]], 2)
    return Report(error_deg, bool(fields["poor"]), aspect, targets, [str(line) for line in fields["warnings"]])


def _numbers(values: Any, count: int) -> List[float]:
    numbers = [float(value) for value in values]
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        raise ValueError(f"expected {count} finite numbers and found {values!r}")
    return numbers
