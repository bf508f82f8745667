"""Where a recording's results go, and how they get there whole."""

import glob
import hashlib
import os
import shutil
import uuid
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from eyetrack_vr import __version__
from eyetrack_vr.errors import InputError
from eyetrack_vr.files import read_json
from eyetrack_vr.processing.options import Options
from eyetrack_vr.recording.annotations import annotation_file
from eyetrack_vr.recording.folder import INFO, RecordingFolder, read_info

STAMP, FORMAT, VERSION = "job.json", "eyetrack_vr.job", 1
BIDS_FOLDER, SUMMARY_CSV = "bids", "summary.csv"


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def fingerprint(recording: RecordingFolder, options: Options) -> str:
    settings = {name: file_digest(one) if isinstance(one, Path) else one for name, one in asdict(options).items()}
    files = [(path.name, path.stat().st_size, path.stat().st_mtime_ns) for path in recording.source_files()]
    # By content, because Player writes the annotations again whenever it closes.
    if (annotations := annotation_file(recording.folder)).is_file():
        settings["annotations"] = file_digest(annotations)
    return hashlib.sha256(ascii((__version__, settings, files)).encode()).hexdigest()


def read_stamp(folder: Path) -> dict[str, Any]:
    """Returns what these results were made from. It is empty unless the folder holds results of ours."""
    try:
        stamp = read_json(folder / STAMP, dict, "stamp")
    except (InputError, TypeError, OSError):
        return {}
    return stamp if (stamp.get("format"), stamp.get("version")) == (FORMAT, VERSION) else {}


def is_current(folder: Path, wanted: str) -> bool:
    stamp = read_stamp(folder)
    return stamp.get("fingerprint") == wanted and all((folder / name).is_file() for name in stamp["files"])


def check_outside(folder: Path, sources: Sequence[Path]) -> None:
    for one in (folder.resolve(), *folder.resolve().parents):
        if (one / INFO).exists() or (one in sources and any(one.glob("eye[01]*"))):
            raise InputError(f"{folder} lies in the recording {one}, which is never written to: choose another --out")


def result_folders(
    sources: Sequence[Path], out: Path, under_study: Mapping[Path, Path | None] | None = None
) -> dict[Path, Path]:
    """Names each recording's results by its path under its study, or by its own name. Earlier results keep theirs.

    Capture calls most recordings 000, so a name grows by its parents' until no other recording has it.
    """
    names = {source: ["_".join(source.parts[-depth:]) for depth in range(1, len(source.parts))] for source in sources}
    skipped = {source: len(path.parts) - 1 for source, path in (under_study or {}).items() if path}
    allowed = {source: own[skipped.get(source, 0) :] for source, own in names.items()}
    shared = Counter(name.casefold() for own in allowed.values() for name in own)
    shared.update(2 * [BIDS_FOLDER, SUMMARY_CSV])
    chosen: dict[Path, str] = {}
    for source, own in names.items():
        identity = _identity(source)
        last_resort = f"{source.name}_{hashlib.sha256(ascii(identity).encode()).hexdigest()[:8]}"
        stamps = {name: read_stamp(out / name) for name in [*own, last_resort] if name not in chosen.values()}
        earlier = [name for name, stamp in stamps.items() if stamp and _is_from(stamp, identity)]
        free = [name for name in allowed[source] if stamps.get(name) == {} and shared[name.casefold()] <= 1]
        chosen[source] = [*earlier, *free, last_resort][0]
    return {source: out / name for source, name in chosen.items()}


def _identity(source: Path) -> dict[str, str]:
    return {"source": str(source.resolve()), "recording_uuid": str(read_info(source).get("recording_uuid", ""))}


def _is_from(stamp: dict[str, Any], identity: dict[str, str]) -> bool:
    """Returns whether results are this recording's.

    A recording may have moved, and another may have come to lie in its place.
    """
    moved = bool(identity["recording_uuid"]) and not os.path.exists(stamp["source"])
    return stamp["recording_uuid"] == identity["recording_uuid"] and (moved or stamp["source"] == identity["source"])


@contextmanager
def staging(folder: Path) -> Iterator[Path]:
    """Yields a hidden folder beside `folder` for the length of the block. Those of killed runs are removed."""
    for stale in folder.parent.glob(f".{glob.escape(folder.name)}.partial-{'[0-9a-f]' * 8}"):
        shutil.rmtree(stale, ignore_errors=True)
    scratch = folder.with_name(f".{folder.name}.partial-{uuid.uuid4().hex[:8]}")
    scratch.mkdir(parents=True)
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def new_stamp(source: Path, names: Sequence[str], made_with: str) -> dict[str, Any]:
    return {"format": FORMAT, "version": VERSION, **_identity(source), "files": list(names), "fingerprint": made_with}
