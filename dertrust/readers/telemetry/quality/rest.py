"""What a meter reads while its unit stands still, which is often a little above or below 0."""

import polars as pl

from dertrust.readers.telemetry.by_day import per_day, with_day_columns
from dertrust.readers.telemetry.frames import DER_DAY

# A meter at rest reads under this share of the unit's peak.
MOST_AT_REST = 0.02
# Once a unit has been dead for a week, no peak is known. Then it is under so many kW.
MOST_KW_AT_REST = 1.0
# So many hours of a solar unit's rows take in enough of the night to show the level of rest.
WHOLE_DAY_HOURS = 20
MIN_READINGS = 20

POWER, PEAK = pl.col("power"), pl.col("peak")


def with_rest(rows: pl.DataFrame, is_solar: bool) -> pl.DataFrame:
    """Add `rest`: the power up to which a reading is only the meter's own offset and noise.

    Those show in the lowest fifth of a day's readings, if that is night or flat. A day
    with nothing above them has no output at all.
    """
    days = per_day(
        rows,
        PEAK.first(),
        count=POWER.count(),
        lowest=POWER.quantile(0.05, "lower"),
        low=POWER.quantile(0.2, "lower"),
        top=POWER.max(),
        is_whole=pl.col("hours").mean() * POWER.count() >= WHOLE_DAY_HOURS,
    )
    lowest, low, top, is_whole = (pl.col(n) for n in ("lowest", "low", "top", "is_whole"))
    noise = pl.max_horizontal(2 * low, low + 8 * (low - lowest))
    is_all_it_shows = is_whole & (noise >= PEAK).fill_null(True) & (noise < MOST_KW_AT_REST)
    ceiling = (
        pl.when(is_all_it_shows)
        .then(noise)
        .when(low.abs() <= MOST_AT_REST * PEAK)
        .then(noise.clip(None, MOST_AT_REST * PEAK))
    )
    is_flat = (low == lowest) | (is_whole & (top <= 1.5 * low))
    is_shown = ((is_whole & is_solar) | is_flat) & (pl.col("count") >= MIN_READINGS)
    days = days.with_columns(ceiling=pl.when(is_shown).then(ceiling).fill_null(0).clip(0))
    days = days.select(*DER_DAY, rest="ceiling", is_dead=(top > 0) & (top <= pl.col("ceiling")))
    rest, is_dead = with_day_columns(rows.select(DER_DAY), days).drop(DER_DAY)
    return rows.with_columns(
        power=pl.when(is_dead).then(POWER.clip(None, 0)).otherwise(POWER), rest=rest
    )
