"""Keeps the snapshots of day counters, and the records that they give.

A day is folded again from all its snapshots whenever one arrives, so their order does not matter.
Its record also rests on its DER's earlier days, so records are made once a run has stored all else.
"""

from collections.abc import Collection
from datetime import date

import polars as pl

from dertrust.core.periods import IS_DATED
from dertrust.core.records import ROW_SCHEMA
from dertrust.pipeline.scorer import Scorer
from dertrust.pipeline.storing.arrival import Run
from dertrust.pipeline.storing.settling import Withdrawal, store_accounts
from dertrust.readers.counters.days import (
    HISTORY_COLUMNS,
    HISTORY_SCHEMA,
    as_history,
    month_of_records,
    remembered_from,
)
from dertrust.readers.counters.folding import folded
from dertrust.readers.counters.snapshots import counter_day
from dertrust.store import Store
from dertrust.store.ledger import digest
from dertrust.store.schema import COUNTER

_DUE = "count_from"

q = pl.col

_IS_COUNTER = q("kind") == COUNTER


def with_keys(snapshots: pl.DataFrame) -> pl.DataFrame:
    """They have their file's `path`, `origin` and `received`, and get a `key` and a `day`."""
    file = pl.when(IS_DATED).then("path").otherwise("origin")
    of_file = pl.from_epoch(q("received").cast(pl.Int64))
    keyed = snapshots.with_columns(
        key=counter_day(file), day=pl.coalesce("period_start", of_file).dt.date()
    )
    digests = {name: digest(f"{COUNTER}\n{name}") for name in keyed["key"].unique()}
    return keyed.with_columns(q("key").replace(digests))


def store_snapshots(
    store: Store, new: pl.DataFrame, void: Collection[str], days: Collection[str]
) -> None:
    """Adds `new`, in place of the snapshots on `days` whose origin is `void` or one of theirs."""
    is_old = q("origin").is_in([*void, *new["origin"].unique()])
    with store.journal.transaction():
        old = store.snapshots.read(days, ["key", "day"], is_old)
        touched = pl.concat([old, new.select("key", "day")]).unique()
        if touched.height:
            kept = store.snapshots.find(store.snapshots.keys_of(touched)).filter(~is_old)
            _replace(store, pl.concat([kept, new.select(kept.columns)]), touched)


def days_with_snapshots(store: Store, ranges: Collection[tuple[date, date]]) -> set[str]:
    stored = store.snapshots.partitions()
    bounds = {(str(first), str(last)) for first, last in ranges}
    return {day for day in stored if any(first <= day <= last for first, last in bounds)}


def rename_snapshots(store: Store, scorer: Scorer, first: date, last: date) -> None:
    """A new alias or site may join two DERs' days, or part them."""
    for day in sorted(days_with_snapshots(store, [(first, last)])):
        with store.journal.transaction():
            old = store.snapshots.read([day])
            new = with_keys(scorer.identified(old, again=True))
            if old.height:
                _replace(store, new, pl.concat([old, new]).select("key", "day").unique())


def _replace(store: Store, snapshots: pl.DataFrame, touched: pl.DataFrame) -> None:
    store.snapshots.replace(snapshots, store.snapshots.keys_of(touched))
    store.counters.replace(folded(snapshots), store.counters.keys_of(touched))
    facts = store.journal.manifest.facts
    facts[_DUE] = min(str(touched["day"].min()), facts.get(_DUE) or str(date.max))


def count_days(store: Store, scorer: Scorer, run: Run) -> None:
    """Does whatever is due, a month to a commit. An interrupted call is finished by the next."""
    while store.facts.get(_DUE):
        with store.journal.transaction() as manifest:
            if due := manifest.facts.get(_DUE):
                _count_a_month(store, scorer, run, date.fromisoformat(due))
                later = (month for month in store.counters.partitions() if month > due[:7])
                manifest.facts[_DUE] = min((f"{month}-01" for month in later), default=None)


def stored_days(store: Store, keys: pl.DataFrame) -> pl.DataFrame:
    """The rows that `scores/` shows for those of its `keys`, in their order."""
    keys = keys.unique(maintain_order=True)
    return keys.join(store.scores.find(keys), "key", maintain_order="left").select(*ROW_SCHEMA)


def _count_a_month(store: Store, scorer: Scorer, run: Run, due: date) -> None:
    month = due.replace(day=1)
    start, end = remembered_from(month), pl.select(pl.lit(month).dt.month_end()).item()
    months = [m for m in store.counters.partitions() if str(start)[:7] <= m <= str(end)[:7]]
    days, history = store.counters.read(months), HISTORY_SCHEMA.to_frame()
    if (bare := days.filter(q("day") >= due, q("bare_figure") > 0)["der_id"]).count():
        is_theirs = q("der_id").is_in(bare.drop_nulls().implode()) & ~_IS_COUNTER
        history = as_history(store.rows(start, end, HISTORY_COLUMNS, is_theirs))
    records = month_of_records(days, history, scorer.ratings, month).filter(q("day") >= due)
    accounts = scorer.score_records(records, again=True).with_columns(
        *records.select("key", "day", "place", "modified", "received", "misdated", "arrived"),
        kind=pl.lit(COUNTER),
        origin=pl.lit(COUNTER),
    )
    is_old = _IS_COUNTER & q("day").is_between(due, end)
    store_accounts(
        store, accounts, scorer.fleet, run, Withdrawal(store.months([(due, end)]), is_old)
    )
