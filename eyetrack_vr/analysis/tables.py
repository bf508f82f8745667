"""The files that the analysis writes. Users' text stays text in them."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from eyetrack_vr.arrays import Array
from eyetrack_vr.recording.long_tables import block_writer, column_names, read_blocks
from eyetrack_vr.recording.tables import Columns, as_text, csv_writer, unguarded

EVENTS_CSV, ANNOTATIONS_CSV, TRIALS_CSV = "events.csv", "annotations.csv", "trials.csv"
OBJECTS_CSV, CLOCKS_CSV = "objects.csv", "clocks.csv"
PUPIL_EPOCHS_CSV = "pupil_epochs.csv"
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


def number_lines(columns: Mapping[str, Array]) -> list[str]:
    """Formats numbers as CSV rows, many times faster than pandas. NaN is left empty."""
    forms = ["%r" if name.endswith("timestamp") else _form(name, values) for name, values in columns.items()]
    rows = np.column_stack(list(columns.values())).astype(float)
    return ((",".join(forms) + "\n") * len(rows) % tuple(rows.ravel().tolist())).replace("nan", "").splitlines()


def _form(name: str, values: Array) -> str:
    if values.dtype.kind != "f" or name == "eye_id":
        return "%d"
    return "%.0f" if name == "trial" else f"%.{DECIMALS}f"


def write_numbers(path: Path, names: Sequence[str], blocks: Iterable[Mapping[str, Array]]) -> None:
    """Writes a long table of numbers from blocks of its rows."""
    with block_writer(path, names) as write:
        for block in blocks:
            write(_rounded(block))


def append_columns(path: Path, blocks: Iterable[Mapping[str, Any]]) -> None:
    """Adds columns to a table, from blocks that are as long as those of `read_blocks`."""
    added = iter(blocks)
    first = next(added)
    with block_writer(path, [*column_names(path), *first]) as write, closing(read_blocks(path)) as old_blocks:
        for block, old in zip(itertools.chain([first], added), old_blocks):
            write({**old, **_rounded(block)})


def _rounded(block: Mapping[str, Array]) -> Columns:
    measures = [name for name, values in block.items() if values.dtype.kind == "f" and not name.endswith("timestamp")]
    # The last of four decimals would be 0.006° of a direction in the world.
    return {**block, **{name: block[name].round(6 if name.startswith("world_") else DECIMALS) for name in measures}}
