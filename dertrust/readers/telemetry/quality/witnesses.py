"""Weighs the witnesses of a DER's energy against each other.

They are its power, its meter (a counter, or each interval's energy), and what is `likely` by the
sensor or its peers. A lone meter has only its adjacent readings and its recent days. A figure is
raised only where another witness confirms it, and a reading that is outvoted is left out.
"""

import polars as pl

from dertrust.core.periods import DAY
from dertrust.fleet.source import Source
from dertrust.readers.telemetry.clock import next_in_der, run_number
from dertrust.readers.telemetry.daylight import Daylight, light_in
from dertrust.readers.telemetry.expectation import sensor_rate
from dertrust.readers.telemetry.frames import LEAPS, declared
from dertrust.readers.telemetry.overlap import INTERVAL_END, integrate, interval_windows, windows_of
from dertrust.readers.telemetry.quality.glitches import register_size, with_recent_peak, without

# Under this share of the peak, ratios of power are noise.
FAINT = 0.05
# So many times what the other witnesses show is false.
OUTVOTED = 5.0
# Cloud edges lift real output above its recent peak, but not by this factor.
MOST_OVER_PEAK = 1.5
# A witness confirms a repaired reading that is within this share of its own.
CONFIRMS = 0.1
# Late energy is between these shares of what was likely during the stall. With no sensor or peers,
# that is a clear day's output, and half of the least will do.
LEAST_LATE, MOST_LATE = 0.4, 1.5

POWER, METERED, LIKELY, PEAK = (pl.col(name) for name in ("power", "metered", "likely", "peak"))
START, END, KWH = pl.col("start"), pl.col("end"), pl.col("kwh")


def with_likely_power(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Add `likely`: what the sensor or the peers suggest, at the DER's own best recent level."""
    if not (source.expectation or source.resource_signal):
        return rows.with_columns(likely=pl.lit(None, pl.Float64))
    rows = rows.with_columns(likely=pl.coalesce("expected", sensor_rate(source) * PEAK))
    rows = with_recent_peak(rows, pl.when(LIKELY > FAINT * PEAK).then(POWER / LIKELY), "level", 0.6)
    return rows.with_columns(likely=LIKELY * pl.col("level").fill_null(1.0))


def with_late_energy_placed(
    rows: pl.DataFrame, leaps: pl.DataFrame | None, source: Source
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """A lump of energy after a stall is shared out over the stall, if it is about what was likely
    there. The share of missing rows becomes a leap. A stall reaches back to the day before."""
    if not rows["metered"].count():
        return rows.with_columns(late=False), leaps
    solar = source.der_type == "solar"
    daylight = Daylight.seen_in(rows, POWER.clip(None, PEAK)) if solar else None
    light = light_in(daylight, rows["day"], interval_windows(rows, by_der=False)) / rows["hours"]
    rows = rows.with_columns(
        light=light, due=pl.min_horizontal(LIKELY, "expected").fill_null(PEAK * light).fill_null(0)
    )
    known = interval_windows(rows)

    def likely_kwh(spans: pl.DataFrame, start: pl.Expr, end: pl.Expr) -> pl.Series:
        windows = windows_of(spans, start, end)
        kwh, seen = (integrate(known, rows[n].to_numpy(), windows) for n in ("due", "light"))
        whole = light_in(daylight, spans["end_day"], windows_of(spans, start, end, by_der=False))
        return (whole - seen).clip(0) * spans["peak"] + kwh

    spans = rows.with_columns(end=INTERVAL_END, end_day="day", kwh=METERED * pl.col("hours"))
    spans = declared(spans, LEAPS)
    leaps = spans.clear() if leaps is None else leaps
    days = rows.group_by("der", end_day="day").agg(
        pl.col("peak", "offset").first(), least=LEAST_LATE / (1 + LIKELY.is_null().all())
    )
    spans = pl.concat([spans, leaps]).filter(KWH > 0).join(days, on=["der", "end_day"])
    day_before = (pl.col("end_day") - 1) * DAY - pl.col("offset")
    spans = spans.sort("der", "start").with_columns(
        since=pl.max_horizontal(next_in_der(END, -1), day_before)
    )
    spans = spans.filter(pl.col("since") < START)
    own, stalled = likely_kwh(spans, START, END), likely_kwh(spans, pl.col("since"), START)
    lumps = spans.with_columns(share=KWH / (own + stalled)).filter(
        stalled > FAINT * PEAK / 2,
        KWH - own > pl.max_horizontal(pl.col("least") * stalled, own / 4),
        pl.col("share") <= MOST_LATE,
    )
    placed = rows.select("der", "start").join_asof(
        lumps.select("der", "end", "share", start="since"),
        on="start",
        by="der",
        check_sortedness=False,
    )
    share = placed.select(pl.when(START < END).then("share")).to_series()
    late = share.is_not_null() & METERED.is_not_null()
    # A power reading of its own stands, unless it shows nothing either.
    follows = late & ((POWER == METERED) | (POWER <= 0))
    rows = rows.with_columns(
        power=pl.when(follows).then(share * pl.col("due")).otherwise(POWER),
        metered=pl.when(late).then(share * pl.col("due")).otherwise(METERED),
        late=(follows & (pl.col("due") > 0)).fill_null(False),
    )
    leaps = leaps.filter(KWH > 0).join(lumps, on=["der", "start"], how="anti")
    lumps = lumps.with_columns(start="since", day=(pl.col("since") + pl.col("offset")) // DAY)
    return rows.drop("light", "due"), pl.concat([leaps, declared(lumps, LEAPS)])


def with_digits_restored(rows: pl.DataFrame) -> pl.DataFrame:
    """Mends, as `restored`, the readings that are ten times too high or a 16-bit register's size
    too low, where another witness shows the same as the mended reading."""

    def confirmed(value: pl.Expr, *witnesses: pl.Expr, within: float = CONFIRMS) -> pl.Expr:
        return pl.any_horizontal(value.is_close(each, rel_tol=within) for each in witnesses)

    too_high = (2 * LIKELY).fill_null(MOST_OVER_PEAK * PEAK).clip(FAINT * PEAK) < POWER
    before, after = pl.col("before"), pl.col("after")
    # A sensor that repeats itself confirms nothing, and power that does is a sentinel.
    likely = pl.when(LIKELY.ne_missing(next_in_der(LIKELY, -1))).then(LIKELY)
    tenfold = confirmed(POWER / 10, LIKELY, METERED, before, after, within=2 * CONFIRMS)
    tenfold &= too_high & POWER.ne_missing(before) & POWER.ne_missing(after)
    # The day's highest reading is at the top of the register, or half of it if it has a sign.
    top = pl.col("top") * (1 + (POWER < 0))
    turn = register_size(top, 2**16)
    wrapped = (top > 0.8 * turn) & ((POWER > 0) | (-FAINT * PEAK > POWER))
    wrapped &= confirmed(POWER + turn, LIKELY, METERED) & POWER.ne_missing(METERED)
    too_low = pl.max_horizontal(LIKELY, METERED) > POWER + PEAK / 10
    suspects = rows.select(
        *("power", "metered", "peak"),
        likely=likely,
        before=next_in_der(POWER, -1),
        after=next_in_der(POWER),
        top=POWER.max().over(run_number(pl.col("day")).set_sorted()),
    )
    suspects = suspects.with_row_index().filter(too_high | too_low)
    mended = pl.when(tenfold).then(POWER / 10).when(wrapped).then(POWER + turn)
    index, power = suspects.select("index", mended).drop_nulls()
    rows = rows.with_columns(rows["power"].scatter(index, power))
    return rows.with_columns(
        restored=pl.int_range(pl.len(), dtype=pl.UInt32).is_in(index.implode())
    )


def without_outvoted_power(rows: pl.DataFrame) -> pl.DataFrame:
    """Leaves out the power that the other witnesses contradict. A counter's stands in for it."""
    floor = FAINT * PEAK

    def rises_over_those_around(value: pl.Expr, reach: int) -> pl.Expr:
        sides = ([next_in_der(value, side * n) for n in range(1, reach + 1)] for side in (1, -1))
        lowest = [pl.min_horizontal(pl.when(each > 0).then(each) for each in s) for s in sides]
        return (value > OUTVOTED * lowest[0]) & (value > OUTVOTED * lowest[1])

    false = pl.lit(False)
    if rows["likely"].count():
        ratio = POWER / pl.max_horizontal(LIKELY, floor / 2)
        alone = (
            rises_over_those_around(POWER, 2) & rises_over_those_around(ratio, 2) & (ratio > 1.25)
        )
        # A sensor that shows next to nothing may be the false one, unless the power is stuck.
        stuck = (next_in_der(POWER) == POWER) | (next_in_der(POWER, -1) == POWER)
        lasting = (ratio > OUTVOTED) & ((floor < LIKELY) & ~pl.col("frozen") | stuck)
        false |= (alone | lasting) & LIKELY.is_not_null() & (floor < POWER)
    if not rows["metered"].count():
        return without(rows, "power", false)
    is_other = (POWER != METERED).fill_null(True)
    apart = (POWER - METERED).abs() > floor + POWER.abs() / 2
    sides_with_meter = METERED.is_close(LIKELY, rel_tol=2 * CONFIRMS) & (floor < METERED)
    false = (false & (apart | ~is_other).fill_null(True)) | (apart & sides_with_meter)
    stands_in = is_other & (pl.min_horizontal(MOST_OVER_PEAK * PEAK, 2 * LIKELY + floor) >= METERED)
    rows = without(rows.with_columns(spare=pl.when(stands_in).then(METERED)), "power", false)
    return rows.with_columns(POWER.fill_null(pl.col("spare")))
