"""The CSV form of labels."""

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.recording.typed_tables import read_text_rows

MISSING = {"", "na", "n/a", "#n/a", "null", "none"}  # as R, Excel and pandas write it


class Row(NamedTuple):
    file: str
    frame: int
    points_px: Array  # the pupil, then each LED's glint
    pupil_visible: float
    subject: str


def read_label_table(path: Path, leds: int) -> list[Row]:
    rows = []
    for line, header, cells in read_text_rows(path, ["pupil_x", "pupil_y"]):
        try:
            if any(cells[len(header) :]):
                raise ValueError("it has more cells than the header; with decimal commas, separate cells by semicolons")
            rows.append(_row(dict(zip(header, cells)), leds))
        except ValueError as error:
            raise InputError(f"{path}, line {line}: {error}") from error
    return rows


def _row(cells: dict[str, str], leds: int) -> Row:
    def number(name: str) -> float:
        text = cells.get(name, "")
        try:
            return math.nan if text.lower() in MISSING else float(text.replace(",", "."))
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
        file=cells.get("file", "").replace("\\", "/") or f"eye{cells['eye_id']}.mp4",
        frame=int(np.nan_to_num(number("frame"))),
        points_px=points_px,
        pupil_visible=number("pupil_visible"),
        subject=cells.get("subject", ""),
    )
