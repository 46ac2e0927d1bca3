"""An event log's rows, each once, with its instants and what it means."""

import polars as pl

from dertrust.core.periods import HOUR
from dertrust.core.quantities import label_key
from dertrust.fleet.layout import Events, Time
from dertrust.fleet.source import EVERY_DER
from dertrust.fleet.states import CATEGORIES, OUTAGES
from dertrust.readers.telemetry import clock


def as_log(rows: pl.DataFrame, events: Events, time: Time, zone: str | None) -> pl.DataFrame:
    """Adds `start`, `end`, `day`, `state`, `starts` (the state that it begins) and `unmapped`."""
    rows = _with_instants(_for_each_der(rows), time)
    # Of rows with one timestamp the later holds, so a file with the newest on top is turned over.
    position = pl.int_range(pl.len()).over("file")
    newest_first = (pl.col("start").first() > pl.col("start").last()).over("file")
    rows = rows.with_columns(position=pl.when(newest_first).then(-position).otherwise(position))
    # An event that was open in one drop comes again in the next, with its end.
    same_event = ("der", "start", "code" if events.code else "category")
    log = (
        rows.with_columns(pl.col("end").drop_nulls().first().over(same_event))
        .unique(same_event, keep="first", maintain_order=True)
        .sort("der", "start", "position")
    )
    return _with_states(clock.with_local_day(log, zone), events)


def _for_each_der(rows: pl.DataFrame) -> pl.DataFrame:
    """An event that names no DER, such as a grid outage, befalls all of the site's."""
    names = rows["der"].dtype
    if not isinstance(names, pl.Enum) or EVERY_DER not in names.categories:
        return rows
    ders = names.categories.filter(names.categories != EVERY_DER).cast(names).to_frame("der")
    shared = rows.filter(pl.col("der") == EVERY_DER).drop("der").join(ders, how="cross")
    return pl.concat([rows.filter(pl.col("der") != EVERY_DER), shared], how="diagonal")


def _with_instants(rows: pl.DataFrame, time: Time) -> pl.DataFrame:
    def instant(prefix: str, second_pass: bool = False) -> pl.Expr:
        wall, offset = pl.col(f"{prefix}wall"), pl.col(f"{prefix}offset")
        # A time in the hour that the clock skipped was written before the clock was set.
        tries = (wall, wall + HOUR)
        return pl.coalesce(clock.instant(at, offset, time, pl.lit(second_pass)) for at in tries)

    start, end = pl.col("start"), pl.col("end")
    rows = rows.with_columns(start=instant(""), end=instant("end_"))
    in_order = pl.when(end < start).then(instant("end_", second_pass=True)).otherwise(end)
    return rows.with_columns(end=in_order.fill_null(start + pl.col("seconds")).clip(start))


def _with_states(log: pl.DataFrame, events: Events) -> pl.DataFrame:
    def meanings(column: str, known: dict[str, str]) -> pl.Expr:
        known = {_key(name): meaning for name, meaning in known.items()}
        written = {cell: known.get(_key(cell)) for cell in log[column].unique()}
        return pl.col(column).replace_strict(written, default=None, return_dtype=pl.String)

    mapped = pl.coalesce(
        meanings("code", dict(events.codes)),
        meanings("category", {**CATEGORIES, **events.categories}),
        pl.lit(events.otherwise, pl.String),
    )
    # Among state changes, a row with no meaning ends what was known. Among events it is a remark.
    fallback = "ignore" if events.starts or events.has_ends else "unknown"
    fallback = "unknown" if events.stops else fallback
    state = pl.when("counts").then(mapped.fill_null(fallback)).otherwise(pl.lit("ignore"))
    interrupted = pl.when(state.is_in(list(OUTAGES))).then(state).forward_fill().over("der")
    return log.with_columns(
        state=pl.when(state == "suspended").then(interrupted.fill_null("unknown")).otherwise(state),
        starts=meanings("code", dict(events.starts)),
        unmapped=pl.when("counts", mapped.is_null(), pl.col("category") != "").then("category"),
    )


def _key(cell: str) -> str:
    # The codes -1 and 1 differ, where the spellings of a category do not.
    return cell if cell.lstrip("-").replace(".", "").isdecimal() else label_key(cell)


def daily_messages(log: pl.DataFrame) -> pl.DataFrame:
    return log.group_by(clock.DER_DAY).agg(
        log_expected=(~pl.col("unexpected")).sum(),
        log_unexpected=pl.col("unexpected").sum(),
        unmapped=pl.col("unmapped").drop_nulls().first(),
    )
