"""The onnxruntime wheel that a given Pupil can load."""

import platform
import re
import subprocess
import sys
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from packaging.utils import InvalidWheelFilename, parse_wheel_filename

from eyetrack_vr.errors import InputError

BUNDLE_PLATFORMS = {"windows": "win_amd64", "linux": "manylinux2014_x86_64", "macos": "macosx_10_14_x86_64"}
PLATFORM_WORDS = {"windows": "win_", "linux": "linux", "macos": "macosx"}
DISTRIBUTIONS = {"cpu": "onnxruntime", "directml": "onnxruntime-directml", "cuda": "onnxruntime-gpu"}
SYSTEMS_BY_BUILD = {"cpu": tuple(BUNDLE_PLATFORMS), "directml": ("windows",), "cuda": ("windows", "linux")}
# Inference needs none of these, and their long paths trouble Windows.
UNUSED_FOLDERS = {"backend", "datasets", "quantization", "tools", "transformers"}


@dataclass(frozen=True)
class PupilPython:
    """The Python inside a Pupil. The 3.5 bundles are all x86-64, also on Apple's own processors."""

    system: str
    version: str = "3.6"
    is_bundle: bool = True

    def __str__(self) -> str:
        kind = "the Pupil 3.5 bundle" if self.is_bundle else "Pupil from source"
        return f"{kind} ({self.system}, Python {self.version})"


def this_system() -> str:
    return {"Windows": "windows", "Darwin": "macos"}.get(platform.system(), "linux")


def source_python(executable: Path) -> PupilPython:
    asked = subprocess.run([str(executable), "-V"], capture_output=True, text=True, errors="replace")
    version = re.match(r"Python (3\.(\d+))", asked.stdout)
    if not version or int(version[2]) < 6:
        raise InputError(f"{executable} is not Python 3.6 or later")
    return PupilPython(this_system(), version[1], is_bundle=False)


def runtime_files(python: PupilPython, build: str, wheel: Path | None) -> tuple[str, dict[str, bytes]]:
    """The wheel's name, and its files by their paths on `sys.path`. Without a wheel, pip fetches one."""
    with tempfile.TemporaryDirectory() as folder:
        wheel = wheel or _download(python, build, Path(folder))
        _check_fit(wheel, python)
        return wheel.name, _unpack(wheel)


def _download(python: PupilPython, build: str, folder: Path) -> Path:
    if python.system not in SYSTEMS_BY_BUILD[build]:
        raise InputError(f"onnxruntime has no {build} build for {python.system}")
    command = [sys.executable, "-m", "pip", "download", "--disable-pip-version-check", "--no-input", "--no-deps"]
    command += ["--retries", "1", "--only-binary", ":all:", "--python-version", python.version, "--dest", str(folder)]
    if python.is_bundle:
        command += ["--platform", BUNDLE_PLATFORMS[python.system]]
    pip = subprocess.run([*command, DISTRIBUTIONS[build]], capture_output=True, text=True, errors="replace")
    if pip.returncode:
        reason = pip.stderr.strip().rpartition("\n")[2]
        raise InputError(
            f"pip could not fetch onnxruntime for {python}. Offline, give its wheel with --wheel. {reason}"
        )
    return next(folder.glob("*.whl"))


def _check_fit(wheel: Path, python: PupilPython) -> None:
    try:
        name, _, _, tags = parse_wheel_filename(wheel.name)
    except InvalidWheelFilename as error:
        raise InputError(f"{wheel} is not named as a wheel is; keep the name that it was downloaded with") from error
    if name not in DISTRIBUTIONS.values():
        raise InputError(f"{wheel.name} is not an onnxruntime wheel")
    machine = "x86_64" if python.is_bundle else platform.machine().lower()
    processors = ("x86_64", "amd64") if machine in ("x86_64", "amd64") else (machine,)
    if not any(
        tag.interpreter == f"cp{python.version.replace('.', '')}"
        and PLATFORM_WORDS[python.system] in tag.platform
        and tag.platform.endswith((*processors, "universal2"))
        for tag in tags
    ):
        raise InputError(f"{wheel.name} does not fit {python}")


def _unpack(wheel: Path) -> dict[str, bytes]:
    files = {}
    try:
        with zipfile.ZipFile(wheel) as archive:
            for member in archive.infolist():
                # The Windows and macOS wheels keep the package in NAME.data/purelib.
                path = PurePosixPath(re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", member.filename))
                if member.is_dir() or not re.fullmatch(r"onnxruntime(\w*\.libs)?/[^\\:]+", str(path)):
                    continue
                if ".." not in path.parts and path.parts[1] not in UNUSED_FOLDERS:
                    files[str(path)] = archive.read(member)
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{wheel} is damaged: {error}") from error
    if "onnxruntime/__init__.py" not in files:
        raise InputError(f"{wheel} holds no onnxruntime package")
    return files
