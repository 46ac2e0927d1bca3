"""The one reader of tables as people save them. The content decides the form, not the name."""

import io
import logging
from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files import limits
from dertrust.files.columns import CATEGORIES, plain_columns
from dertrust.files.containers import BODY, Unpacker, is_system_file
from dertrust.files.delimited import delimited_tables
from dertrust.files.finding import InputFile, library_errors
from dertrust.files.frames import Frame
from dertrust.files.header import holds_values, unique_names
from dertrust.files.json_tables import (
    is_json,
    is_json_array,
    is_json_lines,
    json_lines_tables,
    json_tables,
)
from dertrust.files.table import Table, kept_columns, matching_columns
from dertrust.files.text import check_is_text, decode, text_blocks
from dertrust.files.workbooks import OFFICE_MAGIC, ZIP_MAGIC, workbook_tables

__all__ = ["Table", "own_tables", "read_table", "table_parts"]

logger = logging.getLogger(__name__)

JSON_LINES_SUFFIXES = (".jsonl", ".ndjson")
PARQUET_MAGIC = b"PAR1"
# This much of a file shows its form.
START_BYTES = 2**16

_PARQUET_BLOCK_ROWS = 50_000


class _Unreadable(Table):
    """Stands for a member that cannot be read. Whoever asks it for a column is told why."""

    def column(self, name: str) -> pl.Series:
        raise RefusedError(self.bad_rows[0][1])


def table_parts(file: InputFile, columns: Sequence[str] | None = None) -> Generator[Table]:
    """Every table of the file and of the files in it; with `columns`, only those of each.

    A long table comes in blocks of a few megabytes, which share their `part`. A member
    that cannot be read gives a table of one bad row.
    """
    if isinstance(file, Frame):
        yield file.table(columns)
    else:
        yield from _file_tables(file, columns, Unpacker(file), 0)


def _file_tables(
    file: InputFile, columns: Sequence[str] | None, unpacker: Unpacker, depth: int
) -> Iterator[Table]:
    start = file.read(START_BYTES)
    container = unpacker.open(file, start, decode(start), depth)
    if container is None:
        yield from own_tables(file, columns)
        return
    if container.cover:
        logger.info("passed over %s, %s: only its tables were asked for", file.source, BODY)
    for member in container.members:
        name = member.source.removeprefix(f"{file.source}/")
        if is_system_file(name):
            continue
        try:
            for table in _file_tables(member, columns, unpacker, depth + 1):
                yield replace(table, part="/".join(filter(None, (name, table.part))))
        except RefusedError as error:
            no_rows = pl.Series(dtype=pl.Int64)
            yield _Unreadable(pl.DataFrame(), no_rows, {}, part=name, bad_rows=[(1, str(error))])


def own_tables(file: InputFile, columns: Sequence[str] | None) -> Generator[Table]:
    """The tables of a file that is no archive or email."""
    with file.open() as stream:
        start = stream.read(START_BYTES)
        stream.seek(0)
        if start.startswith((ZIP_MAGIC, OFFICE_MAGIC)):
            yield from workbook_tables(stream.read(), columns)
            return
        if start.startswith(PARQUET_MAGIC):
            yield from _parquet_tables(stream.read(), columns)
            return
        opening = decode(start)
        check_is_text(opening)
        if is_json(opening) and "\n" not in opening.strip():
            # The first line alone cannot tell JSON Lines from one value.
            opening = decode(stream.read(limits.MAX_LINE_BYTES))
            stream.seek(0)
        named_lines = file.suffix in JSON_LINES_SUFFIXES and not is_json_array(opening)
        if named_lines or is_json_lines(opening):
            yield from json_lines_tables(text_blocks(stream), columns)
        elif is_json(opening):
            data = stream.read(limits.MAX_JSON_BYTES + 1)
            remedy = "save it as JSON Lines"
            limits.check_size("one JSON value", len(data), limits.MAX_JSON_BYTES, remedy)
            yield from json_tables(decode(data), columns)
        else:
            yield from delimited_tables(text_blocks(stream), columns)


def read_table(file: InputFile, columns: Sequence[str] | None = None) -> Table:
    """The table that best fits `columns` or is the largest, with all that have the same columns.

    The rows of any other table of figures are among its `bad_rows`.
    """
    tables = list(table_parts(file, columns))
    if not tables:
        raise RefusedError("it holds no table")
    best = max(tables, key=lambda each: (_fit(each, columns), each.cells.height * each.cells.width))
    alike: list[Table] = []
    bad_rows: list[tuple[int, str]] = []
    for table in tables:
        if table.part == best.part or set(table.cells.columns) == set(best.cells.columns):
            alike.append(table)
            bad_rows += table.bad_rows
            continue
        logger.info("passed over %s, %s: it has other columns", file.source, table.part)
        if table.cells.height > 1 and sum(map(holds_values, table.cells)) > 1:
            bad_rows += [(row, f"'{table.part}' has other columns") for row in table.rows]
    if len(alike) == 1:
        return replace(best, bad_rows=bad_rows)
    return replace(
        best,
        cells=pl.concat((table.cells for table in alike), how="diagonal_relaxed"),
        rows=pl.concat(table.rows for table in alike),
        headers={name: cells for table in alike for name, cells in table.headers.items()},
        bad_rows=bad_rows,
        texts=None,
    )


def _fit(table: Table, columns: Sequence[str] | None) -> int:
    return sum(bool(matching_columns(table.headers, name)) for name in columns or ())


def _parquet_tables(data: bytes, columns: Sequence[str] | None) -> Iterator[Table]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    errors = (pa.ArrowException, OSError, UnicodeError, OverflowError, pl.exceptions.PolarsError)
    with library_errors("a damaged Parquet file", *errors):
        metadata = pq.read_metadata(pa.BufferReader(data))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups)
        limits.check_size("its unpacked size", unpacked, limits.unpacked_limit(len(data)))
        limits.check_count("rows", metadata.num_rows, limits.MAX_PARQUET_ROWS)
        scan = pl.scan_parquet(io.BytesIO(data))
        stored = scan.collect_schema().names()
        stacks = [(name,) for name in stored]
        headers = dict(zip(unique_names(stored, stacks), stacks, strict=True))
        scan = scan.select(pl.nth(index).alias(name) for index, name in enumerate(headers))
        scan = scan.select(kept_columns(headers, columns))
        for start in range(0, max(1, metadata.num_rows), _PARQUET_BLOCK_ROWS):
            cells = scan.slice(start, _PARQUET_BLOCK_ROWS).collect()
            # A long text that is stored once may stand in every row.
            allowed = max(unpacked, limits.UNPACKED_ALLOWANCE_BYTES)
            limits.check_size("its unpacked text", _text_bytes(cells), allowed)
            cells = plain_columns(cells)
            yield Table(cells, pl.int_range(cells.height, eager=True) + start + 1, headers)


def _text_bytes(cells: pl.DataFrame) -> int:
    lengths = cells.select(
        pl.selectors.string().str.len_bytes(),
        pl.selectors.binary().bin.size(),
        CATEGORIES.cat.len_bytes(),
    )
    return sum(int(column.cast(pl.Int64).sum()) for column in lengths)
