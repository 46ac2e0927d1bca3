"""Weighs the witnesses of a DER's energy against each other.

They are its power, its meter (a counter, or each interval's energy), and what is `likely` by the
sensor or its peers. A lone meter has only its adjacent readings and its recent days. A figure is
raised only where another witness confirms it, and a reading that is outvoted is left out.
"""

import numpy as np
import polars as pl

from dertrust.core.periods import DAY, HOUR
from dertrust.fleet.source import Source
from dertrust.readers.telemetry.clock import next_in_der
from dertrust.readers.telemetry.daylight import Daylight, light_in
from dertrust.readers.telemetry.expectation import sensor_rate
from dertrust.readers.telemetry.frames import DER_DAY, LEAPS, declared
from dertrust.readers.telemetry.overlap import INTERVAL_END, integrate, interval_windows, windows_of
from dertrust.readers.telemetry.quality.glitches import with_recent_peak, without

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
# A stall in which less was likely than these hours at peak power is twilight.
LEAST_STALL_HOURS = 0.005
LONGEST_LONE_ROW = 3 * HOUR

POWER, METERED, LIKELY, PEAK = (pl.col(name) for name in ("power", "metered", "likely", "peak"))
START, END, KWH = pl.col("start"), pl.col("end"), pl.col("kwh")


def with_likely_power(rows: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Add `likely`: what the sensor or the peers suggest, at the DER's own best recent level."""
    if not (source.expectation or source.resource_signal):
        return rows.with_columns(likely=pl.lit(None, pl.Float64))
    # With nothing expected, the sensor gives only a share of the DER's unknown size.
    in_kw = source.expectation is not None
    rows = rows.with_columns(likely="expected" if in_kw else sensor_rate(source))
    power, likely = POWER, LIKELY
    if not source.power:
        # A meter may report only in every few rows.
        power, likely = (v.rolling_sum(12, min_samples=1).over("der") for v in (POWER, LIKELY))
    ratio = pl.when(FAINT * (PEAK if in_kw else 1) < LIKELY).then(power / likely).round(6)
    rows = with_recent_peak(rows, ratio, "level", 0.6)
    return rows.with_columns(likely=LIKELY * pl.col("level").fill_null(1.0 if in_kw else PEAK))


def with_late_energy_placed(
    rows: pl.DataFrame, leaps: pl.DataFrame | None, source: Source
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """A lump of energy after a stall is shared out over the stall, if it is about what was likely
    there. The share of missing rows becomes a leap. A stall reaches back to the day before."""
    if not rows["metered"].count():
        return rows.with_columns(late=False), leaps
    # A reading that follows a stall must not pass for daylight.
    goes_on = (next_in_der(POWER, -1) > 0) & (next_in_der(INTERVAL_END, -1) == START)
    steady = pl.when(goes_on | (POWER <= 0)).then(POWER.clip(None, PEAK))
    daylight = Daylight.seen_in(rows, steady) if source.der_type == "solar" else None
    light = light_in(daylight, rows["day"], interval_windows(rows, by_der=False)) / rows["hours"]
    due = pl.min_horizontal(LIKELY, "expected").fill_null(PEAK * light).fill_null(0)
    rows = rows.with_columns(light=light, due=due)

    gains = _gains_in_order(rows, leaps, daylight)
    lumps = _lumps(rows, gains, daylight)
    placed = rows.select("der", "start").join_asof(
        lumps.select("der", "start", "end", "share"), on="start", by="der", check_sortedness=False
    )
    shared = placed.select(pl.when(START < END).then("share")).to_series() * rows["due"]
    late = shared.is_not_null() & METERED.is_not_null()
    # A power reading of its own stands, unless it shows nothing either.
    follows = late & ((POWER == METERED) | (POWER <= 0))
    rows = rows.with_columns(
        power=pl.when(follows).then(shared).otherwise(POWER),
        metered=pl.when(late).then(shared).otherwise(METERED),
        late=(follows & (shared > 0)).fill_null(False),
    )
    others = gains.filter("is_leap").join(lumps, on="number", how="anti")
    return rows.drop("light", "due"), pl.concat(declared(each, LEAPS) for each in (others, lumps))


def _gains_in_order(
    rows: pl.DataFrame, leaps: pl.DataFrame | None, daylight: Daylight | None
) -> pl.DataFrame:
    """The intervals and leaps with energy, each with the kWh that were `likely` in it."""
    intervals = rows.with_columns(end=INTERVAL_END, end_day="day", kwh=METERED * pl.col("hours"))
    gains = declared(intervals, LEAPS).with_columns(is_leap=False)
    if leaps is not None:
        gains = pl.concat([gains, leaps.with_columns(is_leap=True)])
    days = rows.group_by("der", end_day="day").agg(
        pl.col("peak", "offset").first(), is_lone=LIKELY.is_null().all(), first_start=START.min()
    )
    days = days.with_columns(pl.col("first_start").min().over("der"))
    gains = gains.filter(KWH > 0).join(days, on=["der", "end_day"], how="left").sort("der", "start")
    gains = gains.with_columns(likely=_likely_kwh(rows, gains, daylight))
    # The first reading after a gap may still be an old one. That gap is then part of the stall,
    # and has the `number` of the gain that follows it.
    stale = pl.col("is_leap") & (2 * KWH < LIKELY) & (next_in_der(START) == END)
    stale = (stale & (next_in_der(KWH) > KWH)).fill_null(False)
    return gains.with_columns(stale=stale, number=(~stale).cum_sum(reverse=True))


def _lumps(rows: pl.DataFrame, gains: pl.DataFrame, daylight: Daylight | None) -> pl.DataFrame:
    """The gains that make up for a stall, from its `start`, as a `share` of what was likely."""
    day_before = (pl.col("end_day") - 1) * DAY - pl.col("offset")
    gains = gains.with_columns(KWH.sum().over("number")).filter(~pl.col("stale"))
    # A weak unit's late energy is as weak as what it makes next, and on the rest of that day.
    own = pl.max_horizontal(next_in_der(KWH / LIKELY), (KWH / LIKELY).median().over(DER_DAY))
    gains = gains.with_columns(
        own=pl.when("is_lone").then(1.0).otherwise(own.clip(FAINT, 1).fill_nan(1)),
        since=pl.max_horizontal(next_in_der(END, -1), day_before, "first_start"),
    )
    # With no other witness, only more than the DER can make in the time is known to be late.
    too_much = pl.min_horizontal(PEAK * (END - START) / HOUR, LIKELY + PEAK) < KWH
    # Long rows do not show that: a good day after a dead one is no more than a good day.
    too_much &= pl.col("is_leap") | (END - START <= LONGEST_LONE_ROW)
    gains = gains.filter(pl.col("since") < START, too_much | ~pl.col("is_lone"))
    gains = gains.with_columns(start="since")
    whole = _likely_kwh(rows, gains, daylight)
    stalled, least = whole - LIKELY, LEAST_LATE / (1 + pl.col("is_lone"))
    return gains.with_columns(share=KWH / whole, day=(START + pl.col("offset")) // DAY).filter(
        stalled > LEAST_STALL_HOURS * PEAK,
        pl.max_horizontal(least * stalled, LIKELY / 4) < KWH / pl.col("own") - LIKELY,
        pl.col("share") <= MOST_LATE,
    )


def _likely_kwh(rows: pl.DataFrame, spans: pl.DataFrame, daylight: Daylight | None) -> pl.Series:
    """What is `due` by the rows in each span, and a clear day's output where they are missing."""
    known, windows = interval_windows(rows), windows_of(spans, START, END)
    kwh, seen = (integrate(known, rows[name].to_numpy(), windows) for name in ("due", "light"))
    missing = (windows[1] - windows[0]) / HOUR - integrate(known, np.ones(rows.height), windows)
    light = light_in(daylight, spans["end_day"], windows_of(spans, START, END, by_der=False))
    return (light - seen).clip(0, pl.Series(missing).clip(0)) * spans["peak"] + kwh


def without_outvoted_power(rows: pl.DataFrame) -> pl.DataFrame:
    """Leaves out the power that the other witnesses contradict. A counter's stands in for it."""
    floor, false = FAINT * PEAK, pl.lit(False)
    if rows["likely"].count():
        rows = rows.with_columns(ratio=POWER / LIKELY.clip(floor / 2))
        ratio = pl.col("ratio")
        alone = _towers(POWER) & _towers(ratio) & (ratio > 1 + 2 * CONFIRMS)
        # A sensor that shows next to nothing may be the false one, unless the power is stuck.
        stuck = (next_in_der(POWER) == POWER) | (next_in_der(POWER, -1) == POWER)
        # So may one that sinks, as under ice, while the power goes on as before.
        leaps = (next_in_der(POWER, -1) < POWER / 2).fill_null(True)
        began = pl.when(ratio.shift().fill_null(0) <= OUTVOTED).then(leaps).forward_fill()
        lasting = (ratio > OUTVOTED) & (((floor < LIKELY) & began) | stuck)
        false = (alone | lasting) & pl.col("has_resource").is_not_null() & (2 * floor < POWER)
    if not rows["metered"].count():
        return without(rows, "power", false)
    is_other, more = POWER.ne_missing(METERED), METERED - POWER
    apart = more.abs() > floor + POWER.abs() / 2
    outvoted = apart & METERED.is_close(LIKELY, rel_tol=2 * CONFIRMS) & (floor < METERED)
    # A counter that is read less often smooths over a real stop, but shows no more in all.
    outvoted &= (more < 0) | (2 * more.sum() > (more * outvoted).sum()).over(DER_DAY)
    stands_in = is_other & (pl.min_horizontal(MOST_OVER_PEAK * PEAK, 2 * LIKELY + floor) >= METERED)
    rows = rows.with_columns(spare=pl.when(stands_in).then(METERED))
    rows = without(rows, "power", (false & (apart | ~is_other).fill_null(True)) | outvoted)
    return rows.with_columns(POWER.fill_null(pl.col("spare")))


def _towers(value: pl.Expr) -> pl.Expr:
    """Whether it is many times one of the two readings before it, and one of the two after."""
    others = [next_in_der(value, rows) for rows in (-2, -1, 1, 2)]
    over = [(other > 0) & (value > OUTVOTED * other) for other in others]
    return (over[0] | over[1]) & (over[2] | over[3])
