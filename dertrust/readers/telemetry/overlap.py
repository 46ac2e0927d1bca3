"""Sums of one series of intervals over the windows of another, for all DERs in one pass."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dertrust.core.periods import DAY, HOUR
from dertrust.fleet.source import EVERY_DER

Floats = NDArray[np.float64]

# The DERs' histories are laid end to end on one time axis, each in a stretch of 273 years.
STRETCH = 100_000 * DAY

INTERVAL_END = pl.col("start") + (pl.col("hours") * HOUR).round().cast(pl.Int64)


def on_axis(at: pl.Expr) -> pl.Expr:
    return pl.col("der").to_physical().cast(pl.Int64) * STRETCH + at


def windows_of(frame: pl.DataFrame, start: pl.Expr, end: pl.Expr, by_der: bool = True) -> Floats:
    """Two rows, of starts and of ends. Without `by_der`, all DERs share one stretch."""
    edges = (on_axis(start), on_axis(end)) if by_der else (start, end)
    return frame.select(start=edges[0], end=edges[1]).to_numpy().astype(np.float64).T


def interval_windows(frame: pl.DataFrame, by_der: bool = True) -> Floats:
    return windows_of(frame, pl.col("start"), INTERVAL_END, by_der)


def integrate(series: Floats, values: Floats, windows: Floats) -> Floats:
    """Value times hours within each window. The intervals of `series` are sorted and disjoint."""
    if not values.size:
        return np.zeros(windows.shape[1])
    totals = np.cumsum(values * (series[1] - series[0]) / HOUR)
    before = np.concatenate([[0.0], totals[:-1]])
    running = np.interp(windows, series.T.ravel(), np.column_stack([before, totals]).ravel())
    return np.asarray(running[1] - running[0])


def average_over(series: pl.DataFrame, name: str, intervals: pl.DataFrame) -> pl.Series:
    """The mean of a finer or coarser series in each interval; null where it covers under half."""
    series = series.filter(pl.col(name).is_not_null())
    by_der = not (series["der"].head(1) == EVERY_DER).any()
    known, windows = interval_windows(series, by_der), interval_windows(intervals, by_der)
    values = series[name].to_numpy()
    hours = pl.Series(integrate(known, np.ones(values.size), windows))
    # Rounding removes the noise of the running sum, which could tip a threshold.
    mean = (pl.Series(integrate(known, values, windows)) / hours).round(6)
    return pl.select(
        pl.when(hours >= intervals["hours"] * 0.499).then(mean).alias(name)
    ).to_series()
