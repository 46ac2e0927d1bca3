"""What a counter's snapshots of one day show by themselves: its total, and whether that is all.

Hours are local. A DER of unknown type is taken for an array, as nearly all with such a counter are.
"""

import math

import polars as pl

from dertrust.core.counters import FOLDED_SCHEMA

# Until an array wakes, its counter may show yesterday's total. By the first hour it has made
# little, and by the second it is awake even in winter.
EARLY, AWAKE = 8, 10.5
# Before this hour, a counter that stands still may only be waiting for the sun.
AFTERNOON = 15
# A turbine's day ends at midnight, give or take a clock in another zone.
WIND_EARLY, WIND_LATE = 3, 23
# A counter has stopped once it gains less than this share of its total in an hour.
SLOWEST_RISE = 0.04
# With no times, it has stopped once it repeats itself so often. Twice may be a duplicate.
LEAST_REPEATS = 3
# Little can have been made unseen between two readings that are this many hours apart.
CLOSE_HOURS = 1.5
# A smaller fall is two loggers' rounding. A reset falls further.
FALL, RESET = 0.9, 0.5

q = pl.col

_IS_WIND = q("der_type").eq_missing("wind")
_FIGURE, _HOUR = q("figure"), q("read_at")
_FILE_NAME = q("source").str.extract(r"([^/]*)$")


def dusk() -> pl.Expr:
    """The hour by which an array has made nearly all: 18:00 at an equinox and 19:30 at a solstice,
    since either solstice is summer somewhere."""
    season = ((q("period_start").dt.ordinal_day() - 80) * 2 * math.pi / 365).sin().abs()
    return pl.when(_IS_WIND).then(WIND_LATE).otherwise(18 + 1.5 * season.fill_null(1.0))


def folded(snapshots: pl.DataFrame) -> pl.DataFrame:
    """One row for each `key`, whatever the order of the snapshots. Other columns are kept."""
    readings = _in_order(snapshots)
    counted = _without_glitches(readings.filter(_FIGURE > 0))
    days = _of_all(readings).join(_of_counted(counted), on="key", how="left")
    days = days.with_columns(q("moved", "was_reset", "has_gap").fill_null(False))
    chosen = readings.drop("figure", "der_type", "stated_fault").join(
        days.with_columns(position=pl.coalesce("last_counted", "last_read")), ["key", "position"]
    )
    chosen = chosen.with_columns(is_stale=_is_stale().fill_null(False))
    return (
        chosen.with_columns(
            total=pl.when("is_stale").then(0.0).otherwise(pl.coalesce("total", "last_figure")),
            read_at=pl.when("is_stale").then("last_hour").otherwise(_HOUR),
        )
        .with_columns(is_whole=_is_whole().fill_null(False))
        .select(*dict.fromkeys((*FOLDED_SCHEMA, *snapshots.columns)))
    )


def _in_order(snapshots: pl.DataFrame) -> pl.DataFrame:
    """Each day's readings that can be set in one series, with their `position` in it."""

    def preferred(rows: pl.DataFrame, better: pl.Expr) -> pl.DataFrame:
        return rows.filter(better | ~better.any().over("key"))

    figure = pl.coalesce("bare_figure", "gaag")
    rows = snapshots.with_columns(figure=pl.when(figure.is_finite()).then(figure))
    rows = preferred(preferred(rows, (_FIGURE >= 0).fill_null(False)), _HOUR.is_not_null())
    # With no times, the order is that of the files' names, in which 9 comes before 10.
    name = _FILE_NAME + q("part").fill_null("")
    name = name.str.replace_all(r"\d+", "0" * 12 + "$0").str.replace_all(r"0*(\d{13})", "$1")
    by_file = ("modified", "row", "number")
    rows = rows.sort(
        "key", _HOUR, pl.when(_HOUR.is_not_null()).then(_FIGURE), name, *by_file, "source"
    )
    # Figures with a unit and without cannot be compared, so those like the latest count.
    is_bare = q("bare_figure").is_not_null()
    rows = preferred(rows, is_bare.eq_missing(is_bare.filter(_FIGURE > 0).last().over("key")))
    # Of two readings at one time the lower counts. A file that was moved says nothing new.
    in_file = pl.struct(name.alias("name"), *by_file, "figure")
    same = pl.struct("key", _HOUR, pl.when(_HOUR.is_null()).then(in_file).alias("file"))
    rows = rows.filter(same.hash().is_first_distinct()).with_row_index("position")
    step = _FIGURE.diff()
    is_newest_first = _HOUR.is_null() & ((step < 0).sum() > (step > 0).sum() + 1).over("key")
    position = q("position").cast(pl.Int64)
    return rows.with_columns(pl.when(is_newest_first).then(-position).otherwise(position)).sort(
        "key", "position"
    )


def _without_glitches(counted: pl.DataFrame) -> pl.DataFrame:
    """Drops each reading that dips below the one before or leaps far above the next, where those
    two show no fall between them."""
    before, after = (_FIGURE.shift(by).over("key") for by in (1, -1))
    is_glitch = (after >= before) & ((before > _FIGURE) | (after < FALL * _FIGURE))
    return counted.filter(~is_glitch.fill_null(False))


def _of_all(readings: pl.DataFrame) -> pl.DataFrame:
    has_ended = (_FIGURE > 0).cum_sum(reverse=True) == 0
    faults = q("stated_fault").filter(_HOUR.is_between(EARLY, 24 - EARLY).fill_null(True))
    return readings.group_by("key").agg(
        q("der_type").drop_nulls().last(),
        # A fault that has passed counts only if it took much of the day.
        stated_fault=pl.coalesce(
            q("stated_fault").last(),
            pl.when(4 * faults.count() >= faults.len()).then(faults.drop_nulls().last()),
        ),
        readings=pl.len(),
        last_read=q("position").last(),
        last_figure=_FIGURE.last(),
        last_hour=_HOUR.last(),
        # When it went back to 0 for good.
        zero_hour=_HOUR.filter(has_ended).first(),
        saw_midday=_HOUR.is_between(AWAKE, AFTERNOON + 1).any(),
        is_erratic=(FALL * _FIGURE.shift() > _FIGURE).sum()
        > pl.max_horizontal(2, (_FIGURE > 0).sum() / 5),
    )


def _of_counted(counted: pl.DataFrame) -> pl.DataFrame:
    """Each day's total and how it came about, from the readings above 0 only, since an inverter
    that sleeps or does not answer may show 0."""
    before, hour_before = q("before"), q("hour_before")
    counted = counted.with_columns(
        before=_FIGURE.shift().over("key"), hour_before=_HOUR.shift().over("key")
    )
    was_yesterdays = (before == _FIGURE.first()) & (_HOUR.first() < AWAKE).fill_null(True)
    was_yesterdays |= hour_before < pl.when(_IS_WIND).then(WIND_EARLY).otherwise(EARLY)
    fell = (FALL * before > _FIGURE) & ~was_yesterdays.over("key").fill_null(False)
    # With no times, what came before a fall may be of another day, and so is not added.
    is_reset = fell & (RESET * before > _FIGURE) & _HOUR.is_not_null()
    counted = counted.with_columns(
        is_reset=is_reset, hides=fell & ~(is_reset & (_HOUR - hour_before <= CLOSE_HOURS))
    )
    is_earlier = _HOUR.last() - 0.75 >= _HOUR
    gain, hours = (each.last() - each.filter(is_earlier).last() for each in (_FIGURE, _HOUR))
    return counted.group_by("key").agg(
        total=_FIGURE.last() + before.filter("is_reset").sum(),
        last_shown=_FIGURE.last(),
        last_counted=q("position").last(),
        first_hour=_HOUR.first(),
        moved=_FIGURE.n_unique() > 1,
        was_reset=q("is_reset").any(),
        has_gap=q("hides").any(),
        rise=gain / hours,
        repeats=(_FIGURE.last() == _FIGURE).sum(),
    )


def _is_stale() -> pl.Expr:
    """Whether it showed only one figure, which it already had before it could have made that."""
    is_early = q("first_hour") < pl.when(_IS_WIND).then(WIND_EARLY).otherwise(EARLY)
    was_cleared = (q("zero_hour") < AFTERNOON) & (q("first_hour") < AWAKE) & ~_IS_WIND
    return ~q("moved") & (was_cleared | (is_early & (q("last_hour") >= AFTERNOON)))


def _is_whole() -> pl.Expr:
    has_stopped = (_HOUR >= AFTERNOON) & q("rise").is_between(0, SLOWEST_RISE * q("total"))
    fell_asleep = (q("zero_hour") - _HOUR <= CLOSE_HOURS) & (q("last_hour") >= AFTERNOON)
    has_rested = q("moved") & ((q("repeats") >= LEAST_REPEATS) | (q("last_figure") == 0))
    return ~q("has_gap") & (
        pl.when(_HOUR.is_null())
        # A text that gives its own expectation gives it for the same hours as its output.
        .then(has_rested | q("eg").is_not_null())
        .when(_IS_WIND)
        .then(_HOUR >= WIND_LATE)
        .when(q("total") > 0)
        .then((dusk() <= _HOUR) | has_stopped | fell_asleep)
        .otherwise(q("saw_midday") & (_HOUR >= AFTERNOON))
    )
