"""How long the events of a log last, from a column of durations."""

import re

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.table import Table
from dertrust.fleet.layout import Duration

_SECONDS = {"s": 1, "min": 60, "h": 3600, "d": 86400}
_IN_HEADER = {"s": "s|secs?|seconds", "min": "mins?|minutes", "h": "h|hrs?|hours", "d": "days"}
_CLOCK = (
    r"^(?:(?<d>\d+)(?:\s*d(?:ays?)?,?\s*|[. ]))?"
    r"(?<h>\d+):(?<min>\d\d)(?::(?<s>\d\d)(?:[.,]\d+)?)?$"
)
# A spreadsheet stores a duration as a time so long after its first day.
_SPREADSHEET_START = pl.datetime(1899, 12, 31)


def seconds_of(table: Table, duration: Duration) -> pl.Series:
    """Null where the cell is blank, as for an event that is still open."""
    cells = table.column(duration.column)
    if cells.dtype == pl.Datetime:
        cells = pl.select(pl.lit(cells) - _SPREADSHEET_START).to_series()
    if cells.dtype == pl.Duration:
        return cells.dt.total_seconds()
    texts = cells.cast(pl.String).str.strip_chars()
    written = texts.str.contains(r"\d").fill_null(False)
    if texts.str.contains(":").any() or not written.any():
        parts = texts.str.extract_groups(_CLOCK).struct.unnest().cast(pl.Int64, strict=False)
        if parts["h"].count() > parts["s"].count() and duration.unit != "h":
            raise RefusedError(
                f"durations in '{cells.name}' could be hours:minutes or minutes:seconds; "
                "for the first, set events.duration.unit to h"
            )
        total = pl.sum_horizontal(pl.col(unit) * size for unit, size in _SECONDS.items())
        seconds = parts.select(pl.when(pl.col("h").is_not_null()).then(total)).to_series()
    else:
        unit = duration.unit or _unit_in_header(" ".join(table.headers[cells.name]))
        seconds = (table.numbers(cells.name) * _SECONDS[unit]).round().cast(pl.Int64, strict=False)
    if (unread := texts.filter(written & (seconds < 0).fill_null(True))).len():
        raise RefusedError(
            f"the duration {unread[0][:40]!r} is neither a number nor hours:minutes:seconds"
        )
    return seconds


def _unit_in_header(header: str) -> str:
    words = re.split(r"[\W_]+", header.lower())
    for unit, spellings in _IN_HEADER.items():
        if any(re.fullmatch(spellings, word) for word in words):
            return unit
    raise RefusedError(
        f"column '{header}' names no unit; write events.duration as {{column: ..., unit: ...}} "
        f"with one of {', '.join(_SECONDS)}"
    )
