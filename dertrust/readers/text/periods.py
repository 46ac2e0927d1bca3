"""The period that a record covers: as its text states it, else as its dates suggest."""

import re
from datetime import datetime, time, timedelta
from functools import lru_cache

import polars as pl

from dertrust.core.periods import MOMENT
from dertrust.core.records import RECORD_SCHEMA
from dertrust.parsing.dates import (
    COMPACT_DAY,
    DAY,
    DAY_NUMBER,
    MONTH,
    MONTH_NAME,
    TIME,
    WEEK,
    YEAR,
    parse_days,
)

ANY_DATE = rf"(?i-u:\b(?:{DAY}|{WEEK}|{MONTH}\b))"
_MOMENT = rf"{DAY}(?:[T ]{TIME})?"
_KEYED = r"""["']? *[:=>] *["']?"""
_TO = r" ?(?:to|until|through|-|(?u:–)) ?"
# 8-14 June 2026, June 8 to June 14, 2026: the first day borrows what it lacks from the last.
_SHORT_RANGE = (
    rf"\b(?:({DAY_NUMBER})( {MONTH_NAME})?{_TO}({DAY_NUMBER})( {MONTH_NAME})"
    rf"|({MONTH_NAME} )({DAY_NUMBER}){_TO}({MONTH_NAME} )?({DAY_NUMBER})),? ({YEAR})"
)
# An email's header says when it was sent.
_SENT = r"(?m)^(?:Date|Sent): [A-Z][a-z]{2,8}, [^\n]*[0-9]:[0-9]{2}[^\n]*$"
_STATED = (
    rf"(?i-u)(?:start|from|begin)[a-z_]*{_KEYED}{_MOMENT}[\x00-\x7f]{{1,30}}?"
    rf"(?:end|to|until)[a-z_]*{_KEYED}{_MOMENT}",
    rf"(?i-u){_MOMENT}(?:{_TO}| ?/ ?|\.\.){_MOMENT}|{_SHORT_RANGE}",
    rf"(?i-u)(?:\b(?:period|day|month|week){_KEYED}|"
    rf"(?:^|(?u:[^a-z_ ])) *date{_KEYED}"
    rf"|\b(?:daily [a-z]+|report|summary|figures)(?: for|,|:) |\bdaily [a-z]+ )"
    rf"(?:{_MOMENT}|{WEEK}|{MONTH})",
)
_PARTS = re.compile(rf"({DAY}|{WEEK}|{MONTH}|{COMPACT_DAY})(?:[T ]({TIME}))?", re.IGNORECASE)
_DAY, _LONGEST_DAY_HOURS, _LONGEST_WEEK_HOURS = timedelta(days=1), 25, 8 * 24
PERIOD_COLUMNS = ("period_start", "period_end", "period_hours")
_SCHEMA = {name: RECORD_SCHEMA[name] for name in PERIOD_COLUMNS}


@lru_cache(maxsize=1 << 14)
def period_of(text: str) -> tuple[datetime, datetime, float] | None:
    """Start, exclusive end and hours of a day, week, month or range. None if it is ambiguous."""
    parts = _PARTS.findall(_in_full(text))[:2]
    spans = [span for day, _ in parts if (span := parse_days(day))]
    if not parts or len(spans) < len(parts):
        return None
    clocks = [_clock(clock) for _, clock in parts]
    start = datetime.combine(spans[0][0], clocks[0] if len(parts) == 2 else time())
    last, end = (datetime.combine(day, time(tzinfo=clocks[-1].tzinfo)) for day in spans[-1])
    if len(parts) == 1 or (start.tzinfo is None) != (end.tzinfo is None):
        start, last, end = (moment.replace(tzinfo=None) for moment in (start, last, end))
    if len(parts) == 2:
        whole_months = start.day == last.day == 1 and last > start
        if parts[1][1] and not parts[1][1].startswith("23:59"):
            end = datetime.combine(last, clocks[1], last.tzinfo)
        elif end - last == _DAY and (whole_months or (last - start).days in (1, 7)):
            # 1 March to 1 April is March; 1 to 31 March includes its last day.
            end = last
    hours = (end - start) / timedelta(hours=1)
    return (start.replace(tzinfo=None), end.replace(tzinfo=None), hours) if hours > 0 else None


def _in_full(text: str) -> str:
    match = re.fullmatch(_SHORT_RANGE, text, re.IGNORECASE)
    if match is None:
        return text
    day, month, last_day, last_month = (
        match.group(1, 2, 3, 4) if match[1] else match.group(6, 5, 8, 7)
    )
    month, last_month = (month or last_month).strip(), (last_month or month).strip()
    return f"{day} {month} {match[9]} to {last_day} {last_month} {match[9]}"


def _clock(text: str) -> time:
    try:
        return time.fromisoformat(text)
    except ValueError:
        return time()


def periods(texts: pl.Series, hours: pl.Series) -> pl.DataFrame:
    """PERIOD_COLUMNS for each text. `hours` are those that its record accounts for."""
    text = pl.col("text")
    frame = pl.DataFrame(
        {"text": texts.str.replace_all(_SENT, ""), "hours": hours}
    ).with_row_index()
    stated = frame.select(
        found=pl.coalesce(text.str.extract(pattern, 0) for pattern in _STATED)
    ).to_series()
    # A lone date with a time of day tells when the text was written.
    stamped = stated.str.contains(TIME) & (stated.str.count_matches(ANY_DATE) == 1)
    found = _parsed(stated.set(stamped.fill_null(False), None))
    unstated = frame.filter(found["period_start"].is_null())
    return found.with_row_index().update(_suggested(unstated), on="index").select(PERIOD_COLUMNS)


def period_in_file_name(stems: pl.Series) -> pl.DataFrame:
    """A file's name may date a report's arrival, so it never counts as a stated period."""
    dated = stems.str.extract(rf"{ANY_DATE}(?:.{{1,4}}{ANY_DATE})?|\b{COMPACT_DAY}\b", 0)
    return _parsed(dated)


def _parsed(texts: pl.Series) -> pl.DataFrame:
    unique = texts.unique().drop_nulls()
    rows = [period_of(text) or (None, None, None) for text in unique]
    table = pl.DataFrame(rows, schema=_SCHEMA, orient="row").with_columns(text=unique)
    joined = texts.to_frame("text").join(table, on="text", how="left", maintain_order="left")
    return joined.drop("text")


def _suggested(frame: pl.DataFrame) -> pl.DataFrame:
    """From timestamps and passing mentions, which give no `period_hours` to hold a record to."""
    found = frame.select("index", "hours", pl.col("text").str.extract_all(ANY_DATE)).explode("text")
    found = found.hstack(_parsed(found["text"])).drop_nulls("period_start")
    start, end = (pl.col(name).dt.date() for name in PERIOD_COLUMNS[:2])
    is_day = pl.col("period_hours") == 24
    day, longer = pl.when(is_day).then("start"), pl.when(~is_day).then(pl.struct("start", "end"))
    spread = (
        found.with_columns(start=start, end=end)
        .with_columns(day=day, longer=longer)
        .group_by("index")
        .agg(
            pl.col("hours").first(),
            first=pl.col("day").min(),
            last=pl.col("day").max(),
            days=pl.col("day").count(),
            longer=pl.col("longer").first(ignore_nulls=True),
        )
    )
    first, last, hours = pl.col("first"), pl.col("last"), pl.col("hours")
    month = first.dt.month_start()
    one_day = hours <= _LONGEST_DAY_HOURS
    span = (
        pl.when(pl.col("longer").is_not_null() & (first.is_null() | ~one_day))
        .then("longer")
        .when(one_day & (last - first <= _DAY))
        .then(pl.struct(start=first, end=first + _DAY))
        .when((first == last) | (pl.col("days") < 3))
        .then(None)
        .when((hours > _LONGEST_WEEK_HOURS) & (month == last.dt.month_start()))
        .then(pl.struct(start=month, end=month.dt.offset_by("1mo")))
        .otherwise(pl.struct(start=first, end=last + _DAY))
    )
    return spread.select(
        "index",
        period_start=span.struct["start"].cast(MOMENT),
        period_end=span.struct["end"].cast(MOMENT),
    )
