"""`gaze.3d.*`, in the headset frame: millimetres, x right, y down, z forward."""

import math
from typing import Dict, List, Mapping, NamedTuple, Sequence

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.calibration.profile import Profile
from eyetrack_vr.gaze.rays import Ray
from eyetrack_vr.gaze.types import EyeState, Gaze, Status
from eyetrack_vr.protocol import OURS, Message, Received
from eyetrack_vr.protocol.pupil_datums import DATUM_VERSION, openness_field
from eyetrack_vr.protocol.world_camera import NO_WORLD_CAMERA, Projection

VOLUME_FIELDS = "eyetrack_vr_volume"  # what a scene-volume gazer has in place of `OURS`
# The word, the reason, and whether glints place the eye. Looked up, because an enum's name and value are slow.
_STATUS_FIELDS = {one: (one.name.lower(), one.value, one in (Status.TRACKING, Status.FEW_LEDS)) for one in Status}


class EyeRay(NamedTuple):
    """One eye's part in a gaze datum."""

    eye_id: int
    timestamp_s: float
    confidence: float
    status: str  # empty unless the corneal gazer wrote it
    ray: Ray


def is_our_gaze(datum: Received) -> bool:
    return OURS in datum or VOLUME_FIELDS in datum


def gaze_datum(
    timestamp_s: float,
    confidence: float,
    point_headset_mm: Array,
    rays_headset: Mapping[int, Ray],
    base_data: Sequence[Received],
    project: Projection = NO_WORLD_CAMERA,
) -> Message:
    """Builds what Unity, Player and the fixation detector need of any gazer. The rays, by eye id, decide the topic."""
    point_mm = point_headset_mm.tolist()
    datum = {
        "timestamp": float(timestamp_s),
        "confidence": float(confidence),
        "gaze_point_3d": point_mm,
        "norm_pos": project(point_mm),
        "base_data": list(base_data),
    }
    if len(rays_headset) == 2:
        right, left = rays_headset[0], rays_headset[1]
        datum["topic"] = "gaze.3d.01."
        datum["eye_centers_3d"] = {"0": right.origin_mm.tolist(), "1": left.origin_mm.tolist()}
        datum["gaze_normals_3d"] = {"0": right.direction.tolist(), "1": left.direction.tolist()}
    else:
        ((eye_id, ray),) = rays_headset.items()
        datum["topic"] = f"gaze.3d.{eye_id}."
        datum["eye_center_3d"], datum["gaze_normal_3d"] = ray.origin_mm.tolist(), ray.direction.tolist()
    return datum


def corneal_gaze_datum(
    gaze: Gaze, profile: Profile, base_data: Sequence[Received], project: Projection = NO_WORLD_CAMERA
) -> Message:
    rays = {eye.eye_id: eye.ray_headset for eye in gaze.eyes}
    datum = gaze_datum(gaze.timestamp_s, gaze.confidence, gaze.point_headset_mm, rays, base_data, project)
    datum[OURS] = {
        "version": DATUM_VERSION,
        "profile": profile.name,
        "distance_interval_mm": (float(gaze.distance_interval_mm[0]), float(gaze.distance_interval_mm[1])),
        "far": bool(gaze.far),
        "eyes": {str(eye.eye_id): _eye_fields(eye, profile) for eye in gaze.sources},
    }
    return datum


def _eye_fields(eye: EyeState, profile: Profile) -> Message:
    x_mm, y_mm, z_mm = (eye.rotation_centre_lens_mm - profile.eyes[eye.eye_id].rotation_centre_mm).tolist()
    status, reason, placed = _STATUS_FIELDS[eye.status]
    return {
        "status": status,
        "reason": reason,
        "confidence": float(eye.confidence),
        "sd_deg": float(eye.sd_deg),
        "pupil_diameter_mm": eye.pupil_diameter_mm,
        "openness": openness_field(eye.openness),
        "glints_used": int(eye.glints_used),
        "shift_mm": math.sqrt(x_mm * x_mm + y_mm * y_mm + z_mm * z_mm) if placed else None,
    }


def eye_samples(datum: Received) -> List[EyeRay]:
    """Returns each eye that gave a 3D gaze datum, whichever gazer wrote it."""
    if "gaze_normals_3d" in datum:
        centres, normals = datum["eye_centers_3d"], datum["gaze_normals_3d"]
        rays = {int(key): Ray(np.array(centres[key]), np.array(normals[key])) for key in normals}
    else:
        rays = {int(datum["topic"][-2]): Ray(np.array(datum["eye_center_3d"]), np.array(datum["gaze_normal_3d"]))}
    times_s: Dict[int, float] = dict.fromkeys(rays, float(datum["timestamp"]))
    times_s.update((pupil["id"], pupil["timestamp"]) for pupil in datum["base_data"])
    own_eyes = datum.get(OURS, {}).get("eyes", {})
    eyes = {eye_id: own_eyes.get(str(eye_id), datum) for eye_id in rays}
    return [EyeRay(one, times_s[one], eye["confidence"], eye.get("status", ""), rays[one]) for one, eye in eyes.items()]
