"""Dates and times of day as logs and people write them. The patterns suit Python and Polars.

Whether 03/04/2026 is in March or April is shown by the other dates of its file, never guessed.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Literal

from dertrust.errors import RefusedError

DateOrder = Literal["day-first", "month-first"]

# A logger whose clock is unset writes 1970 or 1900.
PLAUSIBLE_YEARS = range(1990, 2201)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
YEAR = r"(?:19|20)[0-9]{2}"
DAY_NUMBER = r"(?:[12][0-9]|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_MONTH_NUMBER = r"(?:0[1-9]|1[0-2])"

# Strict enough to find a date among the other numbers of a text.
NUMERIC_DAY = rf"[0-3]?[0-9][-/.][0-3]?[0-9][-/.]{YEAR}"
DAY = (
    rf"(?:{YEAR}[-/.]{_MONTH_NUMBER}[-/.][0-3][0-9]|{NUMERIC_DAY}"
    rf"|{DAY_NUMBER}[- ]{MONTH_NAME},?[- ]{YEAR}|{MONTH_NAME} {DAY_NUMBER},? {YEAR})"
)
MONTH = rf"(?:{YEAR}-{_MONTH_NUMBER}|{MONTH_NAME}[- ]{YEAR})"
WEEK = rf"{YEAR}-?W[0-5][0-9]"
COMPACT_DAY = rf"{YEAR}{_MONTH_NUMBER}[0-3][0-9]"
TIME = r"[0-2][0-9]:[0-5][0-9](?::[0-6][0-9](?:[.,][0-9]+)?)?(?:Z|[-+][0-9]{2}:?[0-9]{2})?"

# A cell that is known to hold a date may write it more freely: 1/6/26, 2026-Jun-01, 9.30 pm.
_DAY_OR_MONTH = rf"[0-9]{{1,2}}(?:st|nd|rd|th)?|{MONTH_NAME}"
DAY_IN_CELL = (
    rf"(?i:(?:[0-9]{{4}}|{_DAY_OR_MONTH})[-/. ]+(?:{_DAY_OR_MONTH})[-/., ],? *[0-9]{{1,4}})"
)
TIME_IN_CELL = r"[0-9]{1,2}(?:[:.][0-9]{2}){0,2}(?:[.,][0-9]+)?(?:\s*[AaPp][Mm])?"


class AmbiguousDatesError(RefusedError):
    """Every date of a file could be day-first or month-first. The caller knows the `remedy`."""

    def __init__(self, example: str, remedy: str = "") -> None:
        super().__init__(example, remedy)
        self.example, self.remedy = example, remedy

    def __str__(self) -> str:
        cause = f"dates such as '{self.example}' could be day-first or month-first"
        return f"{cause}; {self.remedy}" if self.remedy else cause


def date_order(days: Iterable[str], known: DateOrder | None = None) -> DateOrder | None:
    """The order in which more of `days` exist, else the `known` one. Raises if one is needed."""
    readings = {day: (parse_day(day, "day-first"), parse_day(day, "month-first")) for day in days}
    if lead := sum(bool(first) - bool(second) for first, second in readings.values()):
        return "day-first" if lead > 0 else "month-first"
    for day, (first, second) in readings.items():
        if first and second and first != second and not known:
            raise AmbiguousDatesError(day)
    return known


@lru_cache(maxsize=1 << 14)
def parse_day(text: str, order: DateOrder | None = None) -> date | None:
    """None if there is no such day, or if it takes an `order` to tell which one it is."""
    numbers = re.findall("[0-9]+", text)
    month = month_number(text)
    if month and len(numbers) == 2:
        numbers.insert(1, str(month))
        order = "day-first"
    elif re.fullmatch(COMPACT_DAY, text):
        numbers = [text[:4], text[4:6], text[6:]]
    if len(numbers) != 3:
        return None
    first, second, third = numbers
    if len(first) == 4:
        return _day(first, second, third)
    days = {"day-first": _day(third, second, first), "month-first": _day(third, first, second)}
    possible = set(days.values()) - {None}
    return days[order] if order else possible.pop() if len(possible) == 1 else None


def month_number(text: str) -> int | None:
    name = re.search(MONTH_NAME, text.lower())
    return _MONTHS.index(name[0][:3]) + 1 if name else None


def seconds_of_day(text: str) -> int | None:
    """Of a match of TIME_IN_CELL. The last interval of a day may end at 24:00."""
    if re.fullmatch("[0-9]{1,2}[.,][0-9]", text):
        # Minutes have two digits, so 10.5 is half past ten.
        text = f"{text[:-2]}:{6 * int(text[-1])}"
    hour, minute, second = map(int, [*re.findall("[0-9]+", text), "0", "0"][:3])
    if text.lower().endswith("m"):
        hour = hour % 12 + 12 * text.lower().endswith("pm")
    seconds = hour * 3600 + minute * 60 + second
    return seconds if seconds <= 86400 and minute < 60 and second <= 60 else None


def offset_seconds(zone: str) -> int | None:
    if digits := re.search(r"([+-])([01]?[0-9])(?::?([0-9]{2}))?$", zone):
        return int(f"{digits[1]}1") * (int(digits[2]) * 3600 + int(digits[3] or 0) * 60)
    # Other abbreviations are not unique (CST), so the fleet file's zone stands for them.
    return 0 if zone.strip() in ("Z", "UTC", "GMT") else None


def _day(year: str, month: str, day: str) -> date | None:
    # As strptime has it, so that an unset clock's 01/01/70 is in 1970.
    century = "" if len(year) != 2 else "19" if year >= "69" else "20"
    with suppress(ValueError):
        return date(int(century + year), int(month), int(day))
    return None
