"""The one reader of tables as people save them. The content decides the form, not the name."""

from collections.abc import Generator, Sequence
from dataclasses import replace
from itertools import chain

import polars as pl

from dertrust.core.quantities import label_key
from dertrust.errors import RefusedError
from dertrust.files.binary_tables import PARQUET_MAGIC, ZIP_MAGIC, parquet_tables, workbook_tables
from dertrust.files.delimited import delimited_tables
from dertrust.files.finding import InputFile
from dertrust.files.json_tables import (
    is_json,
    is_json_array,
    is_json_lines,
    json_lines_tables,
    json_tables,
)
from dertrust.files.limits import MAX_JSON_BYTES, check_size
from dertrust.files.table import Table, matching_columns
from dertrust.files.text import check_is_text, decode, text_blocks

__all__ = ["Table", "read_table", "table_parts"]

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
_START_BYTES = 2**20


def table_parts(
    file: InputFile, columns: Sequence[str] | None = None
) -> Generator[Table, None, None]:
    """The file's rows, a sheet or a few megabytes at a time; with `columns`, only those."""
    with file.open() as stream:
        start = stream.read(_START_BYTES)
        stream.seek(0)
        if start.startswith(ZIP_MAGIC):
            yield from workbook_tables(stream.read(), columns)
            return
        if start.startswith(PARQUET_MAGIC):
            yield from parquet_tables(stream.read(), columns)
            return
        opening = decode(start)
        check_is_text(opening)
        named_lines = file.suffix in JSON_LINES_SUFFIXES and not is_json_array(opening)
        if named_lines or is_json_lines(opening):
            yield from json_lines_tables(text_blocks(stream), columns)
        elif is_json(opening):
            data = stream.read(MAX_JSON_BYTES + 1)
            check_size("one JSON value", len(data), MAX_JSON_BYTES, "save it as JSON Lines")
            yield from json_tables(decode(data), columns)
        else:
            yield from delimited_tables(text_blocks(stream), columns)


def read_table(
    file: InputFile, columns: Sequence[str] | None = None, sheet: str | None = None
) -> Table:
    """The whole table. In a workbook: `sheet`, else the sheet that best fits `columns` or is the
    largest, with every other sheet that has the same columns."""
    parts = [
        part
        for part in table_parts(file, columns)
        if sheet is None or part.sheet is None or label_key(part.sheet) == label_key(sheet)
    ]
    if not parts:
        raise RefusedError("the workbook is empty" if sheet is None else f"no sheet '{sheet}'")
    best = max(parts, key=lambda part: (_fit(part, columns), part.cells.height * part.cells.width))
    if best.sheet is not None:
        parts = [part for part in parts if part.cells.columns == best.cells.columns]
    if len(parts) == 1:
        return best
    return replace(
        best,
        cells=pl.concat((part.cells for part in parts), how="diagonal_relaxed"),
        rows=pl.concat(part.rows for part in parts),
        headers={name: cells for part in parts for name, cells in part.headers.items()},
        bad_rows=list(chain.from_iterable(part.bad_rows for part in parts)),
        texts=None,
    )


def _fit(table: Table, columns: Sequence[str] | None) -> int:
    return sum(bool(matching_columns(table.headers, name)) for name in columns or ())
