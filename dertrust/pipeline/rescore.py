"""Scores stored days anew, after a change of model or fleet file."""

from dataclasses import dataclass, field
from datetime import date

import polars as pl

from dertrust.core.records import MEASURED_SCHEMA
from dertrust.files.finding import InputFile, Refusal, find_files
from dertrust.pipeline.annotating import rename_annotated
from dertrust.pipeline.fleet_memory import remember_fleet, with_remembered_fleet
from dertrust.pipeline.scorer import Scorer
from dertrust.pipeline.storing.arrival import Run
from dertrust.pipeline.storing.counters import count_days, rename_snapshots
from dertrust.pipeline.storing.documents import ROWS_A_COMMIT, store_documents
from dertrust.pipeline.storing.keys import FIRST_DAY, IS_IDENTIFIED, identified_keys
from dertrust.pipeline.storing.learned import learn_expectations
from dertrust.pipeline.storing.settling import (
    POSITION,
    Withdrawal,
    standing_accounts,
    store_accounts,
)
from dertrust.pipeline.storing.telemetry import TelemetryFeed
from dertrust.store import Store
from dertrust.store.ledger import DOCUMENTS
from dertrust.store.schema import COUNTER

q = pl.col


@dataclass
class Rescored:
    # Records that were read again, from their files or from the store's copies.
    read: int = 0
    # Accounts whose file is gone or has changed, and which were judged from their stored figures.
    judged: int = 0
    refusals: list[Refusal] = field(default_factory=list)


def rescore(store: Store, scorer: Scorer, first: date, last: date) -> Rescored:
    """Every record whose period overlaps the range. An interrupted call is finished by the next."""
    store.check()
    scorer = with_remembered_fleet(store, scorer)
    remember_fleet(store, scorer.fleet)
    rename_annotated(store, scorer.fleet)
    run, outcome = Run(again=True), Rescored()
    scope = (q("day") >= first) & FIRST_DAY.le(last)
    files = _unchanged_files(store, first, last)
    for batch in store_documents(store, scorer, files, run, scope):
        outcome.refusals += batch.refusals
    entries = store.ledger.entries(DOCUMENTS, files)
    fresh = [entry.origin for entry in entries if entry and not entry.causes]
    for source in scorer.fleet.sources if scorer.fleet else ():
        feed = TelemetryFeed(store, scorer, source, run)
        refusals = feed.recompute((first, last))
        outcome.refusals += refusals
        fresh += [] if refusals else [feed.origin]
    rename_snapshots(store, scorer, first, last)
    count_days(store, scorer, run)
    fresh.append(COUNTER)

    is_fresh = q("origin").is_in(pl.Series(fresh, dtype=pl.String).implode())
    for month in store.months([(first, date.max)]):
        outcome.read += store.scores.read([month], ["day"], scope & is_fresh).height
        for old in standing_accounts(store, {month}, scope & ~is_fresh).iter_slices(ROWS_A_COMMIT):
            outcome.judged += old.height
            _judge_again(store, scorer, old, month, run)
    learn_expectations(store, scorer, run.name)
    return outcome


def _unchanged_files(store: Store, first: date, last: date) -> list[InputFile]:
    """The logs and tables with records in the range that are still as they were read."""
    overlaps = (q("feed") == DOCUMENTS) & (q("first") <= last) & (q("last") >= first)
    known = store.ledger.table.read(columns=["path", "received"], where=overlaps)
    files, _ = find_files(map(store.paths.current, known.sort("received", "path")["path"]))
    changed = {file.source for file in store.ledger.unread(DOCUMENTS, files)}
    return [file for file in files if file.source not in changed]


def _judge_again(store: Store, scorer: Scorer, old: pl.DataFrame, month: str, run: Run) -> None:
    rows = scorer.score_records(old, again=True).hstack(old.drop(*MEASURED_SCHEMA))
    # A new alias or site gives a record a new key.
    key = pl.when(IS_IDENTIFIED).then(pl.lit(identified_keys(rows))).otherwise("key")
    is_old = POSITION.is_in(old.select(POSITION).to_series().implode())
    store_accounts(
        store, rows.with_columns(key=key), scorer.fleet, run, Withdrawal({month}, is_old)
    )
