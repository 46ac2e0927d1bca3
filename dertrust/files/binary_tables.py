"""Workbooks and Parquet files. Their unpacked size is checked before anything is unpacked."""

import io
import logging
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from functools import reduce

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files import limits
from dertrust.files.header import SAMPLE_ROWS, data_rows, find_header
from dertrust.files.table import Table, kept_columns

ZIP_MAGIC = b"PK\x03\x04"
PARQUET_MAGIC = b"PAR1"

_SHEET_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_PARQUET_PART_ROWS = 50_000
_CATEGORIES = pl.selectors.categorical() | pl.selectors.enum()


def workbook_tables(data: bytes, columns: Sequence[str] | None) -> Iterator[Table]:
    """One table for each visible sheet that holds anything."""
    import fastexcel

    # It warns of every empty column.
    logging.getLogger("fastexcel").setLevel(logging.ERROR)
    _check_workbook(data)
    try:
        workbook = fastexcel.read_excel(data)
        for name in workbook.sheet_names:
            top = workbook.load_sheet(
                name, header_row=None, skip_rows=0, n_rows=SAMPLE_ROWS, dtypes="string"
            )
            if top.visible != "visible" or not top.height or not top.width:
                continue
            header = find_header(top.to_polars().fill_null("").rows(), columns)
            if header.height < top.total_height:
                # Read below the header, a column of numbers or dates keeps its type.
                cells = workbook.load_sheet(
                    name, header_row=None, skip_rows=header.height, schema_sample_rows=None
                ).to_polars()
            else:
                cells = top.to_polars().clear()
            cells.columns = list(header.columns)
            cells = cells[kept_columns(header.columns, columns)]
            is_data = data_rows(cells, header)
            rows = is_data.arg_true().cast(pl.Int64) + header.height + 1
            yield Table(cells.filter(is_data), rows, header.columns, header.title, sheet=name)
    except fastexcel.FastExcelError as error:
        raise RefusedError(f"damaged workbook: {str(error).splitlines()[0]}") from error


def parquet_tables(data: bytes, columns: Sequence[str] | None) -> Iterator[Table]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        metadata = pq.read_metadata(pa.BufferReader(data))
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        unpacked = sum(group.total_byte_size for group in groups)
        limits.check_size("its unpacked size", unpacked, limits.unpacked_limit(len(data)))
        limits.check_count("rows", metadata.num_rows, limits.MAX_PARQUET_ROWS)
        scan = pl.scan_parquet(io.BytesIO(data))
        headers = {name: (name,) for name in scan.collect_schema()}
        scan = scan.select(pl.selectors.by_name(kept_columns(headers, columns)))
        for start in range(0, max(1, metadata.num_rows), _PARQUET_PART_ROWS):
            cells = scan.slice(start, _PARQUET_PART_ROWS).collect()
            # A long text that is stored once may stand in every row.
            allowed = max(unpacked, limits.UNPACKED_ALLOWANCE_BYTES)
            limits.check_size("its unpacked text", _text_bytes(cells), allowed)
            cells = cells.cast({_CATEGORIES: pl.String})
            yield Table(cells, pl.int_range(cells.height, eager=True) + start + 1, headers)
    except (pa.ArrowException, OSError, pl.exceptions.PolarsError) as error:
        raise RefusedError(f"damaged Parquet file: {str(error).splitlines()[0]}") from error


def _text_bytes(cells: pl.DataFrame) -> int:
    lengths = cells.select(pl.selectors.string().str.len_bytes(), _CATEGORIES.cat.len_bytes())
    return sum(int(column.cast(pl.Int64).sum()) for column in lengths)


def _check_workbook(data: bytes) -> None:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if not any(name.startswith("xl/") for name in archive.namelist()):
                raise RefusedError("a binary zip archive but no xlsx workbook; unpack or export it")
            unpacked = sum(member.file_size for member in archive.infolist())
            limits.check_size(
                "its unpacked size", unpacked, limits.UNPACKED_ALLOWANCE_BYTES, "save it as CSV"
            )
            for name in archive.namelist():
                with archive.open(name) as member:
                    extent = _SHEET_EXTENT.search(member.read(4096))
                if extent:
                    # A sheet is loaded as a full grid, however few of its cells are filled.
                    width = reduce(lambda total, letter: 26 * total + letter - 64, extent[1], 0)
                    cells = width * int(extent[2])
                    limits.check_count("cells in one sheet", cells, limits.MAX_SHEET_CELLS)
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise RefusedError(f"damaged or unfinished workbook: {error}") from error
