"""Adds or withdraws an annotation, and judges its records again at once."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from difflib import get_close_matches
from typing import TYPE_CHECKING, NamedTuple

import polars as pl

from dertrust.core.periods import ENDS
from dertrust.errors import UsageError
from dertrust.fleet.spelling import plain_name
from dertrust.incidents.annotations import Cause, is_touched, pieces_of, stretches_in_force
from dertrust.pipeline.incidents import stored_incidents
from dertrust.pipeline.scorer import Scorer
from dertrust.pipeline.standings import last_day_due
from dertrust.pipeline.storing.arrival import Run
from dertrust.pipeline.storing.learned import (
    learn_expectations,
    records_as_read,
    save_records,
    stretches_of,
)
from dertrust.store import Store
from dertrust.store.schema import ANNOTATION_SCHEMA

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

q = pl.col


class Annotated(NamedTuple):
    # Its rows in the store's table, and the number of stored records in its stretch.
    annotation: pl.DataFrame
    records: int
    # For each DER and change of verdict: `was`, `verdict`, `count`, `first` and `last`.
    verdicts: pl.DataFrame
    # Before and after.
    incidents: tuple[pl.DataFrame, pl.DataFrame]


def ders_meant(store: Store, fleet: Fleet | None, names: Sequence[str]) -> list[str]:
    """The fleet-wide name of each, which must be that of a stored or a listed DER."""
    aliases = fleet.aliases if fleet else {}
    stored = {
        name
        for piece in store.scores.pieces(None, ["der_id"])
        for name in piece["der_id"].drop_nulls().unique()
    }
    known = sorted({*stored, *aliases, *(fleet.ders if fleet else ())})
    for name in names:
        if plain_name(name) not in known:
            folded = {each.casefold(): each for each in known}
            nearest = get_close_matches(name.casefold(), folded, n=1, cutoff=0)
            hint = f"; the nearest is {folded[nearest[0]]!r}" if nearest else ""
            raise UsageError(f"the store has no DER {name!r}{hint}")
    return list(dict.fromkeys(aliases.get(name, name) for name in map(plain_name, names)))


def annotate(
    store: Store,
    scorer: Scorer,
    ders: Sequence[str],
    stretch: tuple[datetime, datetime],
    cause: str,
    note: str,
    by: str,
) -> Annotated:
    if cause not in list(Cause):
        raise UsageError(f"no cause {cause!r}; choose one of {', '.join(Cause)}")
    if stretch[0] >= stretch[1]:
        raise UsageError("--to must come after --from")

    def added(annotations: pl.DataFrame) -> tuple[pl.DataFrame, str]:
        name, now = f"A{annotations['id'].n_unique() + 1}", datetime.now(UTC)
        rows = [(name, der, *stretch, cause, note, by, now, None, None) for der in ders]
        return pl.concat([annotations, pl.DataFrame(rows, ANNOTATION_SCHEMA, orient="row")]), name

    return _with_annotations_changed(store, scorer, added)


def withdraw(store: Store, scorer: Scorer, name: str, by: str) -> Annotated:
    is_meant = q("id") == name.upper()

    def withdrawn(annotations: pl.DataFrame) -> tuple[pl.DataFrame, str]:
        own = annotations.filter(is_meant)
        if own.is_empty():
            raise UsageError(f"the store has no annotation {name!r}; --list shows their ids")
        if when := own["withdrawn"][0]:
            raise UsageError(f"{name} was withdrawn on {when:%Y-%m-%d} already")
        return annotations.with_columns(
            withdrawn=pl.when(is_meant).then(datetime.now(UTC)).otherwise("withdrawn"),
            withdrawn_by=pl.when(is_meant).then(pl.lit(by)).otherwise("withdrawn_by"),
        ), name.upper()

    return _with_annotations_changed(store, scorer, withdrawn)


def _with_annotations_changed(
    store: Store, scorer: Scorer, change: Callable[[pl.DataFrame], tuple[pl.DataFrame, str]]
) -> Annotated:
    """`change` gives the new table, and the id that it is about. One commit stores that and marks
    the days to be shown anew, so the next run finishes the work if this one is killed."""
    store.check()
    fleet, run = scorer.fleet, Run().name
    as_of = last_day_due(store)
    incidents = stored_incidents(store, fleet, as_of).incidents
    with store.journal.transaction() as manifest:
        old = stretches_of(store, fleet)
        annotations, name = change(store.annotations.read())
        store.annotations.write(annotations)
        new, own = stretches_of(store, fleet), annotations.filter(id=name)
        first = own["start"][0].date()
        before = store.rows(first, columns=["key", "verdict"]).rename({"verdict": "was"})
        changed = pl.concat([old, new]).filter(pl.struct(pl.all()).is_unique())
        shown = store.rows(first, where=q("der_id").is_in(changed["der_id"].implode()))
        records = records_as_read(store, shown)
        records = records.filter(is_touched(records, changed))
        records = records.with_columns(
            run=pl.lit(run), generation=pl.lit(manifest.generation, pl.Int64)
        )
        theirs = shown.join(records, on="key", how="semi")
        save_records(store, records, theirs, store.scores.keys_of(records), new)
    learn_expectations(store, scorer, run)

    after = store.rows(first, columns=["key", "der_id", "day", "verdict", *ENDS, "period_hours"])
    stretch = stretches_in_force(own.with_columns(withdrawn=None), fleet.aliases if fleet else {})
    verdicts = (
        after.join(before, on="key")
        .filter(q("was") != q("verdict"))
        .group_by("der_id", "was", "verdict")
        .agg(count=pl.len(), first=q("day").min(), last=q("day").max())
        .sort(~q("der_id").is_in(stretch["der_id"].implode()), "der_id", "first")
    )
    now = stored_incidents(store, fleet, as_of).incidents
    return Annotated(own, pieces_of(after, stretch).height, verdicts, (incidents, now))


def rename_annotated(store: Store, fleet: Fleet | None) -> None:
    with store.journal.transaction():
        old = store.annotations.read()
        new = old.with_columns(q("der_id").replace(fleet.aliases if fleet else {}))
        if not new.equals(old):
            store.annotations.write(new.unique(maintain_order=True))
