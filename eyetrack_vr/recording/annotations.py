"""The annotations of a recording, as hmd-eyes, Capture and Player write them."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from eyetrack_vr.recording.pldata import read_messages

OWN_KEYS = ("topic", "label", "timestamp", "duration")


class Annotation(NamedTuple):
    time_s: float
    label: str
    duration_s: float
    fields: dict[str, Any]  # the custom ones: numbers, text and truth values, with anything nested as JSON


def annotation_file(folder: Path) -> Path:
    """Returns Player's copy if it has any annotation, as Player does: that one holds the user's edits."""
    edited = folder / "annotation_player.pldata"
    return edited if edited.is_file() and edited.stat().st_size else folder / "annotation.pldata"


def read_annotations(folder: Path, warn: Callable[[str], None]) -> list[Annotation]:
    """Returns them in order of time. A malformed one is named and left out."""
    path, annotations = annotation_file(folder), []
    for number, message in enumerate(read_messages(path, warn), 1):
        try:
            annotations.append(_annotation(message))
        except (ValueError, TypeError, RecursionError) as error:
            warn(f"Annotation {number} of {path.name} ({message.get('label')!r:.60}) is left out: {error}.")
    return sorted(annotations, key=lambda annotation: annotation.time_s)


def _annotation(message: dict[str, Any]) -> Annotation:
    label, time_s, duration_s = message.get("label"), message.get("timestamp"), message.get("duration") or 0.0
    if not isinstance(label, (str, int, float)):
        raise ValueError("it has no label")
    fields = {str(key): _cell(value) for key, value in message.items() if key not in OWN_KEYS}
    return Annotation(_seconds("timestamp", time_s), str(label), _seconds("duration", duration_s), fields)


def _seconds(name: str, value: Any) -> float:
    if type(value) not in (int, float) or not math.isfinite(value):
        raise ValueError(f"its {name} is {value!r:.40}, and not a number")
    return float(value)


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, (str, int, float)):
        return value
    return value.hex() if isinstance(value, bytes) else json.dumps(value, ensure_ascii=False, default=repr)
