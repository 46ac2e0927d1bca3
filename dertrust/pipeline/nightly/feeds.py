"""Whether the night's input came as it should: every source there, and most files readable."""

from datetime import date, timedelta

import polars as pl

from dertrust.fleet.file import Fleet
from dertrust.fleet.source import Source
from dertrust.pipeline.nightly.night import Night
from dertrust.store.ledger import DOCUMENTS
from dertrust.store.store import Store


def absent_sources(store: Store, fleet: Fleet | None, night: Night, is_new: pl.Expr) -> list[str]:
    """A sentence for each source that is expected nightly and has brought no readings."""
    columns = ["feed", "path", "run", "night", "last", "generation"]
    read = store.ledger.table.read(["telemetry"], columns, ~pl.col("refused"))
    read = read.with_columns(is_new=is_new)
    deliveries = {
        source.name: _deliveries(source, read)
        for source in (fleet.sources if fleet else ())
        if source.nightly and source.name not in night.arriving_feeds
    }
    tonight = pl.concat([read.clear(), *deliveries.values()]).filter(run=night.run)
    newest = tonight.select(pl.col("last").max()).item()
    return [
        f"the source '{name}' is absent: {_last_heard(files)}"
        for name, files in deliveries.items()
        if not _is_present(files, night, newest)
    ]


def mostly_refused(files: pl.DataFrame) -> list[str]:
    """`files` are the night's ledger entries. Many good logs do not hide a broken source."""
    # A file of which every part or row was refused is refused.
    gave_nothing = pl.col("causes").is_not_null() & pl.col("last").is_null()
    feeds = (
        files.group_by("feed").agg((pl.col("refused") | gave_nothing).sum(), pl.len()).sort("feed")
    )
    return [
        f"{refused:,} of {count:,} files"
        + ("" if feed == DOCUMENTS else f" of the source '{feed}'")
        + " were refused"
        for feed, refused, count in feeds.iter_rows()
        # A stray file or two among sound telemetry is listed, and is no broken feed.
        if refused > count / 2 and (feed != DOCUMENTS or refused > min(2, files.height / 2))
    ]


def _deliveries(source: Source, read: pl.DataFrame) -> pl.DataFrame:
    """A weather file or a bare header is no delivery. An event log may rightly be empty."""
    files = read.filter(feed=source.name)
    if source.output_signal is None:
        return files
    output = source.signals[source.output_signal]
    holds_output = [source.holds(output, path) for path in files["path"]]
    return files.filter(pl.Series(holds_output, dtype=pl.Boolean), pl.col("last").is_not_null())


def _is_present(files: pl.DataFrame, night: Night, newest: date | None) -> bool:
    """With nothing new, it is present only if this night was served before: a rerun or backfill."""
    if night.run in files["run"]:
        return True
    if files.is_empty():
        return False
    delivered, last = files.select(pl.col("night", "last").max()).row(0)
    due = date.fromisoformat(night.day)
    if last is not None and last >= due - timedelta(1):
        return True
    # Others have moved on to a later day, and this one has not come since the last summary.
    falls_behind = last and newest and newest > last and not files["is_new"].any()
    return bool(delivered >= due and not falls_behind)


def _last_heard(files: pl.DataFrame) -> str:
    last = files.select(pl.col("last").max()).item()
    return f"its readings end on {last}" if last else "it has delivered no readings"
