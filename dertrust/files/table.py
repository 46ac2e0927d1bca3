"""A table once it is read, whatever form it was saved in."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Self

import polars as pl

from dertrust.core.quantities import label_key
from dertrust.errors import RefusedError
from dertrust.parsing import numbers, units
from dertrust.parsing.dates import DateOrder

Headers = Mapping[str, tuple[str, ...]]


@dataclass(frozen=True)
class Table:
    # Text for CSV. Other forms keep the types that they store.
    cells: pl.DataFrame
    # Each row's number in the file, as a spreadsheet would show it.
    rows: pl.Series
    # For every column of the file, kept or not: its header cells from top to bottom.
    headers: Headers
    # The lines above the header, or the fields around an array nested in JSON.
    title: tuple[str, ...] = ()
    sheet: str | None = None
    # What rows and refusals call it, in a file that has several tables.
    part: str | None = None
    # Rows that are left out of `cells`, with the cause.
    bad_rows: Sequence[tuple[int, str]] = ()
    # The text of each row that is left out as a total or a comment, by the row's number.
    remarks: Mapping[int, str] = field(default_factory=dict)
    # For JSON: what belongs to no row, such as a comment or `offline: ["PV-9"]`.
    asides: Sequence[str] = ()
    # True where the form itself writes decimals with a point, as a comma-separated file does.
    point_by_default: bool = True
    # Text cells from the top of all columns, which may show the file's decimal mark.
    sample: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    # For JSON: each row as it was written.
    texts: pl.Series | None = None
    # What the dates of the whole table show, of which this may be one block.
    date_order: DateOrder | None = None

    def find(self, name: str) -> str | None:
        """The column that `name` stands for, whatever its letter case and punctuation."""
        found = [column for column in matching_columns(self.headers, name) if column in self.cells]
        if len(found) > 1:
            raise RefusedError(f"'{name}' fits several columns; name one of {', '.join(found)}")
        return found[0] if found else None

    def column(self, name: str) -> pl.Series:
        found = self.find(name)
        if found is None:
            nearest = difflib.get_close_matches(name, self.headers, n=3, cutoff=0)
            raise RefusedError(f"no column '{name}'; the nearest are {', '.join(nearest)}")
        return self.cells[found]

    def numbers(self, name: str) -> pl.Series:
        """A column as floats, whatever their units; null where a cell is blank or no number."""
        return self.figures(self.column(name))[0]

    def figures(self, cells: pl.Series, counts: bool = False) -> tuple[pl.Series, pl.Series]:
        """Each cell's number by this table's decimal mark, and the unit written after it."""
        written = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
        if cells.dtype != pl.String:
            storable = cells.dtype.is_numeric() or cells.dtype == pl.Boolean
            return numbers.finite((cells if storable else written).cast(pl.Float64)), written
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() == cells.null_count():
            # The usual case, told from the top of the column so that it costs nothing.
            shown = numbers.marks_in_cells(cells.head(1000))
            if shown or not cells.str.contains(".", literal=True).any():
                return numbers.finite(plain), written
        else:
            cells = numbers.in_normal_width(cells)
            if cells.str.contains(r"\d\s*[\p{L}%]").any():
                cells, written = units.split_cells(cells)
        cells = numbers.without_spacing(cells)
        return numbers.parse_numbers(cells, self._decimal_mark(cells, counts)), written

    def slice(self, start: int, length: int) -> Self:
        texts = None if self.texts is None else self.texts.slice(start, length)
        cells, rows = self.cells.slice(start, length), self.rows.slice(start, length)
        return replace(self, cells=cells, rows=rows, texts=texts)

    def filter(self, keep: pl.Series) -> Self:
        texts = None if self.texts is None else self.texts.filter(keep)
        return replace(
            self, cells=self.cells.filter(keep), rows=self.rows.filter(keep), texts=texts
        )

    def row_texts(self) -> dict[int, str]:
        """The words of each row, by its number."""
        words = pl.concat_str(pl.lit(""), pl.col(pl.String), separator=" ", ignore_nulls=True)
        return dict(zip(self.rows, self.cells.with_columns(words.alias(""))[""], strict=True))

    def _decimal_mark(self, cells: pl.Series, counts: bool) -> str:
        doubtful = cells.str.contains(numbers.AMBIGUOUS).arg_true()
        if doubtful.is_empty():
            return "."
        first = doubtful[0]
        others = chain([self.sample], self.cells.select(pl.col(pl.String)))
        tidied = (numbers.without_spacing(units.split_cells(column)[0]) for column in others)
        shown = (
            numbers.marks_in_cells(cells)
            or numbers.declared_marks("\n".join(self.title))
            or {mark for column in tidied for mark in numbers.marks_in_cells(column)}
        )
        by_form = self.point_by_default and not cells.str.contains(r"\d,\d").any()
        mark = numbers.decimal_mark(shown, "." if by_form else None)
        if mark := mark or (numbers.mark_of_count(cells[first]) if counts else None):
            return mark
        raise RefusedError(
            f"row {self.rows[first]}, column '{cells.name}': {cells[first]} is ambiguous, as the "
            "file does not show whether that mark is a decimal mark or a thousands separator; "
            "save the numbers without thousands separators, as xlsx or comma-separated"
        )


def matching_columns(headers: Headers, name: str) -> list[str]:
    """The columns that best fit `name`: by name, else by one or all of their header cells, else
    by name without the unit, which a portal may change from one export to the next."""
    if name in headers:
        return [name]
    key = label_key(name)
    by_name = [column for column in headers if label_key(column) == key]
    by_cells = (
        column
        for column, cells in headers.items()
        if key in map(label_key, (*cells, "".join(cells), "".join(cells[-2:])))
    )
    bare = (c for c in headers if label_key(units.split_label(c, units.READING_UNITS)[0]) == key)
    return by_name or list(by_cells) or list(bare)


def kept_columns(headers: Headers, wanted: Sequence[str] | None) -> list[str]:
    """The columns to load. With none of `wanted` there, the first, so that the rows are known."""
    if wanted is None:
        return list(headers)
    kept = {column for name in wanted for column in matching_columns(headers, name)}
    return [column for column in headers if column in kept] or list(headers)[:1]
