"""Local days and interval lengths.

An instant is whole seconds from 1970 in UTC, a day is days from 1970 on the DER's own calendar,
and `offset` is the seconds by which its clock is ahead. A clock with no zone is taken for UTC.
"""

import math
from collections.abc import Callable

import polars as pl

from dertrust.core.periods import DAY, HOUR
from dertrust.fleet.layout import Time
from dertrust.readers.telemetry.by_day import per_day, with_day_columns
from dertrust.readers.telemetry.frames import DER_DAY, looked_up

# How far back a day looks for its hours of daylight, and for what is usual.
HISTORY_DAYS = 7

# A row that comes within this many usual steps is late; beyond that, rows are missing.
LATE = 1.5
MIN_STEPS_A_DAY = 4
_QUARTER = HOUR // 4

# The moment that the DERs of a site share, though each logger may keep its own time and pace.
SHARED_STEP = pl.col("step").quantile(0.5, "lower").over("day").cast(pl.Int64)
SHARED_MOMENT = (pl.col("start") + SHARED_STEP // 2) // SHARED_STEP * SHARED_STEP


def instant(wall: pl.Expr, written_offset: pl.Expr, time: Time, second_pass: pl.Expr) -> pl.Expr:
    """When a clock reading was taken; null in the hour that the clock skips in spring."""
    zone = time.written_in or time.zone
    if zone is None:
        return wall - written_offset.fill_null(0)
    which = pl.when(second_pass).then(pl.lit("latest")).otherwise(pl.lit("earliest"))
    naive = pl.from_epoch(pl.when(written_offset.is_null()).then(wall))
    zoned = naive.dt.replace_time_zone(zone, ambiguous=which, non_existent="null")
    return pl.coalesce(wall - written_offset, zoned.dt.epoch("s"))


def by_quarter_hour(times: pl.Series, figure: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """A `figure` of the clock at each time. Looking up a zone is slow, and no clock is changed
    within a quarter of an hour, so each quarter is looked up once."""
    quarters = times // _QUARTER
    known = quarters.unique().drop_nulls()
    figures = known.to_frame().select(figure(pl.first() * _QUARTER)).to_series()
    return looked_up(quarters, known, figures)


def local_offset(at: pl.Expr, zone: str) -> pl.Expr:
    local = pl.from_epoch(at).dt.replace_time_zone("UTC").dt.convert_time_zone(zone)
    return local.dt.replace_time_zone(None).dt.epoch("s") - at


def with_local_day(rows: pl.DataFrame, zone: str | None) -> pl.DataFrame:
    """Add `day` for each `start`. With no zone, it is the date as written."""
    offset = (
        by_quarter_hour(rows["start"], lambda at: local_offset(at, zone))
        if zone
        else rows["offset"].fill_null(0)
    )
    return rows.with_columns(offset=offset).with_columns(
        day=(pl.col("start") + pl.col("offset")) // DAY
    )


def with_day_bounds(days: pl.DataFrame, zone: str | None) -> pl.DataFrame:
    """Add the instants `day_start` and `day_end`, which may be 23 or 25 hours apart."""
    midnight = pl.col("day") * DAY
    if zone is None:
        return days.with_columns(
            day_start=midnight - pl.col("first_offset"),
            day_end=midnight + DAY - pl.col("last_offset"),
        )

    def zoned(wall: pl.Expr) -> pl.Expr:
        local = pl.from_epoch(wall).dt.replace_time_zone(
            zone, ambiguous="earliest", non_existent="null"
        )
        return local.dt.epoch("s")

    # Some zones skip midnight itself.
    starts = [pl.coalesce(zoned(wall), zoned(wall + HOUR)) for wall in (midnight, midnight + DAY)]
    return days.with_columns(day_start=starts[0], day_end=starts[1])


def next_in_der(value: pl.Expr, rows: int = 1) -> pl.Expr:
    """The value so many rows on (back, if negative), in a frame sorted by DER and time."""
    return pl.when(pl.col("der") == pl.col("der").shift(-rows)).then(value.shift(-rows))


def run_number(*values: pl.Expr) -> pl.Expr:
    """Numbers the stretches of a DER's rows over which `values` stay the same."""
    changes = (value.ne_missing(value.shift()) for value in (pl.col("der"), *values))
    return pl.any_horizontal(changes).cum_sum()


def best_of_week(value: pl.Expr) -> pl.Expr:
    """The highest value of a DER on that day and the week before, in a frame of sorted days."""
    window = f"{HISTORY_DAYS + 1}i"
    best = value.fill_null(-math.inf).rolling_max_by("day", window).over("der")
    return best.replace(-math.inf, None)


def with_steps(rows: pl.DataFrame, time: Time) -> pl.DataFrame:
    """Add `step`, the usual seconds between a DER's rows at that time; null if there is one row."""
    if time.interval_minutes:
        return rows.with_columns(step=pl.lit(round(time.interval_minutes * 60), pl.Int64))
    apart = rows.select(*DER_DAY, apart=next_in_der(pl.col("start")) - pl.col("start"))
    usual = pl.col("apart").quantile(0.4, "lower")
    daily = per_day(apart, step=pl.when(pl.col("apart").count() >= MIN_STEPS_A_DAY).then(usual))
    # A slower pace must hold for two days. On one day alone, it means that rows are missing.
    own = pl.col("step")
    beside = pl.max_horizontal(next_in_der(own), next_in_der(own, -1))
    steady = pl.when(own.is_not_null()).then(pl.min_horizontal(own, beside))
    overall = apart.select(usual).item() if daily["step"].has_nulls() else None
    daily = daily.with_columns(step=steady, beside=beside).with_columns(
        step=own.forward_fill()
        .backward_fill()
        .over("der")
        .fill_null(pl.lit(overall, pl.Int64))
        .cast(pl.Int64)
    )
    rows = with_day_columns(rows, daily)
    return _with_slower_paces(rows, -1 if time.marks == "end" else 1).drop("beside")


def _with_slower_paces(rows: pl.DataFrame, side: int) -> pl.DataFrame:
    """Part of a day has a slower `step` if rows keep to it there, and for longer than that day:
    on the day `beside` it, for over 24 hours, or up to the first or last row."""
    start, apart, index = pl.col("start"), pl.col("apart"), pl.col("index")
    slow = rows.with_row_index().select(
        *("index", "der", "step", "beside"),
        apart=(next_in_der(start, side) - start).abs(),
        at_an_end=next_in_der(start, -side).is_null() | next_in_der(start, 2 * side).is_null(),
    )
    slow = slow.filter(apart.is_null() | (apart >= LATE * pl.col("step")))
    pace = apart.quantile(0.4, "lower")
    kept = apart.filter(apart.is_close(pace, rel_tol=0.1))
    lasts = (pace < LATE * pl.col("beside").max()) | (kept.sum() > DAY) | pl.col("at_an_end").any()
    paces = (
        slow.group_by(run=run_number(index - pl.int_range(pl.len())))
        .agg(index, pace=pl.when(lasts, kept.len() >= MIN_STEPS_A_DAY, pace <= DAY / 8).then(pace))
        .drop_nulls("pace")
        .explode("index")
        .sort("index")
    )
    return rows.with_columns(rows["step"].scatter(paces["index"], paces["pace"].cast(pl.Int64)))


def with_intervals(rows: pl.DataFrame, time: Time, zone: str | None) -> pl.DataFrame:
    """Add `start`, `hours` and `day`. A row lasts until the next, or one step before a gap."""
    start, step = pl.col("start"), pl.col("step")
    ends = time.marks == "end"
    apart = (next_in_der(start, -1 if ends else 1) - start).abs()
    seconds = pl.when(apart < LATE * step).then(apart).otherwise(step)
    rows = rows.with_columns(hours=seconds / HOUR, start=start - seconds if ends else start)
    return with_local_day(rows, zone) if ends else rows
