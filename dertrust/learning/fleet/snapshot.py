"""Takes a history out of a store."""

from collections.abc import Iterator

import polars as pl

from dertrust.core.periods import IS_DATED
from dertrust.expectation.neighbours import SEARCHED
from dertrust.incidents.annotations import STRETCH_SCHEMA
from dertrust.learning.fleet.history import as_history
from dertrust.pipeline.fleet_memory import remembered_fleet
from dertrust.pipeline.storing.learned import records_as_read, stretches_of
from dertrust.store import Store

q = pl.col


def monthly_records(store: Store, months: int) -> Iterator[tuple[int, str, pl.DataFrame]]:
    """The last `months` of a store, by group and month. A group has DERs of like names, as many
    as scoring seeks neighbours among, so that no fleet is too large for memory."""
    last = store.last_day()
    if last is None:
        return
    first = pl.select(pl.lit(last).dt.month_start().dt.offset_by(f"-{months - 1}mo")).item()
    is_known = IS_DATED & q("der_id").is_not_null()
    names = store.rows(first, last, ["der_id"], is_known).unique().sort("der_id")
    groups = names.with_columns(
        group=pl.int_range(pl.len()) * (len(names) // SEARCHED + 1) // pl.len()
    )
    for month in sorted(store.months([(first, last)])):
        shown = store.scores.read([month], where=is_known & (q("day") <= last))
        records = as_history(records_as_read(store, shown)).join(groups, on="der_id")
        for (group,), part in records.group_by("group"):
            yield group, month, part.drop("group").sort("day", "key")


def annotated_stretches(store: Store) -> pl.DataFrame:
    """Those in force, without the operators' notes."""
    stretches = stretches_of(store, remembered_fleet(store)).with_columns(note=pl.lit(""))
    return stretches.select(*STRETCH_SCHEMA).sort("der_id", "start")
