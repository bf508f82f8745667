"""Pupil's settings folders, and moving our plugin in and out of them whole.

Pupil imports every entry of `plugins`, so work in progress stays in our own folder beside it.
"""

import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from eyetrack_vr.errors import InputError
from eyetrack_vr.installation.payload import MANIFEST, PACKAGE, Payload, read_manifest

APPS = ("capture", "player", "service")


def settings_folders(*, settings: Path | None = None, checkout: Path | None = None) -> list[Path]:
    """The one given, or those of a source checkout, or else those of the bundles."""
    if settings:
        if settings.name == "plugins":
            raise InputError(f"{settings} is a plugin folder; give the settings folder above it")
        return [settings]
    if checkout:
        if not (checkout / "pupil_src" / "main.py").is_file():
            raise InputError(f"{checkout} is not a checkout of Pupil: it has no pupil_src/main.py")
        return [checkout / f"{app}_settings" for app in APPS]
    return [Path.home() / f"pupil_{app}_settings" for app in APPS]


def plugin_folder(settings: Path) -> Path:
    return settings / "plugins" / PACKAGE


def is_installed(settings: Path) -> bool:
    return plugin_folder(settings).exists() or plugin_folder(settings).is_symlink()


def install(payload: Payload, settings: Path) -> Path | None:
    """Returns the folder where files that the user had added or changed are kept, if there were any."""
    staged = _own_folder(settings, "staged")
    try:
        for name, content in payload.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_bytes(content)
        plugin_folder(settings).parent.mkdir(exist_ok=True)
        with _moved_aside(settings) as kept:
            staged.rename(plugin_folder(settings))
    finally:
        shutil.rmtree(staged, ignore_errors=True)
        _remove_if_empty(staged.parent)
    return kept if kept.exists() else None


def uninstall(settings: Path) -> Path | None:
    """Returns what `install` returns. Pupil's saved settings need no change: it skips plugins that are gone."""
    with _moved_aside(settings) as kept:
        pass
    _remove_if_empty(kept.parent)
    return kept if kept.exists() else None


@contextmanager
def _moved_aside(settings: Path) -> Iterator[Path]:
    """Move an installed plugin away for the block; then delete what is ours in it, or on failure put it back."""
    installed, aside = plugin_folder(settings), _own_folder(settings, "kept")
    if not is_installed(settings):
        yield aside
        return
    aside.parent.mkdir(exist_ok=True)
    try:
        installed.rename(aside)
    except PermissionError as error:
        raise InputError(f"cannot move {installed} ({error.strerror}); close Pupil if it is running") from error
    try:
        yield aside
    except BaseException:
        aside.rename(installed)
        raise
    _delete_our_files(aside)


def _delete_our_files(folder: Path) -> None:
    if folder.is_symlink():
        folder.unlink()
        return
    manifest = read_manifest(folder)
    if manifest is None:
        return
    for path in sorted(folder.rglob("*"), reverse=True):  # files come before their folders
        name = path.relative_to(folder).as_posix()
        if name == MANIFEST or path.parent.name == "__pycache__" or manifest.is_intact(folder, name):
            path.unlink()
        else:
            _remove_if_empty(path)
    _remove_if_empty(folder)


def _own_folder(settings: Path, purpose: str) -> Path:
    return settings / "eyetrack_vr" / f"{purpose}-{time.strftime('%Y-%m-%d')}-{uuid.uuid4().hex[:6]}"


def _remove_if_empty(folder: Path) -> None:
    with suppress(OSError):
        folder.rmdir()
