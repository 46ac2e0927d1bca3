"""What each DER should have generated, and whether the wind or sun for it was there.

It comes from a column, a power curve, irradiance and the rating, or peers. A curve that is fitted
to a reference period is saved and never fitted again, so that a slow decline shows against it.
"""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from dertrust.core.periods import DAY, day_number
from dertrust.errors import UsageError
from dertrust.fleet.curves import Curves, curve_of, load_curves
from dertrust.fleet.source import EVERY_DER, Source
from dertrust.readers.telemetry.clock import SHARED_MOMENT
from dertrust.readers.telemetry.frames import looked_up
from dertrust.readers.telemetry.quality.glitches import with_recent_peak

# In m/s and W/m².
RESOURCE_FROM = {"wind": 4.5, "solar": 50.0}
RATED_IRRADIANCE = 1000.0
# With no sensor, the share of the unit's size that must be expected: 50 of 1,000 W/m².
EXPECTED_SHARE_FROM = RESOURCE_FROM["solar"] / RATED_IRRADIANCE
# The method of bins, with the 0.5 m/s of IEC 61400-12-1.
BIN_WIDTHS = {"wind": 0.5, "solar": 50.0}
RESOURCE_COLUMNS = {"wind": "wind_speed_ms", "solar": "irradiance_wm2"}
MIN_READINGS_A_BIN = 3
MIN_BINS = 6
# The wind speeds in m/s from which a typical turbine generates, and reaches its rating.
CUT_IN, RATED_WIND = 3.0, 12.0
# After a storm, a turbine starts again at the latest when the wind is this far under its cut-out.
RESTART_BELOW = 5.0
# Crystalline silicon loses about 0.4% of its power for each degree above the 25 °C of its rating.
POWER_PER_DEGREE, RATED_TEMPERATURE = -0.004, 25.0
# The model of Ross (1980), for a typical module that is at 45 °C in air of 20 °C and 800 W/m².
DEGREES_PER_IRRADIANCE = (45 - 20) / 800

POWER, RESOURCE, EXPECTED = pl.col("power"), pl.col("resource"), pl.col("expected")


def with_ratings(intervals: pl.DataFrame, source: Source, curves: Curves) -> pl.DataFrame:
    """Add `rated_kw`: as the fleet file gives it, else the top of a curve that it gives."""

    def rating(der: str) -> float | None:
        # A fitted curve ends wherever the weather of its reference period did.
        curve = None if source.fits_curve else curve_of(curves, der)
        return source.rating(der) or (None if curve is None else max(curve["kw"]))

    ders = intervals["der"].unique()
    ratings = pl.Series(map(rating, ders), dtype=pl.Float64)
    numbers = intervals["der"].to_physical()
    return intervals.with_columns(rated_kw=looked_up(numbers, ders.to_physical(), ratings))


def _resource_is_there(source: Source) -> pl.Expr:
    """By the sensor. Null where there is none."""
    enough = (source.resource_from or RESOURCE_FROM[source.der_type]) <= RESOURCE
    return enough & ~_in_storm(source) if source.der_type == "wind" else enough


def _in_storm(source: Source) -> pl.Expr:
    """Above the cut-out, and while a turbine that stopped there waits for the wind to ease."""
    above, start = source.cut_out <= RESOURCE, pl.col("start")
    waits = (POWER <= 0) & (source.cut_out - RESTART_BELOW <= RESOURCE)
    began = pl.when(above).then(start).when(~waits.fill_null(False)).then(0)
    return above | (start - began.forward_fill().over("der") < DAY).fill_null(False)


def sensor_rate(source: Source) -> pl.Expr:
    """What the sensor suggests: in kW for `rating`, and otherwise as a share of rated power."""
    if source.der_type == "wind":
        share = (RESOURCE**3 - CUT_IN**3) / (RATED_WIND**3 - CUT_IN**3)
        return share.clip(0, 1) * ((RESOURCE < RATED_WIND) | pl.col("has_resource"))
    size = pl.col("rated_kw").fill_null(1.0) if source.expectation == "rating" else 1.0
    return RESOURCE.clip(0) / RATED_IRRADIANCE * size * pl.col("heat_factor")


def with_expectation(intervals: pl.DataFrame, source: Source, curves: Curves) -> pl.DataFrame:
    """Add `expected` in kW, the DER's `size` (its rating, or else the most that was lately
    expected of it) and `has_resource`."""
    level = EXPECTED
    from_air = pl.col("air_temperature") + DEGREES_PER_IRRADIANCE * RESOURCE
    warming = (pl.coalesce("temperature", from_air) - RATED_TEMPERATURE).fill_null(0)
    intervals = intervals.with_columns(heat_factor=1 + POWER_PER_DEGREE * warming)
    if source.expectation == "curve":
        on_curve = pl.lit(_power_on_curves(intervals, curves))
        in_storm = _in_storm(source) & (source.der_type == "wind")
        expected = pl.when(in_storm).then(on_curve * 0).otherwise(on_curve)
    elif source.expectation == "rating":
        expected = RESOURCE * pl.col("rated_kw") / RATED_IRRADIANCE * pl.col("heat_factor")
    elif source.expectation == "peers":
        intervals, expected = _with_peers(intervals, source)
        level = pl.col("peers_kw")
    else:
        expected = pl.col("expected_power")
    intervals = intervals.with_columns(expected=expected.clip(0), size="rated_kw")
    if intervals["size"].has_nulls():
        intervals = with_recent_peak(intervals.drop("size"), level, "size")
        intervals = intervals.with_columns(size=pl.coalesce("rated_kw", "size"))

    if source.resource_signal:
        # A measured sun or wind overrules peers that all stand still.
        is_due = (EXPECTED > 0).fill_null(True) | (source.expectation == "peers")
        has_resource = _resource_is_there(source) & is_due
    else:
        least = source.resource_from or EXPECTED_SHARE_FROM * pl.col("size")
        has_resource = (level > 0) & (level >= least)
    return intervals.with_columns(has_resource=has_resource)


def _with_peers(intervals: pl.DataFrame, source: Source) -> tuple[pl.DataFrame, pl.Expr]:
    """Expected is the median of the peers that generate, per kW of rating if all have one."""
    ders = intervals["der"].unique().to_list()
    listed = source.peers if isinstance(source.peers, tuple) else None
    peers = [der for der in ders if listed is None or any(source.is_named(der, n) for n in listed)]
    is_peer = pl.col("der").is_in(peers)
    all_rated = all(source.rating(der) for der in peers)
    # A peer under an order says nothing about the weather.
    free = (pl.col("in_curtailed") == 0) & ~(pl.col("limit") < 1.05 * POWER).fill_null(False)

    def median(value: pl.Expr) -> pl.Expr:
        among_generating = pl.when(POWER > 0).then(value).median().fill_null(0.0)
        return pl.when(POWER.count() > 1).then(among_generating)

    intervals = intervals.with_columns(moment=SHARED_MOMENT)
    moments = (
        intervals.filter(is_peer & free)
        .group_by("moment")
        .agg(
            peers_kw=median(POWER),
            peers_share=median(POWER / pl.col("rated_kw")),
            peers=POWER.count(),
        )
    )
    intervals = intervals.drop(moments.columns[1:], strict=False)
    intervals = intervals.join(moments, on="moment", how="left", maintain_order="left")
    if all_rated:
        return intervals, pl.col("peers_share") * pl.col("rated_kw")
    # Nothing tells the size of a DER that is not among the peers.
    return intervals, pl.when(is_peer).then("peers_kw")


def _power_on_curves(intervals: pl.DataFrame, curves: Curves) -> pl.Series:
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


def fitted_curves(intervals: pl.DataFrame, source: Source) -> Curves:
    """Fits and saves a curve for each DER and one for all, once the readings span the period."""
    if not (source.curve_path and source.power_curve and source.power_curve.fit):
        return {}
    first, last = map(day_number, source.power_curve.fit)
    reference = intervals.filter(pl.col("day").is_between(first, last)).drop_nulls("resource")
    days = reference["day"].unique()
    if 2 * days.len() <= last - first or not (intervals["day"] >= last).any():
        return {}
    # Stops say nothing about the curve, but a standstill for want of wind or sun does.
    running = (POWER > 0) | ((POWER <= 0) & ~_resource_is_there(source))
    unhindered = ~(pl.col("limit") < 1.05 * POWER).fill_null(False) & ~pl.col("held")
    reference = reference.filter(running & unhindered).select(
        "resource", pl.col("der").cast(pl.String), kw=POWER.clip(0)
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
