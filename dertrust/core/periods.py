"""A period is a start and an exclusive end on the DER's own clock, with no offset.

Records hold both as `Datetime`. Only the rows that users get, and the store, hold them as ISO text.
"""

from datetime import date

import polars as pl

# In seconds.
HOUR, DAY = 3600, 86400

MOMENT = pl.Datetime("us")
ENDS = ("period_start", "period_end")
IS_DATED = pl.coalesce(ENDS).is_not_null()

_ISO = "%Y-%m-%dT%H:%M:%S"


def day_number(day: date) -> int:
    return (day - date(1970, 1, 1)).days


def from_iso(text: pl.Expr) -> pl.Expr:
    """An ISO date, or date and time. An offset is dropped, which leaves the local time."""
    return pl.coalesce(
        text.str.head(19).str.to_datetime(_ISO, time_unit="us", strict=False),
        text.str.head(10).str.to_datetime("%Y-%m-%d", time_unit="us", strict=False),
    )


def last_day(start: pl.Expr, end: pl.Expr) -> pl.Expr:
    """Null with no period. One with no end lasts until the end of its first day."""
    return pl.max_horizontal(start, end - pl.duration(seconds=1)).dt.date()


def with_typed_periods(frame: pl.DataFrame) -> pl.DataFrame:
    as_text = (name for name in ENDS if frame.schema.get(name) == pl.String)
    return frame.with_columns(from_iso(pl.col(name)) for name in as_text)


def with_iso_periods(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.with_columns(pl.col(ENDS).dt.strftime(_ISO))
