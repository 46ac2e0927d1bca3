"""Finds the files that a night must read, and deals them into shards."""

import logging
import os
from dataclasses import replace
from datetime import UTC, date, datetime
from pathlib import Path

import polars as pl

from dertrust.bundle import Bundle
from dertrust.errors import UsageError
from dertrust.files.finding import InputFile, NotFound, find_files, is_url
from dertrust.files.limits import MEGABYTE
from dertrust.pipeline.fleet_memory import remember_fleet
from dertrust.pipeline.nightly.night import Night
from dertrust.pipeline.nightly.shards import Shard, write_shards
from dertrust.pipeline.nightly.unfinished import SETTLE_SECONDS, has_unfinished_name, still_changing
from dertrust.pipeline.storing.arrival import new_run
from dertrust.pipeline.storing.documents import GROUP_FILES, groups
from dertrust.pipeline.storing.intake import by_feed
from dertrust.readers.telemetry.shares import Share
from dertrust.store import Store
from dertrust.store.ledger import DOCUMENTS
from dertrust.store.paths import as_text

logger = logging.getLogger(__name__)

MOST_LISTED = 200
_SHARD_BYTES = 256 * MEGABYTE
# A telemetry source gets a further shard for each time that it brings this much.
_SHARE_BYTES = 16 * MEGABYTE
# Airflow maps at most 1,024 tasks by default, and each costs a process.
_MOST_DOCUMENT_SHARDS = 256


def plan_night(
    drop: str,
    store_url: str,
    bundle: Bundle,
    fleet_file: Path | None = None,
    day: date | None = None,
    retry_refused: bool = False,
    has_workers: bool = False,
) -> Night:
    """Takes whatever the store has not read, so a late file or a missed night needs no backfill.

    A telemetry source is split only if the run `has_workers` that score shards side by side.
    """
    settle_seconds = _setting("DERTRUST_SETTLE_SECONDS", SETTLE_SECONDS)
    shard_files = _setting("DERTRUST_SHARD_FILES", GROUP_FILES)
    shares = max(1, _setting("DERTRUST_SOURCE_SHARDS", 1)) if has_workers else 1
    store = Store(store_url, create=True)
    night = Night(
        run=new_run(),
        day=str(day or datetime.now(UTC).date()),
        store=store.url,
        fleet_file=str(fleet_file.absolute()) if fleet_file else None,
        model=str(bundle.folder.absolute()),
        retry_refused=retry_refused,
    )
    fleet = night.fleet()
    remember_fleet(store, fleet)
    files, problems = _list_drop(drop, store)
    if not problems:
        _forget_vanished_refusals(store, drop, files)
    finished = [file for file in files if not has_unfinished_name(file)]
    unread = {
        feed: store.ledger.unread(feed, claimed, night.retry_before)
        for feed, claimed in by_feed(finished, fleet).items()
    }
    changing = still_changing((f for new in unread.values() for f in new), settle_seconds)
    shards = [
        shard
        for feed, new in unread.items()
        for shard in _shards(
            feed, [f for f in new if f.source not in changing], shard_files, shares
        )
    ]
    write_shards(store, night.run, shards)
    waiting = sorted([*changing, *(file.source for file in files if has_unfinished_name(file))])
    logger.info(
        "%s files to read in %s shards; %s waiting",
        f"{sum(len(shard.files) for shard in shards):,}",
        len(shards),
        len(waiting),
    )
    return replace(
        night,
        shards=len(shards),
        waiting_count=len(waiting),
        waiting=[as_text(source) for source in waiting[:MOST_LISTED]],
        arriving_feeds=[
            feed for feed, new in unread.items() if any(f.source in changing for f in new)
        ],
        problems=[*problems, *store.damage().values()][:MOST_LISTED],
    )


def _setting(name: str, default: int) -> int:
    value = os.environ.get(name) or str(default)
    if not value.isdecimal():
        raise UsageError(f"{name} is '{value}', and must be a whole number")
    return int(value)


def _list_drop(drop: str, store: Store) -> tuple[list[InputFile], list[str]]:
    place = drop if is_url(drop) else str(Path(drop).absolute())
    files, refusals = find_files([place], skip=store.url)
    if is_url(place) and [*map(type, refusals)] == [NotFound] and _has_bucket(place):
        # On S3 an empty folder is no folder.
        refusals = []
    # A stray link or socket is worth a line; a folder that cannot be searched may hide anything.
    unsearched = [each for each in refusals if each.source == place or Path(each.source).is_dir()]
    for refusal in set(refusals) - set(unsearched):
        logger.warning("passed over %s", refusal)
    return (
        [file for file in files if not file.source.startswith(f"{store.url}/")],
        [as_text(f"the drop folder cannot be searched: {refusal}") for refusal in unsearched],
    )


def _has_bucket(url: str) -> bool:
    from fsspec.core import url_to_fs

    filesystem, path = url_to_fs(url)
    return bool(filesystem.exists(path.partition("/")[0]))


def _forget_vanished_refusals(store: Store, drop: str, files: list[InputFile]) -> None:
    """Taking a refused file out of the drop folder takes it off the list."""
    here = pl.col("refused") & pl.col("path").str.starts_with(
        store.paths.lasting(f"{drop.rstrip('/')}/")
    )
    refused = set(store.ledger.table.read(columns=["path"], where=here)["path"])
    if refused and (gone := refused.difference(store.paths.lasting(f.source) for f in files)):
        store.ledger.forget(pl.col("refused") & pl.col("path").is_in(list(gone)))


def _shards(feed: str, files: list[InputFile], most_files: int, most_shares: int) -> list[Shard]:
    if feed != DOCUMENTS:
        # A day of telemetry may lie in several files, so a source is split by its DERs.
        count = min(most_shares, sum(file.size for file in files) // _SHARE_BYTES + 1)
        return [Shard(feed, files, Share(n, count)) for n in range(count)] if files else []
    most_files = max(1, most_files, len(files) // _MOST_DOCUMENT_SHARDS)
    most_bytes = max(_SHARD_BYTES, sum(file.size for file in files) // _MOST_DOCUMENT_SHARDS)
    return [Shard(feed, group) for group in groups(files, most_files, most_bytes)]
