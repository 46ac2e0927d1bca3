"""The rows of all a channel's files become one series: in order, with each interval once."""

from itertools import pairwise

import polars as pl

from dertrust.core.periods import DAY, HOUR
from dertrust.core.records import SAME_FIGURE
from dertrust.readers.telemetry import clock
from dertrust.readers.telemetry.by_day import with_day_columns
from dertrust.readers.telemetry.frames import SERIES, declared, refuse_if
from dertrust.readers.telemetry.load.channels import Channel
from dertrust.readers.telemetry.overlap import on_axis

LONGEST_STEP = 25 * HOUR


def as_series(rows: pl.DataFrame, channel: Channel, zone: str | None) -> pl.DataFrame:
    names = list(channel.signals)
    rows = _with_skipped_hour_placed(_with_instants(rows, channel, names), channel)
    skipped = rows.filter(pl.col("start").is_null() & pl.coalesce(names).is_not_null())
    skipped = skipped.group_by("der", day=pl.col("wall") // DAY).agg(skipped=pl.len())
    rows = rows.drop_nulls("start").select("der", "start", "offset", "glitch", *names)
    rows = _without_duplicates(rows.sort(on_axis(pl.col("start")), maintain_order=True), names)
    rows = clock.with_steps(clock.with_local_day(rows, zone), channel.time)
    lone = "one row does not show how long it lasts; set time.interval_minutes"
    refuse_if(rows, pl.col("step").has_nulls(), names[0], lone)
    sparse = (
        "its rows are more than a day apart, so it gives no daily figures; "
        "if the rows between are missing, set time.interval_minutes"
    )
    refuse_if(rows, (pl.col("step") > LONGEST_STEP).all(), names[0], sparse)
    rows = clock.with_intervals(_without_strays(rows), channel.time, zone)
    return declared(with_day_columns(rows, skipped), SERIES, *names)


def _with_instants(rows: pl.DataFrame, channel: Channel, names: list[str]) -> pl.DataFrame:
    """Where the clock repeats an hour and no offset is written, the order of the rows decides."""

    def instant(second_pass: pl.Expr) -> pl.Expr:
        return clock.instant(pl.col("wall"), pl.col("offset"), channel.time, second_pass)

    def zoned(wall: pl.Expr, second_pass: bool) -> pl.Expr:
        return clock.instant(wall, pl.lit(None, pl.Int64), channel.time, pl.lit(second_pass))

    if not rows["offset"].has_nulls():
        return rows.with_columns(start=pl.col("wall") - pl.col("offset"))
    zone_ahead = clock.by_quarter_hour(rows["wall"], lambda wall: wall - zoned(wall, False))
    rows = rows.with_columns(start=pl.col("wall") - pl.col("offset").fill_null(zone_ahead))
    twice = rows["offset"].is_null() & clock.by_quarter_hour(
        rows["wall"], lambda wall: zoned(wall, False).ne_missing(zoned(wall, True))
    )
    if not twice.any():
        return rows
    same_time = ("der", "wall")
    values = pl.struct(names)
    if "counter" in names:
        differs = pl.col("counter") > pl.col("counter").min().over(same_time)
    else:
        differs = values.ne_missing(values.first().over(same_time))
    # Equal rows are the two passes if one table holds both, and a copy if two tables do.
    again_in_table = pl.int_range(pl.len()).over(*same_time, "part") > 0
    repeated = rows.filter(twice).with_columns(differs=differs.fill_null(False))
    second_pass = pl.col("differs") | (again_in_table & ~pl.col("differs").any().over(same_time))
    repeated = repeated.with_columns(start=instant(second_pass)).drop("differs")
    return pl.concat([rows.filter(~twice), repeated])


def _with_skipped_hour_placed(rows: pl.DataFrame, channel: Channel) -> pl.DataFrame:
    """A logger that goes to summer time an hour early or late leaves that hour empty instead."""
    start = pl.col("start")
    for shift in (-HOUR, HOUR) if rows["start"].has_nulls() else ():
        moved = clock.instant(pl.col("wall") + shift, pl.col("offset"), channel.time, pl.lit(False))
        skipped = rows.filter(start.is_null())
        hours = skipped.select(moved // HOUR).to_series().implode()
        taken = rows.filter((start // HOUR).is_in(hours)).select(on_axis(start) // HOUR)
        is_free = ~(on_axis(moved) // HOUR).is_in(taken.to_series().implode())
        placed = skipped.select(pl.when(is_free).then(moved)).to_series()
        rows = rows.with_columns(rows["start"].scatter(rows["start"].is_null().arg_true(), placed))
    return rows


def _without_strays(rows: pl.DataFrame) -> pl.DataFrame:
    """A lone row off the grid is a second account of the interval that it falls in."""
    at = [on_axis(pl.col("start")).shift(n) for n in (2, 1, -1, -2)]
    on_grid = (later - earlier == pl.col("step") for earlier, later in pairwise(at))
    stray = rows.select(pl.all_horizontal(on_grid).fill_null(False)).to_series()
    if not stray.any():
        return rows
    return rows.with_columns(pl.col("conflict") | stray.shift(-1, fill_value=False)).filter(~stray)


def _without_duplicates(rows: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """Of the rows for one interval, the first with a reading is kept."""
    start = pl.col("start")
    is_repeat = rows.select((clock.next_in_der(start, -1) == start).fill_null(False)).to_series()
    kept = rows.filter(~is_repeat).with_columns(conflict=False)
    if not is_repeat.any():
        return kept
    # A copy saved by a spreadsheet may be rounded.
    conflict = pl.any_horizontal(
        pl.col(name).max() - pl.col(name).min() > SAME_FIGURE * pl.col(name).abs().max()
        for name in names
    )
    merged = (
        rows.with_columns(position=(~is_repeat).cum_sum() - 1)
        .filter(is_repeat | is_repeat.shift(-1, fill_value=False))
        .group_by("position")
        .agg(
            pl.col(names).drop_nulls().first(),
            pl.col("glitch").any(),
            conflict=conflict.fill_null(False),
        )
        .sort("position")
    )
    positions = merged.drop_in_place("position")
    return kept.with_columns(kept[values.name].scatter(positions, values) for values in merged)
