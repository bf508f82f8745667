"""The files of the one folder that goes into Pupil's plugin folder, and the manifest that lists them."""

import hashlib
import importlib.util
import json
import zipfile
from dataclasses import asdict, dataclass
from pathlib import Path

from eyetrack_vr import __version__
from eyetrack_vr.errors import InputError
from eyetrack_vr.files import replacing
from eyetrack_vr.installation.runtime import PupilPython, runtime_files

PACKAGE = "eyetrack_vr_plugins"
IN_PUPIL_PACKAGES = ("calibration", "capture", "features", "gaze", "optics", "pipeline", "protocol", "quality")
SHIPPED_SUFFIXES = (".py", ".json", ".onnx", ".md")
ESSENTIAL_FILES = ("__init__.py", "lib/eyetrack_vr_models/extractor.onnx")
MANIFEST = "manifest.json"
MANIFEST_FORMAT = 1

Payload = dict[str, bytes]  # by path inside the folder


@dataclass(frozen=True)
class Manifest:
    version: str
    built_for: str
    onnxruntime_wheel: str
    sha256: dict[str, str]
    format: int = MANIFEST_FORMAT

    def is_intact(self, folder: Path, name: str) -> bool:
        path = folder / name
        return path.is_file() and self.sha256.get(name) == _digest(path.read_bytes())


def read_manifest(folder: Path) -> Manifest | None:
    """None unless the folder has a manifest that this version understands."""
    try:
        manifest = Manifest(**json.loads((folder / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError):
        return None
    return manifest if manifest.format == MANIFEST_FORMAT and isinstance(manifest.sha256, dict) else None


def build_payload(python: PupilPython, build: str = "cpu", wheel: Path | None = None) -> Payload:
    files = own_files()
    for name in ESSENTIAL_FILES:
        if name not in files:
            raise InputError(f"this copy of eyetrack_vr lacks {PACKAGE}/{name}; install it again")
    wheel_name, runtime = runtime_files(python, build, wheel)
    files |= {f"lib/{name}": content for name, content in runtime.items()}
    digests = {name: _digest(content) for name, content in files.items()}
    manifest = Manifest(__version__, str(python), wheel_name, digests)
    return files | {MANIFEST: json.dumps(asdict(manifest), indent=1).encode()}


def own_files() -> Payload:
    files = _package_files(PACKAGE)
    files |= {f"lib/eyetrack_vr_models/{name}": data for name, data in _package_files("eyetrack_vr_models").items()}
    for name, data in _package_files("eyetrack_vr").items():
        package, is_nested, _ = name.partition("/")
        if package in IN_PUPIL_PACKAGES or not (is_nested or name == "__main__.py"):
            files[f"lib/eyetrack_vr/{name}"] = data
    return files


def write_zip(payload: Payload, path: Path) -> None:
    with replacing(path) as scratch, zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in sorted(payload.items()):
            archive.writestr(f"{PACKAGE}/{name}", content)
            archive.infolist()[-1].external_attr = 0o100644 << 16  # zipfile's default is for the owner alone


def _package_files(package: str) -> Payload:
    spec = importlib.util.find_spec(package)  # not imported, because the plugins import Pupil
    if spec is None or not spec.submodule_search_locations:
        raise InputError(f"this copy of eyetrack_vr lacks {package}; install it again")
    root = Path(next(iter(spec.submodule_search_locations)))
    paths = [path for path in sorted(root.rglob("[!.]*")) if path.suffix in SHIPPED_SUFFIXES]
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
