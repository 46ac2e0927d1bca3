"""Readings that cannot be true: out of range, spikes, and a switch between W and kW."""

import numpy as np
import polars as pl

from dertrust.readers.telemetry.by_day import per_day, with_day_columns
from dertrust.readers.telemetry.clock import HISTORY_DAYS, best_of_week, next_in_der, run_number
from dertrust.readers.telemetry.frames import DER_DAY, refuse_if
from dertrust.readers.telemetry.load.readings import REGISTER_LIMITS
from dertrust.readers.telemetry.quality.rest import MOST_KW_AT_REST

# A pyranometer reads a little below 0 at night, and cloud edges lift it above the clear sky.
POSSIBLE = {
    "wind_speed": (-1.0, 75.0),
    "irradiance": (-100.0, 2000.0),
    "temperature": (-60.0, 110.0),
    "air_temperature": (-60.0, 60.0),
}

# Power is a spike above so many times the rating or, with no rating, the recent peak.
SPIKE_OVER_RATING = 2.0
SPIKE_OVER_PEAK = 5.0
# A unit at rest draws some power, but never more than this share of its size.
IDLE_DRAW = 0.25
MOST_KW_DRAWN = 50.0
MIN_READINGS_FOR_A_PEAK = 6
# Fewer readings in a row that are off by a thousand are a spike, not another unit.
MIN_SWITCHED_READINGS = 3

POWER = pl.col("power")
# Expected power, where it is large enough to compare the output with.
CLEARLY_EXPECTED = pl.when(pl.col("expected") > 0.05 * pl.col("size")).then("expected")


def without(rows: pl.DataFrame, name: str, impossible: pl.Expr) -> pl.DataFrame:
    """The impossible readings of a signal become glitches, with no value."""
    found = rows.with_columns(impossible=impossible.fill_null(False))["impossible"]
    if not found.any():
        return rows
    return rows.with_columns(pl.when(~found).then(name), glitch=rows["glitch"] | found)


def without_scaled_sentinels(series: pl.DataFrame, name: str) -> pl.DataFrame:
    """A register's limit in tenths or thousandths, unless the readings merely pass through it."""
    value = pl.col(name)
    limits = [round(limit / 10**n, 9) for limit in REGISTER_LIMITS for n in range(8)]
    is_limit = series.select(value.round(9).is_in(limits)).to_series()
    if not is_limit.any():
        return series
    beside = [next_in_der(value, side) for side in (1, -1)]
    passes = pl.any_horizontal((other / value - 1).abs() < 0.25 for other in beside)
    passes |= (beside[0] - value) * (beside[1] - value) < 0
    repeats = pl.any_horizontal(other == value for other in beside)
    return without(series, name, is_limit & (repeats | ~passes.fill_null(False)))


def without_impossible_weather(series: pl.DataFrame) -> pl.DataFrame:
    for name, (lowest, highest) in POSSIBLE.items():
        if name in series.columns:
            series = without(series, name, ~pl.col(name).is_between(lowest, highest))
    return series


def with_recent_peak(
    rows: pl.DataFrame, value: pl.Expr, name: str, quantile: float = 0.95
) -> pl.DataFrame:
    """Add the highest level of `value` on that day and the week before, a spike or two aside."""
    positive = rows.select(*DER_DAY, value=value).filter(pl.col("value") > 0)
    if positive.is_empty():
        return rows.with_columns(pl.lit(None, pl.Float64).alias(name))
    level = pl.col("value").quantile(quantile, "lower")
    peaks = per_day(positive, level, pl.len())
    days = per_day(rows.select(DER_DAY)).sort(DER_DAY)
    days = days.join(peaks, on=DER_DAY, how="left", maintain_order="left")
    # Rows of a day each, or a day that barely began, show no peak: the other days stand in.
    well_seen = pl.when(pl.col("len") >= MIN_READINGS_FOR_A_PEAK).then("value")
    week = days.rolling("day", period=f"{HISTORY_DAYS + 1}i", group_by="der").agg(
        pl.coalesce(well_seen.max(), pl.col("value").quantile(0.75, "higher")).alias(name)
    )
    return with_day_columns(rows, week)


def register_size(reading: pl.Expr, counts: int) -> pl.Expr:
    """The least that a register of so many counts of a decimal unit holds, if it holds this."""
    return counts * 10 ** (reading / counts).log10().ceil()


def with_peak(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Add `peak`: the rating, or else the most that the signal lately showed or was expected to."""
    if not rows["rated_kw"].has_nulls():
        return rows.with_columns(peak="rated_kw")
    rows = with_recent_peak(rows, pl.col(name), "peak")
    return rows.with_columns(peak=pl.coalesce("rated_kw", pl.max_horizontal("^(peak|size)$")))


def without_spikes(rows: pl.DataFrame, name: str) -> pl.DataFrame:
    """Drops readings far beyond the unit's size, and adds that limit as `ceiling`.

    Many such readings in a day, all different, point to a wrong rating instead, and are kept.
    """
    value = pl.col(name)
    times = pl.when(pl.col("rated_kw").is_null()).then(SPIKE_OVER_PEAK).otherwise(SPIKE_OVER_RATING)
    rows = rows.with_columns(ceiling=times * pl.col("peak"))
    # A register that overflows reads about as far below 0 as the peak is above it. A small draw
    # that dwarfs the peak is that of a dead unit, whose peak is noise.
    overflow = pl.when(value < -pl.col("ceiling")).then(MOST_KW_DRAWN).otherwise(pl.col("peak") / 2)
    least = pl.coalesce(IDLE_DRAW * pl.col("rated_kw"), overflow.clip(MOST_KW_AT_REST))
    rows = without(rows, name, value < -least)
    too_high = value > pl.col("ceiling")
    if not rows.select(too_high.any()).item():
        return rows
    distinct = pl.when(too_high).then(value).drop_nulls().n_unique().over(DER_DAY)
    sustained = (distinct > 3) & (distinct > 0.25 * (value > 0).sum().over(DER_DAY))
    return without(rows, name, too_high & ~(sustained & (value < 10 * pl.col("ceiling"))))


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
    # A meter that reports only in every few rows has lumps between zeros.
    fits_as_power &= (POWER.shift() > 0).filter(POWER > 0).mean() > 0.5
    cause = (
        "its `energy` is far more than the unit can make in an interval, but would fit as "
        "power; declare the column as `power`, or mend the rating"
    )
    refuse_if(intervals, (level(POWER) > SPIKE_OVER_RATING) & fits_as_power, "energy", cause)


def without_unit_switches(intervals: pl.DataFrame) -> pl.DataFrame:
    """Rescales the stretches in which power is a thousand times, or a thousandth of, what the
    unit should make, and marks them `rescaled`."""
    ratio, of_rating = POWER / CLEARLY_EXPECTED, POWER / pl.col("rated_kw")
    # Power is raised only to a level that the unit has lately shown in the right unit, that day's
    # if there is one, and never against its counter.
    shown, level = pl.when(ratio.is_between(0.02, 20)).then(ratio), pl.lit(None)
    has_thousandths = intervals.select(ratio.is_between(1e-5, 2e-3).any()).item()
    if has_thousandths:
        intervals = with_recent_peak(intervals, shown, "shown", 0.5)
        level = pl.coalesce(shown.median().over(DER_DAY), "shown")
        # A dead unit's meter may read a thousandth too, but does not follow the weather.
        power, due = (each.filter(ratio.is_between(0, 0.02)) for each in (POWER, CLEARLY_EXPECTED))
        is_dead = (due.max() > 1.5 * due.min()) & (pl.corr(power, due).fill_nan(0) < 0.8)
        level = pl.when(~is_dead.over(DER_DAY)).then(level)
    counter_agrees = (pl.col("metered") != POWER) & (pl.col("metered") < 30 * POWER)
    vote: pl.Expr = (
        pl.when(ratio.is_between(50, 3000))
        .then(1e-3)
        .when((1e3 * ratio / level).is_between(0.5, 1.5) & ~counter_agrees.fill_null(False))
        .then(1e3)
        .when(ratio.is_between(0.02, 20))
        .then(1.0)
        .when(pl.col("expected").is_null() & of_rating.is_between(20, 1500))
        .then(1e-3)
        .when(pl.col("expected").is_null() & of_rating.is_between(0.1, 2))
        .then(1.0)
    )
    counted: pl.Expr = pl.lit(False)
    if intervals.select((pl.col("metered") > 300 * POWER).filter(POWER > 0).any()).item():
        # A counter confirms it only at a level that the unit can reach, as its own unit may be off.
        agreed = pl.when(POWER.is_close(pl.col("metered"), rel_tol=0.5)).then(POWER)
        intervals = with_recent_peak(intervals, agreed, "agreed")
        can_be = pl.col("metered") < SPIKE_OVER_RATING * pl.max_horizontal("size", "agreed")
        counted = can_be & (1e3 * POWER / pl.col("metered")).is_between(0.7, 1.4)
        vote = pl.coalesce(vote, pl.when(counted).then(1e3).when(agreed > 0).then(1.0))
    if has_thousandths or intervals["expected"].has_nulls():
        vote = pl.coalesce(vote, _votes_of_adjacent_readings(intervals))
    votes = (
        intervals.with_row_index()
        .select("index", "der", "power", factor=vote, counted=counted.fill_null(False))
        .drop_nulls()
    )
    # One value over and over is a sentinel or an idle draw.
    is_stretch = POWER.n_unique().over(run_number(pl.col("factor"))) >= MIN_SWITCHED_READINGS
    votes = votes.filter(is_stretch | pl.col("counted") | (pl.col("factor") == 1)).select(
        "index", "factor"
    )
    if (votes["factor"] == 1).all():
        return intervals.with_columns(rescaled=False)
    voted = intervals.with_row_index().join(votes, on="index", how="left", maintain_order="left")

    # A low reading does not show its unit. It takes that of the stretch before or after it,
    # whichever brings it nearer to what was expected.
    before = pl.col("factor").forward_fill().over(DER_DAY)
    after = pl.col("factor").backward_fill().over(DER_DAY)
    before, after = pl.coalesce(before, after, 1.0), pl.coalesce(after, before, 1.0)
    due = pl.coalesce("expected", 0.0)
    after_is_nearer = (POWER * after - due).abs() < (POWER * before - due).abs()
    factor = pl.when(after_is_nearer).then(after).otherwise(before)
    return voted.with_columns(power=POWER * factor, rescaled=(factor != 1) & (POWER > 0)).drop(
        "index", "factor"
    )


def _votes_of_adjacent_readings(intervals: pl.DataFrame) -> pl.Expr:
    """The factor for readings that fall a thousandfold on reaching 1,000 W and return likewise
    within the day, and for the rows on either side of them."""
    change = pl.when(POWER > 0).then(next_in_der(POWER) / POWER)
    rises, falls = (pl.col("change").is_between(n / 4, n * 4) for n in (1e3, 1e-3))
    edge = pl.when(rises).then(1).when(falls, POWER.is_between(0.25, 1)).then(0)
    edges = (
        intervals.select(*DER_DAY, "power", change=change)
        .select(*DER_DAY, edge=edge)
        .with_row_index()
        .drop_nulls("edge")
    )
    edges = edges.with_columns(until=pl.col("index").shift(-1).over(DER_DAY))
    dips = edges.filter(pl.col("edge") == 0, pl.col("edge").shift(-1) == 1).drop_nulls("until")
    factors = np.full(intervals.height, np.nan)
    for first, last in dips.select("index", "until").iter_rows():
        factors[first : last + 2] = [1, *[1e3] * (last - first), 1]
    return pl.lit(pl.Series(factors, nan_to_null=True))


def is_off_by_a_thousand() -> pl.Expr:
    """For days with `peak_kw`: the sign of a switch of units where nothing is expected."""
    # A day of a few readings, such as one under snow, has no telling peak.
    size = pl.when(pl.col("sh") >= 4).then(pl.col("peak_kw").log10())
    orders_apart = pl.max_horizontal(size + best_of_week(-size), best_of_week(size) - size)
    return orders_apart > 2.5
