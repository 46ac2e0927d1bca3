"""The one way in which files enter a store, for `--out` and for a night's shards alike."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import polars as pl

from dertrust.files.finding import InputFile
from dertrust.pipeline.expecting import with_expectations
from dertrust.pipeline.fleet_memory import remember_fleet, with_remembered_fleet
from dertrust.pipeline.scorer import Batch, Scorer, split_by_source
from dertrust.pipeline.storing.arrival import Run
from dertrust.pipeline.storing.counters import count_days, stored_days
from dertrust.pipeline.storing.documents import store_documents
from dertrust.pipeline.storing.learned import (
    as_stored,
    is_worked_on,
    learn_expectations,
    stretches_of,
)
from dertrust.pipeline.storing.telemetry import TelemetryFeed
from dertrust.readers.telemetry.shares import Share
from dertrust.store import Store
from dertrust.store.ledger import DOCUMENTS

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet


def score_into(store: Store, scorer: Scorer, files: Sequence[InputFile]) -> Iterator[Batch]:
    """Like `scorer.score_files`, and the rows are stored. Known files too give their rows."""
    store.check()
    scorer = with_remembered_fleet(store, scorer)
    remember_fleet(store, scorer.fleet)
    run = Run(again=True)

    counted: list[pl.DataFrame] = []

    def as_read() -> Iterator[Batch]:
        for feed, claimed in by_feed(files, scorer.fleet).items():
            for batch in store_feed(store, scorer, feed, claimed, run, Share()):
                if batch.snapshots is not None:
                    counted.append(store.scores.keys_of(batch.snapshots))
                yield batch._replace(snapshots=None)
        count_days(store, scorer, run)

    def learn(rows: pl.DataFrame) -> pl.DataFrame:
        learn_expectations(store, scorer, run.name)
        return as_stored(store, rows)

    stretches = stretches_of(store, scorer.fleet)
    batches = with_expectations(as_read(), learn, lambda rows: is_worked_on(rows, stretches))
    try:
        # Not `yield from`, which would close `batches` along with this generator.
        for batch in batches:  # noqa: UP028
            yield batch
    except GeneratorExit:
        # The caller has seen enough, as `head` has. The rest is stored all the same.
        deque(batches, maxlen=0)
        counted.clear()
    # A record that was withdrawn, or a run that was killed, may have left work too.
    learn_expectations(store, scorer, run.name)
    if counted:
        yield Batch(stored_days(store, pl.concat(counted)), [])


def by_feed(files: Sequence[InputFile], fleet: Fleet | None) -> dict[str, list[InputFile]]:
    documents, telemetry = split_by_source(files, fleet)
    sources = [source.name for source in fleet.sources] if fleet else []
    return {DOCUMENTS: documents} | {name: telemetry[name] for name in sources if name in telemetry}


def store_feed(
    store: Store, scorer: Scorer, feed: str, files: Sequence[InputFile], run: Run, share: Share
) -> Iterator[Batch]:
    if feed == DOCUMENTS:
        yield from store_documents(store, scorer, files, run)
    for source in scorer.fleet.sources if scorer.fleet else ():
        if source.name == feed:
            yield from TelemetryFeed(store, scorer, source, run).add_share(files, share)
