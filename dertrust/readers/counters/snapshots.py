"""Which records are snapshots of a day counter, and which of those are of one DER and day."""

import polars as pl

from dertrust.core.counters import SNAPSHOT_SCHEMA
from dertrust.core.periods import IS_DATED
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.parsing import dates

# A record with more quantities than this is a report, though it may speak of `today`.
_MOST_QUANTITIES = 3
# As in inv1_2026-06-01T20-30.json. A time in UTC says nothing of the local hour.
_TIME_IN_NAME = (
    rf"(?:{dates.DAY}|{dates.COMPACT_DAY})[T_ -]?(?<hour>[01]\d|2[0-3])[-_.:h]?(?<minute>[0-5]\d)"
    r"(?:[-_.:]?[0-5]\d)?(?:\.[A-Za-z]\w*)*$"
)
_NO_SNAPSHOTS = SNAPSHOT_SCHEMA.to_frame()

q = pl.col

IS_IDENTIFIED = q("der_id").is_not_null() & IS_DATED


def without_snapshots(records: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """The other records, and the snapshots."""
    if not records["running"].any():
        return records, _NO_SNAPSHOTS
    is_brief = pl.sum_horizontal(q(*QUANTITY_NAMES).is_not_null()) <= _MOST_QUANTITIES
    records = records.with_columns(running=pl.when("running").then(is_brief).otherwise("running"))
    snapshots = records.filter("running").match_to_schema(
        SNAPSHOT_SCHEMA, missing_columns="insert", extra_columns="ignore"
    )
    time = pl.coalesce("part", "source").str.extract_groups(_TIME_IN_NAME).struct
    by_name = time["hour"].cast(pl.Float64) + time["minute"].cast(pl.Float64) / 60
    is_only = pl.len().over("source", "part", "der_id") == 1
    snapshots = snapshots.with_columns(
        number=pl.int_range(pl.len()).over("source", "part", "row"),
        read_at=pl.coalesce("read_at", pl.when(is_only).then(by_name)),
    )
    return records.filter(q("running").ne_missing(True)), snapshots


def counter_day(file: pl.Expr) -> pl.Expr:
    """Equal for the snapshots that make one record. Where the DER or the day is unknown, only
    those of one `file` do."""
    place = (file, q("part"), pl.when("stands_alone").then("row"))
    names = (
        *(q("der_id"), q("period_start").dt.date()),
        *(pl.when(~IS_IDENTIFIED).then(each) for each in place),
    )
    return pl.concat_str((each.cast(pl.String).fill_null("") for each in names), separator="\n")
