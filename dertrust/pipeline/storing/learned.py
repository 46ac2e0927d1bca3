"""Keeps what the store shows up to date with its records and its annotations.

A record whose `eg` is learned, or that an annotation bears on, is kept twice: in `measured/` as it
was read, and in `scores/` with what was learned and said. A change to the first marks its day. The
baselines are then run forward from their last saved state before that day, so a night costs a few
days' work however long the history.
"""

from datetime import UTC, date, datetime, timedelta
from typing import TYPE_CHECKING, cast

import polars as pl

from dertrust.core.records import ROW_SCHEMA
from dertrust.expectation.baselines import Baselines, pools_from_bytes, pools_to_bytes
from dertrust.expectation.records import LEARNED_HOURS, to_be_learned
from dertrust.incidents.annotations import IS_ACCEPTED, is_touched, stretches_in_force, with_causes
from dertrust.incidents.reclassifying import LEVEL_COLUMNS, accepted_levels, reclassified
from dertrust.pipeline.scorer import Scorer
from dertrust.store import Store
from dertrust.store.learnt import remember_tuning
from dertrust.store.schema import ACCOUNT_SCHEMA, IS_LEARNED, STORED_SCHEMA

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

# The reason may go to a DER's owner, so only `dispute` names the other file.
IN_DISPUTE = (
    " Two accounts of this period disagree, and the worse counts: if they are of two DERs, give "
    "each its site in the fleet file, or else send the right figures to the wrong one's folder."
)
# Tonight's files often still mend the day or two before, so the latest state is from before those.
_OPEN_DAYS = timedelta(2)
_LONGEST_PERIOD = timedelta(92)
_DUE = "learn_from"

q = pl.col

# A neighbour's late file moves `eg` a little on many days, and that alone is no news.
_AS_CLASSED = pl.when(q("annotation").is_not_null()).then("reason")
_NEWS = pl.struct("key", "verdict", "gaag", "sh", "dispute", "model", _AS_CLASSED).hash()


def stretches_of(store: Store, fleet: Fleet | None) -> pl.DataFrame:
    return stretches_in_force(store.annotations.read(), fleet.aliases if fleet else {})


def is_worked_on(rows: pl.DataFrame, stretches: pl.DataFrame) -> pl.Series:
    """Whether each may be shown other than it was read."""
    return to_be_learned(rows) | is_touched(rows, stretches)


def records_as_read(store: Store, shown: pl.DataFrame) -> pl.DataFrame:
    """Rows of `scores/`, with nothing that was learned or annotated."""
    measured = store.measured.find(store.measured.keys_of(shown))
    return pl.concat([shown.join(measured, on="key", how="anti"), measured], how="diagonal")


def save_records(
    store: Store,
    records: pl.DataFrame,
    shown: pl.DataFrame,
    keys: pl.DataFrame,
    stretches: pl.DataFrame,
) -> None:
    """Stores `records` in place of all with `keys`, which `scores/` has as `shown`.

    One that is to be worked on keeps its row there until `learn_expectations` has the new one.
    """
    measured = records.filter(is_worked_on(records, stretches)).select(*store.measured.schema)
    was_measured = store.measured.find(keys)
    staying = shown.join(measured, on="key", how="semi")
    others = records.join(staying, on="key", how="anti").select(*STORED_SCHEMA)
    store.scores.replace(pl.concat([staying, others]), keys)
    store.measured.replace(measured, keys)
    leaving = was_measured.join(measured, on="key", how="anti")
    _keep_in_history(store, shown.join(leaving, on="key", how="semi"), records)

    both = pl.concat([measured, was_measured.join(staying, on="key", how="semi")])
    changed = both.filter(both.hash_rows().is_unique())
    days = pl.concat([changed["day"], leaving["day"]])
    if len(days):
        facts = store.journal.manifest.facts
        facts[_DUE] = min(str(days.min()), facts.get(_DUE) or str(date.max))


def learn_expectations(store: Store, scorer: Scorer, run: str) -> None:
    """Does whatever is due, a month to a commit. An interrupted call is finished by the next."""
    remember_tuning(store, scorer.model_name, scorer.tuning)
    while store.facts.get(_DUE):
        with store.journal.transaction() as manifest:
            if due := manifest.facts.get(_DUE):
                manifest.facts[_DUE] = _learn_a_month(store, scorer, run, date.fromisoformat(due))


def as_stored(store: Store, rows: pl.DataFrame) -> pl.DataFrame:
    """Rows that have just been stored, as `scores/` now shows those that count."""
    same = ["der_id", "period_start", "period_end", "reader", "gaag"]
    own = ["source", "part", "row", "evidence"]
    first = cast(str, rows.select(pl.coalesce("period_start", "period_end").min()).item())
    months = store.months([(date.fromisoformat(first[:10]) - timedelta(1), date.max)])
    keys = store.measured.read(months, [*same, "key"]).unique(same)
    rows = rows.select(*ROW_SCHEMA).with_row_index("place")
    found = rows.join(keys, on=same, nulls_equal=True).select("place", "key", *own)
    found = found.join(store.scores.read(months, [*ROW_SCHEMA, "key"]).drop(own), on="key")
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
    stretches = stretches_of(store, scorer.fleet)
    if stretches.height:
        rows = with_causes(rows, stretches)
        rows = rows.with_columns(pl.lit(None, t).alias(name) for name, t in LEARNED_HOURS.items())
    learns = to_be_learned(rows)
    stated, rows = rows.filter(~learns), rows.filter(learns)
    closed = scorer.score_learned(rows.filter(q("day") < end), pools)
    if end > start:
        _save_baselines(store, end, pools)
    still_open = scorer.score_learned(rows.filter(q("day") >= end), pools)
    rows = pl.concat([closed, still_open, stated])
    if stretches.height:
        rows = reclassified(rows, stretches, _accepted_levels(store, stretches), scorer.network)
    reason = q("reason").str.strip_suffix(IN_DISPUTE) + IN_DISPUTE
    rows = rows.with_columns(
        reason=pl.when(q("dispute").is_null()).then("reason").otherwise(reason)
    )
    _show(store, rows.select(*STORED_SCHEMA), run)
    return str(end) if months[1:] else None


def _accepted_levels(store: Store, stretches: pl.DataFrame) -> pl.DataFrame:
    # A record is filed under its last day, which may lie a long way past the stretch.
    last = q("end").dt.date().clip(None, date.max - _LONGEST_PERIOD) + _LONGEST_PERIOD
    accepted = stretches.filter(IS_ACCEPTED)
    months = store.months(accepted.select(q("start").dt.date(), last).iter_rows())
    is_theirs = q("der_id").is_in(accepted["der_id"].implode()) & q("eg").is_not_null()
    return accepted_levels(store.measured.read(months, LEVEL_COLUMNS, is_theirs), stretches)


def _show(store: Store, rows: pl.DataFrame, run: str) -> None:
    shown = store.scores.find(store.scores.keys_of(rows))
    earlier = shown.select(news=_NEWS, was_run="run", was_generation="generation")
    rows = rows.with_columns(news=_NEWS).join(earlier, "news", "left", maintain_order="left")
    generation = store.journal.manifest.generation
    rows = rows.with_columns(
        run=q("was_run").fill_null(run), generation=q("was_generation").fill_null(generation)
    )
    store.scores.replace(rows)
    # A row that this run has only just stored, as it was read, has been shown to no one.
    _keep_in_history(store, shown.filter(IS_LEARNED | (q("run") != run)), rows)


def _keep_in_history(store: Store, old: pl.DataFrame, new: pl.DataFrame) -> None:
    """The verdicts that users were shown, which the accounts as they were read do not hold."""
    old = old.join(new, on=["key", "verdict", "gaag", "annotation"], how="anti", nulls_equal=True)
    now = new.select("key", "gaag", "model", "annotation")
    old = old.join(now, on="key", how="left", suffix="_now")
    old = old.filter(pl.any_horizontal(q("eg", "annotation", "annotation_now").is_not_null()))
    if old.is_empty():
        return
    is_classed_anew = q("annotation").ne_missing(q("annotation_now")) & q("model_now").is_not_null()
    why = (
        pl.when(is_classed_anew)
        .then(("annotated as " + q("annotation_now")).fill_null("its annotation was withdrawn"))
        .when(q("gaag").ne_missing(q("gaag_now")))
        .then(pl.lit("its readings were changed or withdrawn"))
        .when(q("model") != q("model_now"))
        .then("scored again with the model " + q("model_now"))
        .otherwise(pl.lit("its expected generation changed"))
    )
    old = old.with_columns(
        replaced=pl.lit(datetime.now(UTC)),
        why_replaced=why,
        shown=True,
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
