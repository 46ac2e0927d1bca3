"""A store's incidents, or those of rows that have just been scored.

The store keeps what was known of each DER on the first of each month. Only the months that have
changed since are followed again, so the cost of a night does not grow with the history.
"""

import json
import logging
from dataclasses import asdict
from datetime import date
from typing import TYPE_CHECKING

import polars as pl

from dertrust.core.periods import LAST_DAY
from dertrust.core.tuning import Tunings
from dertrust.incidents.days import COLUMNS
from dertrust.incidents.detection import Watch
from dertrust.incidents.following import FOUND_SCHEMA, as_incidents, follow, still_open
from dertrust.incidents.schema import Incidents
from dertrust.store import Store
from dertrust.store.folder import StoreError
from dertrust.store.learnt import remembered_tunings
from dertrust.store.schema import UNDATED

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

logger = logging.getLogger(__name__)

q = pl.col


def incidents_of_rows(
    rows: pl.DataFrame, fleet: Fleet | None, as_of: date, tunings: Tunings
) -> Incidents:
    watches: dict[str, Watch] = {}
    return _priced(
        [follow(rows.filter(as_of >= LAST_DAY), watches, tunings)], watches, fleet, as_of
    )


def stored_incidents(store: Store, fleet: Fleet | None, as_of: date | None) -> Incidents:
    """As they stood at the end of `as_of`, the last day that should have been reported."""
    if as_of is None:
        return as_incidents(FOUND_SCHEMA.to_frame(), None)
    manifest = store.journal.manifest
    months = sorted(m for m in store.scores.partitions() - {UNDATED} if m <= str(as_of)[:7])
    saved = _saved_months(store)
    start = max((month for month in saved if month <= str(as_of)[:7]), default="")
    watches, closed = _restored(store, saved[start]) if start else ({}, [])
    new, tunings = {}, remembered_tunings(store)
    for month in (month for month in months if month >= start):
        if watches and month not in saved:
            new[month] = _as_bytes(watches, closed)
        rows = store.scores.read([month], COLUMNS, q("day") <= as_of)
        closed.append(follow(rows, watches, tunings))
    _keep(store, new, set(saved.values()), manifest.generation)
    return _priced(closed, watches, fleet, as_of)


def _priced(
    closed: list[pl.DataFrame], watches: dict[str, Watch], fleet: Fleet | None, as_of: date
) -> Incidents:
    retired = {name for name, der in fleet.ders.items() if der.retired} if fleet else set()
    found = pl.concat([*closed, still_open(watches, as_of, retired)])
    return as_incidents(found, fleet.tariff_of if fleet else None)


def _saved_months(store: Store) -> dict[str, str]:
    """By month, the file that holds its start, unless an earlier month has changed since."""
    changed: dict[str, int] = {}
    for name, (_, _, generation) in store.journal.manifest.files.items():
        if name.startswith("scores/"):
            month = name.removeprefix("scores/")[:7]
            changed[month] = max(generation, changed.get(month, 0))
    saved = {}
    for name in store.journal.names("incidents"):
        month, made, _ = name.removeprefix("incidents/").split("_")
        if all(when <= int(made) for each, when in changed.items() if each < month):
            saved[month] = name
    return saved


def _as_bytes(watches: dict[str, Watch], closed: list[pl.DataFrame]) -> bytes:
    episodes = pl.concat([FOUND_SCHEMA.to_frame(), *closed]).with_columns(q(pl.Date).cast(pl.Int32))
    state = {der_id: asdict(watch) for der_id, watch in watches.items()}
    return json.dumps({"watches": state, "closed": episodes.rows()}).encode()


def _restored(store: Store, name: str) -> tuple[dict[str, Watch], list[pl.DataFrame]]:
    saved = json.loads(store.journal.read(name))
    watches = {der_id: Watch.restored(watch) for der_id, watch in saved["watches"].items()}
    return watches, [pl.DataFrame(saved["closed"], FOUND_SCHEMA, orient="row")]


def _keep(store: Store, new: dict[str, bytes], valid: set[str], generation: int) -> None:
    if not new:
        return
    try:
        with store.journal.transaction() as manifest:
            for name in set(store.journal.names("incidents")) - valid:
                store.journal.remove(name)
            for month, data in new.items():
                store.journal.write(
                    f"incidents/{month}_{generation}_{manifest.generation}.json", data
                )
    except (StoreError, OSError) as error:
        # Someone who may only read the store still gets the incidents.
        logger.warning("The incidents could not be kept for next time: %s", error)
