"""A table once it is read, whatever form it was saved in."""

import difflib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from dertrust.core.quantities import label_key
from dertrust.errors import RefusedError
from dertrust.parsing import numbers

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
    # Rows that are left out as totals or comments.
    remarks: Sequence[int] = ()
    # True where the form itself writes decimals with a point, as a comma-separated file does.
    point_by_default: bool = True
    # Text cells from the top of all columns, which may show the file's decimal mark.
    sample: pl.Series = field(default_factory=lambda: pl.Series(dtype=pl.String))
    # For JSON: each row as it was written.
    texts: pl.Series | None = None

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

    def numbers(self, name: str, decimal_comma: bool | None = None) -> pl.Series:
        """A column as floats, null where a cell is blank or no number."""
        return self.as_numbers(self.column(name), decimal_comma)

    def as_numbers(self, cells: pl.Series, decimal_comma: bool | None = None) -> pl.Series:
        """`cells`, which has one for each row, as floats by this table's decimal mark."""
        if cells.dtype != pl.String:
            storable = cells.dtype.is_numeric() or cells.dtype == pl.Boolean
            cells = cells if storable else cells.clear(len(cells)).cast(pl.Null)
            return numbers.finite(cells.cast(pl.Float64))
        plain = cells.cast(pl.Float64, strict=False)
        if not decimal_comma and plain.null_count() == cells.null_count():
            # The usual case, told from the top of the column so that it costs nothing.
            shown = numbers.decimal_marks([cells.head(1000)])
            if shown or not cells.str.contains(".", literal=True).any():
                return numbers.finite(plain)
        cells = numbers.without_spacing(cells)
        if decimal_comma is None:
            decimal_comma = self._has_decimal_comma(cells)
        return numbers.to_numbers(cells, decimal_comma)

    def slice(self, start: int, length: int) -> Self:
        texts = None if self.texts is None else self.texts.slice(start, length)
        cells, rows = self.cells.slice(start, length), self.rows.slice(start, length)
        return replace(self, cells=cells, rows=rows, texts=texts)

    def filter(self, keep: pl.Series) -> Self:
        texts = None if self.texts is None else self.texts.filter(keep)
        return replace(
            self, cells=self.cells.filter(keep), rows=self.rows.filter(keep), texts=texts
        )

    def _has_decimal_comma(self, cells: pl.Series) -> bool:
        doubtful = numbers.ambiguous(cells)
        if not doubtful.any():
            return False
        others = (self.sample, *self.cells.select(pl.col(pl.String)))
        marks = numbers.decimal_marks([cells]) or numbers.decimal_marks(
            numbers.without_spacing(numbers.split_units(column)[0]) for column in others
        )
        if len(marks) == 1:
            return marks == {","}
        if not marks and self.point_by_default and not cells.str.contains(r"\d,\d").any():
            return False
        first = int(doubtful.arg_true()[0])
        raise RefusedError(
            f"row {self.rows[first]}, column '{cells.name}': {cells[first]} is ambiguous, as the "
            "file does not show whether that mark is a decimal mark or a thousands separator; "
            "save the numbers without thousands separators, as xlsx or comma-separated"
        )


def matching_columns(headers: Headers, name: str) -> list[str]:
    """The columns that best fit `name`: by name, else by one or all of their header cells."""
    if name in headers:
        return [name]
    key = label_key(name)
    by_name = [column for column in headers if label_key(column) == key]
    return by_name or [
        column
        for column, cells in headers.items()
        if key in map(label_key, (*cells, "".join(cells), "".join(cells[-2:])))
    ]


def kept_columns(headers: Headers, wanted: Sequence[str] | None) -> list[str]:
    """The columns to load. With none of `wanted` there, the first, so that the rows are known."""
    if wanted is None:
        return list(headers)
    kept = {column for name in wanted for column in matching_columns(headers, name)}
    return [column for column in headers if column in kept] or list(headers)[:1]
