"""Reads elmadjian2/3D_gaze_dataset as published: a folder, or a zip or tar archive of it. Text files only."""

import io
import lzma
import re
import tarfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.gaze.volume.types import TargetFixations

SAMPLE_RATE_HZ = 30
_COLUMNS = {"RE_2D": 2, "RE_3D_normal": 3, "LE_2D": 2, "LE_3D_normal": 3, "RS_3D_coord": 3}
_MEMBER = re.compile(rf"(?:^|/)depth_user_(\d+)/(training|testing)/(\d+\.?\d*)/(\d+)/({'|'.join(_COLUMNS)})\.txt$")
_MAX_FILE_BYTES, _MAX_TOTAL_BYTES = 1 << 20, 1 << 29
_DROPOUT_MM = 400


class DatasetTarget(NamedTuple):
    plane_m: float
    number: int
    readings: Array  # (samples, 2, 5)
    positions_mm: Array  # (samples, 3), as the depth camera gave them

    @property
    def measured(self) -> Array:
        """Which samples are no dropouts of the depth camera."""
        near_plane: Array = np.abs(self.positions_mm[:, 2] - 1000 * self.plane_m) <= _DROPOUT_MM
        return near_plane


@dataclass
class User:
    number: int
    training: list[DatasetTarget]
    testing: list[DatasetTarget]


def fixations_of(targets: Sequence[DatasetTarget]) -> TargetFixations:
    usable = [target for target in targets if target.measured.any()]
    return TargetFixations(
        np.array([np.median(target.readings, axis=0) for target in usable]).reshape(-1, 2, 5),
        np.array([np.median(target.positions_mm[target.measured], axis=0) for target in usable]),
    )


def _members(path: Path) -> Iterator[tuple[str, Callable[[], IO[bytes] | None]]]:
    if path.is_dir():
        for file in path.resolve().rglob("*.txt"):
            yield file.as_posix(), partial(io.FileIO, file)
    elif zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as zipped:
            for name in zipped.namelist():
                yield name, partial(zipped.open, name)
    else:
        with tarfile.open(path) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                yield member.name, partial(archive.extractfile, member)


def _parse(name: str, content: bytes, columns: int) -> Array:
    try:
        table = np.array([line.split() for line in content.decode("utf-8-sig").splitlines() if line.strip()], float)
    except ValueError:
        table = np.empty(0)
    if table.shape[1:] != (columns,) or not np.isfinite(table).all():
        raise InputError(f"{name} should hold {columns} numbers on each line, apart by tabs, as published.")
    return table


def _read_tables(path: Path) -> dict[tuple[int, str, float, int], dict[str, Array]]:
    tables: dict[tuple[int, str, float, int], dict[str, Array]] = defaultdict(dict)
    total_bytes = 0
    for name, open_member in _members(path):
        if (match := _MEMBER.search(name)) and (stream := open_member()):
            with stream:
                content = stream.read(_MAX_FILE_BYTES + 1)
            total_bytes += len(content)
            if len(content) > _MAX_FILE_BYTES or total_bytes > _MAX_TOTAL_BYTES:
                raise InputError(f"{name} is past the limit of 1 MiB a file and 512 MiB in all.")
            user, part, plane, number, kind = match.groups()
            files = tables[int(user), part, float(plane), int(number)]
            if kind in files:
                raise InputError(f"{path} holds more than one copy of {match[0].lstrip('/')}; name one copy's folder.")
            files[kind] = _parse(name, content, _COLUMNS[kind])
    return tables


def read_dataset(path: Path) -> list[User]:
    try:
        tables = _read_tables(path)
    except (tarfile.TarError, zipfile.BadZipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise InputError(f"{path} is not a whole zip or tar archive.") from error
    if not tables and (archive := next(filter(Path.is_file, path.glob("3D_gaze_dataset*")), None)):
        return read_dataset(archive)
    if not tables:
        raise InputError(f"{path} holds no depth_user_N/training/PLANE/TARGET/ folders of the 3D gaze data set.")
    users: dict[int, User] = {}
    for (number, part, plane_m, target), files in sorted(tables.items()):
        folder = f"depth_user_{number}/{part}/{plane_m:g}/{target}"
        if missing := [kind for kind in _COLUMNS if kind not in files]:
            raise InputError(f"{folder} lacks {missing[0]}.txt.")
        if len({len(table) for table in files.values()}) > 1:
            raise InputError(f"The files of {folder} differ in their number of lines.")
        rows = np.hstack([files[kind] for kind in _COLUMNS])
        user = users.setdefault(number, User(number, [], []))
        targets = user.training if part == "training" else user.testing
        targets.append(DatasetTarget(plane_m, target, rows[:, :10].reshape(-1, 2, 5), 1000 * rows[:, 10:]))
    return list(users.values())
