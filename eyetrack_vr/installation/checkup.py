"""What `eyetrack-vr doctor` finds out."""

import json
import math
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eyetrack_vr import __version__
from eyetrack_vr.installation import probe
from eyetrack_vr.installation.folders import APPS, plugin_folder
from eyetrack_vr.installation.payload import PACKAGE, read_manifest
from eyetrack_vr.installation.runtime import this_system
from eyetrack_vr.optics.camera import PUPIL_CAMERAS
from eyetrack_vr.simulation.eye_camera import EyeCamera
from eyetrack_vr.simulation.wearer import Moment, random_wearer

PUPIL_TOLERANCE_PX = 5.0
REINSTALL = "run eyetrack-vr install again"


class Finding(NamedTuple):
    text: str
    remedy: str = ""  # only a fault has one


def check_windows_runtime() -> Iterator[Finding]:
    library = Path(os.environ.get("SYSTEMROOT", "C:/Windows"), "System32", "vcruntime140_1.dll")
    if this_system() == "windows" and not library.exists():
        yield Finding(f"onnxruntime needs {library}", "install Microsoft's Visual C++ Redistributable (x64)")


def check_folder(settings: Path, *, required: bool) -> Iterator[Finding]:
    folder = plugin_folder(settings)
    for nested in folder.parent.glob(f"*/{PACKAGE}"):
        yield Finding(f"unzipped one folder too deep: {nested}", f"move it up into {folder.parent}")
    if not folder.exists():
        advice = "run eyetrack-vr install"
        yield Finding("not installed", advice) if required else Finding(f"not installed; to use it there, {advice}")
        return
    manifest = read_manifest(folder)
    if manifest is None:
        yield Finding("installed, but its manifest is missing or unreadable", REINSTALL)
        return
    yield Finding(f"eyetrack_vr {manifest.version} for {manifest.built_for}, with {manifest.onnxruntime_wheel}")
    if this_system() not in manifest.built_for:
        yield Finding(f"it was built for another system than {this_system()}", REINSTALL)
    if manifest.version != __version__:
        yield Finding(f"this command is version {__version__}", REINSTALL)
    if changed := [name for name in manifest.sha256 if not manifest.is_intact(folder, name)]:
        yield Finding(f"files missing or changed: {len(changed)}, among them {changed[0]}", REINSTALL)
    yield from _check_logs(settings)


def _check_logs(settings: Path) -> Iterator[Finding]:
    """Pupil starts its log afresh each time, and mentions a failed import nowhere else."""
    for log in (settings / f"{app}.log" for app in APPS):
        if log.is_file() and log.stat().st_mtime >= plugin_folder(settings).stat().st_mtime:
            with log.open(encoding="utf-8", errors="replace") as lines:
                failure = next((line for line in lines if f"Failed to load '{PACKAGE}'" in line), None)
            if failure:
                yield Finding(f"{log.name}: {failure[failure.index('Failed to load') :].strip()}", REINSTALL)


def check_own_model() -> Iterator[Finding]:
    yield from _check_model(
        [sys.executable, "-m", probe.__name__], [], "reinstall eyetrack_vr and onnxruntime with pip"
    )


def check_installed_model(settings: Path, python: Path) -> Iterator[Finding]:
    command = [str(python), "-I", "-B", probe.__file__]
    yield from _check_model(command, [str(plugin_folder(settings) / "lib")], f"{REINSTALL} with --python {python}")


def _check_model(command: list[str], libraries: list[str], remedy: str) -> Iterator[Finding]:
    """In a process of its own, because a GPU driver can end the process that loads it."""
    eye = random_wearer(0, camera=PUPIL_CAMERAS["cam2_400"])[0]
    gray, truth = EyeCamera(eye, 0).labelled_frame(Moment(np.array([0.0, 0.0, 1000.0])))
    assert truth.pupil
    with tempfile.TemporaryDirectory() as folder:
        frame = Path(folder, "frame.npy")
        np.save(frame, gray)
        run = subprocess.run([*command, frame, *libraries], capture_output=True, text=True, errors="replace")
    for trial in (json.loads(line) for line in run.stdout.splitlines() if line.startswith("{")):
        where = f"{trial['provider']}, onnxruntime {trial['onnxruntime']}"
        if trial["fallback_reason"]:
            yield Finding(f"{where}: {trial['fallback_reason']}", "install that provider's drivers, or keep to the CPU")
        elif not trial["pupil_px"] or math.dist(trial["pupil_px"], truth.pupil[:2]) > PUPIL_TOLERANCE_PX:
            yield Finding(f"{where}: the model runs, but misses the pupil of a simulated eye", remedy)
        else:
            yield Finding(f"{where}: finds the pupil of a simulated eye in {trial['frame_ms']:.1f} ms a 400x400 frame")
    if run.returncode:
        reason = run.stderr.strip().rpartition("\n")[2] or f"exit status {run.returncode}"
        yield Finding(f"the model does not run: {reason}", remedy)
