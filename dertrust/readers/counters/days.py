"""A record for each folded day of a counter, in the light of its DER's earlier days."""

from collections.abc import Mapping
from datetime import date, timedelta

import polars as pl

from dertrust.core.doubts import Doubt, first_doubt
from dertrust.core.periods import IS_DATED, LAST_DAY
from dertrust.readers.counters.folding import dusk, folded
from dertrust.readers.counters.snapshots import IS_IDENTIFIED, counter_day
from dertrust.readers.counters.units import UNIT_NAMES, with_scales

HISTORY_SCHEMA = pl.Schema({"der_id": pl.String(), "day": pl.Date(), "kwh": pl.Float64()})
# What `as_history` needs of a row.
HISTORY_COLUMNS = ["der_id", "period_start", "period_end", "period_hours", "gaag"]
# A DER that states no times is on a schedule once it has sent as much on two days just before.
_SCHEDULE_DAYS, _USUAL_READINGS = timedelta(4), 0.8
# A small whole number may well come up on several days running.
_COARSE, _COARSE_REPEATS = 100, 4
_NO_UNIT = "its counter is written with no unit, and neither a rating nor its earlier days show one"
_GAAG_ABSTAINED = r'"gaag": ?"(?:[^"\\]|\\.)*"'

q = pl.col


def as_history(rows: pl.DataFrame) -> pl.DataFrame:
    """The kWh a day that judged rows show, from which their DERs' size is told."""
    days = (q("period_hours") / 24).fill_null(1.0).clip(1)
    return rows.select("der_id", day=LAST_DAY, kwh=q("gaag") / days).drop_nulls()


def remembered_from(month: date) -> date:
    """The first day that bears on those of the month which begins on `month`."""
    return month.replace(year=max(month.year - 1, 1))


def counter_records(
    snapshots: pl.DataFrame, history: pl.DataFrame, ratings: Mapping[str, float]
) -> pl.DataFrame:
    """The days' records for a call with no store, in the order of each day's first snapshot."""
    snapshots = snapshots.with_columns(key=counter_day(q("source")))
    days = folded(snapshots).with_columns(day=q("period_start").dt.date())
    # An undated snapshot is taken for the latest.
    latest = pl.concat([days["day"], history["day"]]).max() or date.min
    days = days.with_columns(q("day").fill_null(latest))
    months = days["day"].dt.month_start().unique()
    # Only a month with a figure that lacks its unit has the columns that settle one.
    records = pl.concat(
        (month_of_records(days, history, ratings, m) for m in months), how="diagonal"
    )
    return snapshots.select(q("key").unique(maintain_order=True)).join(
        records, "key", maintain_order="left"
    )


def month_of_records(
    days: pl.DataFrame, history: pl.DataFrame, ratings: Mapping[str, float], month: date
) -> pl.DataFrame:
    """The records of the month that begins on `month`, from folded `days` that have a `day`."""
    bears = (q("day") >= remembered_from(month)) & (q("day").dt.month_start() <= month)
    listed_kw = q("der_id").replace_strict(ratings, default=None, return_dtype=pl.Float64)
    days = days.filter(bears).sort("day", "key").with_columns(listed_kw=listed_kw)
    days = _with_habits(with_scales(days, history.filter(bears))).filter(q("day") >= month)
    doubts = _doubts()
    has_own = doubts["doubt_code"].is_not_null()
    return days.with_columns(
        *(pl.when(has_own).then(each).otherwise(name).alias(name) for name, each in doubts.items()),
        gaag=(q("total") * q("scale")).round(6),
        bare_figure=pl.when(q("bare_figure").is_not_null()).then("total"),
        rated_kw=pl.coalesce("listed_kw", "rated_kw"),
        abstained=_abstained(),
        notes=_notes(),
    )


def _with_habits(days: pl.DataFrame) -> pl.DataFrame:
    def of_der(value: pl.Expr) -> pl.Expr:
        return (IS_IDENTIFIED & value.over("der_id", IS_DATED)).fill_null(False)

    readings, shown, hour = q("readings"), q("last_shown"), q("read_at")
    usual = pl.min_horizontal(readings.shift(1), readings.shift(2))
    is_scheduled = hour.is_null() & hour.shift(1).is_null() & hour.shift(2).is_null()
    is_scheduled &= (q("day").diff(2) <= _SCHEDULE_DAYS) & (readings >= _USUAL_READINGS * usual)
    # A 0 at night is a dead day only on a counter that is known to keep its total so late.
    kept_until = pl.when(q("total") > 0).then(hour).forward_fill()
    is_dead = (q("total") == 0) & (hour >= q("dusk")) & (kept_until >= hour - 1)
    is_coarse = (shown < _COARSE) & (shown % 1 == 0)
    stays = pl.all_horizontal(shown == shown.shift(n + 1) for n in range(_COARSE_REPEATS))
    is_frozen = pl.when(is_coarse).then(stays).otherwise(shown == shown.shift())
    return (
        days.with_columns(dusk=dusk())
        .with_columns(
            by_schedule=of_der(is_scheduled) & ~q("is_whole") & ~q("has_gap"),
            is_frozen=of_der(is_frozen) & ~q("moved") & ~q("is_stale"),
            is_dead=of_der(is_dead),
        )
        .with_columns(is_whole=q("is_whole") | q("by_schedule") | q("is_dead"))
    )


def _clock() -> pl.Expr:
    minutes = (60 * q("read_at")).round().cast(pl.Int64)
    parts = (each.cast(pl.String).str.zfill(2) for each in (minutes // 60, minutes % 60))
    return pl.concat_str(parts, separator=":")


def _doubts() -> dict[str, pl.Expr]:
    unfinished = (
        pl.when("has_gap")
        .then(pl.lit("its counter fell during the day, so some output may be missing"))
        .when(q("read_at").is_null())
        .then(pl.lit("its counter was read at an unknown hour, so the day may not have been over"))
        .when(q("total") == 0, q("read_at") >= q("dusk"))
        .then(pl.format("its counter showed 0 at {}, as it may also do in its sleep", _clock()))
        .otherwise(pl.format("its counter was read at {}, before the day was over", _clock()))
    )
    erratic = "its counter keeps falling, as if two DERs shared this name"
    frozen = "its counter still shows the total of the day before"
    unknown = "its counter has no unit, which a `rated_kw` in the fleet file may settle"
    return first_doubt(
        (
            (Doubt.BAD_READINGS, pl.when("is_erratic").then(pl.lit(erratic))),
            (Doubt.PART_OF_DAY, pl.when(~q("is_whole")).then(unfinished)),
            (Doubt.BAD_READINGS, pl.when("is_frozen").then(pl.lit(frozen))),
            (Doubt.UNKNOWN_UNIT, pl.when(q("scale").is_null()).then(pl.lit(unknown))),
        )
    )


def _is_rescaled() -> pl.Expr:
    return (q("bare_figure") > 0) & q("scale").ne_missing(q("as_read"))


def _abstained() -> pl.Expr:
    """What the reader said of a figure with no unit gives way to what is now known."""
    others = q("abstained").str.replace(f",? ?{_GAAG_ABSTAINED}", "").str.strip_chars("{}, ")
    own = pl.when(q("scale").is_null()).then(pl.lit(f'"gaag":"{_NO_UNIT}"'))
    members = pl.concat_str(own, others.replace("", None), separator=",", ignore_nulls=True)
    anew = pl.when(members != "").then("{" + members + "}")
    is_answered = _is_rescaled() | (q("bare_figure") == 0)
    return pl.when(is_answered).then(anew).otherwise("abstained")


def _notes() -> pl.Expr:
    unit = q("scale").replace_strict(UNIT_NAMES, default=None, return_dtype=pl.String)
    basis = pl.when(q("listed_kw").is_null()).then(pl.lit("")).otherwise(pl.lit("rating and "))
    of_unit = "Its counter has no unit, and is taken to be in {}, going by the DER's {}history."
    notes = (
        (q("readings") > 1, pl.format("From {} readings of its day counter.", "readings")),
        (_is_rescaled(), pl.format(of_unit, unit, basis)),
        ("was_reset", pl.lit("The counter was reset, and what it had shown before is added.")),
        ("is_stale", pl.lit("The counter only kept the total of an earlier day.")),
        ("by_schedule", pl.lit("No hour is stated, so its usual last reading stands for the day.")),
    )
    # The reader's note may name a unit that has now been ruled out.
    read = pl.when(~(_is_rescaled() & q("as_read").is_not_null()).fill_null(False)).then("notes")
    said = (pl.when(applies).then(note) for applies, note in notes)
    return pl.concat_str(read, *said, separator=" ", ignore_nulls=True).replace("", None)
