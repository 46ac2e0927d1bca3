"""The period that a record covers: as its text states it, else as its dates suggest."""

from contextlib import suppress
from datetime import timedelta

import polars as pl

from dertrust.parsing import dates
from dertrust.parsing.dates import COMPACT_DAY, DAY, MONTH, TIME, WEEK
from dertrust.parsing.periods import SHORT_RANGE, TO, find_stamps, parse_period, period_frame

_ANY_DATE = rf"(?i-u:\b(?:{DAY}|{WEEK}|{MONTH}\b))"
_MOMENT = rf"{DAY}(?:[T ]{TIME})?"
_KEYED = r"""["']? *[:=>] *["']?"""
# An email's header says when it was sent.
_SENT = r"(?m)^(?:Date|Sent): [A-Z][a-z]{2,8}, [^\n]*[0-9]:[0-9]{2}[^\n]*$"
_STATED = (
    rf"(?i-u)(?:start|from|begin)[a-z_]*{_KEYED}{_MOMENT}[\x00-\x7f]{{1,30}}?"
    rf"(?:end|to|until)[a-z_]*{_KEYED}{_MOMENT}",
    rf"(?i-u){_MOMENT}(?:{TO}| ?/ ?|\.\.){_MOMENT}|{SHORT_RANGE}",
    rf"(?i-u)(?:\b(?:period|day|month|week){_KEYED}|"
    rf"(?:^|(?u:[^a-z_ ])) *date{_KEYED}"
    rf"|\b(?:daily [a-z]+|report|summary|figures)(?: for|,|:) |\bdaily [a-z]+ )"
    rf"(?:{_MOMENT}|{WEEK}|{MONTH})",
)
_LONGER = (
    r"(?i)\b(?:week|month|quarter|year|annual|woche|monat|quartal|jahr|semain|mois|mensu|trimestr"
    r"|ann[éou]|seman|mes\b|mese|mensil|año|settiman|maand|kwartaal|jaar)"
)
_DAY, _LONGEST_DAY_HOURS, _LONGEST_WEEK_HOURS = timedelta(days=1), 25, 8 * 24


def periods(texts: pl.Series, hours: pl.Series, running: pl.Series) -> pl.DataFrame:
    """PERIOD_SCHEMA for each text. `hours` are those that its record accounts for, and `running`
    says that it is a day counter's."""
    texts = texts.str.replace_all(_SENT, "")
    frame = pl.DataFrame(
        {"text": texts, "hours": hours, "running": running, "order": _orders(texts)}
    ).with_row_index()
    stated = frame.select(
        pl.coalesce(pl.col("text").str.extract(p, 0) for p in _STATED)
    ).to_series()
    # A lone date with a time of day tells when the text was written.
    stamped = stated.str.contains(TIME) & (stated.str.count_matches(_ANY_DATE) == 1)
    found = _parsed(frame.with_columns(text=stated.set(stamped.fill_null(False), None)))
    unstated = frame.filter(found["period_start"].is_null())
    if unstated.height:
        found = found.with_row_index().update(_suggested(unstated), on="index").drop("index")
    is_day = pl.col("period_end") - pl.col("period_start") <= _DAY
    return found.select(pl.when(is_day | ~pl.lit(running)).then(pl.all()))


def period_in_file_name(stems: pl.Series) -> pl.DataFrame:
    dated = stems.str.extract(rf"{_ANY_DATE}(?:.{{1,4}}{_ANY_DATE})?|\b{COMPACT_DAY}\b", 0)
    return _parsed(pl.DataFrame({"text": dated, "order": _orders(dated)}))


def _orders(texts: pl.Series) -> pl.Series:
    """Whether each text's dates are day-first or month-first, where one of them shows it."""
    days = texts.str.extract_all(rf"(?-u:\b){dates.NUMERIC_DAY}").list.join(" ")
    orders = {}
    for written in set(days.unique()) - {None, ""}:
        with suppress(dates.AmbiguousDatesError):
            orders[written] = dates.date_order(written.split())
    if not orders:
        return days.clear(len(days))
    return days.replace_strict(orders, default=None, return_dtype=pl.String)


def _parsed(frame: pl.DataFrame) -> pl.DataFrame:
    """PERIOD_SCHEMA for each `text` and `order`."""
    key = ["text", "order"]
    unique = frame.select(key).drop_nulls("text").unique()
    found = period_frame(parse_period(find_stamps(text), order) for text, order in unique.rows())
    table = unique.hstack(found)
    return frame.join(table, key, "left", nulls_equal=True, maintain_order="left")[found.columns]


def _suggested(frame: pl.DataFrame) -> pl.DataFrame:
    """From timestamps and passing mentions, which give no `period_hours` to hold a record to."""
    text, hours = pl.col("text"), pl.col("hours")
    # With no hours to go by, a month's yield must not be taken for that of a day that is mentioned.
    may_be_longer = (
        (hours == 0) & ~pl.col("running") & pl.when(hours == 0).then(text).str.contains(_LONGER)
    )
    found = frame.with_columns(
        text.str.extract_all(_ANY_DATE), one_day=(hours <= _LONGEST_DAY_HOURS) & ~may_be_longer
    ).explode("text")
    found = found.hstack(_parsed(found)).drop_nulls("period_start")
    is_day = pl.col("period_hours") == 24
    day = pl.when(is_day).then("period_start")
    longer = pl.when(~is_day).then(pl.struct(start="period_start", end="period_end"))
    spread = (
        found.with_columns(day=day, longer=longer)
        .group_by("index")
        .agg(
            pl.col("hours", "one_day").first(),
            first=pl.col("day").min(),
            last=pl.col("day").max(),
            days=pl.col("day").count(),
            longer=pl.col("longer").first(ignore_nulls=True),
        )
    )
    first, last, one_day = pl.col("first"), pl.col("last"), pl.col("one_day")
    month = first.dt.month_start()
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
    return spread.select("index", period_start=span.struct["start"], period_end=span.struct["end"])
