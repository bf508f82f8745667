"""The corneal gazer's `params`: what Pupil stores of it in a recording."""

from typing import Iterable, Tuple

from eyetrack_vr.calibration.profile import Profile, profile_from_dict, profile_to_dict
from eyetrack_vr.errors import InputError
from eyetrack_vr.protocol import Message, Received

CORNEAL_GAZER = "CornealGazer"  # recordings name the plugin's class, so this can never change
PARAMS_VERSION = 1


def write_params(profile: Profile, eye_ids: Iterable[int] = (0, 1)) -> Message:
    return {"version": PARAMS_VERSION, "profile": profile_to_dict(profile), "eye_ids": list(eye_ids)}


def read_params(params: Received) -> Tuple[Profile, Tuple[int, ...]]:
    """The profile, and the eyes that were chosen."""
    version = params.get("version", None)
    if version != PARAMS_VERSION:
        raise InputError(f"the calibration has version {version!r} and this release reads {PARAMS_VERSION}")
    return profile_from_dict(params["profile"]), tuple(params["eye_ids"])


def same_calibration(params: Received, other: Received) -> bool:
    """Whatever the recentring and the choice of eyes."""
    first, second = params.get("profile", {}), other.get("profile", {})
    return all(first.get(field) == second.get(field) for field in ("name", "created"))
