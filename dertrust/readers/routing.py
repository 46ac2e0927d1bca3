"""What a file holds: one document, documents or records row by row, or stray telemetry."""

import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from itertools import chain
from typing import NamedTuple

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.documents import as_document, document_text
from dertrust.files.finding import InputFile
from dertrust.files.header import is_value
from dertrust.files.json_tables import is_json, is_json_array, is_json_lines
from dertrust.files.table import Table
from dertrust.files.tables import JSON_LINES_SUFFIXES, PARQUET_MAGIC, table_parts
from dertrust.files.text import decode
from dertrust.files.workbooks import ZIP_MAGIC
from dertrust.fleet.headers import INSPECT_HINT
from dertrust.readers.tables.holds import Holds, text_column, what_it_holds
from dertrust.readers.tables.identity import CERTAIN_ROLES, identities
from dertrust.readers.tables.records import QuantityColumn, quantity_columns, table_records

# The most rows that are turned into records at once.
PIECE_ROWS = 10_000

_START_BYTES = 2**16
_TABLE_SUFFIXES = {".csv", ".tsv", *JSON_LINES_SUFFIXES}
_DOCUMENT_SUFFIXES = {".eml", ".html", ".htm", ".md", ".xml", ".yaml", ".yml", ".ini", ".toml"}
_HOLDS_ARRAY = re.compile(r"\[\s*\{")
# A line of names between separators, as a header is.
_HEADER_LINE = re.compile(r"^(?![\d\[<])[^\n=,;\t|]*[,;\t|](?!\s*[-\d])[^\n=]*$", re.MULTILINE)
_MOST_TITLE_LINES = 12
_FIGURE = re.compile(r"-?[\d.,]+ ?[A-Za-z]*")
_BOOKKEEPING = re.compile(r"(?i)(^|[._])(count|total|page|size|limit|offset|version|status|id)$")


class Rows(NamedTuple):
    """Rows of a table: documents if `frame` has a text column, else records. Both have `row`."""

    frame: pl.DataFrame
    bad_rows: list[tuple[int, str]]


def contents(file: InputFile, labels: Mapping[str, str]) -> Iterator[str | Rows]:
    """The file's one document, or its rows piece by piece. Raises `RefusedError`."""
    start = file.read(_START_BYTES)
    if start.startswith((ZIP_MAGIC, PARQUET_MAGIC)):
        yield from _sheet_contents(table_parts(file), labels)
        return
    text = decode(start)
    if _may_be_table(text, file.suffix):
        with closing(table_parts(file)) as parts:
            if first := _first_part(parts, text, file.suffix, labels):
                for part in chain([first], parts):
                    yield from table_rows(part, labels)
                return
    yield as_document(file, start, text) if len(start) < _START_BYTES else document_text(file)


def table_rows(table: Table, labels: Mapping[str, str]) -> Iterator[Rows]:
    columns = quantity_columns(table, labels)
    holds = what_it_holds(table, labels)
    if holds is Holds.TELEMETRY:
        raise RefusedError(INSPECT_HINT)
    yield Rows(pl.DataFrame(), list(table.bad_rows))
    for start in range(0, len(table.rows), PIECE_ROWS):
        piece = table.slice(start, PIECE_ROWS)
        if holds is Holds.QUANTITIES:
            yield from _record_rows(piece, columns)
        else:
            yield Rows(_documents(piece, holds), [])


def _may_be_table(text: str, suffix: str) -> bool:
    """A quick look, which spares nearly every log the cost of being parsed as a table."""
    if suffix in _TABLE_SUFFIXES:
        return True
    if is_json(text):
        return is_json_lines(text) or is_json_array(text) or _HOLDS_ARRAY.search(text) is not None
    if suffix in _DOCUMENT_SUFFIXES or not any(map(text.__contains__, ",;\t|")):
        return False
    return _HEADER_LINE.search(text) is not None


def _first_part(
    parts: Iterator[Table], text: str, suffix: str, labels: Mapping[str, str]
) -> Table | None:
    """The first rows of a text file, or None if it is better read as one document."""
    is_object = is_json(text) and not is_json_array(text)
    is_object &= not (is_json_lines(text) or suffix in JSON_LINES_SUFFIXES)
    surely_table = not is_object and (suffix in _TABLE_SUFFIXES or is_json(text))
    try:
        first = next(parts)
    except RefusedError:
        if surely_table:
            raise
        return None
    holds = what_it_holds(first, labels)
    if holds is Holds.ONE_DOCUMENT:
        return None
    if surely_table or holds is Holds.TELEMETRY:
        return first
    # Figures or prose around a table may qualify it, and only the reader would notice.
    alone = _alone_in_object(first) if is_object else _alone_in_text(first)
    return first if alone and holds is not Holds.DOCUMENT_ROWS else None


def _alone_in_object(table: Table) -> bool:
    fields = (line.partition(": ") for line in table.title)
    return not any(
        _FIGURE.fullmatch(value) and not _BOOKKEEPING.search(key) for key, _, value in fields
    )


def _alone_in_text(table: Table) -> bool:
    if table.bad_rows or table.cells.is_empty() or len(table.title) > _MOST_TITLE_LINES:
        return False
    ends_in_data = any(is_value(cell.strip()) for cell in table.cells.row(-1) if cell)
    return text_column(table) is not None or (ends_in_data and not _remarks(table).any())


def _sheet_contents(parts: Iterator[Table], labels: Mapping[str, str]) -> Iterator[str | Rows]:
    """A workbook's tables of records. Only where it has none do its other sheets count."""
    others, found = [], False
    for part in parts:
        holds = what_it_holds(part, labels)
        if part.sheet is not None and holds in (Holds.ONE_DOCUMENT, Holds.TELEMETRY):
            others.append((part, holds))
        elif holds is Holds.ONE_DOCUMENT:
            yield _as_text(part)
        else:
            found = True
            yield from table_rows(part, labels)
    for part, holds in () if found else others:
        if holds is Holds.TELEMETRY:
            raise RefusedError(INSPECT_HINT)
        yield _as_text(part)


def _record_rows(table: Table, columns: list[QuantityColumn]) -> Iterator[Rows]:
    table = table.filter(~_remarks(table))
    records = table_records(table, columns).with_columns(row=table.rows)
    empty = records["evidence"].is_null() & records["abstained"].is_null()
    if table.texts is not None:
        # JSON rows need not all have the same keys.
        yield Rows(_documents(table.filter(empty), Holds.DOCUMENT_ROWS), [])
        yield Rows(records.filter(~empty), [])
    else:
        nameless = empty & records["der_id"].is_null()
        cause = "it names no DER and holds no quantity"
        yield Rows(records.filter(~nameless), [(row, cause) for row in table.rows.filter(nameless)])


def _remarks(table: Table) -> pl.Series:
    """The rows, such as a footnote, that are a sentence in the first column and nothing else."""
    if table.cells.width < 2 or table.cells.dtypes[0] != pl.String or table.texts is not None:
        return pl.repeat(False, len(table.rows), eager=True)
    alone = pl.sum_horizontal(pl.all().is_not_null()) == 1
    sentence = pl.first().str.contains(r"\S\s+\S+\s+\S|:")
    return table.cells.select((alone & sentence).fill_null(False)).to_series()


def _documents(table: Table, holds: Holds) -> pl.DataFrame:
    if holds is Holds.TEXT_COLUMN:
        known, text = identities(table, CERTAIN_ROLES), text_column(table)
        if text is not None and table.texts is not None:
            text = text.zip_with(text.is_not_null(), table.texts)
    elif table.texts is not None:
        known, text = identities(table, {"der_id": CERTAIN_ROLES["der_id"]}), table.texts
    else:
        lines = (
            pl.lit(f"{' '.join(table.headers[name]) or name}: ") + pl.lit(cells)
            for name, cells in _printable_cells(table).to_dict().items()
        )
        joined = pl.concat_str(*map(pl.lit, table.title), *lines, separator="\n", ignore_nulls=True)
        known, text = identities(table), pl.select(joined).to_series()
    return known.with_columns(text=text, row=table.rows).with_columns(pl.col("text").fill_null(""))


def _as_text(table: Table) -> str:
    header = "\t".join(" ".join(cells) for cells in table.headers.values()).rstrip()
    body = _printable_cells(table).write_csv(separator="\t", include_header=False)
    return "\n".join((*table.title, header, body))


def _printable_cells(table: Table) -> pl.DataFrame:
    flat = [
        cells for cells in table.cells if not (cells.dtype.is_nested() or cells.dtype == pl.Binary)
    ]
    return pl.DataFrame(flat).cast({pl.selectors.duration(): pl.Int64}).cast(pl.String)
