"""Finding the header among the first rows of a sheet or CSV file, and the rows that are no data."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate

import polars as pl

from dertrust.core.quantities import UNIT_BY_SPELLING
from dertrust.files.limits import MAX_COLUMNS, check_count
from dertrust.parsing.numbers import MISSING

SAMPLE_ROWS = 200
TEXT_COLUMN = "text"

Row = Sequence[str]

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
# A number, date or time, perhaps with a unit or a zone.
_VALUE = re.compile(rf"(['(<~]?[-+−]?[.,]?|{_MONTH}[ -])\d.{{0,40}}", re.IGNORECASE)
# Polars takes ^...$ and * for patterns, not names.
_PATTERN_MARKS = "^*"
_SUMMARY = r"(?i:(grand |sub ?)?totals?|sum|summe|totale|gesamt|average|mean):?\s*$"


@dataclass(frozen=True)
class Header:
    title: tuple[str, ...]
    # Each column's unique name, with its header cells from top to bottom.
    columns: dict[str, tuple[str, ...]]
    # How many rows stand above the data.
    height: int


def is_value(cell: str) -> bool:
    return _VALUE.fullmatch(cell) is not None


def find_header(
    sample: Sequence[Row], wanted: Sequence[str] | None = None, separator: str = ", "
) -> Header:
    """The header is the row with the most `wanted` names, else the one that best names the
    columns which hold values further down."""
    width = max(map(len, sample))
    check_count("columns", width, MAX_COLUMNS)
    rows = [[cell.strip() for cell in row] + [""] * (width - len(row)) for row in sample]
    if [cell.lower() for cell in sample[0]] == [TEXT_COLUMN]:
        return Header((), {rows[0][0]: (rows[0][0],)}, 1)
    valued = _value_columns(rows)
    powers = [_naming_power(row, valued, wanted or ()) for row in rows]
    main = powers.index(max(powers))
    if valued and not any(powers[main][:2]):
        return Header((), {f"column_{index + 1}": () for index in range(width)}, 0)
    rows[main][0] = re.sub(r"^#\s*(?=\S)", "", rows[main][0])
    top, bottom = main, main + 1
    while top > 0 and _groups_columns(rows[top - 1]):
        top -= 1
    while bottom < len(rows) and _continues_header(rows[bottom], valued):
        bottom += 1
    # A merged cell above several columns is saved only in the first of them.
    above = [list(accumulate(row, _or_left)) for row in rows[top:main]]
    stacks = [tuple(filter(None, cells)) for cells in zip(*above, *rows[main:bottom], strict=True)]
    title = (separator.join(row).strip(separator + " ") for row in rows[:main])
    names = unique_names(rows[main], stacks)
    return Header(tuple(filter(None, title)), dict(zip(names, stacks, strict=True)), bottom)


def data_rows(cells: pl.DataFrame, header: Header) -> pl.Series:
    """False for empty rows, comments, totals and the header where it is repeated."""
    # One cheap test of the first column clears nearly every row.
    names = "".join(f"|{pl.escape_regex(cell)}" for cell in header.columns[cells.columns[0]])
    starts = (
        cells.to_series().cast(pl.String).str.contains(rf"^\s*(#|```|[\s-]*${names}|{_SUMMARY})")
    )
    suspects = starts.fill_null(True).arg_true()
    is_data = pl.repeat(True, cells.height, eager=True)
    return (
        is_data.scatter(suspects, _is_data(cells[suspects], header)) if len(suspects) else is_data
    )


def _is_data(cells: pl.DataFrame, header: Header) -> pl.Series:
    blank = pl.all_horizontal(
        pl.col(name).is_null() | pl.col(name).str.contains(r"^[\s-]*$")
        if dtype == pl.String
        else pl.col(name).is_null()
        for name, dtype in cells.schema.items()
    )
    first = pl.first().cast(pl.String)
    repeated = pl.all_horizontal(
        pl.col(name).cast(pl.String).is_in(header.columns[name]) for name in cells.columns[:2]
    )
    # A document in a cell may well begin with a Markdown heading.
    holds_documents = cells.columns[0].lower() == TEXT_COLUMN
    remark = first.str.contains(rf"^\s*(#(\s|#|$)|```|{_SUMMARY})") & pl.lit(not holds_documents)
    return cells.select(~blank & ~(repeated | remark).fill_null(False)).to_series()


def _or_left(left: str, cell: str) -> str:
    return cell or left


def _value_columns(rows: Sequence[Row]) -> list[int]:
    filled = [row for row in rows if any(row)]
    full = [row for row in filled if sum(map(bool, row)) > 1] or filled
    # Title and header rows are at the top, and in a short file they may be most of it.
    body = full[-max(1, min(20, len(full) // 2)) :]
    return [
        index
        for index, cells in enumerate(zip(*body, strict=True))
        if 2 * sum(map(is_value, cells)) >= max(1, sum(c.lower() not in MISSING for c in cells))
    ]


def _labels(row: Row, valued: Sequence[int]) -> set[str]:
    cells = {row[index] for index in valued}
    return {cell for cell in cells if cell.lower() not in MISSING and not is_value(cell)}


def _naming_power(row: Row, valued: Sequence[int], wanted: Sequence[str]) -> tuple[int, int, int]:
    cells = {cell.lower() for cell in row} if wanted else set()
    named = sum(name.strip().lower() in cells for name in wanted)
    # One name alone may as well be a word in a title, or a cell of another header row.
    return named if named > 1 else 0, len(_labels(row, valued)), len(set(row) - {""})


def _groups_columns(row: Row) -> bool:
    """Whether a row just above the header belongs to it, and is no title."""
    filled = sum(map(bool, row))
    is_title = row[0].startswith("#") or row[0].endswith(":")
    return filled > 0 and not is_title and (not row[0] or filled > 2)


def _continues_header(row: Row, valued: Sequence[int]) -> bool:
    if not _labels(row, valued) or any(is_value(row[index]) for index in valued):
        return False
    has_unit = any(cell.strip("[]()").lower() in UNIT_BY_SPELLING for cell in row)
    # A row of data would say whose it is, in its first column or in one of text.
    blank = [cell.strip("[]()").lower() in MISSING for cell in row]
    return has_unit or blank[0] or all(blank[i] for i in range(len(row)) if i not in valued)


def unique_names(main: Row, stacks: Sequence[tuple[str, ...]]) -> list[str]:
    """Each column's name from its `main` header cell, else from all its cells or its place."""
    repeats, stack_repeats = Counter(main), Counter(stacks)
    names: dict[str, None] = {}
    for index, (cell, stack) in enumerate(zip(main, stacks, strict=True)):
        told_apart_by_stack = repeats[cell] > 1 and stack_repeats[stack] == 1
        name = " ".join(stack) if told_apart_by_stack or not cell else cell
        base = name = " ".join(name.split()).lstrip(_PATTERN_MARKS) or f"column_{index + 1}"
        copy = 1
        while name in names:
            copy += 1
            name = f"{base}_{copy}"
        names[name] = None
    return list(names)
