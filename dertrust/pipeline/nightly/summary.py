"""Checks a night once its shards have run, and stores what a person should know of it.

A summary covers all that was stored since the last one that was told, that is printed or sent. So
wherever a run is killed, the next one tells its news.
"""

from dataclasses import asdict
from datetime import date, timedelta
from typing import Any

import polars as pl

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.fleet.identity import ROSTER_SCHEMA
from dertrust.incidents.schema import IS_OPEN
from dertrust.pipeline.incidents import stored_incidents
from dertrust.pipeline.nightly import changes
from dertrust.pipeline.nightly.checks import batch_failures
from dertrust.pipeline.nightly.drift import drift
from dertrust.pipeline.nightly.feeds import absent_sources, mostly_refused
from dertrust.pipeline.nightly.night import Night
from dertrust.pipeline.nightly.plan import MOST_LISTED
from dertrust.pipeline.nightly.shards import unfinished_shards
from dertrust.pipeline.standings import HISTORY, current_standings
from dertrust.pipeline.storing.counters import count_days
from dertrust.pipeline.storing.learned import learn_expectations
from dertrust.store import Store
from dertrust.store.schema import STORED_SCHEMA

q = pl.col

# What the checks, the drift and the changes need of a record, in about a hundred bytes.
_IN_BRIEF = (
    q(*QUANTITY_NAMES, *METRIC_NAMES, "trust", "stated_availability", "stated_output").cast(
        pl.Float32
    ),
    q("verdict", "kind", "annotation").cast(pl.Categorical),
    q("der_id", "low_resource", "day"),
    q("key").hash(),
    pl.when(q("layout").is_not_null()).then(q("layout").hash()),
    pl.when(q("abstained").is_not_null()).then(True).alias("abstained"),
)


def summarise(night: Night) -> dict[str, Any]:
    """Stores and returns the summary. The night has failed if it lists `problems`."""
    store = Store(night.store)
    latest, own = store.summary(), store.summary(night.run)
    unfinished = len(unfinished_shards(store, night))
    # Only the last night's summary is ever written again, once a failed shard has been made good.
    if own and not (own == latest and unfinished < own.get("unfinished_shards", 0)):
        return own
    scorer = night.scorer()
    count_days(store, scorer, night.as_run)
    learn_expectations(store, scorer, night.run)
    generation = store.journal.manifest.generation
    told = own["follows"] if own else store.facts.get("told", {"run": None, "generation": -1})
    since = told["generation"]
    is_new = q("generation") > since

    last_day = store.last_day() or date.fromisoformat(night.day)
    recent = _recent_rows(store, since, last_day)
    batch = recent.filter("is_new")
    as_of = last_day if batch.height else _after_empty_nights(night, latest, last_day)
    roster = scorer.fleet.roster if scorer.fleet else ROSTER_SCHEMA.to_frame()
    lines = current_standings(store, scorer, as_of, roster, since).lines
    lines = lines.filter(q("standing").is_not_null(), ~q("retired"))
    incidents = stored_incidents(store, scorer.fleet, as_of).incidents
    lists = {
        **changes.incident_news(_told_incidents(store, told["run"]), incidents, as_of),
        "newly_untrusted": changes.newly_untrusted(recent),
        "standing_changes": changes.standing_changes(_standings_of(store, told["run"]), lines),
        "silent": changes.silent(lines),
        "disputes": _disputes(store, since),
        "cleared": _cleared(store, since),
        "refused": store.ledger.refused(since),
    }
    if told["run"] is None:
        lists["newly_untrusted"] = changes.without_old_news(lists["newly_untrusted"], as_of)
    counts = {name: listed.height for name, listed in lists.items()}
    lists["newly_untrusted"] = _with_reasons(store, lists["newly_untrusted"].head(MOST_LISTED))
    files = store.ledger.table.read(columns=["feed", "refused", "causes", "last"], where=is_new)
    summary = {
        "run": night.run,
        "night": night.day,
        "as_of": str(as_of),
        "currency": scorer.fleet.currency if scorer.fleet else None,
        "model": scorer.model_name,
        "follows": told,
        "generation": generation,
        "files": files.height,
        "records": batch.height,
        "verdicts": dict(batch["verdict"].value_counts(sort=True).rows()),
        "unfinished_shards": unfinished,
        "problems": [
            *night.problems,
            *([f"{unfinished} of {night.shards} shards did not finish"] if unfinished else []),
            *absent_sources(store, scorer.fleet, night, is_new),
            *mostly_refused(files),
            *batch_failures(batch),
        ],
        **{name: listed.head(MOST_LISTED).to_dicts() for name, listed in lists.items()},
        "waiting": night.waiting,
        "drift": [asdict(each) for each in drift(batch, recent.filter(~q("is_new")))],
        "counts": counts | {"waiting": night.waiting_count},
    }
    with store.journal.transaction():
        standings = lines.select("der_id", verdict="standing")
        store.journal.write_table(_standings_file(night.run), standings)
        store.journal.write_table(
            _incidents_file(night.run), incidents.select("id", is_open=IS_OPEN)
        )
        store.add_summary(summary)
    return summary


def mark_told(night: Night) -> None:
    """Until this is called, the next summary repeats the news of this night's."""
    store = Store(night.store)
    with store.journal.transaction() as manifest:
        summary, told = store.summary(night.run), manifest.facts.get("told", {"generation": -1})
        if summary and summary.get("generation", -1) >= told["generation"]:
            manifest.facts["told"] = {"run": night.run, "generation": summary["generation"]}


def _recent_rows(store: Store, since: int, last_day: date) -> pl.DataFrame:
    """The records that have changed, marked `is_new`, and those of the weeks before them."""
    is_new = q("generation") > since
    new_days = store.scores.read(store.scores.partitions(since), ["day"], is_new)["day"].unique()
    ranges = [(max(day, date.min + HISTORY) - HISTORY, day) for day in (*new_days, last_day)]
    columns = [*STORED_SCHEMA.to_frame().select(_IN_BRIEF).columns, "generation"]
    return pl.concat(
        piece.filter(q("day") >= min(ranges)[0]).select(*_IN_BRIEF, is_new=is_new)
        for piece in store.scores.pieces(store.months(ranges), columns)
    )


def _disputes(store: Store, since: int) -> pl.DataFrame:
    is_news = (q("generation") > since) & q("dispute").is_not_null()
    found = store.scores.read(store.scores.partitions(since), ["der_id", "day", "dispute"], is_news)
    latest = found.sort("day", "der_id", descending=True).unique("der_id", maintain_order=True)
    return latest.with_columns(q("day").cast(pl.String))


def _cleared(store: Store, since: int) -> pl.DataFrame:
    """Untrusted accounts whose place a better one has taken, since it may be another DER's."""
    is_news = (q("generation") > since) & q("replaced").is_not_null()
    months, columns = store.accounts.partitions(since), ["key", "source", "why_replaced"]
    old = store.accounts.read(months, columns, is_news & (q("verdict") == "untrusted"))
    is_better = q("key").is_in(old["key"].implode()) & (q("verdict") != "untrusted")
    new = store.scores.read(
        months if old.height else (), ["key", "der_id", "day", "verdict"], is_better
    )
    cleared = new.join(old.unique("key", keep="last"), on="key").drop("key")
    return cleared.sort(-q("day").to_physical(), "der_id").with_columns(q("day").cast(pl.String))


def _after_empty_nights(night: Night, previous: dict[str, Any] | None, last_day: date) -> date:
    """Time passes though nothing arrives, so that a whole fleet can fall silent."""
    if previous is None:
        return last_day
    passed = date.fromisoformat(night.day) - date.fromisoformat(previous["night"])
    due = date.fromisoformat(previous["as_of"]) + max(passed, timedelta(0))
    return max(last_day, min(due, date.fromisoformat(night.day) - timedelta(1)))


def _standings_file(run: str) -> str:
    return f"standing/{run}.parquet"


def _standings_of(store: Store, run: str | None) -> pl.DataFrame:
    """Each DER's standing, as that run's summary told it."""
    if run is None or _standings_file(run) not in store.journal.manifest.files:
        return pl.DataFrame(schema={"der_id": pl.String, "verdict": pl.String})
    return store.journal.read_table(_standings_file(run), ["der_id", "verdict"])


def _incidents_file(run: str) -> str:
    return f"standing/{run}-incidents.parquet"


def _told_incidents(store: Store, run: str | None) -> pl.DataFrame:
    """All that were known when that run's summary was told."""
    if run is None or _incidents_file(run) not in store.journal.manifest.files:
        return pl.DataFrame(schema={"id": pl.String, "is_open": pl.Boolean})
    return store.journal.read_table(_incidents_file(run))


def _with_reasons(store: Store, turns: pl.DataFrame) -> pl.DataFrame:
    """Reasons are long, so they are fetched only for the records that are listed."""
    months = store.months((day, day) for day in turns["day"].unique()) if turns.height else set()
    listed = q("key").hash().is_in(turns["key"].implode())
    found = store.scores.read(months, ["key", "trust", "reason"], listed)
    turns = turns.join(found.with_columns(q("key").hash()), on="key", maintain_order="left")
    return turns.drop("key").with_columns(q("day").cast(pl.String))
