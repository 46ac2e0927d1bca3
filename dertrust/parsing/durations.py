"""Durations that are more than one number with one unit: `3 h 20 min`, `PT3H`, `45:30`.

`45:30` is hours and minutes where the unit is hours, minutes and seconds where it is minutes, and
otherwise has no value.
"""

import re
from datetime import datetime

import polars as pl

from dertrust.core.quantities import UNIT_FACTORS
from dertrust.parsing.numbers import AND_FRACTION, UNDER_100, as_text, fraction_in, parse_number
from dertrust.parsing.units import find_unit

TIME_UNITS = UNIT_FACTORS["time"]

_AMOUNT = rf"(?:\d+(?:[.,]\d+)?|{UNDER_100}|an?\b)"
_DAYS, _HOURS = r"(?:days?|d)", r"(?:hours?|hrs?|h)"
_MINUTES, _SECONDS = r"(?:minutes?|mins?|m)", r"(?:seconds?|secs?|s)"
_THEN = r"(?:,? and |[ ]?)"
_END = r"(?![a-z=])"
DURATION = (
    r"(?![\d.,]++(?![- ]?[dhm]))"
    rf"(?:{_AMOUNT} ?{_DAYS}{_THEN}{_AMOUNT} ?{_HOURS}(?:{_THEN}{_AMOUNT} ?{_MINUTES})?{_END}"
    rf"|{_AMOUNT}[- ]?{_HOURS}(?:{_THEN}|-)(?:[0-5]?\d|{UNDER_100})[- ]?{_MINUTES}"
    rf"(?:{_THEN}\d+ ?{_SECONDS})?{_END}"
    rf"|\d+ ?{_MINUTES}{_THEN}\d+ ?{_SECONDS}{_END}"
    rf"|\d+h[0-5]\d(?![\w.,]\d|\w)|\d+m\b"
    rf"|{_AMOUNT} {_HOURS}{AND_FRACTION}"
    r"|(?:an?[- ])?half(?:[- ]an)?[- ]hour\b|(?:(?:a )?quarter|three[- ]quarters) of an hour\b"
    r"|an hour\b|p(?:\d+d)?t(?=\d)(?:[\d.]+h)?(?:[\d.]+m)?(?:[\d.]+s)?(?<=[hms])\b)"
)
_DURATION_PART = re.compile(rf"({_AMOUNT})[- ]?(d|h|m|s|$)", re.IGNORECASE)
_PART_HOURS = {"d": 24.0, "h": 1.0, "m": 1 / 60, "s": 1 / 3600, "": 1 / 60}
_CLOCK = re.compile(
    r"(?:(\d{1,5})(?:\s*d(?:ays?)?,?\s*|[. ]))?(\d{1,9}):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))?"
)
# A clock reading may be followed by its unit.
_WRITTEN = re.compile(rf"({_CLOCK.pattern})(?: ?(?:h|min)[a-z]*)?|{DURATION}", re.IGNORECASE)
# A spreadsheet stores 09:15 as that time on its day zero.
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 31)


def parse_duration(text: str, unit: str | None = "h") -> float | None:
    """Hours in a match of DURATION or in a clock reading. `unit` is that of its label or column."""
    text = text.lower()
    if clock := _CLOCK.fullmatch(text):
        days, first, second, third = (float(n.replace(",", ".")) for n in clock.groups("0"))
        unit = "h" if clock[1] or clock[4] else unit
        reading = 24 * days + first + second / 60 + third / 3600
        return reading * TIME_UNITS[unit] if unit in ("h", "min") else None
    fraction = fraction_in(text)
    if fraction and "and" not in text:
        return fraction
    return fraction + sum(
        (1 if amount in ("a", "an") else parse_number(amount) or 0) * _PART_HOURS[part]
        for amount, part in _DURATION_PART.findall(re.sub(AND_FRACTION, "", text))
    )


def parse_durations(cells: pl.Series, units: pl.Series) -> pl.Series:
    """Hours for the cells that are such durations, each by its unit as written."""
    pairs = pl.DataFrame({"cell": cells.str.strip_chars(), "unit": units})
    known = [
        (cell, unit, parse_duration(found[1] or cell, find_unit(unit or "", TIME_UNITS)))
        for cell, unit in pairs.drop_nulls("cell").unique().iter_rows()
        if (found := _WRITTEN.fullmatch(cell))
    ]
    hours = pl.DataFrame(known, {**pairs.schema, "hours": pl.Float64}, orient="row")
    return pairs.join(hours, pairs.columns, "left", nulls_equal=True, maintain_order="left")[
        "hours"
    ]


def as_numbers_or_text(cells: pl.Series) -> pl.Series:
    """A column of figures as numbers or text. A stored time is taken for a duration, as `90 s`."""
    if cells.dtype == pl.Datetime:
        elapsed = cells.dt.replace_time_zone(None) - _SPREADSHEET_DAY_ZERO
        # A real date is no duration, and stays a date so that it is reported.
        return as_text(elapsed).zip_with(elapsed.dt.total_days() <= 366, as_text(cells))
    if cells.dtype.is_numeric():
        return cells
    return as_text(cells.cast(pl.Duration) if cells.dtype == pl.Time else cells)
