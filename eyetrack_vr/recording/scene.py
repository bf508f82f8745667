"""Reads the `eyetrack_vr.scene` notifications of a recording: Unity's world, in metres with y up."""

import io
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import msgpack
import numpy as np

from eyetrack_vr.arrays import Array, dot
from eyetrack_vr.errors import InputError
from eyetrack_vr.protocol.subjects import SCENE
from eyetrack_vr.recording.packed_rows import read_rows
from eyetrack_vr.recording.pldata import DAMAGE, read_payloads

VERSION = 1
MOST_OBJECTS = 1000  # at one time; SceneRecorder.cs has the same limit
LONGEST_GAP_S = 0.1  # between two poses of the head that are joined
LARGEST_NUMBER = 1e12
TIME, POSITION, ROTATION, SIZE = 0, slice(1, 4), slice(4, 8), slice(8, 11)  # in a row of poses
SHAPES = ("box", "sphere")
Entry = tuple[tuple[float, float], tuple[int, int, int]]  # first and last time; the message's number, offset and size


class SceneMessage(NamedTuple):
    head: Array  # rows in order of time
    head_scale: float  # world units to a real metre
    keys: list[tuple[str, int]]  # of each object: its name, and how many before it have that name
    spheres: Array  # whether each object is one
    poses: Array  # the rows of all objects
    owners: Array  # the object of each row, ascending


class RecordedScene:
    """An index of the scene by time. Messages are read when asked for, since an hour of them can take gigabytes.

    The index has an entry for each unbroken span of head poses in a message, in order of `starts_s`.
    """

    def __init__(self, folder: Path, warn: Callable[[str], None]) -> None:
        self._path, self._warn = folder / "notify.pldata", warn
        self._named: set[object] = set()
        self._read = lru_cache(maxsize=4)(self._read_message)
        spans = self._without_repeats(sorted(self._spans()))
        self.starts_s, self.ends_s = np.array([span_s for span_s, _ in spans]).reshape(-1, 2).T
        self._places = [place for _, place in spans]

    def __len__(self) -> int:
        return len(self._places)

    def message(self, entry: int) -> SceneMessage | None:
        """Returns the message of an entry, or None if it is malformed or there is no such entry."""
        return self._read(*self._places[entry]) if 0 <= entry < len(self) else None

    def _without_repeats(self, spans: list[Entry]) -> list[Entry]:
        """Of messages that overlap, drops exact repeats and malformed ones, which would otherwise cost the others."""
        starts_s, ends_s = np.array([span_s for span_s, _ in spans]).reshape(-1, 2).T
        overlaps = (starts_s < np.maximum.accumulate(np.r_[-np.inf, ends_s])[:-1]) | (
            ends_s > np.r_[starts_s, np.inf][1:]
        )
        sound = (span for span, doubted in zip(spans, overlaps) if not doubted or self._read(*span[1]) is not None)
        return list(dict(sound).items())

    def _spans(self) -> Iterator[Entry]:
        payloads = (one for one in read_payloads(self._path, lambda _: None) if one.topic == f"notify.{SCENE}")
        for number, payload in enumerate(payloads, 1):
            try:
                times_s = _head_rows(_packed_field(payload.data, "head"))[:, TIME]
            except (InputError, *DAMAGE) as error:
                self._name_malformed(number, payload.data, error)
                continue
            for part_s in np.split(times_s, np.flatnonzero(np.diff(times_s) > LONGEST_GAP_S) + 1):
                if len(part_s):
                    yield (part_s[0], part_s[-1]), (number, payload.offset, len(payload.data))

    def _read_message(self, number: int, offset: int, size: int) -> SceneMessage | None:
        with self._path.open("rb") as file:
            file.seek(offset)
            data = file.read(size)
        try:
            fields = _fields(_unpacker(data), data)
            objects = fields.get("objects", [])
            if len(objects) > MOST_OBJECTS:
                self._warn_once(
                    MOST_OBJECTS,
                    f"The scene has {len(objects)} objects at one time, and the limit is {MOST_OBJECTS}. While it is "
                    "passed, the gaze has a world ray and no object.",
                )
                objects = []
            return _message(fields, objects)
        except (InputError, *DAMAGE) as error:
            self._name_malformed(number, data, error)
            return None

    def _name_malformed(self, number: int, data: bytes, error: Exception) -> None:
        try:
            when = f", at {float(msgpack.unpackb(_packed_field(data, 'timestamp'))):.3f} s on Pupil's clock,"
        except (InputError, *DAMAGE):
            when = ""
        cause = str(error) if isinstance(error, InputError) else "it cannot be unpacked"
        self._warn_once(f"message {number}", f"RecordedScene message {number}{when} is left out: {cause}.")

    def _warn_once(self, key: object, warning: str) -> None:
        if key not in self._named:
            self._named.add(key)
            self._warn(warning)


def _unpacker(data: bytes) -> Any:
    return msgpack.Unpacker(io.BytesIO(data), strict_map_key=False, max_buffer_size=len(data) + 1)


def _packed(unpacker: Any, data: bytes) -> bytes:
    start = unpacker.tell()
    unpacker.skip()
    return data[start : unpacker.tell()]


def _packed_field(data: bytes, name: str) -> bytes:
    """Finds one field of a message, without reading those after it."""
    unpacker = _unpacker(data)
    for _ in range(unpacker.read_map_header()):
        key, value = unpacker.unpack(), _packed(unpacker, data)
        if key == name:
            return value
    raise InputError(f"it has no {name}")


def _fields(unpacker: Any, data: bytes, *, of_object: bool = False) -> dict[str, Any]:
    """Unpacks a message or one of its objects, and leaves their rows packed."""
    fields: dict[str, Any] = {}
    for _ in range(unpacker.read_map_header()):
        key = unpacker.unpack()
        if key == "objects" and not of_object:
            try:
                fields[key] = [_fields(unpacker, data, of_object=True) for _ in range(unpacker.read_array_header())]
            except ValueError as error:
                raise InputError("objects is not a list of objects") from error
        else:
            fields[key] = _packed(unpacker, data) if key in ("head", "poses") else unpacker.unpack()
    return fields


def _message(fields: dict[str, Any], objects: list[dict[str, Any]]) -> SceneMessage:
    if fields.get("version") != VERSION:
        raise InputError(f"it has version {fields.get('version')!r:.20}, and this release reads version {VERSION}")
    scale = fields.get("head_scale", 1.0)
    if not isinstance(scale, int | float) or not 1 / LARGEST_NUMBER < scale < LARGEST_NUMBER:
        raise InputError("head_scale is not a positive number")
    for one in objects:
        if not isinstance(one.get("name"), str) or not one["name"]:
            raise InputError("an object has no name")
        if one.get("shape") not in SHAPES or "poses" not in one:
            raise InputError(f"{one['name']!r:.60} needs a shape, box or sphere, and a list of poses")
    poses, counts = _rows([one["poses"] for one in objects], SIZE.stop, "an object's poses")
    posed, keys = list(compress(objects, counts)), []
    seen: dict[str, int] = {}
    for one in posed:
        seen[one["name"]] = seen.get(one["name"], -1) + 1
        keys.append((one["name"], seen[one["name"]]))
    owners = np.repeat(np.arange(len(posed)), list(filter(None, counts)))
    spheres = np.array([one["shape"] == "sphere" for one in posed], bool)
    return SceneMessage(_head_rows(fields["head"]), float(scale), keys, spheres, poses, owners)


def _head_rows(packed: bytes) -> Array:
    head, _ = _rows([packed], ROTATION.stop, "head")
    return head[np.unique(head[:, TIME], return_index=True)[1]]


def _rows(arrays: Sequence[bytes], width: int, what: str) -> tuple[Array, list[int]]:
    try:
        table, counts = read_rows(arrays, width)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be rows of {width} numbers") from error
    if not -LARGEST_NUMBER < table.min(initial=0) <= table.max(initial=0) < LARGEST_NUMBER:
        raise InputError(f"there is a missing or endless number in {what}")
    if (np.abs(dot(table[:, ROTATION], table[:, ROTATION]) - 1) > 0.1).any():
        raise InputError(f"a rotation in {what} is not a unit quaternion")
    return table, counts
