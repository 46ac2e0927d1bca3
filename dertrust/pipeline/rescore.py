"""Scores a range of days anew, after a change of model or fleet file."""

from dataclasses import dataclass, field
from datetime import date

import polars as pl

from dertrust.core.records import ROW_SCHEMA
from dertrust.files.finding import InputFile, Refusal, find_files
from dertrust.pipeline.arrival import Run
from dertrust.pipeline.documents import store_documents
from dertrust.pipeline.scorer import Scorer
from dertrust.pipeline.telemetry import TelemetryFeed
from dertrust.store.copies import Copies
from dertrust.store.keys import (
    FIRST_DAY,
    IS_IDENTIFIED,
    UNDATED,
    identified_keys,
    months_between,
)
from dertrust.store.ledger import DOCUMENTS
from dertrust.store.store import Store
from dertrust.store.table import Sweep


@dataclass
class Rescored:
    # Records that were read again, from their files or from the store's copies.
    read: int = 0
    # Records whose file is gone or has changed, and which were judged from their stored figures.
    judged: int = 0
    refusals: list[Refusal] = field(default_factory=list)


def rescore(store: Store, scorer: Scorer, first: date, last: date) -> Rescored:
    """Every record whose period overlaps the range. An interrupted call is finished by the next."""
    run, outcome = Run(again=True), Rescored()
    scope = (pl.col("day") >= first) & (FIRST_DAY.le(last))
    files = _unchanged_files(store, first, last)
    for batch in store_documents(store, scorer, files, run, scope):
        outcome.refusals += batch.refusals
    fresh = [e.origin for e in store.ledger.entries(DOCUMENTS, files) if e and not e.refused]
    fresh += _recompute_telemetry(store, scorer, (first, last), run, outcome)

    is_fresh = pl.col("origin").is_in(pl.Series(fresh, dtype=pl.String).implode())
    for partition in {UNDATED, *months_between(store.scores.partitions(), first, date.max)}:
        for piece in store.scores.pieces([partition]):
            rows = piece.filter(scope & ~is_fresh)
            outcome.read += piece.filter(scope).height - rows.height
            # A renamed record may have moved into this file a moment ago.
            if (rows := rows.filter(pl.col("run") != run.name)).height:
                outcome.judged += rows.height
                _judge_again(store, scorer, rows, partition, run)
    return outcome


def _unchanged_files(store: Store, first: date, last: date) -> list[InputFile]:
    """The logs and tables with records in the range that are still as they were read."""
    overlaps = (pl.col("feed") == DOCUMENTS) & (pl.col("first") <= last) & (pl.col("last") >= first)
    known = store.ledger.table.read(columns=["path", "received"], where=overlaps)
    files, _ = find_files(known.sort("received", "path")["path"])
    changed = {file.source for file in store.ledger.unread(DOCUMENTS, files)}
    return [file for file in files if file.source not in changed]


def _recompute_telemetry(
    store: Store, scorer: Scorer, days: tuple[date, date], run: Run, outcome: Rescored
) -> list[str]:
    """Returns the origins that are now up to date."""
    sources = scorer.fleet.sources if scorer.fleet else ()
    names = {source.name for source in sources}
    # Copies made for a source that the fleet file no longer has go to whichever claims them now.
    orphans = [copy for copy in Copies(store.folder).all() if copy.feed not in names]
    unclaimed = {c.feed for c in orphans if not any(s.claims(c.path) for s in sources)}
    done = []
    for source in sources:
        feed = TelemetryFeed(store, scorer, source, run)
        adopted = [c for c in orphans if c.feed not in unclaimed and source.claims(c.path)]
        refusals = feed.recompute(days, adopted).refusals
        outcome.refusals += refusals
        done += [] if refusals else [feed.origin]
    return done


def _judge_again(store: Store, scorer: Scorer, old: pl.DataFrame, partition: str, run: Run) -> None:
    rows = scorer.score_records(old).hstack(old.drop(*ROW_SCHEMA))
    # A new alias gives a record a new key.
    key = pl.when(IS_IDENTIFIED).then(pl.lit(identified_keys(rows))).otherwise("key")
    version = pl.col("key") + pl.col("origin")
    replaced = version.is_in(old.select(version).to_series().implode())
    store.scores.upsert(
        rows.with_columns(key=key, run=pl.lit(run.name)), Sweep(frozenset([partition]), replaced)
    )
