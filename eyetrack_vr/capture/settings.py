"""The user's choices. They are saved at once, because Pupil saves its own only when it closes cleanly."""

from pathlib import Path
from typing import Any, Dict, NamedTuple, Sequence

from eyetrack_vr.calibration.profile import DEFAULT_NAME
from eyetrack_vr.errors import InputError
from eyetrack_vr.files import read_json, write_json
from eyetrack_vr.protocol import OURS, Received
from eyetrack_vr.protocol.params import CORNEAL_GAZER

VERSION = 1
STOCK_GAZER, STOCK_DETECTOR = "GazerHMD3D", "stock"
EYE_IDS = {"both": (0, 1), "right": (0,), "left": (1,)}
CHOICES: Dict[str, Sequence[str]] = {
    "detector": (OURS, STOCK_DETECTOR),
    "eyes": tuple(EYE_IDS),
    "provider": ("cpu", "cuda", "directml"),
}


class Settings(NamedTuple):
    gazer: str = CORNEAL_GAZER
    detector: str = OURS  # for the gazers that can work with either, and in Player
    profile: str = DEFAULT_NAME
    eyes: str = "both"
    provider: str = "cpu"  # the renderer needs the GPU, and the network is too small to gain from it
    weights: str = ""  # the path of the user's own ONNX file
    show_panel: bool = True

    def uses_our_detector(self) -> bool:
        return self.gazer == CORNEAL_GAZER or (self.gazer != STOCK_GAZER and self.detector == OURS)

    def shares_calibration_with(self, other: "Settings") -> bool:
        mine, theirs = ((one.profile, one.gazer, one.uses_our_detector()) for one in (self, other))
        return mine == theirs


def in_use_marker(folder: Path) -> Path:
    """Returns the file that exists while a session runs. One that is left over shows a crash."""
    return folder / "in_use"


def own_folder(pupil_settings_dir: str) -> Path:
    return Path(pupil_settings_dir, OURS)


def changed(settings: Settings, changes: Received) -> Settings:
    for name, value in changes.items():
        if name not in Settings._fields:
            raise InputError(f"there is no setting {name!r}; there are {', '.join(Settings._fields)} and validate_next")
        kind = type(getattr(settings, name))
        if not isinstance(value, kind):
            raise InputError(f"{name} must be {'true or false' if kind is bool else 'text'}, not {value!r:.60}")
        if name in CHOICES and value not in CHOICES[name]:
            raise InputError(f"{name} must be one of {', '.join(CHOICES[name])}, not {value!r:.60}")
    return settings._replace(**changes)


def load_settings(folder: Path) -> Settings:
    path = folder / "settings.json"
    return read_json(path, _from_dict, "settings file") if path.exists() else Settings()


def save_settings(folder: Path, settings: Settings) -> None:
    load_settings(folder)  # a file that this release cannot read is left alone
    write_json(folder / "settings.json", {"version": VERSION, **settings._asdict()})


def _from_dict(fields: Any) -> Settings:
    if not isinstance(fields, dict) or fields.pop("version", None) != VERSION:
        raise InputError(f"this release reads version {VERSION}")
    return changed(Settings(), fields)
