"""Each day by local hour, from which a later step learns what the DER should have made."""

import numpy as np
import polars as pl

from dertrust.core.hourly import HOURLY, HOURS, Hourly
from dertrust.core.periods import DAY, HOUR
from dertrust.fleet.source import Source
from dertrust.fleet.states import EXCUSED, OUTAGES, STOPS
from dertrust.readers.telemetry.by_day import DAY_RUN
from dertrust.readers.telemetry.clock import LATE
from dertrust.readers.telemetry.expectation import sensor_rate
from dertrust.readers.telemetry.frames import DER_DAY

# The hours of a day that only the event log tells of.
NO_ROWS = [np.nan if row == Hourly.SENSOR else 0.0 for row in Hourly for _ in range(HOURS)]

q = pl.col


def hourly_days(intervals: pl.DataFrame, source: Source) -> pl.DataFrame:
    """`hourly` for each DER and day. All its rows, SENSOR too, cover just the sound readings."""
    rows = intervals.with_columns(
        number=DAY_RUN.cast(pl.Int64),
        read=(q("power").is_not_null() & ~q("power_frozen")) * q("hours"),
    )
    days = rows.select(*DER_DAY, "step").filter(rows["number"].ne_missing(rows["number"].shift()))
    cells = rows.select(q("number") * HOURS + (q("start") + q("offset")) % DAY // HOUR)
    cell = cells.to_series().to_numpy()

    def summed(value: pl.Expr) -> np.ndarray:
        weights = rows.select(value.fill_null(0).cast(pl.Float64)).to_series().to_numpy()
        return np.bincount(cell, weights, days.height * HOURS).reshape(-1, HOURS)

    table = np.zeros((days.height, len(Hourly), HOURS), np.float32)
    for row, rate in _rates(source).items():
        table[:, row] = summed(rate * q("read"))
    table[:, Hourly.SENSOR] = np.nan
    if source.resource_signal:
        rate = pl.when(~q("frozen") & ~q("false_calm")).then(sensor_rate(source))
        # The sensor's readings stand for the whole hour, if it missed some of it.
        seen = summed(rate.is_not_null() * q("read"))
        mean = summed(rate * q("read")) / np.where(seen > 0, seen, np.nan)
        table[:, Hourly.SENSOR] = mean * table[:, Hourly.READ]
    table[days["step"].to_numpy() >= LATE * HOUR, Hourly.READ :] = np.nan
    hourly = pl.Series(table.reshape(days.height, -1), dtype=HOURLY)
    # A clock that is set back at midnight returns to the day before.
    return days.select(*DER_DAY, hourly=hourly).unique(DER_DAY, keep="first")


def _rates(source: Source) -> dict[Hourly, pl.Expr]:
    """What an hour of each interval adds to the rows that can be other than 0."""
    power = q("power").clip(0)
    rates = {Hourly.KWH: power, Hourly.READ: pl.lit(1.0), Hourly.IDLE: ~q("generating")}
    if not (source.events or source.power_limit):
        return rates
    free = (1 - pl.sum_horizontal(f"in_{state}" for state in STOPS)).clip(0)
    ordered = pl.when(q("limit") <= 1.05 * power).then(free).otherwise("in_curtailed")
    return rates | {
        Hourly.IDLE: ~q("generating") * (free - ordered).clip(0),
        Hourly.EXCUSED: pl.sum_horizontal(f"in_{state}" for state in EXCUSED),
        Hourly.CURTAILED: ordered,
        **{Hourly[state.upper()]: q(f"in_{state}") for state in OUTAGES},
    }
