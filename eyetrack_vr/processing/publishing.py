"""Puts finished results in the place of earlier ones, without losing a file of the user's or an edit of ours."""

import hashlib
import itertools
import os
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eyetrack_vr.errors import InputError
from eyetrack_vr.files import replacing, write_json
from eyetrack_vr.processing.destination import STAMP, new_stamp, read_stamp


def content_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def edited_name(path: Path) -> Path:
    """Returns a free name beside `path`, under which to keep it."""
    names = (path.with_stem(f"{path.stem} (edited {number})") for number in itertools.count(1))
    return next(name for name in names if not name.exists())


@contextmanager
def keeping_earlier(table: Path, warnings: list[str]) -> Iterator[Path]:
    """Yields a scratch path for a lone table. An earlier one that differs is kept: the user may have corrected it."""
    with replacing(table) as scratch:
        yield scratch
        if table.exists() and table.stat().st_size and content_digest(table) != content_digest(scratch):
            warnings.append(
                f"The earlier table may have been edited, and is kept as {table.rename(edited_name(table))}."
            )


def check_replaceable(folder: Path, names: Sequence[str]) -> None:
    """Raises if one of these files is there and is not ours."""
    stamp = read_stamp(folder)
    ours = [*stamp["files"], STAMP] if stamp else []
    for name in names:
        if name not in ours and (folder / name).exists():
            raise InputError(
                f"{folder / name} exists and is not a result of this command: move it, or choose another --out"
            )


def check_not_open(folder: Path) -> None:
    """Raises before the work, and not after it, if Windows would refuse to replace one of our files."""
    for path in _own_files(folder, read_stamp(folder)):
        _move([(path, path)])


def publish(scratch: Path, folder: Path, source: Path, made_with: str) -> list[Path]:
    """Moves the results into `folder`, all or none. Returns where edited files of the earlier results now are."""
    names = sorted(path.name for path in scratch.iterdir())
    digests = {name: content_digest(scratch / name) for name in names}
    write_json(scratch / STAMP, {**new_stamp(source, names, made_with), "digests": digests})
    if not folder.exists():
        scratch.rename(folder)
        return []
    check_replaceable(folder, [*names, STAMP])
    earlier = read_stamp(folder)
    edited = {path: edited_name(path) for path in _own_files(folder, earlier) if _may_be_edited(path, earlier)}
    # The earlier files are only moved aside until all new ones are in place. The stamp goes first and comes last.
    aside = folder / f".replaced-{uuid.uuid4().hex[:8]}"
    leaving = [*([folder / STAMP] if earlier else []), *_own_files(folder, earlier)]
    aside.mkdir()
    try:
        _move(
            [(path, edited.get(path, aside / path.name)) for path in leaving]
            + [(scratch / name, folder / name) for name in (*names, STAMP)]
        )
        for path in list(aside.iterdir()):
            path.unlink()
    finally:
        aside.rmdir()
    return list(edited.values())


def _own_files(folder: Path, stamp: dict[str, Any]) -> list[Path]:
    return [path for path in sorted(folder.glob("*")) if path.name in stamp.get("files", ())]


def _may_be_edited(path: Path, stamp: dict[str, Any]) -> bool:
    """Compares a file with its stamp. Release 0.1.0 kept no digests, and wrote its stamp last."""
    if "digests" in stamp:
        return bool(stamp["digests"].get(path.name) != content_digest(path))
    return path.stat().st_mtime_ns > path.with_name(STAMP).stat().st_mtime_ns


def _move(moves: Sequence[tuple[Path, Path]]) -> None:
    """Renames every file, or none."""
    done = 0
    try:
        for source, target in moves:
            os.replace(source, target)
            done += 1
    except BaseException as error:
        for source, target in reversed(moves[:done]):
            os.replace(target, source)
        if isinstance(error, PermissionError):
            raise InputError(
                f"{moves[done][0]} cannot be replaced, so the earlier results stay. If it is open in Excel, close it."
            ) from error
        raise
