"""Pupil's own file formats, read as far as they go. Nothing is unpickled."""

import io
import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgpack
import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.protocol.subjects import SCENE

MAX_MESSAGE_BYTES, MAX_ITEMS = 1_000_000_000, 5_000_000
LONGEST_END_STEP_S = 10.0
DAMAGE = (ValueError, TypeError, msgpack.UnpackException)


class Payload(NamedTuple):
    topic: str
    data: bytes
    offset: int  # in the file


def read_payloads(
    path: Path, warn: Callable[[str], None], start_bytes: int = 0, stop_bytes: float = math.inf
) -> Iterator[Payload]:
    """Yields the messages of a .pldata file, or of a part from `payload_ranges`, still packed."""
    if not path.is_file():
        return
    whole_bytes = start_bytes
    with path.open("rb") as file, suppress(*DAMAGE):
        file.seek(start_bytes)
        unpacker = _unpacker(file)
        for topic, data in unpacker:
            if not isinstance(data, bytes):
                break  # the file's own structure is lost
            whole_bytes = start_bytes + unpacker.tell()
            yield Payload(str(topic), data, whole_bytes - len(data))
            if whole_bytes >= stop_bytes:
                return
    if whole_bytes < path.stat().st_size:
        warn(f"{path.name} is cut short or damaged after {whole_bytes} bytes; what comes before is used.")


def payload_ranges(path: Path, messages: int) -> Iterator[tuple[int, float]]:
    """Cuts a .pldata file into ranges of bytes that hold so many messages each."""
    start_bytes = 0
    with path.open("rb") as file, suppress(*DAMAGE):
        unpacker = _unpacker(file)
        while True:
            for _ in range(messages):
                unpacker.skip()
            yield start_bytes, unpacker.tell()
            start_bytes = unpacker.tell()
    yield start_bytes, math.inf


def read_messages(
    path: Path, warn: Callable[[str], None], start_bytes: int = 0, stop_bytes: float = math.inf
) -> Iterator[dict[str, Any]]:
    """Yields the messages of a .pldata file or of a part of it, but for the scene. Each holds its own time."""
    for topic, data, offset in read_payloads(path, warn, start_bytes, stop_bytes):
        if topic == f"notify.{SCENE}":
            continue
        try:
            if "calibration.setup" in topic:
                message = _setup(_unpacker(io.BytesIO(data)), path, offset)
            else:
                message = dict(msgpack.unpackb(data, strict_map_key=False))
        except DAMAGE:
            warn(f"{path.name} has a damaged message after {offset} bytes; the others are used.")
        else:
            yield message


def _unpacker(file: BinaryIO) -> Any:
    return msgpack.Unpacker(file, strict_map_key=False, max_buffer_size=MAX_MESSAGE_BYTES, max_array_len=MAX_ITEMS)


def _setup(unpacker: Any, path: Path, offset: int, nested: bool = False) -> dict[str, Any]:
    """Reads a calibration's setup.

    A calibration's pupil datums are large and seldom needed, so they stay in the file until iterated.
    """
    fields: dict[str, Any] = {}
    for _ in range(unpacker.read_map_header()):
        key = unpacker.unpack()
        if key == "pupil_list":
            fields[key] = _StoredList(path, offset + unpacker.tell())
            unpacker.skip()
        elif key == "calib_data" and not nested:
            fields[key] = _setup(unpacker, path, offset, nested=True)
        else:
            fields[key] = unpacker.unpack()
    return fields


@dataclass(frozen=True)
class _StoredList:
    path: Path
    offset: int

    def __iter__(self) -> Iterator[Any]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            unpacker = _unpacker(file)
            for _ in range(unpacker.read_array_header()):
                yield unpacker.unpack()


def read_timestamps_s(path: Path) -> Array:
    """Reads as many times as the file holds.

    A lone time that is out of order is put between its neighbours, as Player does.
    """
    if not path.is_file():
        raise InputError(f"{path} is missing, so the frames have no times")
    with path.open("rb") as file:
        try:
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        except ValueError as error:
            raise InputError(f"{path} is not a NumPy file of timestamps") from error
        if dtype.kind != "f" or len(shape) != 1:
            raise InputError(f"{path} holds {dtype} of shape {shape}, not a list of timestamps")
        times_s: Array = np.fromfile(file, dtype).astype(float, copy=False)
    times_s[~np.isfinite(times_s)] = np.nan
    before_s, inner_s, after_s = times_s[:-2], times_s[1:-1], times_s[2:]
    for index in np.flatnonzero((before_s < after_s) & ~((before_s <= inner_s) & (inner_s <= after_s))):
        inner_s[index] = (before_s[index] + after_s[index]) / 2
    # The first and the last have one neighbour only, so a wrong one is left out.
    for end, step_s in ((0, np.diff(times_s[:2])), (-1, np.diff(times_s[-2:]))):
        if ((step_s < 0) | (step_s > LONGEST_END_STEP_S)).any():
            times_s[end] = np.nan
    return times_s


def read_intrinsics(path: Path) -> dict[str, Any]:
    """Reads the intrinsics by resolution, written as "(192, 192)".

    They are only a hint, so a missing or foreign file gives none.
    """
    try:
        return dict(msgpack.unpackb(path.read_bytes(), strict_map_key=False))
    except (FileNotFoundError, *DAMAGE):
        return {}
