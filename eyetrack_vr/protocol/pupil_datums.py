"""`pupil.N.2d` and `pupil.N.3d`. Every measured number is a Python float, which is all that Unity can cast."""

import json
import math
import zlib
from typing import List, Optional

import numpy as np

from eyetrack_vr.calibration.model import EyeModel
from eyetrack_vr.calibration.profile import Profile, profile_to_dict
from eyetrack_vr.errors import InputError
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.gaze.rays import Ray
from eyetrack_vr.gaze.types import EyeState, Status
from eyetrack_vr.optics.camera import focal_ratio, upright_signs
from eyetrack_vr.optics.ellipse import Ellipse
from eyetrack_vr.optics.mounting import mounting_of
from eyetrack_vr.protocol import OURS, Message, Received

DATUM_VERSION = 1  # a reader takes a field that a datum lacks as unknown
METHOD_2D, METHOD_3D = "eyetrack_vr 2d", "eyetrack_vr 3d"
UNCALIBRATED_MODEL_CONFIDENCE = 0.1  # pye3d's value for a model that should not be trusted
NO_DIAMETER_CONFIDENCE = 0.5  # so that a filter on confidence also removes the zeros of `diameter_3d`
POSE_UNKNOWN = (Status.POOR_FIT, Status.SWAPPED, Status.OTHER_CAMERA)
NO_ELLIPSE = Ellipse(0.0, 0.0, 0.0, 0.0, 0.0)


def model_key(profile: Profile, eye_id: int) -> str:
    """Equal keys give equal gaze, so the gazer can take over a pose that an eye process has solved."""
    fields = profile_to_dict(profile)["eyes"][str(eye_id)]
    return f"{zlib.crc32(json.dumps(fields, sort_keys=True).encode()):08x}"


def openness_field(openness: float) -> float:
    """A blank frame has no openness, but clients expect a number."""
    return 0.0 if math.isnan(openness) else float(openness)


def _openness(own: Received) -> float:
    openness: float = math.nan if own.get("blank") else own["openness"]
    return openness


def datum_2d(features: EyeFeatures) -> Message:
    x_px, y_px, major_px, minor_px, angle_rad = map(float, features.pupil or NO_ELLIPSE)
    return {
        "id": features.eye_id,
        "topic": f"pupil.{features.eye_id}.2d",
        "method": METHOD_2D,
        "timestamp": float(features.timestamp_s),
        "confidence": float(features.confidence),
        "norm_pos": (x_px / (features.size_px[0] or 1), 1 - y_px / (features.size_px[1] or 1)),
        "diameter": major_px,
        # As in OpenCV, the angle belongs to the first axis, and that is the minor one.
        "ellipse": {
            "center": (x_px, y_px),
            "axes": (minor_px, major_px),
            "angle": (math.degrees(angle_rad) + 90) % 180,
        },
    }


class PupilDatums:
    """Writes one eye's datums. `key` is `model_key`, or None for a model from before any calibration.

    `weights` is the checksum of the network that finds the features.
    """

    def __init__(self, model: EyeModel, key: Optional[str] = None, weights: Optional[str] = None) -> None:
        self._model, self._key, self._weights = model, key, weights
        self._raw_from_lens = model.rig.lens_from_upright_camera * np.array([*upright_signs(model.display.eye_id), 1])
        self._camera_mm = (model.rig.camera_mm @ self._raw_from_lens).tolist()
        # Before a calibration, only a known ring says how the camera sits.
        self.mounting = mounting_of(model.rig).to_dict() if key or len(model.rig.leds_mm) else None
        self._radius_mm = float(model.anatomy.rotation_depth_mm - model.anatomy.pupil_depth_mm)

    def __call__(self, features: EyeFeatures, state: EyeState) -> List[Message]:
        """The 2d datum and the 3d datum. As pye3d's are, positions are in the raw camera's frame."""
        flat = datum_2d(features)
        in_lens = np.array([state.rotation_centre_lens_mm, state.pupil_centre_lens_mm, state.optical_axis_lens])
        centre, pupil, normal = (in_lens @ self._raw_from_lens).tolist()
        length = math.sqrt(normal[0] ** 2 + normal[1] ** 2 + normal[2] ** 2)  # the tracker's is only nearly 1
        normal = [component / length for component in normal]
        x_mm, y_mm, z_mm = self._camera_mm
        centre_mm = (centre[0] - x_mm, centre[1] - y_mm, centre[2] - z_mm)
        px_per_mm = self._focal_px(features) / max(centre_mm[2], 1.0)
        diameter_mm = state.pupil_diameter_mm or 0.0
        confidence = state.confidence if state.status in POSE_UNKNOWN else features.confidence
        solid = {
            **flat,
            "topic": f"pupil.{features.eye_id}.3d",
            "method": METHOD_3D,
            "confidence": float(confidence if diameter_mm else min(confidence, NO_DIAMETER_CONFIDENCE)),
            "model_confidence": float(state.confidence) if self._key else UNCALIBRATED_MODEL_CONFIDENCE,
            "diameter_3d": diameter_mm,
            "theta": math.acos(min(max(normal[1], -1.0), 1.0)),
            "phi": math.atan2(normal[2], normal[0]),
            "circle_3d": {
                "center": (pupil[0] - x_mm, pupil[1] - y_mm, pupil[2] - z_mm),
                "normal": normal,
                "radius": diameter_mm / 2,
            },
            "sphere": {"center": centre_mm, "radius": self._radius_mm},
            "projected_sphere": {
                "center": (
                    (features.size_px[0] - 1) / 2 + centre_mm[0] * px_per_mm,
                    (features.size_px[1] - 1) / 2 + centre_mm[1] * px_per_mm,
                ),
                "axes": (2 * self._radius_mm * px_per_mm,) * 2,
                "angle": 0.0,
            },
            OURS: self._own_fields(features, state),
        }
        return [flat, solid]

    def _own_fields(self, features: EyeFeatures, state: EyeState) -> Message:
        guessed = "typical eye" if features.stated_focal_px else "typical eye, dummy intrinsics"
        return {
            "version": DATUM_VERSION,
            "weights": self._weights,
            "size_px": features.size_px,
            "stated_focal_px": features.stated_focal_px,
            "pupil_px": features.pupil and tuple(map(float, features.pupil)),
            "pupil_confidence": float(features.confidence),
            "glints_px": features.glints_px.tolist(),
            "lights": features.all_lights().tolist(),
            "up": tuple(map(float, features.up)),
            "iris_px": float(features.iris_px),
            "mounting": self.mounting,
            "openness": openness_field(features.openness),
            "blank": math.isnan(features.openness),
            "swapped": bool(features.swapped),
            "mm_from": "profile" if self._key else guessed,
            "model": self._key,
            "status": state.status.name.lower(),
            "gaze_confidence": float(state.confidence),
            "direction": state.ray_headset.direction.tolist(),
            "sd_deg": float(state.sd_deg),
            "glints_used": int(state.glints_used),
            "misfit": float(state.misfit),
            "pose_lens": (
                state.rotation_centre_lens_mm.tolist(),
                state.optical_axis_lens.tolist(),
                state.pupil_centre_lens_mm.tolist(),
            ),
        }

    def _focal_px(self, features: EyeFeatures) -> float:
        (size_px, focal_px), stated_px = self._model.camera, self._model.stated_focal_px
        if features.size_px == size_px or not min(features.size_px):
            return float(focal_px)
        return float(focal_px) / (focal_ratio(size_px, stated_px, features.size_px, features.stated_focal_px) or 1.0)


def is_3d(datum: Received) -> bool:
    """From our detector or from pye3d."""
    return "circle_3d" in datum


def features_from_datum(datum: Received) -> Optional[EyeFeatures]:
    """Exactly what the extractor found. None for any datum but our 3d one."""
    if OURS not in datum:
        return None
    own = datum[OURS]
    if own["version"] != DATUM_VERSION:
        raise InputError(
            f"the pupil data have version {own['version']!r} and this release reads {DATUM_VERSION}: detect them again"
        )
    return EyeFeatures(
        eye_id=datum["id"],
        timestamp_s=datum["timestamp"],
        size_px=(own["size_px"][0], own["size_px"][1]),
        pupil=own["pupil_px"] and Ellipse(*own["pupil_px"]),
        glints_px=np.array(own["glints_px"], float).reshape(-1, 2),
        confidence=own["pupil_confidence"],
        openness=_openness(own),
        swapped=own["swapped"],
        stated_focal_px=own["stated_focal_px"],
        lights=np.array(own["lights"], float).reshape(-1, 3) if "lights" in own else None,
        up=tuple(own.get("up", (0.0, 0.0))),
        iris_px=own.get("iris_px", 0.0),
    )


def state_from_datum(datum: Received, model: EyeModel) -> EyeState:
    """What the eye process solved. Use it only if the datum's `model` is the key of this model."""
    own = datum[OURS]
    direction, centre_mm, axis, pupil_mm = np.array([own["direction"], *own["pose_lens"]])
    return EyeState(
        eye_id=datum["id"],
        timestamp_s=datum["timestamp"],
        status=Status[own["status"].upper()],
        confidence=own["gaze_confidence"],
        ray_headset=Ray(model.display.unity_eye_headset_mm, direction),
        sd_deg=own["sd_deg"],
        pupil_diameter_mm=datum["diameter_3d"] or None,
        openness=_openness(own),
        glints_used=own["glints_used"],
        misfit=own["misfit"],
        rotation_centre_lens_mm=centre_mm,
        optical_axis_lens=axis,
        pupil_centre_lens_mm=pupil_mm,
    )
