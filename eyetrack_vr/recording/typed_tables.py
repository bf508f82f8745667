"""Reads CSV files as users save them: with a title above the header, semicolons or tabs, and decimal commas."""

import csv
import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from eyetrack_vr.errors import InputError
from eyetrack_vr.recording.long_tables import BLOCK_ROWS, EXACT_NUMBERS, parquet_numbers
from eyetrack_vr.recording.tables import PARQUET

HEADER_WITHIN_LINES = 50
ENCODING = "utf-8-sig"


class Header(NamedTuple):
    line: int  # from 1
    delimiter: str
    names: list[str]  # in lower case, with underscores


def find_header(path: Path, required: Sequence[str]) -> Header:
    """Returns the first line that names all the required columns."""
    with _readable(path), path.open(encoding=ENCODING) as file:
        candidates = [
            Header(number, delimiter, [name.strip().lower().replace(" ", "_") for name in cells])
            for number, line in enumerate(itertools.islice(file, HEADER_WITHIN_LINES), 1)
            for delimiter in ",;\t"
            for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        ]
    best = max(candidates, key=lambda one: len(set(required) & set(one.names)), default=Header(1, ",", []))
    if missing := [name for name in required if name not in best.names]:
        raise InputError(f"{path} has no column {', '.join(missing)}")
    if twice := [name for name in required if best.names.count(name) > 1]:
        raise InputError(f"{path} has the column {twice[0]} twice")
    return best


def read_text_rows(path: Path, required: Sequence[str]) -> Iterator[tuple[int, list[str], list[str]]]:
    """Yields the line number, the columns' names and the cells of each row that is not blank."""
    header = find_header(path, required)
    with _readable(path), path.open(encoding=ENCODING, newline="") as file:
        reader = csv.reader(
            itertools.islice(file, header.line, None), delimiter=header.delimiter, skipinitialspace=True
        )
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield header.line + reader.line_num, header.names, cells


def read_numbers(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> Iterator[pd.DataFrame]:
    """Yields the columns in blocks of rows, labelled by line. An empty cell is NaN; an absent column is left out."""
    if path.suffix == PARQUET:
        yield from parquet_numbers(path, required, optional)
        return
    header = find_header(path, required)
    wanted = {header.names.index(name): name for name in (*required, *optional) if name in header.names}
    with (
        _readable(path),
        pd.read_csv(
            path,
            sep=header.delimiter,
            skiprows=header.line - 1,
            usecols=list(wanted),
            index_col=False,
            skip_blank_lines=False,
            chunksize=BLOCK_ROWS,
            low_memory=False,
            **EXACT_NUMBERS,
        ) as blocks,
    ):
        for block in blocks:
            block.columns, block.index = [wanted[column] for column in sorted(wanted)], block.index + header.line + 1
            yield pd.DataFrame({name: _numbers(block[name], path) for name in wanted.values()})


def _numbers(cells: pd.Series, path: Path) -> pd.Series:
    try:
        return cells.astype(float)
    except ValueError:
        text = cells.astype(str).str.strip().str.replace(",", ".").replace("", None)
    if len(wrong := cells[pd.to_numeric(text, errors="coerce").isna() & text.notna()]):
        raise InputError(f"{path}, line {wrong.index[0]}: {cells.name} is {wrong.iloc[0]!r}, which is not a number")
    return text.astype(float)


@contextmanager
def _readable(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as CSV UTF-8") from error
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"{path} is not a usable table: {error}") from error
