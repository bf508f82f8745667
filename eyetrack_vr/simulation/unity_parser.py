"""Reads gaze and pupil datums as hmd-eyes does, and refuses whatever makes its C# throw or log a complaint.

Results are in Pupil's own units and axes (mm, y down), so that they compare with targets in the headset frame.
"""

from contextlib import contextmanager
from typing import Any, Dict, Iterator, Mapping, NamedTuple, Optional

import numpy as np

from eyetrack_vr.arrays import Array

EYES_BY_TOPIC = {"gaze.3d.01.": (0, 1), "gaze.3d.0.": (0,), "gaze.3d.1.": (1,)}
# Unity skips a shape that is absent, but not a field that is absent from a shape.
ELLIPSE_FIELDS = ("center", "axes", "angle")
SHAPES_3D = {
    "circle_3d": ("center", "normal", "radius"),
    "sphere": ("center", "radius"),
    "projected_sphere": ELLIPSE_FIELDS,
}


class UnityParseError(Exception):
    """hmd-eyes could not read this datum."""


class UnityGaze(NamedTuple):
    timestamp_s: float
    confidence: float
    point_headset_mm: Array
    eye_centres_headset_mm: Dict[int, Array]  # by eye id
    normals_headset: Dict[int, Array]


class UnityPupil(NamedTuple):
    eye_id: int
    timestamp_s: float
    confidence: float
    method: str
    norm_pos: Array
    diameter_px: float
    diameter_mm: Optional[float]  # from a 3d method only


def parse_gaze(topic: str, datum: Mapping[str, Any]) -> UnityGaze:
    if topic not in EYES_BY_TOPIC:
        raise UnityParseError(f"{topic!r} is no gaze topic")
    with _fields_required():
        if "norm_pos" in datum:
            _vector(datum, "norm_pos")
        point_mm = _vector(datum, "gaze_point_3d")
        eye_ids = EYES_BY_TOPIC[topic]
        if len(eye_ids) == 2:
            centres_mm, normals = _per_eye(datum, "eye_centers_3d"), _per_eye(datum, "gaze_normals_3d")
        else:
            centres_mm = {eye_ids[0]: _vector(datum, "eye_center_3d")}
            normals = {eye_ids[0]: _vector(datum, "gaze_normal_3d")}
        ahead_mm = -point_mm if point_mm[2] <= 0 else point_mm  # Unity mirrors a point behind the viewer
        return UnityGaze(_double(datum, "timestamp"), _double(datum, "confidence"), ahead_mm, centres_mm, normals)


def parse_pupil(datum: Mapping[str, Any]) -> UnityPupil:
    with _fields_required():
        if not str(datum["id"]).isdigit():
            raise UnityParseError(f"id is {datum['id']!r}, not a whole number")
        if datum.get("method", "") is None or ("3d" in str(datum.get("method")) and datum.get("model_id", "") is None):
            raise UnityParseError("method or model_id is nil")
        method = str(datum.get("method", ""))
        if "2d" in method or "3d" in method:
            _check_shapes(datum, {"ellipse": ELLIPSE_FIELDS})
        return UnityPupil(
            eye_id=int(datum["id"]),
            timestamp_s=_double(datum, "timestamp"),
            confidence=_double(datum, "confidence"),
            method=method,
            norm_pos=_vector(datum, "norm_pos")[:2],
            diameter_px=_double(datum, "diameter"),
            diameter_mm=_checked_diameter_mm(datum) if "3d" in method else None,
        )


def _checked_diameter_mm(datum: Mapping[str, Any]) -> float:
    if "model_birth_timestamp" in datum:
        _double(datum, "model_birth_timestamp")
    _double(datum, "model_confidence")
    _check_shapes(datum, SHAPES_3D)
    for angle in ("theta", "phi"):  # these may have any type
        if angle not in datum:
            raise KeyError(angle)
    return _double(datum, "diameter_3d")


def _check_shapes(datum: Mapping[str, Any], shapes: Mapping[str, Any]) -> None:
    for name, fields in shapes.items():
        if isinstance(datum.get(name), Mapping):
            for field in fields:
                (_double if field in ("angle", "radius") else _vector)(datum[name], field)


@contextmanager
def _fields_required() -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise UnityParseError(f"{error} is missing") from error


def _double(fields: Mapping[str, Any], key: str) -> float:
    value = fields[key]
    if type(value) is not float:
        raise UnityParseError(f"{key} is {value!r}, which C# cannot cast to double")
    return value


def _vector(fields: Mapping[Any, Any], key: Any) -> Array:
    values = fields[key]
    if not isinstance(values, (list, tuple)) or len(values) not in (2, 3) or {type(v) for v in values} != {float}:
        raise UnityParseError(f"{key} is {values!r}, not two or three doubles")
    return np.array([*values, 0.0][:3])


def _per_eye(datum: Mapping[str, Any], key: str) -> Dict[int, Array]:
    vectors = datum[key]
    if not isinstance(vectors, Mapping):
        raise UnityParseError(f"{key} is {vectors!r}, not a map")
    return {eye_id: _vector(vectors, eye_id if eye_id in vectors else str(eye_id)) for eye_id in (0, 1)}
