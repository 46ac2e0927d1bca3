"""How much of each day the readings cover, and what an outage in the gaps would have cost.

For solar, only daylight counts.
"""

import numpy as np
import polars as pl

from dertrust.core.periods import HOUR
from dertrust.readers.telemetry.by_day import DAY_RUN, per_day
from dertrust.readers.telemetry.clock import SHARED_MOMENT, SHARED_STEP
from dertrust.readers.telemetry.daylight import BROAD_DAYLIGHT, Daylight, light_in
from dertrust.readers.telemetry.frames import DER_DAY
from dertrust.readers.telemetry.overlap import integrate, interval_windows, windows_of
from dertrust.readers.telemetry.quality.frozen import is_false_calm

HOURS, POWER = pl.col("hours"), pl.col("power")


def with_light(intervals: pl.DataFrame, daylight: Daylight | None) -> pl.DataFrame:
    """Add `lit`, the hours that count towards coverage, `light`, their weight in the day's
    yield, and `false_calm`. For wind, every hour counts alike."""
    intervals = _with_site_share(intervals)
    if daylight is None:
        intervals = intervals.with_columns(lit=HOURS, light=HOURS, broad_daylight=False)
    else:
        during = daylight.during(intervals["day"], interval_windows(intervals, by_der=False))
        # Only a unit that reports its resource can report a false calm.
        broad = during.hours(BROAD_DAYLIGHT) if intervals["has_resource"].count() else 0
        intervals = intervals.with_columns(
            lit=during.hours(), light=during.light(), broad_daylight=pl.lit(broad) > HOURS / 2
        )
    return intervals.with_columns(false_calm=is_false_calm())


def _with_site_share(intervals: pl.DataFrame) -> pl.DataFrame:
    """Add `site_share`, the share of their size at which the site's DERs generate if at least
    half of them do, and `site_hours`, its sum over the day in hours."""
    if intervals["der"].n_unique() < 2 or not intervals["size"].count():
        return intervals.with_columns(site_share=0.0, site_hours=0.0)
    rows = intervals.select("day", "power", "size", moment=SHARED_MOMENT, hours=SHARED_STEP / HOUR)
    moments = (
        rows.with_columns(share=pl.when(POWER > 0).then(POWER / pl.col("size")))
        .group_by("day", "moment")
        .agg(
            HOURS.first(),
            pl.col("share").mean(),
            running=pl.col("share").count(),
            reporting=POWER.count(),
        )
    )
    most_run = 2 * pl.col("running") >= pl.col("reporting")
    moments = moments.with_columns(site_share=pl.when(most_run).then("share").fill_null(0.0))
    moments = moments.select(
        "day",
        "moment",
        "site_share",
        site_hours=(pl.col("site_share") * pl.col("hours")).sum().over("day"),
    )
    shares = rows.join(moments, on=["day", "moment"], how="left", maintain_order="left")
    return intervals.hstack(shares.select("site_share", "site_hours"))


def daily_gaps(
    days: pl.DataFrame,
    intervals: pl.DataFrame,
    leaps: pl.DataFrame | None,
    daylight: Daylight | None,
) -> pl.DataFrame:
    """`days` with `coverage`, `gap_hours`, `gap_kwh`, and `bridged_kwh`: what the counter shows
    to have been generated in the gaps."""
    windows = windows_of(days, pl.col("day_start"), pl.col("day_end"), by_der=False)
    whole = days.with_columns(
        lit=daylight.during(days["day"], windows).hours() if daylight else pl.col("period_hours"),
        light=light_in(daylight, days["day"], windows),
    )
    for sums in (_covered(intervals), _energy_in_gaps(days, intervals, leaps, daylight)):
        whole = whole.join(sums, on=DER_DAY, how="left", maintain_order="left")

    gap_hours = (pl.col("lit") - pl.col("sound_hours").fill_null(0)).clip(0).round(6)
    # The gaps may have been like the rest of the day, or like what the neighbours had.
    unseen = pl.col("light") / pl.col("sound_light").replace(0, None) - 1
    at_stake = pl.max_horizontal(
        pl.col("sound_kwh") * unseen,
        pl.col("size") * (pl.col("site_hours") - pl.col("site_hours_seen")).clip(None, gap_hours),
        0.0,
    )
    bridged = pl.col("bridged_kwh").fill_null(0.0)
    unproven = pl.when(at_stake > 0).then((1 - bridged / at_stake).clip(0)).otherwise(1.0)
    return whole.select(
        *days.columns,
        "size",
        bridged_kwh=bridged,
        coverage=(pl.col("covered").fill_null(0) / pl.col("lit")).round(6).clip(0, 1).fill_nan(0),
        gap_hours=gap_hours * unproven,
        gap_kwh=pl.when(gap_hours > 0).then(at_stake * unproven).otherwise(0.0),
    )


def _covered(intervals: pl.DataFrame) -> pl.DataFrame:
    """By DER and day, what the readings cover, and what of that is `sound`: beyond suspicion."""
    generating, has_resource = pl.col("generating"), pl.col("has_resource")

    def known_or_never(name: str) -> pl.Expr:
        if not intervals[name].count():
            return pl.lit(True)
        known = pl.col(name).is_not_null()
        return known | ~known.any().over(DAY_RUN.set_sorted())

    accounted = generating.is_not_null() & (generating | known_or_never("has_resource"))
    sound = pl.col("accounted") & ~pl.col("frozen") & ~pl.col("false_calm")
    # Output that is read rightly is no outage, whatever the anemometer does.
    sound |= generating & has_resource.is_null() & ~pl.col("power_frozen")
    of_day = ("size", "site_hours")
    return (
        intervals.with_columns(accounted=accounted.fill_null(False))
        .with_columns(
            sound=sound.fill_null(False), covered=pl.col("accounted") & known_or_never("due")
        )
        .select(
            *DER_DAY,
            *of_day,
            covered=pl.col("lit") * pl.col("covered"),
            sound_hours=pl.col("lit") * pl.col("sound"),
            sound_light=pl.col("light") * pl.col("sound"),
            sound_kwh=pl.coalesce("due", "gaag") * pl.col("sound"),
            site_hours_seen=pl.col("site_share") * HOURS * pl.col("sound"),
        )
        .pipe(per_day, pl.col(*of_day).first(), pl.exclude(*DER_DAY, *of_day).sum())
    )


def _energy_in_gaps(
    days: pl.DataFrame,
    intervals: pl.DataFrame,
    leaps: pl.DataFrame | None,
    daylight: Daylight | None,
) -> pl.DataFrame:
    """Shares out each leap of the counter among the day it starts in and the day it ends in."""
    if leaps is None or leaps.is_empty():
        return days.select(*DER_DAY, bridged_kwh=0.0)
    start, end = pl.col("start"), pl.col("end")
    read = intervals.drop_nulls("gaag")
    known, windows = interval_windows(read), windows_of(leaps, start, end)
    unread_hours = (end - start) / HOUR - integrate(known, np.ones(read.height), windows)
    unread_kwh = pl.col("kwh") - integrate(known, read["power"].clip(0).to_numpy(), windows)
    ceilings = intervals.group_by("der", end_day="day").agg(pl.col("ceiling").max())
    light = light_in(daylight, leaps["day"], windows_of(leaps, start, end, by_der=False))
    possible_hours = pl.min_horizontal(HOURS, pl.col("light") + 0.25)
    leaps = (
        leaps.with_columns(kwh=unread_kwh, hours=unread_hours, light=light)
        .join(ceilings, on=["der", "end_day"], how="left")
        .filter(pl.col("kwh") > 0, HOURS > 1e-3)
        # A new meter starts at any figure, and a night yields no more than its twilight.
        .filter((pl.col("kwh") <= pl.col("ceiling") * possible_hours).fill_null(True))
        .with_columns(days=pl.concat_list("day", "end_day").list.unique())
        .explode("days")
        .join(days.select("der", "day_start", "day_end", days="day"), on=["der", "days"])
    )
    in_day = windows_of(leaps, start.clip("day_start"), end.clip(None, "day_end"), by_der=False)
    overall = windows_of(leaps, start, end, by_der=False)
    share = light_in(daylight, leaps["day"], in_day) / light_in(daylight, leaps["day"], overall)
    in_one_day = pl.col("day") == pl.col("end_day")
    share_of = pl.when(in_one_day).then(1.0).otherwise(pl.lit(share).fill_nan(0.5))
    shares = leaps.select("der", day="days", bridged_kwh=pl.col("kwh") * share_of)
    return shares.group_by(DER_DAY).sum()
