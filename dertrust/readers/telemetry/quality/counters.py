"""A running total of energy becomes power, through resets, restarts, dropouts and stalls."""

import polars as pl

from dertrust.core.periods import HOUR
from dertrust.fleet.layout import Counter
from dertrust.readers.telemetry.clock import LATE, next_in_der, run_number
from dertrust.readers.telemetry.frames import DER_DAY, refuse_if

# A counter that falls by more than this share has started again. A smaller fall is an error.
RESET_FALL = 0.5
# Over a longer gap across midnight, a daily counter has been reset, even if it reads more.
OVERNIGHT = 6 * HOUR
# How many readings in a row may be false before the counter is believed.
LONGEST_EXCURSION = 6
# Shorter than a night, so that the start of a daily counter's next day is no dip.
LONGEST_DIP = 6 * HOUR
# Power falls about as often as it rises, and a counter only by a reset or a fault.
MOST_FALLS, MOST_FALLING_SHARE = 4, 0.3

READING = pl.col("counter")


def counter_power(series: pl.DataFrame, counter: Counter) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The series with `power`, and the leaps: what the counter gained across missing readings.

    A leap has `der`, `start`, `end`, `day`, `end_day`, `kwh`, and `was_reset` on the way.
    """
    _refuse_rises_and_falls(series)
    # Dips go first, or a deep one could pass for a daily reset.
    series = _without(series.with_row_index(), _dip())
    daily = _resets_daily(series) if counter.resets is None else pl.lit(counter.resets == "daily")
    series = series.with_columns(daily=daily)
    for is_false in (_dropout(), _stray(), _excursion()):
        series = _without(series, is_false)
    series = _without(series, _stalled(), as_glitch=False)

    gains = _gains(series.drop_nulls("counter"))
    adjacent = pl.col("end") - pl.col("start") < LATE * pl.col("step")
    power = gains.filter(adjacent).select("index", power=pl.col("kwh") / pl.col("hours"))
    series = series.join(power, on="index", how="left", maintain_order="left")
    leaps = gains.filter(~adjacent & pl.col("kwh").is_not_null())
    return (
        series.drop("index", "daily", "counter"),
        leaps.select("der", "start", "end", "day", "end_day", "kwh", "was_reset"),
    )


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


def _without(series: pl.DataFrame, is_false: pl.Expr, as_glitch: bool = True) -> pl.DataFrame:
    """`is_false` sees only the rows that have a reading."""
    false = series.drop_nulls("counter").filter(is_false)["index"]
    is_dropped = pl.col("index").is_in(false.implode())
    return series.with_columns(
        counter=pl.when(~is_dropped).then(READING),
        glitch=pl.col("glitch") | (is_dropped & as_glitch),
    )


def _resets_daily(series: pl.DataFrame) -> pl.Expr:
    """Whether a DER's counter starts again on many of its days, and not just for a moment."""
    readings = series.filter(READING > 0)
    # The fall from a spike back to the usual level is no new start.
    level = pl.min_horizontal(next_in_der(READING, -1).fill_null(0), READING.median().over("der"))
    fell = level * RESET_FALL > READING
    days = readings.with_columns(fell=fell).group_by(DER_DAY).agg(pl.col("fell").any())
    later_days = (pl.len() - 1).clip(1)
    daily = days.group_by("der").agg(daily=pl.col("fell").sum() / later_days >= 0.3)
    return pl.col("der").is_in(daily.filter("daily")["der"].implode())


def _dip() -> pl.Expr:
    """Readings from a fall up to the leap with which the counter goes on from where it was."""
    start, fell = pl.col("start"), next_in_der(READING, -1) > READING
    leaps_next = _next_is_adjacent() & (next_in_der(READING) - READING > _most_gain())

    def before(value: pl.Expr) -> pl.Expr:
        return pl.when(fell).then(next_in_der(value, -1)).forward_fill().over("der")

    def after(value: pl.Expr) -> pl.Expr:
        return pl.when(leaps_next).then(next_in_der(value)).backward_fill().over("der")

    seconds = after(start) - before(start)
    most_made = _most_gain() * seconds / pl.col("step")
    return (seconds <= LONGEST_DIP) & (after(READING) - before(READING)).is_between(0, most_made)


def _dropout() -> pl.Expr:
    """A zero after which the counter goes on from where it was."""

    def around(value: pl.Expr) -> tuple[pl.Expr, pl.Expr]:
        known = pl.when(READING > 0).then(value)
        return known.forward_fill().over("der"), known.backward_fill().over("der")

    (before, after), (day_before, day_after) = around(READING), around(pl.col("day"))
    same_count = ~pl.col("daily") | (day_before == day_after)
    goes_on = (after == before) | ((after > before) & same_count)
    # A total that is many times a day's gain is a lifetime's, and no reading of it is 0.
    gain = (READING.max() - READING.filter(READING > 0).min()).over("der")
    at_an_end = (before.is_null() | after.is_null()) & (pl.coalesce(before, after) > 3 * gain)
    return (READING <= 0) & (goes_on.fill_null(False) | (at_an_end & (gain > 0)))


def _stray() -> pl.Expr:
    """One reading that leaves the line between its neighbours."""
    before, after = next_in_der(READING, -1), next_in_der(READING)
    same_day = next_in_der(pl.col("day"), -1) == next_in_der(pl.col("day"))
    off_the_line = (before <= after) & ~READING.is_between(before, after)
    return off_the_line & (same_day | ~pl.col("daily"))


def _excursion() -> pl.Expr:
    """A few readings on end that leave the line of a lifetime counter, which then goes on."""
    before, after = (next_in_der(READING, rows) for rows in (-LONGEST_EXCURSION, LONGEST_EXCURSION))
    goes_on = (before > 0) & (before <= after) & ~pl.col("daily")
    return goes_on & ~READING.is_between(before, after)


def _stalled() -> pl.Expr:
    """Repeats of an old reading, shown by the leap with which the counter then catches up."""
    gain = next_in_der(READING) - READING
    leaps_next = _next_is_adjacent() & (gain > _most_gain())
    catches_up = pl.when(gain != 0).then(leaps_next).backward_fill()
    return (next_in_der(READING, -1) == READING) & catches_up


def _next_is_adjacent() -> pl.Expr:
    return next_in_der(pl.col("start")) - pl.col("start") < LATE * pl.col("step")


def _most_gain() -> pl.Expr:
    """Twice what the DER makes in one of its best intervals."""
    gain = next_in_der(READING) - READING
    gains = pl.when((gain > 0) & _next_is_adjacent()).then(gain)
    return 2 * gains.quantile(0.95, "lower").over("der")


def _gains(readings: pl.DataFrame) -> pl.DataFrame:
    after, start = next_in_der(READING), pl.col("start")
    readings = readings.with_columns(end=next_in_der(start), end_day=next_in_der(pl.col("day")))
    overnight = (pl.col("end_day") > pl.col("day")) & (pl.col("end") - start > OVERNIGHT)
    was_reset = (after < READING * RESET_FALL) | (pl.col("daily") & overnight & (after != READING))
    # What was made between the last reading and a reset to 0 is recorded nowhere.
    was_running = next_in_der(READING, -1) < READING
    since_reset = pl.when((after > 0) | ~was_running.fill_null(False)).then(after)
    gain = pl.when(after >= READING).then(after - READING)
    return readings.with_columns(
        was_reset=was_reset, kwh=pl.when(was_reset).then(since_reset).otherwise(gain)
    )


def unseen_by_coarse_meter() -> pl.Expr:
    """Where a meter of whole units shows nothing only because less than two were expected."""
    energy = (pl.col("power") * pl.col("hours")).round(6)
    tick = pl.when(energy > 0).then(energy).min().over("der")
    in_whole_ticks = ((energy / tick - (energy / tick).round()).abs() < 1e-3).all().over("der")
    due = (pl.col("expected") * pl.col("hours")).sum().over(run_number(energy == 0))
    return (energy == 0) & in_whole_ticks & (due < 2 * tick)
