"""The files that the analysis writes. Users' text stays text in them."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eyetrack_vr.arrays import Array
from eyetrack_vr.files import replacing
from eyetrack_vr.recording.tables import FORMULA_STARTS, as_text, csv_writer
from eyetrack_vr.recording.typed_tables import BLOCK_ROWS

EVENTS_CSV, ANNOTATIONS_CSV, TRIALS_CSV = "events.csv", "annotations.csv", "trials.csv"
OBJECTS_CSV, CLOCKS_CSV = "objects.csv", "clocks.csv"
PUPIL_TRACE_CSV, PUPIL_EPOCHS_CSV = "pupil_trace.csv", "pupil_epochs.csv"
NAMES = ("recording", "participant", "session", "task", "label", "profile", "object")  # text, even if all digits
DECIMALS = 4


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Writes measures to four decimals. Times and users' own values, which are objects, keep every digit."""
    measures = [name for name in table if table[name].dtype.kind == "f" and not name.endswith("timestamp")]
    table = table.round(dict.fromkeys(measures, DECIMALS)).astype(object)
    with csv_writer(path, [as_text(name) for name in table]) as writer:
        writer.writerows(map(as_text, row) for row in table.where(table.notna(), None).to_numpy().tolist())


def read_cells(path: Path) -> pd.DataFrame:
    """Returns one of our tables with every cell as it is written."""
    return pd.read_csv(path, dtype=str, keep_default_na=False)


def read_table(path: Path) -> pd.DataFrame:
    """Returns one of our tables. Only an empty cell is missing, and text such as NA or 007 stays as it was sent."""
    table = pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])
    return pd.DataFrame({unguarded(name): _typed(table[name]) for name in table})


def _typed(cells: pd.Series) -> pd.Series:
    given = cells.dropna()
    if cells.name not in NAMES:
        if given.str.fullmatch(r"-?(0|[1-9][0-9]{0,17})").all() and len(given) == len(cells):
            return cells.astype(int)
        if given.str.fullmatch(r"-?((0|[1-9][0-9]{0,17})(\.[0-9]+)?(e[-+][0-9]+)?|inf)").all():
            return cells.astype(object).astype(float)
        if given.isin(("True", "False")).all():
            return cells.map({"True": True, "False": False}).astype("boolean")
    return cells.map(unguarded, na_action="ignore")


def unguarded(cell: str) -> str:
    """Returns text without the mark that kept a spreadsheet from running it."""
    return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell


def number_lines(columns: Mapping[str, Array]) -> list[str]:
    """Formats numbers as CSV rows, many times faster than pandas. NaN is left empty."""
    forms = ["%r" if name.endswith("timestamp") else _form(name, values) for name, values in columns.items()]
    rows = np.column_stack(list(columns.values())).astype(float)
    return ((",".join(forms) + "\n") * len(rows) % tuple(rows.ravel().tolist())).replace("nan", "").splitlines()


def _form(name: str, values: Array) -> str:
    if name.startswith("world_"):
        return "%.6f"  # the last of four decimals would be 0.006° of direction
    if values.dtype.kind != "f" or name == "eye_id":
        return "%d"
    return "%.0f" if name == "trial" else f"%.{DECIMALS}f"


def write_numbers(path: Path, names: Sequence[str], blocks: Iterable[Mapping[str, Array]]) -> None:
    """Writes a long table of numbers from blocks of its rows."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="\r\n") as file:
        file.write(",".join(names) + "\n")
        for block in blocks:
            for start in range(0, len(block[names[0]]), BLOCK_ROWS):
                lines = number_lines({name: block[name][start : start + BLOCK_ROWS] for name in names})
                file.write("\n".join(lines) + "\n")


def append_columns(path: Path, blocks: Iterable[Mapping[str, Any]]) -> None:
    """Adds columns to a table, from blocks of its rows in order. Arrays of objects hold text, and come last."""
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as new:
        with path.open(encoding="utf-8", newline="\r\n") as old:
            for number, block in enumerate(blocks):
                texts = {name: values for name, values in block.items() if values.dtype == object}
                numbers = {name: values for name, values in block.items() if name not in texts}
                if not number:
                    new.write(f"{next(old)[:-2]},{','.join([*numbers, *texts])}\r\n")
                added = map(",".join, zip(number_lines(numbers), *map(_text_cells, texts.values())))
                new.writelines(f"{line[:-2]},{cells}\r\n" for cells, line in zip(added, old))


def _text_cells(values: Array) -> list[str]:
    quoted = {}
    for value in set(values.tolist()):
        csv.writer(cell := io.StringIO()).writerow([as_text(value), ""])
        quoted[value] = cell.getvalue()[:-3]
    return [quoted[value] for value in values.tolist()]
