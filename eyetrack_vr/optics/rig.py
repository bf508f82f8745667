"""Where the LEDs and the camera sit around the right eye's lens. The left rig is its mirror image."""

from pathlib import Path
from typing import Any, Dict, NamedTuple, Tuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.files import read_json

RIG_VERSION = 1
MIN_LEDS, MAX_LEDS = 3, 12
MIN_LED_GAP_MM, MAX_REACH_MM = 2.0, 200.0
MIN_CAMERA_DISTANCE_MM = 15.0


class Rig(NamedTuple):
    """Everything is in the lens frame. Fields may carry leading batch axes."""

    leds_mm: Array
    camera_mm: Array
    lens_from_upright_camera: Array
    typical_cornea_centre_mm: Array


def nominal_rig() -> Rig:
    return load_rig(Path(__file__).with_name("nominal_rig.json"))


def load_rig(path: Path) -> Rig:
    return read_json(path, rig_from_dict, "rig file")


def rig_to_dict(rig: Rig) -> Dict[str, Any]:
    return {"version": RIG_VERSION, **{name: value.tolist() for name, value in rig._asdict().items()}}


def rig_from_dict(fields: Any) -> Rig:
    if not hasattr(fields, "get"):
        raise InputError("a rig is a JSON object")
    if fields.get("version", RIG_VERSION) != RIG_VERSION:
        raise InputError(f"its version is {fields['version']!r}, and this release reads version {RIG_VERSION}")
    leds_mm = _numbers(fields, "leds_mm", (-1, 3))
    if not MIN_LEDS <= len(leds_mm) <= MAX_LEDS:
        raise InputError(f"leds_mm lists {len(leds_mm)} LEDs; {MIN_LEDS} to {MAX_LEDS} are supported")
    if np.sort(np.linalg.norm(leds_mm[:, None] - leds_mm, axis=-1), axis=1)[:, 1].min() < MIN_LED_GAP_MM:
        raise InputError(f"two of leds_mm are at the same place, within {MIN_LED_GAP_MM:.0f} mm; the unit is mm")
    matrix = _numbers(fields, "lens_from_upright_camera", (3, 3))
    left, scales, right = np.linalg.svd(matrix)
    if np.abs(scales - 1).max() > 0.02 or np.linalg.det(matrix) < 0:
        raise InputError("lens_from_upright_camera is not a rotation matrix")
    # Typed matrices are rounded; an exact one is kept to the last bit, so that it survives saving.
    rotation = matrix if np.abs(scales - 1).max() < 1e-12 else left @ right
    rig = Rig(
        leds_mm, _numbers(fields, "camera_mm", (3,)), rotation, _numbers(fields, "typical_cornea_centre_mm", (3,))
    )
    if (rig.typical_cornea_centre_mm - rig.camera_mm) @ rotation[:, 2] < MIN_CAMERA_DISTANCE_MM:
        raise InputError(f"the eye must be at least {MIN_CAMERA_DISTANCE_MM:.0f} mm in front of the camera")
    return rig


def _numbers(fields: Any, name: str, shape: Tuple[int, ...]) -> Array:
    if name not in fields:
        raise InputError(f"{name} is missing")
    try:
        values = np.array(fields[name], dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} is not a list of numbers") from error
    if values.ndim != len(shape) or any(want not in (-1, got) for want, got in zip(shape, values.shape)):
        raise InputError(f"{name} must hold {'rows of ' if len(shape) > 1 else ''}three numbers")
    if not (np.abs(values) <= MAX_REACH_MM).all():
        raise InputError(f"{name} holds a value that is not a number within {MAX_REACH_MM:.0f} of zero")
    return values
