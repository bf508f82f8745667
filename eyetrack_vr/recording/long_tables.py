"""Tables with a row for each sample, as Parquet or CSV. They are written and read in blocks, so memory stays flat."""

import csv
import io
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from eyetrack_vr.arrays import Array
from eyetrack_vr.errors import InputError
from eyetrack_vr.files import replacing
from eyetrack_vr.recording.tables import PARQUET, TEXT_COLUMNS, Columns, as_text, unguarded

BLOCK_ROWS = 30_000
# So that an event's time equals its sample's. From 3.1, pandas reads numbers exactly unasked, and warns if asked.
EXACT_NUMBERS = {"float_precision": "round_trip"} if pd.__version__.startswith("3.0.") else {}
VERSION_KEY, VERSION = b"eyetrack_vr.table", b"1"
USERS_TEXT = "object"  # guarded in CSV, so that no spreadsheet runs it
WHOLE_NUMBERS = {
    *("world_index", "eye_id", "model_id", "frame", "far", "eye0_glints_used", "eye1_glints_used"),
    *("trial", "binocular", "bridged", "blink"),
}


@contextmanager
def block_writer(path: Path, names: Sequence[str], suffix: str = "") -> Iterator[Callable[[Any], None]]:
    """Yields the function that takes each block, as `Columns` or from `arrow_blocks`.

    The `suffix`, or else the path's, chooses the format. The file appears when the `with` ends well.
    """
    schema = pa.schema([(name, _type(name)) for name in names], {VERSION_KEY: VERSION})
    with replacing(path) as scratch, scratch.open("wb") as file, ExitStack() as stack:
        if (suffix or path.suffix) == PARQUET:
            options = {
                "use_dictionary": [*TEXT_COLUMNS - {"base_data"}],
                "write_statistics": [*filter(_is_time, names)],
            }
            write = stack.enter_context(pa.parquet.ParquetWriter(file, schema, **options)).write_table
            yield lambda block: write(batch, BLOCK_ROWS) if len(batch := _batch(block, schema)) else None
        else:
            file.write(_header(names))
            yield lambda block: file.writelines([_csv_rows(_batch(block, schema))])


def convert_to_csv(path: Path, in_order: Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]) -> None:
    """Replaces a Parquet table by a CSV file. `in_order` works like `map`, and may use threads."""
    with path.with_suffix(".csv").open("wb") as file:
        file.write(_header(column_names(path)))
        file.writelines(in_order(_csv_rows, arrow_blocks(path)))
    path.unlink()


def column_names(path: Path) -> list[str]:
    if path.suffix != PARQUET:
        return list(pd.read_csv(path, nrows=0))
    with _opened(path) as file:
        return list(file.schema_arrow.names)


def arrow_blocks(path: Path, names: Sequence[str] | None = None, span_s: tuple[float, float] | None = None) -> Any:
    """Yields a Parquet table's blocks. With `span_s`, it skips the parts of the file that have no such time."""
    with _opened(path) as file:
        for group in range(file.num_row_groups):
            if span_s is None or _overlaps(file.metadata.row_group(group), span_s):
                yield from file.read_row_group(group, names, use_threads=False).to_batches()


def read_blocks(
    path: Path, names: Sequence[str] | None = None, span_s: tuple[float, float] | None = None
) -> Generator[pd.DataFrame, None, None]:
    """Yields these columns of one of our tables, in blocks of `BLOCK_ROWS` but for the last, which may be empty.

    Only an empty cell is missing: a profile may be called NA, or 007. `span_s` keeps the rows from its first time
    until before its second, in blocks of any length. It needs the table's column of times among the `names`.
    """
    names = column_names(path) if names is None else list(names)
    for block in _parquet_frames(path, names, span_s) if path.suffix == PARQUET else _csv_frames(path, names):
        yield block[block[next(filter(_is_time, names))].between(*span_s, "left")] if span_s else block


def parquet_numbers(path: Path, required: Sequence[str], optional: Sequence[str]) -> Iterator[pd.DataFrame]:
    """Does for a Parquet file what `read_numbers` does for a CSV file. Rows are labelled from 1."""
    present = column_names(path)
    if missing := [name for name in required if name not in present]:
        raise InputError(f"{path} has no column {', '.join(missing)}")
    for block in read_blocks(path, [name for name in (*required, *optional) if name in present]):
        try:
            numbers = block.astype(float)
        except (ValueError, TypeError) as error:
            raise InputError(f"{path} holds something else where numbers are due: {error}") from error
        yield numbers.set_axis(block.index + 1)


def _parquet_frames(path: Path, names: list[str], span_s: tuple[float, float] | None) -> Iterator[pd.DataFrame]:
    """Cuts the blocks where a CSV file's would be, so that both formats give the same analysis."""
    with _opened(path) as file:
        held, done = file.schema_arrow.empty_table().select(names), 0
    for batch in arrow_blocks(path, names, span_s):
        held = pa.concat_tables([held, pa.table(batch)])
        while len(held) > BLOCK_ROWS:
            yield _frame(held[:BLOCK_ROWS], done)
            held, done = held[BLOCK_ROWS:], done + BLOCK_ROWS
    yield _frame(held, done)


def _frame(table: Any, first_row: int) -> pd.DataFrame:
    frame = table.to_pandas(use_threads=False, ignore_metadata=True)
    return frame.set_axis(pd.RangeIndex(first_row, first_row + len(frame)))


def _csv_frames(path: Path, names: list[str]) -> Iterator[pd.DataFrame]:
    options = {
        "dtype": dict.fromkeys(TEXT_COLUMNS, str),
        "keep_default_na": False,
        "na_values": [""],
        "low_memory": False,
    }
    with pd.read_csv(path, usecols=names, chunksize=BLOCK_ROWS, **options, **EXACT_NUMBERS) as blocks:
        for block in blocks:
            # A measure can be whole in every row, and a table with no rows has no types at all.
            measures = [name for name in names if name not in TEXT_COLUMNS | WHOLE_NUMBERS]
            block = block.astype({name: float for name in measures if block.empty or block[name].dtype.kind == "i"})
            if USERS_TEXT in names:
                block[USERS_TEXT] = block[USERS_TEXT].map(unguarded, na_action="ignore").astype(str)
            yield block[names]


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    with path.open("rb") as source:
        try:
            file = pa.parquet.ParquetFile(source, pre_buffer=False)
            if (version := (file.metadata.metadata or {}).get(VERSION_KEY, VERSION)) != VERSION:
                raise InputError(f"{path} has version {version.decode()} and this release reads {VERSION.decode()}")
            yield file
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"{path} is not a usable Parquet file: {error}") from error


def _overlaps(group: Any, span_s: tuple[float, float]) -> bool:
    columns = map(group.column, range(group.num_columns))
    times = next((column.statistics for column in columns if _is_time(column.path_in_schema)), None)
    return times is None or not times.has_min_max or bool(times.max >= span_s[0] and times.min < span_s[1])


def _is_time(name: str) -> bool:
    return name.endswith("timestamp")


def _type(name: str) -> Any:
    return pa.string() if name in TEXT_COLUMNS else pa.int64() if name in WHOLE_NUMBERS else pa.float64()


def _batch(block: Columns | Any, schema: Any) -> Any:
    if isinstance(block, pa.RecordBatch):
        return pa.table(block)
    return pa.table([_cells(block[field.name], field.type) for field in schema], schema=schema)


def _cells(values: Array | pd.Series, kind: Any) -> Any:
    if kind == pa.string():
        texts: Any = values
        return pa.array(texts if isinstance(texts, pd.Series) else np.where(texts == "", np.array(None), texts), kind)
    values = np.asarray(values, float)
    return pa.array(values, mask=np.isnan(values)).cast(kind)


def _header(names: Sequence[str]) -> bytes:
    return (",".join(names) + "\r\n").encode()


def _csv_rows(batch: Any) -> bytes:
    if USERS_TEXT in batch.schema.names:
        column, names = (
            batch.schema.names.index(USERS_TEXT),
            pa.table(batch)[USERS_TEXT].combine_chunks().dictionary_encode(),
        )
        guarded = pa.array([*map(as_text, names.dictionary.to_pylist())], pa.string())
        batch = batch.set_column(column, USERS_TEXT, guarded.take(names.indices))
    plain = pa.BufferOutputStream()
    try:
        pa.csv.write_csv(batch, plain, pa.csv.WriteOptions(include_header=False, quoting_style="none"))
    except pa.ArrowInvalid:  # some text needs quotes, and Arrow would put them around all of it
        csv.writer(quoted := io.StringIO()).writerows(zip(*batch.to_pydict().values()))
        return quoted.getvalue().encode()
    return bytes(plain.getvalue()).replace(b"\n", b"\r\n")
