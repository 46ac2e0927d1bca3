"""Stretches in which a sensor repeats itself, or shows a calm that the unit's site did not have."""

import polars as pl

from dertrust.telemetry.clock import DER_DAY, next_in_der, run_number

MIN_HOURS = 2.0
MIN_READINGS = 4
# Shares of a unit's size: plainly generating, and plainly enough for its neighbour to generate.
GENERATING = 0.05
NEIGHBOURS_GENERATING = 0.1

POWER, RESOURCE = pl.col("power"), pl.col("resource")


def without_frozen_readings(intervals: pl.DataFrame, sensor_step_hours: float) -> pl.DataFrame:
    """Adds `frozen`. A frozen reading is dropped where the other signal proves it wrong by moving.

    Where both stand still, the readings are kept, and the stretch is only held in doubt.
    """
    least_hours = max(MIN_HOURS, MIN_READINGS * sensor_step_hours)
    rows = intervals.with_row_index()
    power = _stuck(rows, POWER.round(6), MIN_HOURS, POWER > 0)
    # An inverter at its limit, or under an order, rightly holds its output.
    enough_light = (pl.col("expected") >= 0.85 * POWER).fill_null(True).all().over("run")
    clipped = (0.99 * pl.col("day_peak") <= POWER) & enough_light
    peaks = rows.group_by(DER_DAY).agg(day_peak=POWER.max())
    ordered = (pl.col("curtailed") > 0) | (pl.col("limit") < 1.05 * POWER).fill_null(False)
    power = power.join(peaks, on=DER_DAY).filter(~clipped & ~ordered)
    power = power.select("index", power_is_wrong=_moves(pl.coalesce("resource", "expected")))

    sensor = _stuck(
        rows.with_columns(
            was_there=next_in_der(pl.col("has_resource"), -1),
            is_back=next_in_der(pl.col("has_resource")),
        ),
        RESOURCE,
        least_hours,
        RESOURCE.is_not_null(),
    )
    generating = (GENERATING * pl.col("size") < POWER).fill_null(False)
    sudden = pl.col("was_there").first().over("run") | pl.col("is_back").last().over("run")
    sensor = (
        sensor.with_columns(moves=_moves(POWER.clip(0)), sudden=sudden & pl.col("is_wind"))
        .filter(pl.col("has_resource") | generating | pl.col("sudden"))
        .select("index", sensor_is_wrong=pl.col("moves") & (pl.col("has_resource") | generating))
    )

    rows = rows.join(power, on="index", how="left", maintain_order="left")
    rows = rows.join(sensor, on="index", how="left", maintain_order="left")
    bad_power, bad_sensor = pl.col("power_is_wrong"), pl.col("sensor_is_wrong")
    return rows.with_columns(
        pl.when(bad_power.ne_missing(True)).then(POWER),
        pl.when(bad_sensor.ne_missing(True)).then(pl.col("resource", "has_resource")),
        frozen=bad_power.is_not_null() | bad_sensor.is_not_null(),
    ).drop("index", "power_is_wrong", "sensor_is_wrong")


def _stuck(rows: pl.DataFrame, value: pl.Expr, hours: float, matters: pl.Expr) -> pl.DataFrame:
    """The rows of long runs of one value, numbered by `run`."""
    repeats = (value == next_in_der(value)) | (value == next_in_der(value, -1))
    runs = rows.with_columns(run=run_number(value)).filter(repeats & matters)
    is_long = (pl.col("hours").sum() >= hours - 1e-6) & (pl.len() >= MIN_READINGS)
    return runs.filter(is_long.over("run"))


def _moves(value: pl.Expr) -> pl.Expr:
    return value.n_unique().over("run") >= MIN_READINGS


def is_false_calm() -> pl.Expr:
    """Stopped for want of wind or sun, while most neighbours generate or in broad daylight."""
    idle = (POWER <= 0) & ~pl.col("has_resource") & ~pl.col("held")
    neighbours_run = pl.col("site_share") >= NEIGHBOURS_GENERATING
    pitch_dark = pl.coalesce("resource", "expected") <= 0
    return (idle & (neighbours_run | (pitch_dark & pl.col("broad_daylight")))).fill_null(False)
