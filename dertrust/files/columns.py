"""Columns from the values of JSON and workbooks, in which each cell has a type of its own."""

import json
import re
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl

_ONE_TYPE: dict[frozenset[type], Any] = {
    frozenset([int]): pl.Int64,
    frozenset([float]): pl.Float64,
    frozenset([int, float]): pl.Float64,
    frozenset([timedelta]): pl.Duration("us"),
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
        except (OverflowError, TypeError):
            pass
    if kinds - {str}:
        values = [_as_cell(value) for value in values]
    try:
        return pl.Series(values, dtype=pl.String)
    except UnicodeEncodeError:
        # JSON can escape half of a surrogate pair, which is no character.
        return pl.Series([text and text.encode(errors="replace").decode() for text in values])


def as_text(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(value.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, float):
        # A workbook stores unit 7 as 7.0.
        return str(value).removesuffix(".0")
    return str(value) if isinstance(value, date | time) else json.dumps(value)


def _as_cell(value: Any) -> str | None:
    if isinstance(value, float) and re.fullmatch(r"-?\d+\.\d{3}", str(value)):
        # A stored 1.234 must not look like one written with a thousands separator.
        return f"{value}0"
    return as_text(value)
