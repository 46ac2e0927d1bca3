"""Readings that cannot be true: out of range, spikes, and a switch between W and kW."""

import polars as pl

from dertrust.readers.telemetry.clock import best_of_week, run_number
from dertrust.readers.telemetry.frames import DER_DAY, refuse_if

# A pyranometer reads a little below 0 at night, and cloud edges lift it above the clear sky.
POSSIBLE = {"wind_speed": (-1.0, 75.0), "irradiance": (-100.0, 2000.0)}

# Power is a spike above so many times the rating or, with no rating, the recent peak.
SPIKE_OVER_RATING = 2.0
SPIKE_OVER_PEAK = 5.0
# A unit at rest draws some power, but never more than this share of its size.
IDLE_DRAW = 0.25
MIN_READINGS_FOR_A_PEAK = 6
# Fewer readings in a row that are off by a thousand are a spike, not another unit.
MIN_SWITCHED_READINGS = 3

POWER = pl.col("power")
# Expected power, where it is large enough to compare the output with.
CLEARLY_EXPECTED = pl.when(pl.col("expected") > 0.05 * pl.col("size")).then("expected")


def _without(rows: pl.DataFrame, name: str, impossible: pl.Expr) -> pl.DataFrame:
    """The impossible readings of a signal become glitches, with no value."""
    impossible = impossible.fill_null(False)
    return rows.with_columns(pl.when(~impossible).then(name), glitch=pl.col("glitch") | impossible)


def without_impossible_weather(series: pl.DataFrame) -> pl.DataFrame:
    for name, (lowest, highest) in POSSIBLE.items():
        if name in series.columns:
            series = _without(series, name, ~pl.col(name).is_between(lowest, highest))
    return series


def with_recent_peak(rows: pl.DataFrame, value: pl.Expr, name: str) -> pl.DataFrame:
    """Add the highest level of `value` on that day and the week before, a spike or two aside."""
    positive = rows.select(*DER_DAY, value=value).filter(pl.col("value") > 0)
    level = pl.col("value").quantile(0.95, "lower")
    peaks = positive.group_by(DER_DAY).agg(level, pl.len())
    days = rows.select(DER_DAY).unique(maintain_order=True)
    days = days.join(peaks, on=DER_DAY, how="left", maintain_order="left")

    # Rows of a day each, or a day that barely began, show no peak: the other days stand in.
    well_seen = pl.when(pl.col("len") >= MIN_READINGS_FOR_A_PEAK).then("value")
    usual = pl.col("value").quantile(0.75, "higher").over("der")
    days = days.select(*DER_DAY, pl.coalesce(best_of_week(well_seen), usual).alias(name))
    return rows.join(days, on=DER_DAY, how="left", maintain_order="left")


def without_spikes(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Drops readings far beyond the unit's size, and adds that limit as `ceiling`.

    Many such readings in a day, all different, point to a wrong rating instead, and are kept.
    """
    value = pl.col(name)
    if rows["rated_kw"].has_nulls():
        rows = with_recent_peak(rows, value, "ceiling")
        seen = pl.max_horizontal("ceiling", "size") if "size" in rows.columns else pl.col("ceiling")
    else:
        seen = pl.lit(None, pl.Float64)
    rows = rows.with_columns(
        ceiling=pl.coalesce(pl.col("rated_kw") * SPIKE_OVER_RATING, seen * SPIKE_OVER_PEAK)
    )
    size = pl.coalesce("rated_kw", pl.col("ceiling"))
    rows = _without(rows, name, value < -IDLE_DRAW * size)
    too_high = value > pl.col("ceiling")
    if not rows.select(too_high.any()).item():
        return rows
    distinct = pl.when(too_high).then(value).drop_nulls().n_unique().over(DER_DAY)
    sustained = (distinct > 3) & (distinct > 0.25 * (value > 0).sum().over(DER_DAY))
    return _without(rows, name, too_high & ~(sustained & (value < 10 * pl.col("ceiling"))))


def refuse_reversed_sign(intervals: pl.DataFrame, signal: str) -> None:
    """Output that a meter counts as negative would otherwise pass for a dead unit's."""
    large = POWER.abs().is_between(0.05 * pl.col("size"), SPIKE_OVER_RATING * pl.col("size"))
    drawn = POWER.filter(large & (POWER < 0)).n_unique()
    cause = "its output is mostly negative; if that is generation, set scale: -1"
    refuse_if(intervals, drawn > pl.max_horizontal((large & (POWER > 0)).sum(), 12), signal, cause)


def refuse_power_as_energy(intervals: pl.DataFrame) -> None:
    """Power read as the energy of short intervals is many times too high, and passes for spikes."""

    def level(power: pl.Expr) -> pl.Expr:
        of_rating = (power / pl.col("rated_kw")).filter(POWER > 0).quantile(0.95)
        return pl.coalesce((power / CLEARLY_EXPECTED).filter(POWER > 0).median(), of_rating)

    fits_as_power = level(POWER * pl.col("hours")).is_between(0.5, 1.5)
    cause = (
        "its `energy` is far more than the unit can make in an interval, but would fit as "
        "power; declare the column as `power`, or mend the rating"
    )
    refuse_if(intervals, (level(POWER) > SPIKE_OVER_RATING) & fits_as_power, "energy", cause)


def without_unit_switches(intervals: pl.DataFrame) -> pl.DataFrame:
    """Rescales the stretches in which power is a thousand times, or a thousandth of, what the
    unit should make, and marks them `rescaled`."""
    ratio, of_rating = POWER / CLEARLY_EXPECTED, POWER / pl.col("rated_kw")
    vote = (
        pl.when(ratio.is_between(200, 3000))
        .then(1e-3)
        .when(ratio.is_between(0.5e-3, 1.5e-3))
        .then(1e3)
        .when(ratio.is_between(0.02, 20))
        .then(1.0)
        .when(pl.col("expected").is_null() & of_rating.is_between(20, 1500))
        .then(1e-3)
        .when(pl.col("expected").is_null() & of_rating.is_between(0.1, 2))
        .then(1.0)
    )
    votes = intervals.with_row_index().select("index", "der", "power", factor=vote).drop_nulls()
    if (votes["factor"] == 1).all():
        return intervals.with_columns(rescaled=False)
    # One value over and over is a sentinel or an idle draw.
    is_stretch = POWER.n_unique().over(run_number(pl.col("factor"))) >= MIN_SWITCHED_READINGS
    votes = votes.filter(is_stretch | (pl.col("factor") == 1)).select("index", "factor")
    voted = intervals.with_row_index().join(votes, on="index", how="left", maintain_order="left")

    # A low reading does not show its unit. It takes that of the stretch before or after it,
    # whichever brings it nearer to what was expected.
    before = pl.col("factor").forward_fill().over("der")
    after = pl.col("factor").backward_fill().over("der")
    before, after = pl.coalesce(before, after, 1.0), pl.coalesce(after, before, 1.0)
    due = pl.coalesce("expected", 0.0)
    after_is_nearer = (POWER * after - due).abs() < (POWER * before - due).abs()
    factor = pl.when(after_is_nearer).then(after).otherwise(before)
    return voted.with_columns(power=POWER * factor, rescaled=(factor != 1) & (POWER > 0)).drop(
        "index", "factor"
    )


def is_off_by_a_thousand() -> pl.Expr:
    """For days with `peak_kw`: the sign of a switch of units where nothing is expected."""
    # A day of a few readings, such as one under snow, has no telling peak.
    size = pl.when(pl.col("sh") >= 4).then(pl.col("peak_kw").log10())
    orders_apart = pl.max_horizontal(size + best_of_week(-size), best_of_week(size) - size)
    return orders_apart > 2.5
