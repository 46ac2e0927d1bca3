"""A running total of energy becomes power, through false readings, resets and wraps."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dertrust.core.periods import DAY, HOUR
from dertrust.fleet.layout import Counter
from dertrust.readers.telemetry.by_day import per_day, with_day_columns
from dertrust.readers.telemetry.clock import LATE, best_of_week, next_in_der, run_number
from dertrust.readers.telemetry.frames import DER_DAY, LEAPS, declared, refuse_if
from dertrust.readers.telemetry.overlap import on_axis
from dertrust.readers.telemetry.quality.glitches import register_size, with_recent_peak, without

# A counter that falls by more than this share has started again. A smaller fall is an error.
RESET_FALL = 0.5
# Over a longer gap across midnight, a daily counter has been reset, even if it reads more.
OVERNIGHT = 6 * HOUR
# Power falls about as often as it rises, and a counter only by a reset or a fault.
MOST_FALLS, MOST_FALLING_SHARE = 4, 0.3

READING, START = pl.col("counter"), pl.col("start")
GAIN, SECONDS = next_in_der(READING) - READING, next_in_der(START) - START
IS_ADJACENT = LATE * pl.col("step") > SECONDS


def counter_power(series: pl.DataFrame, counter: Counter) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The series with `power`, and the leaps: what the counter gained across missing readings."""
    _refuse_rises_and_falls(series)
    series = with_recent_peak(series, pl.when(IS_ADJACENT).then(GAIN / SECONDS * HOUR), "peak")
    series = with_recent_peak(series, READING, "level").with_row_index()
    # More than a day could yield is a lifetime's total, and no reading of that is nearly 0.
    lifetime = (pl.col("level") > 24 * pl.col("peak").fill_null(0)).fill_null(False)
    series = series.with_columns(lifetime=counter.resets == "never" if counter.resets else lifetime)
    series = without(
        series, "counter", pl.col("lifetime") & (0.01 * pl.col("peak").fill_null(0) >= READING)
    )
    readings = series.drop_nulls("counter")
    false = readings["index"].filter(_detours(readings))
    series = without(series, "counter", pl.col("index").is_in(false.implode()))

    gains = _gains(series.drop_nulls("counter"), counter)
    power = gains.filter("adjacent").select("index", power=pl.col("kwh") / pl.col("hours"))
    leaps = gains.filter(~pl.col("adjacent")).drop_nulls("kwh")
    series = series.join(power, on="index", how="left", maintain_order="left")
    return series.drop("index", "counter", "peak", "level", "lifetime"), declared(leaps, LEAPS)


def _refuse_rises_and_falls(series: pl.DataFrame) -> None:
    """Power that is read as a counter would make a sound unit look nearly dead."""
    before = next_in_der(READING, -1)
    changed = (next_in_der(pl.col("day"), -1) == pl.col("day")) & (before != READING)
    # A counter's last digits may flicker.
    falls = (changed & (0.99 * before > READING)).sum()
    too_many = falls > pl.max_horizontal(MOST_FALLS, MOST_FALLING_SHARE * changed.sum())
    cause = (
        "its `counter` rises and falls all day, as no running total does; "
        "declare the column as `power`, or as `energy` if it is each interval's"
    )
    refuse_if(series.filter(READING > 0), too_many, "counter", cause)


def _detours(readings: pl.DataFrame) -> NDArray[np.bool_]:
    """Marks the readings between a fall and the rise that undoes it, or that it undoes.

    After such a dip or blip the counter goes on from where it was. It may last up to 24 hours,
    but that of a daily counter stays within its day.
    """
    day_start = pl.col("day") * DAY - pl.col("offset")
    reach = (
        pl.when("lifetime").then(START - DAY).otherwise(day_start - pl.col("step")),
        pl.when("lifetime").then(START + DAY).otherwise(day_start + DAY - 1),
    )
    # How much more the counter gains after each reading than after those around it.
    usual = GAIN.fill_null(0).rolling_median(5, center=True, min_samples=1).clip(0)
    value, gain, jolt = (
        readings.select(READING, gain=GAIN, jolt=GAIN - usual).to_numpy(writable=True).T
    )
    at, earliest, latest = (readings.select(on_axis(t)).to_series() for t in (START, *reach))
    firsts, lasts = np.searchsorted(at, earliest), np.searchsorted(at, latest, side="right") - 1
    false = np.zeros(value.size, bool)
    # A fall at the very end of its reach is a daily reset.
    for fall in np.flatnonzero((gain < 0) & (np.arange(value.size) < lasts)):
        rises = firsts[fall] + np.flatnonzero(jolt[firsts[fall] : lasts[fall]] >= -jolt[fall] / 2)
        blips = rises[(rises < fall) & (value[rises] <= value[fall + 1])][-1:]
        dips = rises[(rises > fall) & (value[rises + 1] >= value[fall])][:1]
        if false[fall + 1] or not (blips.size or dips.size):
            continue
        # Where both would fit, the true readings are those that go on counting.
        detours = {
            rise: slice(min(rise, fall) + 1, max(rise, fall) + 1) for rise in (*blips, *dips)
        }
        rise = min(detours, key=lambda rise: np.unique(value[detours[rise]]).size)
        false[detours[rise]] = True
        jolt[rise] += jolt[fall]
    return false


def _gains(readings: pl.DataFrame, counter: Counter) -> pl.DataFrame:
    """Add `kwh`, the energy up to the next reading; null where a fall hides it."""
    after, day = next_in_der(READING), pl.col("day")
    around = (next_in_der(GAIN, -1).clip(0), next_in_der(GAIN).clip(0))

    def if_usual(kwh: pl.Expr) -> pl.Expr:
        """What is inferred across a fall must be like the gains on either side of it."""
        least, most = pl.min_horizontal(around) / 2, 2 * pl.max_horizontal(around)
        return pl.when(kwh.is_between(least, most)).then(kwh)

    limit = pl.min_horizontal(register_size(READING, size) for size in (1, 2**16, 2**31, 2**32))
    fell, new_day = after < READING * RESET_FALL, next_in_der(day) > day
    wrapped = pl.when(fell, pl.col("lifetime") | ~new_day).then(if_usual(limit - READING + after))
    readings = readings.with_columns(wrapped=wrapped, was_reset=fell & wrapped.is_null())
    days = per_day(readings, pl.col("was_reset").any())
    days = days.select(*DER_DAY, resets=best_of_week(pl.col("was_reset").cast(pl.Float64)) > 0)
    readings = with_day_columns(readings, days)

    daily = ~pl.col("lifetime") & (pl.col("resets") | (counter.resets == "daily"))
    was_reset = pl.col("was_reset") | (daily & new_day & (SECONDS > OVERNIGHT) & (GAIN != 0))
    # What was made between the last reading and a reset to 0 is recorded nowhere.
    is_whole = ((new_day | ~IS_ADJACENT) & (after > 0)) | ((after == 0) & (around[0] == 0))
    since_reset = pl.when(is_whole).then(after).when(after > 0).then(if_usual(after))
    gain = pl.when(was_reset).then(since_reset).when(GAIN >= 0).then(GAIN)
    return readings.with_columns(
        kwh=pl.coalesce("wrapped", gain),
        adjacent=IS_ADJACENT & (next_in_der(pl.col("index")) == pl.col("index") + 1),
        end=next_in_der(START),
        day=pl.when(was_reset).then(next_in_der(day)).otherwise(day),
        end_day=next_in_der(day),
    )


def unseen_by_coarse_meter() -> pl.Expr:
    """Where a meter of whole units shows nothing only because less than two were expected."""
    energy = (pl.col("power") * pl.col("hours")).round(6)
    tick = pl.when(energy > 0).then(energy).min().over(DER_DAY)
    in_whole_ticks = ((energy / tick - (energy / tick).round()).abs() < 1e-3).all().over(DER_DAY)
    due = (pl.col("expected") * pl.col("hours")).sum().over(run_number(energy == 0))
    return (energy == 0) & in_whole_ticks & (due < 2 * tick)
