"""Reads msgpack arrays of rows of numbers. An hour's scene can hold 350 million, too many to make Python floats of."""

from collections.abc import Sequence
from itertools import chain

import msgpack
import numpy as np

from eyetrack_vr.arrays import Array

# From the msgpack specification.
SHORT_ARRAY = 0x90  # plus the count
HEADER_BYTES = {**dict.fromkeys(range(SHORT_ARRAY, SHORT_ARRAY + 16), 1), 0xDC: 3, 0xDD: 5}
FLOAT_BYTES = {0xCA: 4, 0xCB: 8}


def read_rows(arrays: Sequence[bytes], width: int) -> tuple[Array, list[int]]:
    """Returns the rows of all the arrays, and how many each has. Other contents raise ValueError or TypeError."""
    if not all(array[0] in HEADER_BYTES for array in arrays):
        raise ValueError("not an array")
    bodies = [array[HEADER_BYTES[array[0]] :] for array in arrays]
    if (table := _alike_rows(data := b"".join(bodies), width)) is not None:
        return table, [len(body) * len(table) // len(data) for body in bodies]
    unpacked = [msgpack.unpackb(array, use_list=False) for array in arrays]
    rows = list(chain.from_iterable(unpacked))
    if any(not isinstance(row, tuple) or len(row) != width for row in rows):
        raise ValueError("a row of another width")
    table = np.fromiter(chain.from_iterable(rows), float, width * len(rows)).reshape(-1, width)
    return table, [len(array) for array in unpacked]


def _alike_rows(data: bytes, width: int) -> Array | None:
    """Reads the numbers in place, if they are floats and every row is packed as the first."""
    tags: list[int] = []
    size = 1
    while len(tags) < width and size < len(data) and data[size] in FLOAT_BYTES:
        tags.append(size)
        size += 1 + FLOAT_BYTES[data[size]]
    if len(tags) < width or data[0] != SHORT_ARRAY + width or len(data) % size:
        return None
    marks = np.frombuffer(data, np.uint8).reshape(-1, size)[:, [0, *tags]]
    if (marks != marks[0]).any():
        return None
    table = np.empty((len(marks), width))
    for column, tag in enumerate(tags):
        table[:, column] = np.ndarray(len(marks), f">f{FLOAT_BYTES[data[tag]]}", data, tag + 1, (size,))
    return table
