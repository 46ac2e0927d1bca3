"""The tables on a workbook's sheets: xlsx, xlsb, xls and ods."""

import io
import re
import zipfile
from collections.abc import Iterator, Sequence
from functools import reduce
from typing import Any
from xml.parsers import expat

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files import limits
from dertrust.files.columns import as_text, column_of
from dertrust.files.finding import ZIP_ERRORS, library_errors
from dertrust.files.header import TableSplitter, is_value, with_data_rows
from dertrust.files.table import Table, kept_columns

ZIP_MAGIC = b"PK\x03\x04"
# An xls workbook, a Word file or Outlook message of that age, or an encrypted xlsx workbook.
OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"

_SHEET_EXTENT = re.compile(rb'<(?:\w+:)?dimension ref="(?:\w+:)?([A-Z]+)(\d+)"')
_UNUSED_SHEET = re.compile(r"(?i)(sheet|tabelle|feuil|hoja|foglio|blad) ?\d+")

Grid = list[list[Any]]
# The row and column of the first and of the last cell that are merged.
Span = tuple[tuple[int, int], tuple[int, int]]


def is_workbook(archive: zipfile.ZipFile) -> bool:
    names = set(archive.namelist())
    is_open_document = {"mimetype", "content.xml"} <= names
    return is_open_document or not names.isdisjoint(("xl/workbook.xml", "xl/workbook.bin"))


def workbook_tables(data: bytes, columns: Sequence[str] | None) -> Iterator[Table]:
    """Every table of every sheet, hidden or not. An empty sheet gives one with no rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    spans: dict[str, list[Span]] = {}
    if data.startswith(ZIP_MAGIC):
        _check_size(data)
        spans = _open_document_spans(data)
    with library_errors("a damaged or encrypted workbook, or another Office file", CalamineError):
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [name for name in workbook.sheet_names if not _is_unused(workbook, name)]
    if not sheets:
        raise RefusedError("the workbook is empty")
    for name in sheets:
        grid = _grid(workbook, name, spans.get(name, ()))
        yield from _sheet_tables(grid, name, len(sheets) > 1, columns)


def _is_unused(workbook: Any, name: str) -> bool:
    """As the `Sheet2` that a new workbook comes with."""
    is_spare = name != workbook.sheet_names[0] and _UNUSED_SHEET.fullmatch(name)
    return bool(is_spare) and not _grid(workbook, name)


def _grid(workbook: Any, name: str, spans: Sequence[Span] = ()) -> Grid:
    """A cell that is merged over several rows of figures stands in each of them."""
    from python_calamine import CalamineError, MergedCellsNotSupported

    with library_errors(f"the sheet '{name}' is damaged", CalamineError, ValueError, OSError):
        try:
            sheet = workbook.get_sheet_by_name(name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except MergedCellsNotSupported:
            # An ods workbook.
            sheet, merged = workbook.get_sheet_by_name(name, load_merged_cells=False), spans
        rows, width = (place + 1 for place in sheet.end or (0, 0))
        limits.check_count("cells in one sheet", rows * width, limits.MAX_SHEET_CELLS)
        grid: Grid = sheet.to_python(skip_empty_area=False, empty_as_none=True)
    for (top, left), (bottom, _) in merged:
        for row in grid[top + 1 : bottom + 1] if left < width else ():
            if _has_value(row):
                row[left] = grid[top][left]
    return grid


def _open_document_spans(data: bytes) -> dict[str, list[Span]]:
    """The cells of each ods sheet that are merged over rows, which calamine does not report."""
    spans: dict[str, list[Span]] = {}
    sheet, row, next_row, column = "", 0, 0, 0

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal sheet, row, next_row, column
        if tag == "table:table":
            sheet, next_row = attributes.get("table:name", ""), 0
        elif tag == "table:table-row":
            row, column = next_row, 0
            next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            if (height := int(attributes.get("table:number-rows-spanned", 1))) > 1:
                spans.setdefault(sheet, []).append(((row, column), (row + height - 1, column)))
            column += int(attributes.get("table:number-columns-repeated", 1))

    with (
        library_errors("a damaged workbook", expat.ExpatError, ValueError, *ZIP_ERRORS),
        zipfile.ZipFile(io.BytesIO(data)) as archive,
    ):
        content = archive.read("content.xml") if "content.xml" in archive.namelist() else b""
        if b"number-rows-spanned" in content:
            parser = expat.ParserCreate()
            parser.StartElementHandler = enter
            parser.Parse(content, True)
    return spans


def _sheet_tables(
    grid: Grid, sheet: str, has_siblings: bool, columns: Sequence[str] | None
) -> Iterator[Table]:
    def texts(start: int, stop: int) -> list[list[str]]:
        return [[as_text(cell) or "" for cell in row] for row in grid[start:stop]]

    grid = grid or [[None]]
    has_value = pl.Series(map(_has_value, grid), dtype=pl.Boolean)
    splitter = TableSplitter(columns)
    for header, start, stop in splitter.split(has_value, texts):
        body, places = grid[start:stop], {name: i for i, name in enumerate(header.columns)}
        cells = pl.DataFrame(
            column_of([row[places[name]] for row in body]).alias(name)
            for name in kept_columns(header.columns, columns)
        )
        part = "/".join(filter(None, (sheet if has_siblings else None, splitter.part))) or None
        rows = pl.int_range(start + 1, stop + 1, eager=True)
        yield with_data_rows(Table(cells, rows, header.columns, header.title, sheet, part))


def _has_value(row: list[Any]) -> bool:
    return any(is_value(cell.strip()) if type(cell) is str else cell is not None for cell in row)


def _check_size(data: bytes) -> None:
    """Checked before anything is unpacked."""
    with (
        library_errors("a damaged or unfinished workbook", *ZIP_ERRORS),
        zipfile.ZipFile(io.BytesIO(data)) as archive,
    ):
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
