"""The CSV form of labels."""

import csv
import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError


class Row(NamedTuple):
    file: str
    frame: int
    points_px: Array  # the pupil, then each LED's glint
    pupil_visible: float
    subject: str


def read_label_table(path: Path, leds: int) -> list[Row]:
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from error
    delimiter = max(",;\t", key=lines[0].count) if lines else ","
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    header = [name.strip().lower().replace(" ", "_") for name in next(reader, [])]
    if not {"pupil_x", "pupil_y"} <= set(header) or not {"file", "eye_id"} & set(header):
        raise InputError(f"{path}: the first line must name the columns file, pupil_x and pupil_y")
    rows = []
    for cells in reader:
        try:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError("it has more cells than the first line")
            if any(cell.strip() for cell in cells):
                rows.append(_row(dict(zip(header, (cell.strip() for cell in cells))), leds))
        except ValueError as error:
            raise InputError(f"{path}, line {reader.line_num}: {error}") from error
    return rows


def _row(cells: dict[str, str], leds: int) -> Row:
    def number(name: str) -> float:
        try:
            return float(cells.get(name) or math.nan)
        except ValueError:
            raise ValueError(f"{name} is {cells[name]!r}; write a number such as 12.5, or nothing") from None

    if not (cells.get("file") or cells.get("eye_id")):
        raise ValueError("file is empty")
    points = ["pupil", *(f"glint{led}" for led in range(leds))]
    points_px = np.array([[number(f"{point}_x"), number(f"{point}_y")] for point in points])
    for point, known in zip(points, np.isfinite(points_px)):
        if known[0] != known[1]:
            raise ValueError(f"{point} has only one of its x and y")
    return Row(
        file=cells.get("file") or f"eye{cells['eye_id']}.mp4",
        frame=int(np.nan_to_num(number("frame"))),
        points_px=points_px,
        pupil_visible=number("pupil_visible"),
        subject=cells.get("subject", ""),
    )
