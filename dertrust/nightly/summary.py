"""Checks a night once its shards have run, and stores what a person should know of it."""

from dataclasses import asdict
from datetime import date, timedelta
from typing import Any

import polars as pl

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import RECORD_SCHEMA
from dertrust.nightly import changes
from dertrust.nightly.drift import drift
from dertrust.nightly.feeds import absent_sources, mostly_refused
from dertrust.nightly.night import Night
from dertrust.nightly.plan import MOST_LISTED
from dertrust.nightly.shards import unfinished_shards
from dertrust.standing import STANDING_DAYS
from dertrust.store.keys import UNDATED, months_between
from dertrust.store.store import Store
from dertrust.validation.batch import batch_failures

# Enough for the standing of a DER that reports monthly, until it counts as silent.
_HISTORY = timedelta(2 * STANDING_DAYS + 15)
# A late file of telemetry changes the days after its own too.
_AFTERMATH = timedelta(15)
# What the expectations and the drift need, and what standing needs besides.
_CHECKED = (
    *QUANTITY_NAMES,
    *METRIC_NAMES,
    *("trust", "verdict", "low_resource", "abstained", "layout", "day", "kind", "key", "run"),
)
_COLUMNS = (
    *_CHECKED,
    *(name for name in RECORD_SCHEMA if name not in (*_CHECKED, "evidence", "notes")),
)


def summarise(night: Night) -> dict[str, Any]:
    """Stores and returns the summary. The night has failed if it lists `problems`.

    Its batch is every row stored since the last summary, so a killed run's news is not lost.
    """
    store, scorer = Store(night.store), night.scorer()
    previous = store.summary(before=night.run)
    is_new = pl.col("run") > (previous["run"] if previous else "")
    files = store.ledger.table.read(
        columns=["feed", "run", "first", "last", "refused"], where=is_new
    )
    last_day = store.last_day() or date.fromisoformat(night.day)
    partitions = _partitions(store, files, last_day)
    rows = store.scores.read(partitions, _COLUMNS, is_new | _is_recent(files, last_day))
    batch, earlier = (rows.select(_CHECKED).filter(which) for which in (is_new, ~is_new))

    as_of = last_day if batch.height else _after_empty_nights(night, previous, last_day)
    before = _stored_standing(store, previous)
    standing = changes.current_standing(rows, before, scorer.network, as_of, scorer.fleet)
    store.folder.write_table(f"standing/{night.run}.parquet", standing)

    lists = {
        "newly_untrusted": changes.newly_untrusted(rows, is_new),
        "standing_changes": changes.standing_changes(before, standing),
        "silent": changes.silent(standing),
        "refused": store.refused().filter(is_new).drop("run"),
    }
    counts = {name: listed.height for name, listed in lists.items()}
    lists["newly_untrusted"] = _with_reasons(store, lists["newly_untrusted"].head(MOST_LISTED))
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
        "drift": [asdict(each) for each in drift(batch, earlier)],
        "counts": counts | {"waiting": night.waiting_count},
    }
    store.add_summary(summary)
    return summary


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
    return store.folder.read_table(f"standing/{summary['run']}.parquet")


def _with_reasons(store: Store, turns: pl.DataFrame) -> pl.DataFrame:
    """Reasons are long, so they are fetched only for the records that are listed."""
    days = turns["day"].unique().sort()
    stored = store.scores.partitions()
    months = {UNDATED}.union(*(months_between(stored, day, day) for day in days))
    listed = pl.col("key").is_in(turns["key"].implode())
    reasons = store.scores.read(months if turns.height else (), ["key", "reason"], listed)
    turns = turns.join(reasons, on="key", how="left", maintain_order="left")
    return turns.drop("key").with_columns(pl.col("day").cast(pl.String))
