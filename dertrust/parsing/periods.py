"""Days, weeks, months and ranges, by one rule for texts and tables.

An end that is a date belongs to its period, however long that is, and an end with a time of day
is that instant. Only other evidence, which `with_settled_ends` weighs, leaves an end date out.
"""

import calendar
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

import polars as pl

from dertrust.core.periods import ENDS, MOMENT
from dertrust.parsing import dates
from dertrust.parsing.dates import DAY_NUMBER, MONTH_NAME, DateOrder

TO = r" ?(?:to|until|through|-|(?u:–)) ?"
# 8-14 June 2026, June 8 to June 14, 2026: the first day borrows what it lacks from the last.
SHORT_RANGE = (
    rf"\b(?:({DAY_NUMBER})( {MONTH_NAME})?{TO}({DAY_NUMBER})( {MONTH_NAME})"
    rf"|({MONTH_NAME} )({DAY_NUMBER}){TO}({MONTH_NAME} )?({DAY_NUMBER})),? ({dates.YEAR})"
)
# True where a range ends on a date, whose day is counted until `with_settled_ends` has decided.
ENDS_ON_DATE = "period_ends_on_date"
PERIOD_SCHEMA = pl.Schema(
    {**dict.fromkeys(ENDS, MOMENT), "period_hours": pl.Float64(), ENDS_ON_DATE: pl.Boolean()}
)
ACCOUNTED_HOURS = pl.sum_horizontal(
    pl.lit(0.0), pl.selectors.by_name("sh", "foh", "ruh", require_all=False)
)

_STAMP = re.compile(
    rf"({dates.DAY}|{dates.WEEK}|{dates.MONTH}(?![-/.]?\d\d?\b)|{dates.DAY_IN_CELL}|{dates.COMPACT_DAY})"
    rf"(?:[T_, ]+(?=\d\d?:|\d\d?\.\d\d$)({dates.TIME_IN_CELL})"
    r"(Z| ?(?:UTC|GMT)?[-+](?:\d\d:\d\d|\d{1,4}(?![-/.]?\d)))?)?",
    re.IGNORECASE,
)
_DAY = timedelta(days=1)
# A change to or from summer time adds or takes this much.
_CLOCK_CHANGE_HOURS = 1


class Stamp(NamedTuple):
    """A day, week or month as written. Its time of day and zone may be empty."""

    date: str
    time: str = ""
    zone: str = ""


class Period(NamedTuple):
    """On the local clock, with an exclusive end. `hours` allows for a change of offset."""

    start: datetime
    end: datetime
    hours: float
    ends_on_date: bool = False


def find_stamps(text: str) -> list[Stamp]:
    """The two ends of the range in `text`, or its one date; none if it has only half a range."""
    # The minutes of `06:15 to 30 June` are no day.
    if short := re.search(rf"(?<!\d:){SHORT_RANGE}", text, re.IGNORECASE):
        day, month, last_day, last_month = short.group(*(1, 2, 3, 4) if short[1] else (6, 5, 8, 7))
        month, last_month = (month or last_month).strip(), (last_month or month).strip()
        passes_new_year = (dates.month_number(month) or 0) > (dates.month_number(last_month) or 0)
        year = int(short[9]) - passes_new_year
        return [Stamp(f"{day} {month} {year}"), Stamp(f"{last_day} {last_month} {short[9]}")]
    stamps = [Stamp(*found) for found in _STAMP.findall(text)[:2]]
    return [] if len(stamps) == 1 and re.search(r"\d", _STAMP.sub("", text)) else stamps


def parse_period(stamps: Sequence[Stamp], order: DateOrder | None = None) -> Period | None:
    """None for a date that is impossible, implausible or ambiguous, or an end before the start."""
    spans = [span for stamp in stamps if (span := _span(stamp.date, order))]
    if not spans or len(spans) < len(stamps):
        return None
    if stamps[0] == stamps[-1]:
        return spans[0]
    (first, last), (opening, closing) = spans, stamps
    start = _instant(first.start, opening)
    # 23:59 is how many write the end of a day.
    has_time = closing.time and not closing.time.startswith("23:59")
    end = _instant(last.start, closing) if has_time else last.end
    if start is None or end is None:
        return None
    hours = (end - start) / timedelta(hours=1)
    offsets = [dates.offset_seconds(stamp.zone) for stamp in stamps]
    if offsets[0] is not None and offsets[1] is not None:
        hours += (offsets[0] - offsets[1]) / 3600
    ends_on_date = not closing.time and last.hours == 24 and last.start > start
    return Period(start, end, hours, ends_on_date) if hours > 0 else None


def period_frame(periods: Iterable[Period | None]) -> pl.DataFrame:
    rows = [period or (None,) * len(PERIOD_SCHEMA) for period in periods]
    return pl.DataFrame(rows, schema=PERIOD_SCHEMA, orient="row")


def with_settled_ends(records: pl.DataFrame, source: pl.Expr) -> pl.DataFrame:
    """Leave the end date out of a range if the DER's next range starts on that date, or its last
    one ended on this one's start, or if the stated hours fill the range only without that day.

    Equal ranges of one `source` are read alike, so a DER with missing hours follows the others.
    """
    if ENDS_ON_DATE not in records or not records[ENDS_ON_DATE].any():
        return records.drop(ENDS_ON_DATE, strict=False)
    start, end = pl.col("period_start"), pl.col("period_end")
    last = pl.when(ENDS_ON_DATE).then(end - _DAY)
    opens, closes = (
        pl.when(ENDS_ON_DATE).then(pl.struct("der_id", source=source, at=moment).hash())
        for moment in (start, last)
    )

    def fit(until: pl.Expr) -> pl.Expr:
        return (ACCOUNTED_HOURS - (until - start).dt.total_hours()).abs() <= _CLOCK_CHANGE_HOURS

    chains = closes.is_in(opens.implode()) | opens.is_in(closes.implode())
    evidence = records.select(
        range=pl.struct(start, last=last, source=source), without=chains | fit(last), with_=fit(end)
    )
    left_out = evidence.select((pl.col("without").any() & ~pl.col("with_").any()).over("range"))
    days = pl.lit(left_out.to_series()).cast(pl.Int64)
    return records.drop(ENDS_ON_DATE).with_columns(
        end - pl.duration(days=days), pl.col("period_hours") - 24 * days
    )


def _span(text: str, order: DateOrder | None) -> Period | None:
    """The whole of a day, week or month."""
    numbers = [int(digits) for digits in re.findall("[0-9]+", text)]
    try:
        if re.fullmatch(dates.WEEK, text, re.IGNORECASE):
            first, days = date.fromisocalendar(numbers[0], numbers[1], 1), 7
        elif re.fullmatch(dates.MONTH, text, re.IGNORECASE):
            first = date(numbers[0], dates.month_number(text) or numbers[1], 1)
            days = calendar.monthrange(first.year, first.month)[1]
        elif day := dates.parse_day(text, order):
            first, days = day, 1
        else:
            return None
    except ValueError:
        return None
    if first.year not in dates.PLAUSIBLE_YEARS:
        return None
    start = datetime.combine(first, time())
    return Period(start, start + days * _DAY, 24.0 * days)


def _instant(midnight: datetime, stamp: Stamp) -> datetime | None:
    seconds = dates.seconds_of_day(stamp.time or "0")
    return None if seconds is None else midnight + timedelta(seconds=seconds)
