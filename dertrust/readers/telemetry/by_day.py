"""From a frame's intervals to its DERs' days, and back.

A day's intervals stand together, so it is several times quicker to take them as a run of rows
than to group and join by `der` and `day`.
"""

import polars as pl

from dertrust.readers.telemetry.frames import DER_DAY
from dertrust.readers.telemetry.overlap import on_axis

_KEY = on_axis(pl.col("day"))
# Numbers the runs of one DER and day, from 0.
DAY_RUN = _KEY.rle_id()


def per_day(rows: pl.DataFrame, /, *figures: pl.Expr, **named: pl.Expr) -> pl.DataFrame:
    """A row for each DER and day, in the order of `rows`."""
    key = rows.select(der_day=_KEY).to_series()
    # A clock that is set back at midnight returns to the day before.
    rows = rows.with_columns(key.set_sorted() if key.is_sorted() else key)
    days = rows.group_by("der_day", maintain_order=True)
    return days.agg(pl.col(DER_DAY).first(), *figures, **named).drop("der_day")


def with_day_columns(rows: pl.DataFrame, days: pl.DataFrame) -> pl.DataFrame:
    """Each row with the columns of its DER and day, which are null if `days` lacks that."""
    run = rows.select(DAY_RUN).to_series()
    firsts = rows.select(DER_DAY).filter(run.ne_missing(run.shift()))
    found = firsts.join(days, on=DER_DAY, how="left", maintain_order="left").drop(DER_DAY)
    return rows.with_columns(found[run])
