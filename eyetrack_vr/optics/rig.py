"""Where the LEDs and the camera sit around the right eye's lens. The left rig is its mirror image."""

from pathlib import Path
from typing import Any, Dict, NamedTuple, Tuple

import numpy as np

from eyetrack_vr.arrays import Array, unit
from eyetrack_vr.errors import InputError
from eyetrack_vr.files import read_json

RIG_VERSION = 2  # version 1 is the same without `mirrored`
MAX_LEDS = 12
MIN_LED_GAP_MM, MAX_REACH_MM = 1.0, 200.0
MIN_CAMERA_DISTANCE_MM = 15.0
FLIP = np.array([1.0, -1.0, 1.0])


class Rig(NamedTuple):
    """Everything is in the lens frame. Fields may carry leading batch axes."""

    leds_mm: Array
    camera_mm: Array
    lens_from_upright_camera: Array  # holds the camera's roll; a reflection if the camera mirrors its image
    typical_cornea_centre_mm: Array

    @property
    def mirrored(self) -> bool:
        return bool(np.linalg.det(self.lens_from_upright_camera) < 0)

    def rolled(self, angle_rad: float, mirror: bool = False) -> "Rig":
        """Returns the rig whose image is this one's, flipped from top to bottom if `mirror`, then turned clockwise."""
        cos, sin = np.cos(angle_rad), np.sin(angle_rad)
        turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) * (FLIP if mirror else np.ones(3))[:, None]
        return self._replace(lens_from_upright_camera=self.lens_from_upright_camera @ turn)

    def without_leds(self) -> "Rig":
        return self._replace(leds_mm=np.zeros((0, 3)))

    def up_in_image(self, point_lens_mm: Array) -> Array:
        """The unit vector, in upright pixels, along which a point moves when it rises."""
        point, up = np.array([point_lens_mm - self.camera_mm, [0.0, -1.0, 0.0]]) @ self.lens_from_upright_camera
        return unit(up[:2] * point[2] - point[:2] * up[2])


def nominal_rig() -> Rig:
    return load_rig(Path(__file__).with_name("nominal_rig.json"))


def load_rig(path: Path) -> Rig:
    return read_json(path, rig_from_dict, "rig file")


def rig_to_dict(rig: Rig) -> Dict[str, Any]:
    fields = {name: value.tolist() for name, value in rig.rolled(0.0, rig.mirrored)._asdict().items()}
    return {"version": RIG_VERSION, **fields, "mirrored": rig.mirrored}


def rig_from_dict(fields: Any) -> Rig:
    if not hasattr(fields, "get"):
        raise InputError("a rig is a JSON object")
    if fields.get("version", RIG_VERSION) not in (1, RIG_VERSION):
        raise InputError(f"its version is {fields['version']!r}, and this release reads up to {RIG_VERSION}")
    mirrored = fields.get("mirrored", False)
    if not isinstance(mirrored, bool):
        raise InputError(f"mirrored must be true or false, not {mirrored!r:.40}")
    leds_mm = np.zeros((0, 3)) if fields.get("leds_mm", None) in ([], ()) else _numbers(fields, "leds_mm", (-1, 3))
    if len(leds_mm) > MAX_LEDS:
        raise InputError(f"leds_mm lists {len(leds_mm)} LEDs; up to {MAX_LEDS} are supported")
    if np.count_nonzero(np.linalg.norm(leds_mm[:, None] - leds_mm, axis=-1) < MIN_LED_GAP_MM) > len(leds_mm):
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
    return rig.rolled(0.0, mirrored)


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
