"""The last day that a fleet should have reported, from which silence is measured."""

from datetime import UTC, date, datetime, timedelta
from typing import cast

import polars as pl

from dertrust.core.doubts import IS_PART_OF_DAY

# A day with less of its hours is a stub, as when a file spills one row past midnight.
LEAST_OF_A_DAY = 0.5
COLUMNS = ["der_id", "day", "coverage", "period_hours", "doubt_code", "read_at"]

q = pl.col

SPANS_DAYS = q("period_hours") > 25


def is_reported() -> pl.Expr:
    """Whether a record is neither a stub nor dated in the future, as by a mistyped year.

    Tomorrow's date is allowed, since a DER's clock may be ahead of UTC.
    """
    tomorrow = datetime.now(UTC).date() + timedelta(1)
    return (q("day") <= tomorrow) & (q("coverage").fill_null(1.0) >= LEAST_OF_A_DAY)


def fleet_day(records: pl.DataFrame) -> date | None:
    """The latest `day` that was reported, or with none such, the latest of any record.

    A few documents, such as a log stamped just after midnight, do not open a new day: that takes
    telemetry, or half as many DERs as reported daily the day before. They are held back by one day
    only, so that a fleet of which most has fallen silent is still found out.
    """
    # A counter that was read this morning shows only that yesterday is over.
    is_under_way = IS_PART_OF_DAY & q("read_at").is_not_null()
    records = records.with_columns(q("day") - pl.duration(days=is_under_way.cast(pl.Int8)))
    reported = records.filter(is_reported())
    if reported.is_empty():
        return cast(date | None, records["day"].max())
    day = cast(date, reported["day"].max())
    eve = day - timedelta(1)
    latest = reported.filter(day=day)
    daily = reported.filter(~SPANS_DAYS.fill_null(False), day=eve)
    is_most = 2 * latest["der_id"].n_unique() >= daily["der_id"].n_unique()
    return day if is_most or latest["coverage"].count() else eve
