"""Expected power from a curve, and curves that are fitted once to a reference period and saved.

A saved curve is never fitted again, so a slow decline shows against it and is not absorbed.
"""

import tempfile
from datetime import date
from pathlib import Path

import numpy as np
import polars as pl

from dertrust.core.periods import day_number
from dertrust.errors import UsageError
from dertrust.fleet.curves import Curves, curve_of, load_curves
from dertrust.fleet.source import EVERY_DER, Source

# The method of bins, with the 0.5 m/s of IEC 61400-12-1.
BIN_WIDTHS = {"wind": 0.5, "solar": 50.0}
RESOURCE_COLUMNS = {"wind": "wind_speed_ms", "solar": "irradiance_wm2"}
MIN_READINGS_A_BIN = 3
MIN_BINS = 6


def power_on_curves(intervals: pl.DataFrame, curves: Curves) -> pl.Series:
    """Linear between the points. Past the last one, the power stays."""
    resource = intervals["resource"].to_numpy()
    power = np.full(resource.size, np.nan)
    first = 0
    for count, der in intervals["der"].rle().struct.unnest().iter_rows():
        rows = slice(first, first + count)
        first += count
        if (curve := curve_of(curves, der)) is not None:
            power[rows] = np.interp(resource[rows], curve["resource"], curve["kw"], left=0.0)
    return pl.Series(power).fill_nan(None)


def fit_and_save(source: Source, intervals: pl.DataFrame, period: tuple[date, date]) -> Curves:
    """Each DER's curve, and one of them all. None unless the readings span the period."""
    first, last = map(day_number, period)
    reference = intervals.filter(pl.col("day").is_between(first, last)).drop_nulls("resource")
    days = reference["day"].unique()
    if (
        source.curve_path is None
        or 2 * days.len() <= last - first
        or not (intervals["day"] >= last).any()
    ):
        return {}
    # Stops say nothing about the curve, but a standstill for want of wind or sun does.
    running = (pl.col("power") > 0) | ((pl.col("power") <= 0) & ~pl.col("has_resource"))
    unhindered = ~(pl.col("limit") < 1.05 * pl.col("power")).fill_null(False) & ~pl.col("held")
    reference = reference.filter(running & unhindered).select(
        "resource", pl.col("der").cast(pl.String), kw=pl.col("power").clip(0)
    )
    points = (
        pl.concat([reference, reference.with_columns(der=pl.lit(EVERY_DER))])
        .group_by("der", bin=(pl.col("resource") / BIN_WIDTHS[source.der_type]).round())
        .agg(pl.col("resource", "kw").median().round(3), pl.len())
        .filter(pl.col("len") >= MIN_READINGS_A_BIN)
        .filter((pl.col("kw") > 0).sum().over("der") >= MIN_BINS)
        .sort("der", "resource")
    )
    if points.is_empty():
        return {}
    columns = {"der": "der_id", "resource": RESOURCE_COLUMNS[source.der_type], "kw": "power_kw"}
    _save(points.select(*columns).rename(columns), source.curve_path)
    return load_curves(source)


def _save(points: pl.DataFrame, path: Path) -> None:
    """Whole or not at all, since another run may be reading."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".") as folder:
            draft = Path(folder, path.name)
            points.write_csv(draft)
            draft.replace(path)
    except OSError as error:
        raise UsageError(f"{path}: the fitted curve cannot be saved: {error.strerror}") from error
