"""Profiles and learnt rigs on disk."""

import re
from pathlib import Path
from typing import Any, Callable, Dict, List

from eyetrack_vr.calibration.profile import Profile, profile_from_dict, profile_to_dict
from eyetrack_vr.calibration.unknowns import RigPrior, measured_rig
from eyetrack_vr.errors import InputError
from eyetrack_vr.files import read_json, replacing, write_json
from eyetrack_vr.optics.camera import EYE_NAMES
from eyetrack_vr.optics.rig import load_rig, rig_to_dict

PROFILES, REPLACED = "profiles", "replaced"
# What every file system accepts, so that profiles can move between machines.
NAME_PATTERN = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)(\.|$))\w([\w .()+-]{0,62}[\w)])?", re.IGNORECASE)


def load_profile(path: Path) -> Profile:
    return read_json(path, profile_from_dict, "profile")


def save_profile(profile: Profile, path: Path) -> None:
    write_json(path, profile_to_dict(profile))


class ProfileStore:
    """A folder with `profiles/NAME.json`, the rigs last learnt, and the user's own `rig.json` if there is one."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, name: str, subfolder: str = PROFILES) -> Path:
        if not NAME_PATTERN.fullmatch(name):
            raise InputError(f"{name!r} cannot name a profile: use up to 64 letters, digits, spaces and _ . + - ( )")
        return self.folder / subfolder / f"{name}.json"

    def names(self, subfolder: str = PROFILES) -> List[str]:
        return sorted(
            path.stem for path in self.folder.glob(f"{subfolder}/*.json") if NAME_PATTERN.fullmatch(path.stem)
        )

    def load(self, name: str) -> Profile:
        if not self.path(name).is_file():
            raise InputError(f"there is no profile named {name!r} in {self.path(name).parent}")
        return load_profile(self.path(name))._replace(name=name)

    def save(self, profile: Profile) -> None:
        self.write(self.path(profile.name), profile_to_dict(profile), profile_from_dict)

    def write(self, path: Path, fields: Dict[str, Any], parse: Callable[[Any], object]) -> None:
        """Refuses to replace a file that `parse` cannot read. An earlier calibration is copied to `replaced/`."""
        if path.exists():
            read_json(path, parse, "profile")
            if _created(path) != fields["created"]:
                _keep_as_replaced(path)
        write_json(path, fields)

    def restore_replaced(self, path: Path, parse: Callable[[Any], object]) -> None:
        """Brings back the calibration that came before the one in `path`, which goes to `replaced/` in turn."""
        pattern = re.compile(re.escape(path.stem) + r" \d{14,17}")
        copies = [copy for copy in (path.parent / REPLACED).glob("*.json") if pattern.fullmatch(copy.stem)]
        earlier = [copy for copy in copies if not path.exists() or _created(copy) < _created(path)]
        if not earlier:
            raise InputError(f"The profile {path.stem!r} has replaced no earlier calibration.")
        latest = max(earlier, key=_created)
        read_json(latest, parse, "profile")
        if path.exists():
            _keep_as_replaced(path)
        latest.replace(path)

    def remember_rigs(self, profile: Profile) -> None:
        """Saves the profile's rigs for the next calibration to start from. A poor fit says too little about the rig."""
        if not profile.report.poor:
            for eye_id, model in profile.eyes.items():
                if len(model.rig.leds_mm):  # spectacles may have hidden them from this wearer alone
                    write_json(self._learnt_rig_path(eye_id), rig_to_dict(model.rig))

    def rigs(self) -> Dict[int, RigPrior]:
        """Returns the rigs that a fit starts from. An eye that is missing here starts from the nominal rig."""
        if (self.folder / "rig.json").exists():
            return dict.fromkeys(EYE_NAMES, measured_rig(load_rig(self.folder / "rig.json")))
        paths = {eye_id: self._learnt_rig_path(eye_id) for eye_id in EYE_NAMES}
        return {eye_id: RigPrior(load_rig(path)) for eye_id, path in paths.items() if path.exists()}

    def _learnt_rig_path(self, eye_id: int) -> Path:
        return self.folder / f"learnt_rig_eye{eye_id}.json"


def _created(path: Path) -> str:
    return str(read_json(path, lambda fields: fields.get("created", "") if isinstance(fields, dict) else "", "profile"))


def _keep_as_replaced(path: Path) -> None:
    stamp = re.sub(r"\D", "", _created(path).partition("+")[0])[:17]
    with replacing(path.parent / REPLACED / f"{path.stem} {stamp}.json") as scratch:
        scratch.write_bytes(path.read_bytes())
