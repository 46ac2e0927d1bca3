"""Stretches in which a sensor repeats itself, draws a straight line, or shows a false calm."""

import polars as pl

from dertrust.core.periods import HOUR
from dertrust.readers.telemetry.by_day import per_day
from dertrust.readers.telemetry.clock import next_in_der, run_number
from dertrust.readers.telemetry.frames import DER_DAY

MIN_HOURS = 2.0
MIN_READINGS = 4
LONGEST_CLIPPING_HOURS = 16.0
# Real output never keeps this close to a sloping line for so long, as a share of its level.
LINE_HOURS, LINE_READINGS, LINE_SCATTER = 3.0, 4, 1e-3
# Shares of a unit's size: what a meter barely resolves, plain generation, and so much generation
# that the unit's neighbours should have some too.
TRICKLE = 0.01
GENERATING = 0.05
NEIGHBOURS_GENERATING = 0.1

POWER, RESOURCE = pl.col("power"), pl.col("resource")
_GENERATES = GENERATING * pl.col("size") < POWER


def without_frozen_readings(intervals: pl.DataFrame, is_wind: bool) -> pl.DataFrame:
    """Adds `frozen`, for stretches that are held in doubt.

    If one of power and resource is frozen while the other moves, nothing is expected of the
    stretch. Frozen output that the weather could not have given is dropped as well.
    """
    rows = intervals.with_row_index()
    sensed = rows if rows["resource"].count() else rows.clear()
    unknown = pl.repeat(None, rows.height, dtype=pl.Boolean, eager=True)
    for found in (_frozen_power(rows, is_wind), _frozen_sensor(sensed, is_wind)):
        index, *flags = found.sort("index")
        rows = rows.with_columns(unknown.alias(flag.name).scatter(index, flag) for flag in flags)
    findings = ("power_stuck", "power_is_false", "sensor_stuck")
    power_stuck, power_is_false, sensor_stuck = (pl.col(n).fill_null(False) for n in findings)
    return rows.with_columns(
        pl.when(~power_is_false).then(POWER),
        pl.when(~power_stuck & ~sensor_stuck).then("expected"),
        pl.when(~sensor_stuck).then(pl.col("resource", "has_resource")),
        frozen=pl.coalesce(findings).is_not_null(),
        power_frozen=pl.col("power_stuck").is_not_null(),
    ).drop("index", *findings)


def _frozen_power(rows: pl.DataFrame, is_wind: bool) -> pl.DataFrame:
    """The frozen rows. `power_stuck` is whether the weather changed meanwhile."""
    matters = pl.max_horizontal(TRICKLE * pl.col("peak"), "rest") < POWER
    runs = _stuck(rows, POWER.round(6), MIN_HOURS, matters)
    # With no sensor to ask: no sun holds an inverter at its limit for so long, and a turbine's
    # limit is its peak.
    outlasts = (pl.col("hours") * (pl.col("hours") <= 1)).sum().over("run") > LONGEST_CLIPPING_HOURS
    outlasts &= pl.col("likely").is_null() & ((0.9 * pl.col("peak") > POWER) | (not is_wind))
    runs = runs.with_columns(outlasts=outlasts)
    # An inverter at its limit, or under an order, rightly holds its output.
    least_share = (pl.coalesce("expected", "likely") / POWER).min().over("run")
    clipped = (0.9 * pl.col("day_peak") <= POWER) & (least_share >= 0.7).fill_null(True)
    ordered = (pl.col("in_curtailed") > 0) | (pl.col("limit") < 1.05 * POWER).fill_null(False)
    peaks = per_day(rows, day_peak=POWER.max())
    runs = runs.join(peaks, on=DER_DAY).filter((~clipped | pl.col("outlasts")) & ~ordered)
    runs = pl.concat([runs, _on_a_line(rows).filter(~ordered)], how="diagonal")
    runs = runs.unique("index", keep="first")
    moves = _moves(pl.coalesce("resource", "expected"))
    is_false = (moves & (least_share < 0.5)) | (pl.col("outlasts") & (not is_wind))
    return runs.select("index", power_stuck=moves, power_is_false=is_false)


def _frozen_sensor(rows: pl.DataFrame, is_wind: bool) -> pl.DataFrame:
    """The frozen rows. `sensor_stuck` is whether the output changed meanwhile."""
    there = pl.col("has_resource")
    rows = rows.with_columns(was_there=next_in_der(there, -1), is_back=next_in_der(there))
    # A true calm reads the same for hours too, but it does not set in from one row to the next.
    sudden = pl.col("was_there").first().over("run") | pl.col("is_back").last().over("run")
    matters = there | _GENERATES
    hours = (MIN_READINGS * pl.col("sensor_step").max() / HOUR).clip(MIN_HOURS)
    return (
        _stuck(rows, RESOURCE, hours, RESOURCE.is_not_null())
        .with_columns(sensor_stuck=(_moves(POWER.clip(0)) & matters).fill_null(False))
        .filter(matters | (sudden & is_wind))
        .select("index", "sensor_stuck")
    )


def _stuck(
    rows: pl.DataFrame, value: pl.Expr, hours: float | pl.Expr, matters: pl.Expr
) -> pl.DataFrame:
    """The rows of long runs of one value, numbered by `run`."""
    repeats = (value == next_in_der(value)) | (value == next_in_der(value, -1))
    runs = rows.with_columns(run=run_number(value).cast(pl.Int64)).filter(repeats & matters)
    is_long = (pl.col("hours").sum() >= hours - 1e-6) & (pl.len() >= MIN_READINGS)
    return runs.filter(is_long.over("run"))


def _on_a_line(rows: pl.DataFrame) -> pl.DataFrame:
    """The rows of gaps that were filled in by interpolation, numbered by `run` from -1 down."""
    bend = next_in_der(POWER) - 2 * POWER + next_in_der(POWER, -1)
    straight = ((bend.abs() < 5 * LINE_SCATTER * POWER) & (POWER > 0)).fill_null(False)
    runs = rows.select(
        "index", "start", "hours", "power", straight=straight, run=run_number(straight)
    )
    scatter = POWER.std() * (1 - pl.corr("start", "power") ** 2).clip(0).sqrt()
    is_line = (scatter < LINE_SCATTER * POWER.mean()) & (POWER.std() > 5 * scatter)
    is_long = (pl.col("hours").sum() >= LINE_HOURS - 1e-6) & (pl.len() >= LINE_READINGS)
    runs = runs.filter("straight").filter(is_long.over("run"))
    lines = runs.filter(is_line.over("run") & (POWER.round(6).n_unique().over("run") > 2))
    return rows[lines["index"]].with_columns(run=-lines["run"].cast(pl.Int64))


def _moves(value: pl.Expr) -> pl.Expr:
    return value.n_unique().over("run") >= MIN_READINGS


def is_false_calm() -> pl.Expr:
    """Stopped for want of wind or sun, while most neighbours generate or in broad daylight."""
    idle = (
        (TRICKLE * pl.col("size").fill_null(0) >= POWER) & ~pl.col("has_resource") & ~pl.col("held")
    )
    neighbours_run = pl.col("site_share") >= NEIGHBOURS_GENERATING
    light = pl.coalesce("resource", "expected")
    unchanging = (light == next_in_der(light)) & (light == next_in_der(light, -1))
    unlit = (light <= 0) | unchanging
    return (idle & (neighbours_run | (unlit & pl.col("broad_daylight")))).fill_null(False)
