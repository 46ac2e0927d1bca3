"""The intervals and events of one site, summed to the quantities of each DER and local day."""

import polars as pl

from dertrust.core.hourly import HOURLY, LOW_RESOURCE
from dertrust.core.periods import DAY, HOUR
from dertrust.fleet.source import Source
from dertrust.fleet.states import EXCUSED, OUTAGES, STATES
from dertrust.readers.telemetry import clock
from dertrust.readers.telemetry.accounting.coverage import daily_gaps, with_light
from dertrust.readers.telemetry.accounting.hours import NO_ROWS, hourly_days
from dertrust.readers.telemetry.accounting.intervals import (
    checked_intervals,
    joined_signals,
    with_log_shares,
)
from dertrust.readers.telemetry.accounting.losses import accounted_intervals
from dertrust.readers.telemetry.by_day import DAY_RUN, per_day
from dertrust.readers.telemetry.daylight import Daylight
from dertrust.readers.telemetry.expectation import RATED_IRRADIANCE
from dertrust.readers.telemetry.frames import (
    DAYS,
    DER_DAY,
    FOR_STATEMENT,
    SUMMED,
    declared,
    with_absent_as_null,
)
from dertrust.readers.telemetry.load.channels import Rows
from dertrust.readers.telemetry.load.event_log import Timeline, as_log, daily_messages
from dertrust.readers.telemetry.overlap import windows_of

# A longer interval does not show in which of its hours the unit ran.
LONGEST_TIMED_STEP = 3 * HOUR
# Hours of output above so many times the rating put the rating or the unit in doubt.
DOUBTFUL_OVER_RATING = 1.2
# An event that was never closed looks just like one that excuses a unit for longer than this.
LONGEST_EXCUSE_HOURS = 72

_EXCUSES = (*EXCUSED, "curtailed")

q = pl.col
_LOGGED_OUTAGE = pl.sum_horizontal(f"log_{state}" for state in OUTAGES)


def site_days(source: Source, rows: Rows) -> pl.DataFrame:
    """The days of a site's rows, which must include some of the main channel.

    Where `eg` is to be learned, they also have `hourly`.
    """
    names = pl.Enum(sorted({der for frame in rows.values() for der in frame["der"].unique()}))
    rows = {channel: frame.cast({"der": names}) for channel, frame in rows.items()}
    zone = source.time.zone
    log = next((as_log(rows[c], c.events, c.time, zone) for c in rows if c.events), None)
    if source.output_signal is None:
        assert log is not None
        return declared(with_absent_as_null(_days_of_log(source, log), DAYS), DAYS)

    intervals, leaps = joined_signals(source, {c: r for c, r in rows.items() if not c.events})
    if intervals.is_empty():
        return pl.DataFrame(schema={**DAYS, "der": names})
    days, timeline = _calendar(intervals, zone), None
    if log is not None and source.events:
        days = _every_day(days, zone, intervals.select(first=q("day").min(), last=q("day").max()))
        timeline = Timeline.of(log, source.events, days, intervals.filter(q("power") > 0))
    intervals, leaps = checked_intervals(with_log_shares(intervals, timeline), leaps, source)
    intervals = accounted_intervals(intervals)
    daylight = Daylight.seen_in(intervals, q("power")) if source.der_type == "solar" else None
    intervals = with_light(intervals, daylight)
    days = _with_log(daily_gaps(days, intervals, leaps, daylight), log, timeline)
    days = days.join(_sums(intervals, source), on=DER_DAY, how="left", maintain_order="left")
    # A day with no rows has a record only if the log shows an outage in it.
    days = days.filter(q("step").is_not_null() | (_LOGGED_OUTAGE > 0))
    days = declared(_with_quantities(days, source), DAYS).with_columns(q(FOR_STATEMENT).round(6))
    if not source.needs_baseline:
        return days
    days = days.join(hourly_days(intervals, source), on=DER_DAY, how="left", maintain_order="left")
    return days.with_columns(q("hourly").fill_null(pl.lit(NO_ROWS, HOURLY)))


def _calendar(rows: pl.DataFrame, zone: str | None) -> pl.DataFrame:
    days = per_day(rows, first_offset=q("offset").first(), last_offset=q("offset").last())
    return _with_periods(days, zone)


def _every_day(days: pl.DataFrame, zone: str | None, span: pl.DataFrame) -> pl.DataFrame:
    """Also the days with no row, between `first` and `last` of `span`: overall, or by DER."""
    ders = span if "der" in span.columns else days.select("der").unique().join(span, how="cross")
    every = ders.select("der", day=pl.int_ranges("first", q("last") + 1)).explode("day")
    every = every.join(days, on=DER_DAY, how="left").sort(DER_DAY)
    carried = (
        q("last_offset").forward_fill().fill_null(q("first_offset").backward_fill()).over("der")
    )
    return _with_periods(
        every.with_columns(q("first_offset", "last_offset").fill_null(carried)), zone
    )


def _with_periods(days: pl.DataFrame, zone: str | None) -> pl.DataFrame:
    days = clock.with_day_bounds(days, zone)
    return days.with_columns(period_hours=(q("day_end") - q("day_start")) / HOUR)


def _with_log(
    days: pl.DataFrame, log: pl.DataFrame | None, timeline: Timeline | None
) -> pl.DataFrame:
    """Add the day's hours in each state of the log, and its messages."""
    if log is None or timeline is None:
        zeros = {f"log_{name}": 0.0 for name in (*STATES, "expected", "unexpected", "excuse")}
        return days.with_columns(has_log=False, unmapped=pl.lit(None, pl.String), **zeros)
    windows = windows_of(days, q("day_start"), q("day_end"))
    days = days.with_columns(timeline.hours(s, windows).alias(f"log_{s}") for s in STATES)
    lately = windows_of(days, q("day_end") - LONGEST_EXCUSE_HOURS * HOUR, q("day_end"))
    days = days.with_columns(log_excuse=sum(timeline.hours(s, lately) for s in _EXCUSES))
    days = days.join(daily_messages(log), on=DER_DAY, how="left", maintain_order="left")
    return days.with_columns(q("log_expected", "log_unexpected").fill_null(0), has_log=True)


def _days_of_log(source: Source, log: pl.DataFrame) -> pl.DataFrame:
    """A log on its own gives hours and messages, and no energy."""
    assert source.events is not None
    zone = source.time.zone
    ends = log.drop_nulls("end").with_columns(start=(q("end") - 1).clip("start"))
    moments = pl.concat([log, clock.with_local_day(ends, zone)]).sort("der", "start")
    days = _calendar(moments, zone)
    days = _every_day(
        days, zone, days.group_by("der").agg(first=q("day").min(), last=q("day").max())
    )
    days = _with_log(days, log, Timeline.of(log, source.events, days, None))
    known = pl.sum_horizontal(f"log_{state}" for state in STATES if state != "unknown")
    ratings = {der: source.rating(der) for der in days["der"].unique()}
    return days.with_columns(
        foh="log_forced",
        sh=q("log_service") + q("log_curtailed"),
        ruh="log_resource",
        down_hours=_LOGGED_OUTAGE.round(6),
        eprrh=pl.when(q("log_curtailed") == 0).then(0.0),
        cexmsg=q("log_expected").cast(pl.Float64),
        cuxmsg=q("log_unexpected").cast(pl.Float64),
        coverage=(known / q("period_hours")).round(6),
        gap_hours=(q("period_hours") - known).round(6),
        rated_kw=q("der").replace_strict(ratings, default=None, return_dtype=pl.Float64),
    )


def _sums(intervals: pl.DataFrame, source: Source) -> pl.DataFrame:
    def hours(where: pl.Expr) -> pl.Expr:
        return q("hours") * where.fill_null(False)

    bad = q("glitch") | q("conflict")
    # A new meter starts at any figure.
    metered = pl.when((q("metered") <= q("ceiling")).fill_null(True)).then("metered")
    # A run that crosses midnight counts on the day that it begins.
    was_bad = clock.next_in_der(bad, -1) & (q("day") - q("day").shift() <= 1)
    added = {
        "sound_rows": q("power").is_not_null() & ~bad,
        "bad_runs": bad & ~was_bad.fill_null(False),
        "glitches": q("glitch"),
        "conflicts": q("conflict"),
        **{name: q(name) for name in ("rescaled", "restored", "late")},
        "unmetered_kwh": (q("power").clip(0) - metered.clip(0)) * q("hours"),
        "frozen_hours": hours(q("frozen")),
        "false_calm_hours": hours(q("false_calm")),
        "above_rating_hours": hours(q("power") > DOUBTFUL_OVER_RATING * q("rated_kw")),
        "ordered_hours": hours(q("limit") < q("rated_kw").fill_null(q("power") * 1.05)),
    }
    in_outage = pl.sum_horizontal(f"in_{state}" for state in OUTAGES)
    added |= {"outage_hours": q("hours") * in_outage, "lit_outage_hours": q("lit") * in_outage}
    irradiance = q("resource").clip(0) if source.der_type == "solar" else pl.lit(None, pl.Float64)
    reference = irradiance / RATED_IRRADIANCE * q("rated_kw") * q("hours")
    added["reference_kwh"] = pl.when(q("power").is_not_null()).then(reference)
    added["sensed_kwh"] = pl.when(irradiance.is_not_null()).then("gaag")
    intervals = intervals.with_columns(**added, stopped_at=_start_of_stop())
    # With no sensor or log, most of these are 0 throughout, which is quicker to see than to sum.
    summed = intervals[[*SUMMED, "due", "unexplained", *added]]
    zeros = [each.name for each in summed if each.dtype.is_float() and not (each != 0).any()]
    return per_day(
        intervals,
        q(summed.drop(zeros).columns).sum(),
        q("step", "rated_kw", "skipped").first(),
        q("stopped_at").min(),
        rows=pl.len(),
        readings=q("power").count(),
        has_expected=q("due").count() > 0,
        has_resource=q("has_resource").count() > 0,
        peak_kw=q("power").max(),
        peers=q("peers").max(),
    ).with_columns(**dict.fromkeys(zeros, 0.0))


def _start_of_stop() -> pl.Expr:
    """The local hour, in each interval of a forced outage that has begun on the same day."""
    has_run = pl.when("generating").then(DAY_RUN).forward_fill() == DAY_RUN
    is_logged = (q("in_forced") > 0) & (clock.next_in_der(q("in_forced"), -1) == 0)
    hour = (q("start") + q("offset")) % DAY / HOUR
    return (
        pl.when(is_logged)
        .then(hour + q("hours") * (1 - q("in_forced")))
        .when(has_run & (q("unexplained") > 0))
        .then(hour)
    )


def _with_quantities(days: pl.DataFrame, source: Source) -> pl.DataFrame:
    """From the sums, leaving null what the day's data does not determine."""
    has_output = (q("readings") > 0) | (q("bridged_kwh") > 0)
    timed = (q("readings") > 0) & (q("step") <= LONGEST_TIMED_STEP)
    stops_known = timed & q("has_resource")
    down_all_day = q("log_forced") >= q("period_hours")
    # With no sensor, a log can still tell a forced outage from a calm.
    foh = (
        pl.when(stops_known)
        .then(q("log_forced") + q("unexplained"))
        .when(q("log_forced") > 0)
        .then("log_forced")
    )
    days = days.with_columns(
        foh=foh,
        sh=pl.when(timed).then("sh").when(down_all_day).then(0.0),
        ruh=pl.when(stops_known).then("ruh").when(down_all_day).then(0.0),
        gaag=pl.when(has_output).then(q("gaag") + q("bridged_kwh")),
        eg=pl.when("has_expected").then((q("eg") + q("bridged_kwh")).clip(0)),
    )

    def loss(name: str, hours: pl.Expr, known: pl.Expr) -> pl.Expr:
        return pl.when(known).then(name).when(has_output & (hours == 0)).then(0.0)

    # Loggers that run a few seconds late must not make a day longer than it is.
    excess = (pl.sum_horizontal("sh", "foh", "ruh") / q("period_hours")).clip(1)
    is_short = ~q("has_expected") | (q("eg") < 0.9 * q("due"))
    long_excused = (q("log_excuse") >= 0.9 * LONGEST_EXCUSE_HOURS) & is_short.fill_null(True)
    rows_are_the_log = source.events is not None and source.events.files is None
    excused_hours = pl.sum_horizontal(f"log_{state}" for state in EXCUSED)
    ordered_hours = q("log_curtailed") + q("ordered_hours")
    # Of a logged outage with no rows, no more lies in daylight than the rows leave uncovered.
    unread_outage = (_LOGGED_OUTAGE - q("outage_hours").fill_null(0)).clip(0, q("gap_hours"))
    down = pl.sum_horizontal("lit_outage_hours", unread_outage, pl.when(timed).then("unexplained"))
    # The output that the sensor missed is taken to have been like the rest.
    unsensed = pl.when(q("sensed_kwh") > 0).then(q("gaag") / q("sensed_kwh")).when(gaag=0).then(1)
    return days.with_columns(
        q("sh", "foh", "ruh") / excess,
        external_kwh=loss("external_kwh", excused_hours, q("has_expected")),
        curtailed_kwh=loss("curtailed_kwh", ordered_hours, q("has_expected")),
        stopped_at=pl.when(timed).then("stopped_at"),
        down_hours=pl.when(timed | (down > 0)).then(down / excess),
        reference_kwh=pl.when(q("reference_kwh") > 0).then(q("reference_kwh") * unsensed),
        pug=loss("pug", q("log_planned"), q("has_expected")),
        mug=loss("mug", q("log_maintenance"), q("has_expected")),
        fug=loss("fug", q("foh"), q("has_expected") & timed),
        eprrh=loss("eprrh", ordered_hours, q("has_expected")) / excess,
        cexmsg=q("sound_rows").fill_null(0.0) + (0 if rows_are_the_log else q("log_expected")),
        cuxmsg=q("bad_runs").fill_null(0.0) + q("log_unexpected"),
        long_excused=long_excused,
        # What is excused for so long may be an outage, just as a gap may.
        gap_kwh=q("gap_kwh") + pl.when(long_excused).then(q("due") - q("eg")).fill_null(0).clip(0),
        low_resource=q("eg") < (LOW_RESOURCE * 24 * q("size")).fill_null(1e-9),
    )
