"""The corneal gazer's `params`: what Pupil stores of it in a recording."""

from typing import Iterable, Tuple

from eyetrack_vr.calibration.profile import Profile, profile_from_dict, profile_to_dict
from eyetrack_vr.errors import InputError
from eyetrack_vr.protocol import Message, Received

# Recordings name the plugins' classes, so these can never change.
CORNEAL_GAZER, REGRESSION_GAZER, GEOMETRIC_GAZER = "CornealGazer", "RegressionVolumeGazer", "GeometricVolumeGazer"
PARAMS_VERSION = 1


def write_params(profile: Profile, eye_ids: Iterable[int] = (0, 1)) -> Message:
    return {"version": PARAMS_VERSION, "profile": profile_to_dict(profile), "eye_ids": list(eye_ids)}


def read_params(params: Received) -> Tuple[Profile, Tuple[int, ...]]:
    """Returns the profile, and the eyes that were chosen."""
    version = params.get("version", None)
    if version != PARAMS_VERSION:
        raise InputError(f"the calibration has version {version!r} and this release reads {PARAMS_VERSION}")
    return profile_from_dict(params["profile"]), tuple(params["eye_ids"])


def same_calibration(params: Received, other: Received) -> bool:
    """Compares the params of any of our gazers, whatever the recentring and the choice of eyes."""
    first, second = params.get("profile", params), other.get("profile", other)  # a scene-volume gazer's are flat
    return all(first.get(field) == second.get(field) for field in ("name", "created"))
