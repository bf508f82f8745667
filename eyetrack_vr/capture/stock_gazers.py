"""Our pupils for Pupil's own choreographies and gazers: our 2d datum, and pye3d's eye model fitted to it."""

from contextlib import suppress
from pathlib import Path
from typing import Any, List

from eyetrack_vr.protocol import Message
from eyetrack_vr.protocol.pupil_datums import METHOD_2D

STOCK_METHOD_2D = "2d c++"  # the only 2d datum that pye3d's plugin takes


def is_chosen(folder: Path) -> bool:
    return _marker(folder).exists()


def choose(folder: Path, on: bool) -> None:
    """Both eye processes save the choice at the same moment, so it is a file that exists or does not."""
    if on:
        folder.mkdir(parents=True, exist_ok=True)
        _marker(folder).touch()
    else:
        with suppress(FileNotFoundError):
            _marker(folder).unlink()


def with_pye3d(datums: List[Message], pye3d_plugin: Any, frame: Any) -> List[Message]:
    """Replaces our 3d datums, whose pose means little without our own calibration, by pye3d's."""
    results = []
    for datum in datums:
        if datum["method"] == METHOD_2D:
            results.append(datum)
            if pye3d_plugin is not None:
                fitted = pye3d_plugin.detect(frame, previous_detection_results=[{**datum, "method": STOCK_METHOD_2D}])
                results.append({**fitted, "timestamp": datum["timestamp"]})  # ours may be of an earlier frame
    return results


def _marker(folder: Path) -> Path:
    return folder / "detect_for_stock_gazers"
