"""Which columns hold the time, and what the data settles about how it is written."""

import re
from collections.abc import Iterable
from typing import Any

import polars as pl

from dertrust.core.periods import DAY, HOUR
from dertrust.files.table import Table
from dertrust.fleet.headers import header_of, sample_texts, sample_times, time_columns
from dertrust.parsing.dates import AmbiguousDatesError, DateOrder
from dertrust.parsing.numbers import as_text
from dertrust.parsing.timestamps import joined_stamps, parse_times
from dertrust.readers.drafting.vocabulary import TIME, plain_words, says

Columns = tuple[str, ...]

_ORDERS: tuple[DateOrder, ...] = ("day-first", "month-first")
_END = r"\b(end|ende|ending|fin|fine|eind\w*|bis|to|tot)\b"
_PARTS = (
    r"year|yyyy|yr|jahr|annee|ano|anno|jaar",
    r"month|mo|monat|mois|mes|mese|maand",
    r"day|dd|dy|tag|jour|dia|giorno|dag",
    r"hour|hour ending|hh|hr|he|stunde|heure|hora|ora|uur",
    r"minute|min|minuto|minuut",
)
_CLOCK = r"^\s*(1899-12-3\d[ T])?\d{1,2}:\d\d(:\d\d(\.\d+)?)?\s*([AaPp][Mm])?(\s*[-–]\s*\d.*)?$"
# A spreadsheet's day number, or Unix time in seconds or milliseconds.
_COUNTED = r"^([34]\d{4}(\.\d+)?|1\d{9}(\d{3})?(\.\d+)?)$"
_CLOCK_NAME = r"\b(?:UTC|GMT)(?: ?([+-]\d\d?)(?::?00)?(?![:\d])|(?! ?[+-]\d))\b"
_ZONE_IN_TITLE = rf"(?im)(?:time ?zone|zeitzone|fuseau|tijdzone)\W+({_CLOCK_NAME}|\w+/\w+\s*$)"
_FEWEST_DAYS_IN_A_ROW = 3


def find_times(table: Table) -> list[Columns]:
    """Each way in which the rows state their time, with the finest first, and ends last."""
    words = {name: plain_words(name) for name in table.cells.columns}

    def mostly(name: str, pattern: str) -> bool:
        cells = as_text(table.cells[name].drop_nulls().head(50))
        return bool(cells.str.contains(pattern).sum() > cells.len() / 2)

    parts = [next((n for n in words if re.fullmatch(p, words[n])), None) for p in _PARTS]
    clocks = [name for name in words if mostly(name, _CLOCK) and not says("dur|dauer", words[name])]
    found = time_columns(table) or [
        (name,) for name in words if says(TIME, words[name]) and mostly(name, _COUNTED)
    ]
    if not found and all(parts[:3]):
        found = [tuple(filter(None, parts if parts[3] else parts[:3]))]
    if (hours := clocks or list(filter(None, parts[3:4]))) and found:
        dated = (each for each in found if len(each) == 1)
        found += [
            (name, hours[0]) for (name,) in dated if not mostly(name, r":[0-5]?[1-9]|[1-9]\d?:")
        ]

    def rank(columns: Columns) -> tuple[int, bool]:
        # Rounded, so that a few blanks do not count.
        different = sample_times(table, columns)["wall"].drop_nulls().n_unique()
        return -round(4 * different / table.cells.height), says(_END, words[columns[0]])

    return sorted(found, key=rank) if len(found) > 1 else found


def stamps_of(table: Table, columns: Columns) -> pl.Series:
    return joined_stamps([table.cells[name] for name in columns])


def settled_order(stamps: Iterable[pl.Series], header: str) -> tuple[DateOrder | None, str | None]:
    """The order of day and month, if dates need one, and the reason, unless a day over 12 shows it.

    Raises an `AmbiguousDatesError` if neither the `header` nor any file's `stamps` settles it.
    """
    doubt = None
    for cells in stamps:
        try:
            return parse_times(cells, None)[1], None
        except AmbiguousDatesError as error:
            doubt = error
        if spelt := re.search(r"(?i)\b(?:(dd|tt|jj|gg)\W?mm|mm\W?dd)\W?[yja]{2,4}", header):
            return "day-first" if spelt[1] else "month-first", f"the header says '{spelt[0]}'"
        runs = {order: _nights_run_through(cells, order) for order in _ORDERS}
        best, other = sorted(runs, key=runs.__getitem__, reverse=True)
        if runs[best] >= _FEWEST_DAYS_IN_A_ROW - 1 and not runs[other]:
            return best, f"{other} dates would put a month between days that follow each other"
    if doubt:
        raise doubt
    return None, None


def _nights_run_through(cells: pl.Series, order: DateOrder) -> int:
    """How often a day of several readings is followed by the next. Daily totals show nothing,
    since they might be monthly ones."""
    walls = parse_times(cells, None, order)[0]["wall"].drop_nulls().unique()
    days = (walls // DAY).alias("day").value_counts().filter(pl.col("count") > 3)["day"]
    return int((days.sort().diff() == 1).sum())


def clock_of(table: Table, columns: Columns) -> str | None:
    """The zone in which a header or a title says that the times are written."""
    header = " ".join(header_of(table, name) for name in columns).replace("_", " ").upper()
    if named := re.search(_CLOCK_NAME, header):
        return f"UTC{int(named[1]):+}" if named[1] and int(named[1]) else "UTC"
    titled = re.search(_ZONE_IN_TITLE, "\n".join(table.title))
    return titled and titled[1].replace(" ", "")


def marks_ends(table: Table, columns: Columns, walls: pl.Series) -> bool:
    """Whether timestamps mark the ends of their intervals. That shows in a column's name, in a
    24:00, or in rows that run from one step after midnight up to midnight."""
    if any(says(_END, plain_words(name)) for name in columns):
        return True
    if sample_texts(table, columns).str.contains("[ T]24(:00|$)").any():
        return True
    times = walls.drop_nulls().unique().sort()
    if times.len() < 3:
        return False
    return bool(times[-1] % DAY == 0 and times[0] % DAY == times[1] - times[0] <= HOUR)


def time_entry(columns: Columns) -> dict[str, Any]:
    return {"column": columns[0] if len(columns) == 1 else list(columns)}
