"""Checks a night once its shards have run, and stores what a person should know of it."""

from collections.abc import Iterator
from dataclasses import asdict
from datetime import date, timedelta
from typing import Any

import polars as pl

from dertrust.pipeline.nightly import changes
from dertrust.pipeline.nightly.checks import batch_failures
from dertrust.pipeline.nightly.drift import drift
from dertrust.pipeline.nightly.feeds import absent_sources, mostly_refused
from dertrust.pipeline.nightly.night import Night
from dertrust.pipeline.nightly.plan import MOST_LISTED
from dertrust.pipeline.nightly.recent import Recent
from dertrust.pipeline.nightly.shards import unfinished_shards
from dertrust.pipeline.scorer import Scorer
from dertrust.store.keys import UNDATED, months_between
from dertrust.store.store import Store
from dertrust.trust.standing import STANDING_DAYS

# Enough for the standing of a DER that reports monthly, until it counts as silent.
_HISTORY = timedelta(2 * STANDING_DAYS + 15)
# A late file of telemetry changes the days after its own too.
_AFTERMATH = timedelta(15)


def summarise(night: Night) -> dict[str, Any]:
    """Stores and returns the summary. The night has failed if it lists `problems`.

    Its batch is every row stored since the last summary, so a killed run's news is not lost.
    """
    store, scorer = Store(night.store), night.scorer()
    previous = store.summary(before=night.run)
    is_new = pl.col("run") > (previous["run"] if previous else "")
    files = store.ledger.table.read(columns=["feed", "first", "last", "refused"], where=is_new)
    last_day = store.last_day() or date.fromisoformat(night.day)
    recent = Recent(store, _partitions(store, files, last_day), is_new, _is_recent(files, last_day))

    as_of = last_day if recent.new_count else _after_empty_nights(night, previous, last_day)
    parts = _changes(recent, _stored_standing(store, previous), scorer, as_of)
    standing, turned, moved = (pl.concat(each) for each in zip(*parts, strict=True))
    store.folder.write_table(f"standing/{night.run}.parquet", standing)

    lists = {
        "newly_untrusted": turned.sort(changes.LATEST_AND_WORST),
        "standing_changes": moved.sort(changes.FALLS_FIRST),
        "silent": changes.silent(standing),
        "refused": store.refused().filter(is_new).drop("run"),
    }
    counts = {name: listed.height for name, listed in lists.items()}
    lists["newly_untrusted"] = _with_reasons(store, lists["newly_untrusted"].head(MOST_LISTED))
    batch = recent.batch()
    unfinished = unfinished_shards(store, night)
    summary = {
        "run": night.run,
        "night": night.day,
        "as_of": str(as_of),
        "model": scorer.model_name,
        "files": files.height,
        "records": batch.height,
        "verdicts": dict(batch["verdict"].value_counts(sort=True).rows()),
        "problems": [
            *night.problems,
            *([f"{len(unfinished)} of {night.shards} shards did not finish"] if unfinished else []),
            *absent_sources(store, scorer.fleet, night, is_new),
            *mostly_refused(files),
            *batch_failures(batch),
        ],
        **{name: listed.head(MOST_LISTED).to_dicts() for name, listed in lists.items()},
        "waiting": night.waiting,
        "drift": [asdict(each) for each in drift(batch, recent.earlier())],
        "counts": counts | {"waiting": night.waiting_count},
    }
    store.add_summary(summary)
    return summary


def _changes(
    recent: Recent, before: pl.DataFrame, scorer: Scorer, as_of: date
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]]:
    """For a share of the DERs at a time: their standing, who turned untrusted, and who moved."""
    for is_among, rows in recent.by_ders(scorer.fleet):
        own = before.filter(is_among)
        now = changes.current_standing(rows, own, scorer.network, as_of, scorer.fleet)
        now = now.filter(is_among)
        yield (
            now.select(*changes.STANDING_SCHEMA),
            changes.newly_untrusted(rows, recent.is_new),
            changes.standing_changes(own, now),
        )


def _partitions(store: Store, files: pl.DataFrame, last_day: date) -> set[str]:
    """The recent months, and those around the days of the new files."""
    stored = store.scores.partitions()
    wanted = {UNDATED, *months_between(stored, _earlier(last_day), last_day)}
    spans = files.select(pl.col("first").dt.month_start(), pl.col("last") + _AFTERMATH)
    for first, last in spans.drop_nulls().group_by("first").max().iter_rows():
        wanted |= months_between(stored, _earlier(first), last)
    return wanted


def _is_recent(files: pl.DataFrame, last_day: date) -> pl.Expr:
    first: date = files.select(pl.min_horizontal(pl.col("first").min(), last_day)).item()
    return pl.col("day") >= _earlier(first)


def _earlier(day: date) -> date:
    return max(day, date.min + _HISTORY) - _HISTORY


def _after_empty_nights(night: Night, previous: dict[str, Any] | None, last_day: date) -> date:
    """Time passes though nothing arrives, so that a whole fleet can fall silent."""
    if previous is None:
        return last_day
    passed = date.fromisoformat(night.day) - date.fromisoformat(previous["night"])
    due = date.fromisoformat(previous["as_of"]) + max(passed, timedelta(0))
    return max(last_day, min(due, date.fromisoformat(night.day) - timedelta(1)))


def _stored_standing(store: Store, summary: dict[str, Any] | None) -> pl.DataFrame:
    if summary is None:
        return changes.STANDING_SCHEMA.to_frame()
    return store.folder.read_table(
        f"standing/{summary['run']}.parquet", list(changes.STANDING_SCHEMA)
    )


def _with_reasons(store: Store, turns: pl.DataFrame) -> pl.DataFrame:
    """Reasons are long, so they are fetched only for the records that are listed."""
    days = turns["day"].unique().sort()
    stored = store.scores.partitions()
    months = {UNDATED}.union(*(months_between(stored, day, day) for day in days))
    listed = pl.col("key").is_in(turns["key"].implode())
    reasons = store.scores.read(months if turns.height else (), ["key", "reason"], listed)
    turns = turns.join(reasons, on="key", how="left", maintain_order="left")
    return turns.drop("key").with_columns(pl.col("day").cast(pl.String))
