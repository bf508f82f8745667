"""Finds the recordings in a study's folder."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from eyetrack_vr.recording.folder import INFO

MARKERS = {INFO, "info.csv", "eye0_timestamps.npy", "eye1_timestamps.npy", "notify.pldata"}


def find_recordings(paths: Sequence[Path], warn: Callable[[str], None]) -> dict[Path, Path | None]:
    """Returns each recording once, with its path under the study's folder, or None if it was named itself.

    A path with no recording in it is passed on, so that opening it says what is wrong.
    """
    found: dict[Path, tuple[Path, Path | None]] = {}
    for path in (Path(os.path.abspath(one)) for one in paths):  # a link keeps its own name
        inside = _walk(path, warn) if path.is_dir() else []
        for source in inside or [path]:
            found.setdefault(source.resolve(), (source, source.relative_to(path) if source != path else None))
    return dict(found.values())


def _walk(study: Path, warn: Callable[[str], None]) -> list[Path]:
    recordings, seen = [], set()
    for name, folders, files in os.walk(study, onerror=lambda error: warn(str(error)), followlinks=True):
        folder = Path(name)
        if folder.resolve() in seen:
            folders.clear()
        elif MARKERS & set(files):
            recordings.append(folder)
            folders.clear()
        seen.add(folder.resolve())
        folders[:] = sorted(one for one in folders if not one.startswith("."))
    return recordings
