"""CSV files, and the columns of features.csv."""

import csv
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.files import replacing

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
PUPIL_COLUMNS = ("pupil_x", "pupil_y", "pupil_major", "pupil_minor", "pupil_angle_deg")


@contextmanager
def csv_writer(path: Path, columns: Sequence[str]) -> Iterator[Any]:
    """None is written as an empty cell. The file appears when the block ends well."""
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8", errors="replace") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        yield writer


def as_text(cell: Any, guard: str = "'") -> Any:
    """So that no spreadsheet takes a name for a formula."""
    return guard + cell if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def feature_columns(leds: int) -> list[str]:
    glints = [f"glint{led}_{axis}" for led in range(leds) for axis in "xy"]
    return ["file", "frame", "confidence", *PUPIL_COLUMNS, "openness", "eye_id", "timestamp", *glints]


def feature_row(file: str, frame: int, features: EyeFeatures, *, eye_known: bool = True) -> list[Any]:
    """A NaN timestamp is left empty. Without the eye, LEDs cannot be told apart, so glints are too."""
    pupil = features.pupil
    found_px = features.glints_px.ravel().tolist()
    return [
        as_text(file, "./"),
        frame,
        f"{features.confidence:.4f}",
        *([f"{value:.3f}" for value in (*pupil[:4], math.degrees(pupil[4]))] if pupil else [None] * 5),
        None if math.isnan(features.openness) else f"{features.openness:.3f}",
        features.eye_id if eye_known else None,
        None if math.isnan(features.timestamp_s) else features.timestamp_s,
        *[f"{value:.3f}" if eye_known and not math.isnan(value) else None for value in found_px],
    ]
