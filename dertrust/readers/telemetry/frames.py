"""The columns of the frames that pass between the steps, in the order of the steps.

    files ─▶ rows ─▶ series ─▶ intervals ─▶ accounted intervals ─▶ days ─▶ records
                └──▶ event log ──▶┘

Times are whole seconds, and days whole days, from 1970. Power is in kW and energy in kWh. From
the series on, a frame holds one site, and is sorted by DER and time.
"""

from collections.abc import Mapping

import polars as pl
from polars.datatypes import DataTypeClass

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.errors import RefusedError
from dertrust.fleet.states import STOPS

Columns = Mapping[str, DataTypeClass]

DER_DAY = ("der", "day")

_ROW: Columns = {
    "site": pl.Categorical,
    "der": pl.Categorical,  # Its name in the fleet, or EVERY_DER.
    "wall": pl.Int64,  # The time as the clock showed it.
    "offset": pl.Int64,  # How far that clock is ahead of UTC, if the time says so.
    "row": pl.UInt32,  # Its number in the file.
}
# With a column for each signal of the channel. Once the tables are stacked and sorted by site,
# `part` stands in place of `site`: the position of the row's table in a list of them all.
READING_ROWS: Columns = {**_ROW, "glitch": pl.Boolean}  # A false reading was left out.
EVENT_ROWS: Columns = {
    **_ROW,
    "end_wall": pl.Int64,
    "end_offset": pl.Int64,
    "seconds": pl.Int64,  # Its duration, where the log gives that in place of an end.
    "category": pl.String,
    "code": pl.String,
    "sets_state": pl.Boolean,  # It matches `events.stops`.
    "unexpected": pl.Boolean,
}

_TIMED: Columns = {
    "der": pl.Enum,
    "start": pl.Int64,  # In UTC.
    "offset": pl.Int64,  # Of the DER's own zone.
    "day": pl.Int64,  # On the DER's own calendar.
}
EVENT_LOG: Columns = {
    **_TIMED,
    "end": pl.Int64,  # Null while it is open, and in a log of state changes.
    "state": pl.String,  # One of STATES, or `ignore`.
    "starts": pl.String,  # The lasting state that its code begins.
    "unmapped": pl.String,  # Its category, if the fleet file gives that no meaning.
    "unexpected": pl.Boolean,
}
# One channel, with each interval once, and a column for each signal.
SERIES: Columns = {
    **_TIMED,
    "hours": pl.Float64,
    "step": pl.Int64,  # The usual seconds between the DER's rows at that time.
    "glitch": pl.Boolean,
    "conflict": pl.Boolean,  # Another row gave other readings for it.
    "skipped": pl.UInt32,  # The day's rows that are stamped in an hour which the clock skipped.
}
# All channels on the intervals of the output, without the readings that are false.
INTERVALS: Columns = {
    **SERIES,
    "power": pl.Float64,
    "metered": pl.Float64,  # The power that a counter or the energy of each interval gives.
    "generating": pl.Boolean,
    "resource": pl.Float64,  # Wind speed or irradiance.
    "has_resource": pl.Boolean,  # There was enough of it to run on.
    "expected": pl.Float64,
    "peers": pl.UInt32,  # How many reported, where they give `expected`.
    "heat_factor": pl.Float64,  # What the modules' temperature makes of their output.
    "limit": pl.Float64,  # What the operator allowed.
    "rated_kw": pl.Float64,
    "size": pl.Float64,  # The rating, or else the most that was lately expected.
    "ceiling": pl.Float64,  # More power than this is a spike.
    "rescaled": pl.Boolean,  # Power was off by a factor of 1,000.
    "restored": pl.Boolean,  # Power was tenfold, or had overflowed its register.
    "late": pl.Boolean,  # Its energy was reported with that of a later interval.
    "frozen": pl.Boolean,  # Power or the resource kept to one value or line for hours.
    "power_frozen": pl.Boolean,
    # The share of the interval that the event log puts in each state.
    **{f"in_{state}": pl.Float64 for state in (*STOPS, "curtailed")},
    "held": pl.Boolean,  # Any of those shares is above 0.
}
# Energy that is known only as the total over a stretch of missing readings.
LEAPS: Columns = {
    "der": pl.Enum,
    **dict.fromkeys(("start", "end", "day", "end_day"), pl.Int64),
    "kwh": pl.Float64,
}
# What an interval adds to its day's quantity of the same name.
SUMMED = ("eg", "gaag", "pug", "mug", "fug", "sh", "ruh", "eprrh", "external_kwh", "curtailed_kwh")
ACCOUNTED_INTERVALS: Columns = {
    **INTERVALS,
    **dict.fromkeys(SUMMED, pl.Float64),
    "due": pl.Float64,  # Expected energy, before excused losses are taken out.
    "unexplained": pl.Float64,  # Hours of a stop, with the resource there and no event.
}

FOR_STATEMENT = ("external_kwh", "curtailed_kwh", "stopped_at", "down_hours", "reference_kwh")
# The first group goes into the record. Its notes and its doubt are written from the second.
DAYS: Columns = {
    "der": pl.Enum,
    "day": pl.Int64,
    **dict.fromkeys((*QUANTITY_NAMES, "period_hours", "rated_kw"), pl.Float64),
    **dict.fromkeys(("coverage", "gap_hours", "gap_kwh"), pl.Float64),
    **dict.fromkeys(FOR_STATEMENT, pl.Float64),
    "low_resource": pl.Boolean,
} | {
    "step": pl.Int64,
    "size": pl.Float64,
    "peak_kw": pl.Float64,
    "bridged_kwh": pl.Float64,  # What the counter shows to have been made in the gaps.
    "unmetered_kwh": pl.Float64,  # What the power shows, and the counter beside it does not.
    "has_log": pl.Boolean,
    "has_expected": pl.Boolean,
    "unmapped": pl.String,
    "peers": pl.UInt32,
    # How many intervals there are: in all, with power, and with each fault.
    **dict.fromkeys(("rows", "readings", "glitches", "conflicts", "rescaled"), pl.UInt32),
    **dict.fromkeys(("restored", "late", "skipped"), pl.UInt32),
    "long_excused": pl.Boolean,  # The log has excused its shortfall for days on end.
    **dict.fromkeys(("frozen_hours", "false_calm_hours", "above_rating_hours"), pl.Float64),
    "unexplained": pl.Float64,
}


def declared(frame: pl.DataFrame, columns: Columns, *signals: str) -> pl.DataFrame:
    """Just those columns and signals. One that is absent or of another type is a bug."""
    frame = frame.select(*columns, *signals)
    for name, kind in frame.schema.items():
        if kind != columns.get(name, pl.Float64):
            raise TypeError(f"column '{name}' is {kind}, which is not its declared type")
    return frame


def packed(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows wait in memory until all files are read, so their times take as few bytes as will do."""
    return rows.with_columns(rows[name].shrink_dtype() for name in ("wall", "offset"))


def unpacked(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.cast({"wall": pl.Int64, "offset": pl.Int64}).rechunk()


def with_absent_as_null(frame: pl.DataFrame, columns: Columns) -> pl.DataFrame:
    absent = (name for name in columns if name not in frame.columns)
    return frame.with_columns(pl.lit(None, columns[name]).alias(name) for name in absent)


def looked_up(keys: pl.Series, known: pl.Series, values: pl.Series) -> pl.Series:
    """The value of each key, all of which are `known`. They are whole numbers that lie close
    together, so a table with a place for each is several times quicker than a join."""
    if not known.count():
        return values.clear(len(keys))
    least = known.min()
    places = (known - least).cast(pl.UInt32)
    return values.clear(places.sort()[-1] + 1).scatter(places, values).gather(keys - least)


class UnusableSignalError(RefusedError):
    """One signal of some DERs cannot be used. The rest of their site is read without it."""

    def __init__(self, cause: str, signal: str, ders: list[str]) -> None:
        super().__init__(cause)
        self.signal, self.ders = signal, ders


def refuse_if(frame: pl.DataFrame, is_unusable: pl.Expr, signal: str, cause: str) -> None:
    """If the test holds for the site, refuses the DERs for which it holds alone, or else all."""
    if frame.height and frame.select(is_unusable).item():
        ders = frame.group_by("der").agg(unusable=is_unusable.fill_null(False))
        ders = ders.filter(pl.col("unusable") | ~pl.col("unusable").any())
        raise UnusableSignalError(cause, signal, ders["der"].to_list())
