"""The names of the tables of results, small CSV files, and the rows of features.csv."""

import csv
import math
from array import array
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.types import EyeFeatures
from eyetrack_vr.files import replacing

GAZE_CSV, PUPIL_CSV, FEATURES_CSV = "gaze_positions.csv", "pupil_positions.csv", "features.csv"
DETAILS_CSV, PUPIL_TRACE_CSV = "eyetrack_vr_gaze.csv", "pupil_trace.csv"
SAMPLE_TABLES = (GAZE_CSV, DETAILS_CSV, PUPIL_CSV, FEATURES_CSV, PUPIL_TRACE_CSV)  # these may also be Parquet
TABLE_FORMATS, PARQUET = ("csv", "parquet"), ".parquet"
TEXT_COLUMNS = {"file", "method", "base_data", "profile", "eye0_status", "eye1_status", "object"}  # of those tables
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
PUPIL_COLUMNS = ("pupil_x", "pupil_y", "pupil_major", "pupil_minor", "pupil_angle_deg")
_NO_PUPIL = (math.nan,) * len(PUPIL_COLUMNS)

Columns = dict[str, Array]  # a block of a table. Arrays of objects hold text; NaN and None are empty cells


def table_in(folder: Path, name: str) -> Path:
    """Returns the path of the table with this CSV name, or of its Parquet form if only that is there."""
    parquet = (folder / name).with_suffix(PARQUET)
    return parquet if parquet.is_file() and not (folder / name).is_file() else folder / name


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


def unguarded(cell: str) -> str:
    """Returns text without the mark that kept a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def number_columns(rows: "array[float]", names: Sequence[str]) -> Columns:
    return dict(zip(names, np.frombuffer(rows).reshape(-1, len(names)).T.copy()))


def feature_columns(leds: int) -> list[str]:
    glints = [f"glint{led}_{axis}" for led in range(leds) for axis in "xy"]
    return ["file", "frame", "confidence", *PUPIL_COLUMNS, "openness", "eye_id", "timestamp", *glints]


class FeatureRows:
    """Gathers rows of features.csv, for a ring of up to so many LEDs."""

    def __init__(self, leds: int) -> None:
        self._leds, self._files, self._numbers = leds, list[str](), array("d")

    def add(
        self,
        file: str,
        frame: int,
        features: EyeFeatures,
        glints_px: Sequence[Sequence[float]],
        *,
        eye_known: bool = True,
    ) -> None:
        self._files.append(file)
        pupil, spare = features.pupil or _NO_PUPIL, (math.nan,) * (2 * (self._leds - len(glints_px)))
        lids = (features.openness, features.eye_id if eye_known else math.nan, features.timestamp_s)
        self._numbers.fromlist([frame, features.confidence, *pupil, *lids, *chain(*glints_px), *spare])

    def columns(self) -> Columns:
        columns = number_columns(self._numbers, feature_columns(self._leds)[1:])
        columns["pupil_angle_deg"] = np.degrees(columns["pupil_angle_deg"])
        for name in columns.keys() - {"timestamp"}:
            columns[name] = columns[name].round(4 if name == "confidence" else 3)
        return {"file": np.array(self._files, object), **columns}
