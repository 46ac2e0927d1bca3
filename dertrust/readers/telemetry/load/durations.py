"""How long the events of a log last, from a column of durations."""

import polars as pl

from dertrust.core.periods import HOUR
from dertrust.errors import RefusedError
from dertrust.files.table import Table
from dertrust.fleet.layout import Duration
from dertrust.parsing.durations import TIME_UNITS, as_numbers_or_text, parse_durations
from dertrust.parsing.units import unit_factors, unit_in_header


def seconds_of(table: Table, duration: Duration) -> pl.Series:
    """Null where the cell is blank, as for an event that is still open."""
    cells = as_numbers_or_text(table.column(duration.column))
    unit = duration.unit or unit_in_header(" ".join(table.headers[cells.name]), TIME_UNITS)
    texts = cells.cast(pl.String)
    numbers, units = table.figures(cells)
    units = units.fill_null(unit) if unit else units
    hours = (numbers * unit_factors(units, TIME_UNITS)).fill_null(parse_durations(texts, units))
    seconds = (hours * HOUR).round().cast(pl.Int64, strict=False)
    unread = texts.filter(texts.str.contains(r"\d") & (seconds < 0).fill_null(True))
    if unread.is_empty():
        return seconds
    first, cause = unread.head(1), "is neither a number nor hours:minutes:seconds"
    if parse_durations(first, pl.Series(["h"])).count():
        cause = "could be hours:minutes or minutes:seconds; set events.duration.unit to h or min"
    elif not unit and numbers.count():
        cause = f"names no unit; set events.duration.unit to one of {', '.join(TIME_UNITS)}"
    raise RefusedError(f"the duration {first[0][:40]!r} in '{cells.name}' {cause}")
