"""Dates as logs and people write them. The patterns suit both Python and Polars."""

import re
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
YEAR = r"(?:19|20)[0-9]{2}"
DAY_NUMBER = r"(?:[12][0-9]|3[01]|0?[1-9])(?:st|nd|rd|th)?"
_MONTH_NUMBER = r"(?:0[1-9]|1[0-2])"

DAY = (
    rf"(?:{YEAR}[-/.]{_MONTH_NUMBER}[-/.][0-3][0-9]|[0-3]?[0-9][-/.][0-3]?[0-9][-/.]{YEAR}"
    rf"|{DAY_NUMBER}[- ]{MONTH_NAME},?[- ]{YEAR}|{MONTH_NAME} {DAY_NUMBER},? {YEAR})"
)
MONTH = rf"(?:{YEAR}-{_MONTH_NUMBER}|{MONTH_NAME}[- ]{YEAR})"
WEEK = rf"{YEAR}-?W[0-5][0-9]"
COMPACT_DAY = rf"{YEAR}{_MONTH_NUMBER}[0-3][0-9]"
TIME = r"[0-2][0-9]:[0-5][0-9](?::[0-6][0-9](?:[.,][0-9]+)?)?(?:Z|[-+][0-9]{2}:?[0-9]{2})?"


def parse_days(text: str) -> tuple[date, date] | None:
    """The first day of a day, week or month, and the day after its last.

    None if there is no such date, or if it could be day-first or month-first.
    """
    text = text.lower()
    numbers = [int(digits) for digits in re.findall("[0-9]+", text)]
    if name := re.search(MONTH_NAME, text):
        numbers = [numbers[-1], _MONTHS.index(name.group()[:3]) + 1, *numbers[:-1]]
    elif len(numbers) == 1:
        numbers = [numbers[0] // 10_000, numbers[0] // 100 % 100, numbers[0] % 100]
    elif numbers[0] < 1000:
        first, second, year = numbers
        if first != second and max(first, second) <= 12:
            return None
        numbers = [year, min(first, second), max(first, second)]
    try:
        if "w" in text:
            start = date.fromisocalendar(numbers[0], numbers[1], 1)
            return start, date.fromordinal(start.toordinal() + 7)
        if len(numbers) == 2:
            start = date(numbers[0], numbers[1], 1)
            return start, next_month(start)
        start = date(numbers[0], numbers[1], numbers[2])
    except ValueError:
        return None
    return start, date.fromordinal(start.toordinal() + 1)


def next_month(day: date) -> date:
    return date(day.year + day.month // 12, day.month % 12 + 1, 1)
