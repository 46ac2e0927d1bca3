"""What an operator has said of a stretch of time, and which records that bears on."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime, timedelta
from enum import StrEnum, auto

import polars as pl

from dertrust.core.escaping import ESCAPES
from dertrust.core.periods import ENDS, MOMENT, from_iso


class Cause(StrEnum):
    FORCED = auto()
    PLANNED = auto()
    MAINTENANCE = auto()
    EXTERNAL = auto()
    CURTAILED = auto()
    METER = auto()
    ACCEPTED = auto()


# The column of a record in which each cause books a loss.
BOOKED_AS = {
    Cause.FORCED.value: "fug",
    Cause.PLANNED.value: "pug",
    Cause.MAINTENANCE.value: "mug",
    Cause.EXTERNAL.value: "external_kwh",
    Cause.CURTAILED.value: "curtailed_kwh",
}
IN_WORDS = {
    Cause.FORCED.value: "a forced outage",
    Cause.PLANNED.value: "planned work",
    Cause.MAINTENANCE.value: "maintenance",
    Cause.EXTERNAL.value: "a loss from an outside cause",
    Cause.CURTAILED.value: "curtailment",
    Cause.METER.value: "a fault of the meter",
    Cause.ACCEPTED.value: "the new normal",
}
# The part of an annotation that no later one has overruled. A higher `rank` was made later.
STRETCH_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("der_id", "cause", "note"), pl.String()),
        "rank": pl.Int64(),
        **dict.fromkeys(("start", "end"), MOMENT),
    }
)
_LONGEST_QUOTE = 200

q = pl.col

IS_METER, IS_ACCEPTED = (q("cause") == cause.value for cause in (Cause.METER, Cause.ACCEPTED))
IS_WHOLE = (q("start") == q("opens")) & (q("end") == q("closes"))


def stretches_in_force(annotations: pl.DataFrame, aliases: Mapping[str, str]) -> pl.DataFrame:
    """The stretches that no later annotation overrules, so that no two of one DER overlap. Each
    is listed under all its DER's names, since a stored record keeps an old name until it is
    rescored."""
    in_force = annotations.with_row_index("rank").filter(q("withdrawn").is_null())
    in_force = in_force.select(*STRETCH_SCHEMA).with_columns(q("der_id").replace(aliases))
    taken: dict[str, list[tuple[datetime, datetime]]] = {}
    found, other_names = [], defaultdict(list)
    for alias, name in aliases.items():
        other_names[name].append(alias)
    for der_id, *said, start, end in in_force.reverse().iter_rows():
        spans = [(start, end)]
        for first, last in taken.setdefault(der_id, []):
            sides = ((a, min(b, first)) for a, b in spans), ((max(a, last), b) for a, b in spans)
            spans = [(a, b) for side in sides for a, b in side if a < b]
        taken[der_id].append((start, end))
        names = {der_id, *other_names[der_id]}
        found += [(name, *said, *span) for name in names for span in spans]
    return pl.DataFrame(found, STRETCH_SCHEMA, orient="row")


def pieces_of(rows: pl.DataFrame, stretches: pl.DataFrame) -> pl.DataFrame:
    """Each stretch, cut to each of the rows that it overlaps. `record` is the number of that row,
    whose period `opens` and `closes`."""
    start, end = (from_iso(q(name)) for name in ENDS)
    length = pl.duration(seconds=3600 * q("period_hours")).fill_null(timedelta(1))
    periods = rows.select("der_id", *ENDS, "period_hours").with_row_index("record")
    periods = periods.join(stretches, on="der_id", how="semi").select(
        "record",
        "der_id",
        opens=pl.coalesce(start, end - length),
        closes=pl.when(end > start).then(end).fill_null(start + length).fill_null(end),
    )
    return (
        periods.join(stretches, on="der_id")
        .filter(q("start") < q("closes"), q("end") > q("opens"))
        .with_columns(q("start", "end").clip("opens", "closes"))
        .sort("record", "start")
    )


def is_touched(rows: pl.DataFrame, stretches: pl.DataFrame) -> pl.Series:
    """The rows in a stretch, and those whose own `eg` a level that was accepted may lower."""
    touched = pl.repeat(False, rows.height, eager=True)
    if stretches.is_empty():
        return touched
    onwards = stretches.filter(IS_ACCEPTED).with_columns(end=datetime.max)
    after = pieces_of(rows, onwards)["record"]
    after = after.filter(rows["eg"].gather(after).is_not_null())
    return touched.scatter(pl.concat([pieces_of(rows, stretches)["record"], after]), True)


def with_causes(rows: pl.DataFrame, stretches: pl.DataFrame) -> pl.DataFrame:
    """Fills in `annotation`. Of several causes `meter` wins and `accepted` loses, so that least is
    learned from the record. Among the others, the latest annotation wins."""
    leading = pieces_of(rows, stretches).sort(IS_METER, ~IS_ACCEPTED, "rank")
    leading = leading.unique("record", keep="last")
    return rows.with_columns(by_row(leading, q("cause"), rows.height).alias("annotation"))


def sentences(pieces: pl.DataFrame, count: int) -> pl.Series:
    """What is added to the reason of each of `count` rows."""
    is_day = q("closes") - q("opens") <= timedelta(1)
    start, end = (
        pl.when(is_day).then(q(name).dt.strftime("%R")).otherwise(q(name).dt.strftime("%F %R"))
        for name in ("start", "end")
    )
    end = pl.when(is_day & (end == "00:00")).then(pl.lit("24:00")).otherwise(end)
    is_long = q("note").str.len_chars() > _LONGEST_QUOTE
    note = pl.when(is_long).then(q("note").str.head(_LONGEST_QUOTE) + "…").otherwise("note")
    sentence = pl.format(
        ' An operator has classed {} as {}: "{}".',
        pl.when(IS_WHOLE).then(pl.lit("this period")).otherwise(start + " to " + end),
        q("cause").replace_strict(IN_WORDS, return_dtype=pl.String),
        note.str.replace_many(ESCAPES),
    )
    said = pieces.with_columns(said=sentence).group_by("record").agg(q("said").str.join(""))
    return by_row(said, q("said"), count).fill_null("")


def by_row(figures: pl.DataFrame, value: pl.Expr, count: int) -> pl.Series:
    """`value` at each `record` among `count` rows, and null at the others."""
    numbers = pl.select(record=pl.int_range(count, dtype=pl.UInt32))
    return numbers.join(figures, "record", "left", maintain_order="left").select(value).to_series()
