"""Keeps the store's learned expectations up to date with its records.

A record whose `eg` is learned is kept twice: in `measured/` as it was read, and in `scores/` with
what was learned. A change to the first marks its day. The baselines are then run forward from
their last saved state before that day, so a night costs a few days' work however long the history.
"""

from datetime import UTC, date, datetime, timedelta
from typing import cast

import polars as pl

from dertrust.core.records import ROW_SCHEMA
from dertrust.expectation.baselines import Baselines, pools_from_bytes, pools_to_bytes
from dertrust.expectation.records import to_be_learned
from dertrust.pipeline.scorer import Scorer
from dertrust.store import Store
from dertrust.store.schema import ACCOUNT_SCHEMA, IS_LEARNED, STORED_SCHEMA

# Tonight's files often still mend the day or two before, so the latest state is from before those.
_OPEN_DAYS = timedelta(2)
_DUE = "learn_from"

q = pl.col

# A neighbour's late file moves `eg` a little on many days, and that alone is no news.
_NEWS = pl.struct("key", "verdict", "gaag", "sh", "dispute", "model").hash()


def records_as_read(store: Store, shown: pl.DataFrame) -> pl.DataFrame:
    """Rows of `scores/`, with nothing that was learned."""
    measured = store.measured.find(store.measured.keys_of(shown))
    return pl.concat([shown.join(measured, on="key", how="anti"), measured], how="diagonal")


def save_records(
    store: Store, records: pl.DataFrame, shown: pl.DataFrame, keys: pl.DataFrame
) -> None:
    """Stores `records` in place of all with `keys`, which `scores/` has as `shown`.

    One that is to be learned keeps its row there until `learn_expectations` has the new one.
    """
    measured = records.filter(to_be_learned(records)).select(*store.measured.schema)
    was_measured = store.measured.find(keys)
    staying = shown.join(measured, on="key", how="semi")
    others = records.join(staying, on="key", how="anti").select(*STORED_SCHEMA)
    store.scores.replace(pl.concat([staying, others]), keys)
    store.measured.replace(measured, keys)
    _keep_in_history(store, shown.join(measured, on="key", how="anti"), records)

    both = pl.concat([measured, was_measured.join(staying, on="key", how="semi")])
    changed = both.filter(both.hash_rows().is_unique())
    days = pl.concat([changed["day"], was_measured.join(measured, on="key", how="anti")["day"]])
    if len(days):
        facts = store.journal.manifest.facts
        facts[_DUE] = min(str(days.min()), facts.get(_DUE) or str(date.max))


def learn_expectations(store: Store, scorer: Scorer, run: str) -> None:
    """Does whatever is due, a month to a commit. An interrupted call is finished by the next."""
    while store.facts.get(_DUE):
        with store.journal.transaction() as manifest:
            if due := manifest.facts.get(_DUE):
                manifest.facts[_DUE] = _learn_a_month(store, scorer, run, date.fromisoformat(due))


def as_stored(store: Store, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows that have just been stored, with what has since been learned of those that count."""
    same = ["der_id", "period_start", "period_end", "reader", "gaag"]
    own = [*same, "source", "part", "row", "evidence"]
    first = date.fromisoformat(cast(str, rows["period_start"].min())[:10])
    stored = store.rows(first, columns=list(ROW_SCHEMA), where=IS_LEARNED).unique(same)
    rows = rows.select(*ROW_SCHEMA).with_row_index("place")
    found = rows.select("place", *own).join(stored, on=same, nulls_equal=True)
    others = rows.join(found, on="place", how="anti")
    return pl.concat([others, found.select(rows.columns)]).sort("place")


def _learn_a_month(store: Store, scorer: Scorer, run: str, due: date) -> str | None:
    """Gives the day from which there is more to do."""
    start, pools = _latest_baselines(store, due)
    months = sorted(month for month in store.measured.partitions() if month >= str(start)[:7])
    rows = store.measured.read(months[:1], where=q("day") >= start)
    if months[1:]:
        end = date.fromisoformat(f"{months[1]}-01")
    else:
        end = rows.select(q("day").max() - _OPEN_DAYS).item() or start
    closed = scorer.score_learned(rows.filter(q("day") < end), pools)
    if end > start:
        _save_baselines(store, end, pools)
    still_open = scorer.score_learned(rows.filter(q("day") >= end), pools)
    _show(store, pl.concat([closed, still_open]).select(*STORED_SCHEMA), run)
    return str(end) if months[1:] else None


def _show(store: Store, rows: pl.DataFrame, run: str) -> None:
    shown = store.scores.find(store.scores.keys_of(rows))
    earlier = shown.select(news=_NEWS, was_run="run", was_generation="generation")
    rows = rows.with_columns(news=_NEWS).join(earlier, "news", "left", maintain_order="left")
    generation = store.journal.manifest.generation
    rows = rows.with_columns(
        run=q("was_run").fill_null(run), generation=q("was_generation").fill_null(generation)
    )
    store.scores.replace(rows)
    _keep_in_history(store, shown, rows)


def _keep_in_history(store: Store, old: pl.DataFrame, new: pl.DataFrame) -> None:
    """The verdicts that users were shown, which the accounts as they were read do not hold."""
    old = old.filter(IS_LEARNED).join(new, on=["key", "verdict", "gaag"], how="anti")
    if old.is_empty():
        return
    old = old.join(new.select("key", "gaag", "model"), on="key", how="left", suffix="_now")
    why = (
        pl.when(q("gaag").ne_missing(q("gaag_now")))
        .then(pl.lit("its readings were changed or withdrawn"))
        .when(q("model") != q("model_now"))
        .then("scored again with the model " + q("model_now"))
        .otherwise(pl.lit("its expected generation changed"))
    )
    old = old.with_columns(
        replaced=pl.lit(datetime.now(UTC)),
        why_replaced=why,
        generation=pl.lit(store.journal.manifest.generation, pl.Int64),
    ).match_to_schema(ACCOUNT_SCHEMA, missing_columns="insert", extra_columns="ignore")
    store.accounts.replace(pl.concat([store.accounts.find(store.accounts.keys_of(old)), old]))


def _saved_baselines(store: Store) -> dict[str, date]:
    """By file, the first day that each has not seen."""
    names = store.journal.names("baselines")
    return {name: date.fromisoformat(name.removeprefix("baselines/")[:10]) for name in names}


def _latest_baselines(store: Store, due: date) -> tuple[date, dict[str, Baselines]]:
    """The latest that have not seen the day `due`. Those that have are out of date, and go."""
    latest: tuple[date, str | None] = (date.min, None)
    for name, day in _saved_baselines(store).items():
        if day > due:
            store.journal.remove(name)
        else:
            latest = (day, name)
    return latest[0], pools_from_bytes(store.journal.read(latest[1])) if latest[1] else {}


def _save_baselines(store: Store, day: date, pools: dict[str, Baselines]) -> None:
    """Each month's first is kept, for data that comes late, and besides those only the newest."""
    for name, earlier in _saved_baselines(store).items():
        if earlier.day != 1:
            store.journal.remove(name)
    name = f"baselines/{day}_{store.journal.manifest.generation}.npz"
    store.journal.write(name, pools_to_bytes(pools))
