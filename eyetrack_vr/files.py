"""Small files in and out. A crash leaves the old content or the new, never a part."""

import json
import os
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable, Iterator, TypeVar

from eyetrack_vr.errors import InputError

MAX_JSON_BYTES = 2_000_000
Parsed = TypeVar("Parsed")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, and move it into place if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield scratch
        os.replace(scratch, path)
    finally:
        if scratch.exists():
            scratch.unlink()


def write_json(path: Path, content: Any) -> None:
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        json.dump(content, file, indent=2, allow_nan=False)
        file.flush()
        os.fsync(file.fileno())


def read_json(path: Path, parse: Callable[[Any], Parsed], kind: str) -> Parsed:
    try:
        if path.stat().st_size > MAX_JSON_BYTES:
            raise InputError(f"it is larger than {MAX_JSON_BYTES} bytes")
        return parse(json.loads(path.read_bytes()))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not a usable {kind}: it is not valid JSON ({error})") from error
    except InputError as error:
        raise InputError(f"{path} is not a usable {kind}: {error}") from error
