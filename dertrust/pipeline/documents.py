"""Scores logs and tables into the store, a bounded number of files and rows at a time."""

import logging
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import ROW_SCHEMA
from dertrust.files.finding import InputFile, Refusal, is_url
from dertrust.files.folders import place_of
from dertrust.files.limits import MEGABYTE
from dertrust.pipeline.arrival import Arrival, Run, take
from dertrust.pipeline.scorer import Batch, Scorer
from dertrust.store.keys import (
    DAY,
    FIRST_DAY,
    IS_IDENTIFIED,
    KIND,
    UNDATED,
    KeyMaker,
    months_between,
)
from dertrust.store.ledger import DOCUMENTS, Entry, as_text
from dertrust.store.store import STORED_SCHEMA, Store
from dertrust.store.table import Sweep
from dertrust.store.unsure import keep_unsure, sample

logger = logging.getLogger(__name__)

GROUP_FILES = 20_000
_GROUP_BYTES = 64 * MEGABYTE
_ROWS_A_COMMIT = 30_000
_HELD_BYTES = 16 * MEGABYTE
_DOWNLOADS_AT_ONCE = 16

EVERY_ROW = pl.lit(True)


def groups(
    files: Sequence[InputFile], most_files: int = GROUP_FILES, most_bytes: int = _GROUP_BYTES
) -> Iterator[list[InputFile]]:
    """Runs of files within both limits. A file over the limit is a group by itself."""
    group: list[InputFile] = []
    size = 0
    for file in files:
        if group and (len(group) == most_files or size + file.size > most_bytes):
            yield group
            group, size = [], 0
        group.append(file)
        size += file.size
    if group:
        yield group


def store_documents(
    store: Store, scorer: Scorer, files: Sequence[InputFile], run: Run, scope: pl.Expr = EVERY_ROW
) -> Iterator[Batch]:
    """Only the rows within `scope` are stored or replaced. All are stored when this ends."""
    for group in groups(files):
        yield from _Group(store, run, scope, _take_all(store, group, run)).score(scorer)


def _take_all(store: Store, files: list[InputFile], run: Run) -> list[Arrival]:
    def take_one(file: InputFile, previous: Entry | None) -> Arrival:
        return take(file, DOCUMENTS, previous, run, _HELD_BYTES)

    known = store.ledger.entries(DOCUMENTS, files)
    if not is_url(files[0].source):
        return list(map(take_one, files, known))
    with ThreadPoolExecutor(_DOWNLOADS_AT_ONCE) as pool:
        return list(pool.map(take_one, files, known))


class _Group:
    """Files that are scored together, and entered in the ledger once their rows are stored."""

    def __init__(self, store: Store, run: Run, scope: pl.Expr, arrivals: list[Arrival]) -> None:
        self._store, self._run, self._scope, self._arrivals = store, run, scope, arrivals
        self._scored = {as_text(each.file.source): each for each in arrivals if each.needs_scoring}
        entries = [each.entry for each in self._scored.values()]
        self._files = pl.DataFrame(
            {
                "source": list(self._scored),
                "path": [entry.path for entry in entries],
                "origin": [entry.origin for entry in entries],
                "place": [place_of(entry.path) for entry in entries],
                "received": [entry.received for entry in entries],
            },
            schema_overrides={"source": pl.String, "received": pl.Float64},
        )
        self._key_maker = KeyMaker()
        self._keys = pl.Series("key", [], pl.String)
        self._waiting = STORED_SCHEMA.to_frame()
        self._unsure = sample()

    def score(self, scorer: Scorer) -> Iterator[Batch]:
        if unreadable := [each.refusal for each in self._arrivals if each.refusal]:
            yield Batch(ROW_SCHEMA.to_frame(), unreadable)
        sure = scorer.fleet.is_unmistakable() if scorer.fleet else pl.lit(False)
        for batch in scorer.score_files(each.file for each in self._scored.values()):
            if self._waiting.height >= _ROWS_A_COMMIT:
                yield from self._commit()
            self._add(batch, sure)
            yield batch
        yield from self._commit(self._sweep())
        read_again = [source for source, each in self._scored.items() if each.continues]
        keep_unsure(self._store.folder, self._unsure, read_again)
        self._store.ledger.record([each.entry for each in self._arrivals])

    def _commit(self, sweep: Sweep | None = None) -> Iterator[Batch]:
        _warn_of_corrections(self._waiting)
        refusals = self._store.put(self._waiting, sweep)
        self._waiting = STORED_SCHEMA.to_frame()
        if refusals:
            self._note(refusals)
            yield Batch(ROW_SCHEMA.to_frame(), refusals)

    def _note(self, refusals: list[Refusal]) -> None:
        for refusal in refusals:
            self._scored[as_text(refusal.source)].entry.note(refusal)

    def _add(self, batch: Batch, is_unmistakable: pl.Expr) -> None:
        self._note(batch.refusals)
        if batch.unsure is not None and batch.unsure.height:
            self._unsure = sample(self._unsure, batch.unsure)
        rows = batch.rows.join(self._files, on="source", maintain_order="left")
        rows = rows.with_columns(
            self._key_maker.keys(rows),
            pl.when(IS_IDENTIFIED, ~is_unmistakable).then("place"),
            day=DAY,
            kind=KIND,
            run=pl.lit(self._run.name),
        )
        spans = rows.group_by("source").agg(first=FIRST_DAY.min(), last=pl.col("day").max())
        for source, first, last in spans.iter_rows():
            entry = self._scored[source].entry
            entry.first, entry.last = (
                min(first, entry.first or first),
                max(last, entry.last or last),
            )
        self._keys.append(rows["key"])
        self._waiting = pl.concat([self._waiting, rows.filter(self._scope).select(*STORED_SCHEMA)])

    def _sweep(self) -> Sweep | None:
        """What an earlier reading of the same bytes gave and this one does not.

        A new alias or model may change a record's key, and so may more lines in a log.
        """
        earlier = [
            each.previous
            for each in self._scored.values()
            if each.continues and each.previous and each.previous.first and not each.entry.refused
        ]
        if not earlier:
            return None
        first = min(entry.first or date.max for entry in earlier)
        last = max(entry.last or date.min for entry in earlier)
        return Sweep(
            months_between(self._store.scores.partitions(), first, last) | {UNDATED},
            pl.col("origin").is_in([entry.origin for entry in earlier])
            & ~pl.col("key").is_in(self._keys.implode())
            & self._scope,
        )


def _warn_of_corrections(rows: pl.DataFrame) -> None:
    """A correction seldom comes together with what it corrects."""
    accounts = rows.filter(pl.col("key").is_duplicated(), pl.col("place").is_not_null())
    accounts = accounts.unique(["key", *QUANTITY_NAMES])
    rivals = accounts.filter(pl.col("source").n_unique().over("key", "place") > 1)
    if rivals.height:
        logger.warning(
            "Files of one folder give one DER and period different figures, such as for %r. "
            "The store keeps the latest. If two DERs share a name, give the fleet file `sites`.",
            rivals["der_id"].min(),
        )
