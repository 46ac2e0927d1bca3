"""A shard is a list of files that one task scores. It lies in the store until it is done."""

import json
import logging
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from dertrust.files.finding import InputFile
from dertrust.pipeline.nightly.night import Night
from dertrust.pipeline.nightly.unfinished import has_changed
from dertrust.pipeline.storing.intake import store_feed
from dertrust.readers.telemetry.shares import Share
from dertrust.store.store import Store

logger = logging.getLogger(__name__)

# Until then, a failed shard's task can be cleared and run again.
_KEPT_FOR = timedelta(days=30)


class Shard(NamedTuple):
    feed: str
    files: list[InputFile]
    # The shards of a large telemetry source all have its files, and each a share of its DERs.
    share: Share = Share()


def write_shards(store: Store, run: str, shards: Sequence[Shard]) -> None:
    oldest = f"shards/{datetime.now(UTC) - _KEPT_FOR:%Y%m%d}"
    for name in store.folder.sizes("shards"):
        if name < oldest:
            store.folder.remove(name)
    for number, (feed, files, share) in enumerate(shards):
        listed = [(file.source, file.size, file.modified) for file in files]
        store.folder.create(_name(run, number), json.dumps([feed, listed, share]).encode())


def score_shard(night: Night, number: int) -> None:
    """Stores the shard's rows. Run again, it reads only the files that it had not finished."""
    store = Store(night.store)
    if number not in unfinished_shards(store, night):
        return
    feed, listed, share = json.loads(store.folder.read(_name(night.run, number)))
    unread = store.ledger.unread(feed, [InputFile(*file) for file in listed], night.retry_before)
    # A file that has changed since the plan is being written again, and waits for the next run.
    files = [file for file in unread if not has_changed(file)]
    batches = store_feed(store, night.scorer(), feed, files, night.as_run, Share(*share))
    records = sum(batch.rows.height for batch in batches)
    store.folder.remove(_name(night.run, number))
    logger.info(
        "%s: %s records from %s files", feed or "documents", f"{records:,}", f"{len(files):,}"
    )


def unfinished_shards(store: Store, night: Night) -> list[int]:
    names = set(store.folder.sizes("shards"))
    return [number for number in range(night.shards) if _name(night.run, number) in names]


def _name(run: str, number: int) -> str:
    return f"shards/{run}_{number:04d}.json"
