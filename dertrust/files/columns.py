"""Stored values as columns of the few types that the readers know: text, numbers and times."""

import json
import re
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl

CATEGORIES = pl.selectors.categorical() | pl.selectors.enum()

_ONE_TYPE: dict[frozenset[type], Any] = {
    frozenset([int]): pl.Int64,
    frozenset([float]): pl.Float64,
    frozenset([int, float]): pl.Float64,
    frozenset([time]): pl.Time,
}


def column_of(values: list[Any]) -> pl.Series:
    """Typed if all the cells are alike, and else as text."""
    kinds = frozenset(map(type, values)) - {type(None)}
    if kinds and kinds <= {date, datetime}:
        # A workbook gives midnight as a bare date.
        moments = [datetime.combine(v, time()) if type(v) is date else v for v in values]
        return pl.Series(moments, dtype=pl.Datetime("us"))
    if kinds in _ONE_TYPE:
        try:
            return pl.Series(values, dtype=_ONE_TYPE[kinds])
        except OverflowError, TypeError:
            pass
    if kinds - {str}:
        values = [_as_cell(value) for value in values]
    try:
        return pl.Series(values, dtype=pl.String)
    except UnicodeEncodeError:
        # JSON can escape half of a surrogate pair, which is no character.
        return pl.Series([text and text.encode(errors="replace").decode() for text in values])


def plain_columns(cells: pl.DataFrame) -> pl.DataFrame:
    """Categories, bytes and durations become text."""
    odd = cells.select(pl.selectors.binary() | pl.selectors.duration() | pl.selectors.object())
    return cells.cast({CATEGORIES: pl.String}).with_columns(
        column_of([as_text(cell) for cell in column]).alias(column.name) for column in odd
    )


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value).total_seconds()), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, float):
        # A workbook stores unit 7 as 7.0.
        return str(value).removesuffix(".0")
    return str(value) if isinstance(value, date | time) else json.dumps(value, default=str)


def _as_cell(value: Any) -> str | None:
    if isinstance(value, float) and re.fullmatch(r"-?\d+\.\d{3}", str(value)):
        # A stored 1.234 must not look like one written with a thousands separator.
        return f"{value}0"
    return as_text(value)
