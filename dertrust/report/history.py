"""The rows of a store that a report draws on, without their bulky text."""

from collections.abc import Iterator
from datetime import date
from difflib import get_close_matches
from typing import TYPE_CHECKING

import polars as pl

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.records import RECORD_SCHEMA
from dertrust.errors import UsageError
from dertrust.store import Store
from dertrust.store.shares import in_shares
from dertrust.store.store import STORED_SCHEMA
from dertrust.trust.standing import STANDING_DAYS

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

# Shared among the DERs, so that a small fleet shows years and 5,000 DERs show 100 days.
MOST_POINTS = 500_000
# A day with less of its hours is a stub, as when a file spills one row past midnight.
LEAST_OF_A_DAY = 0.5

q = pl.col

IS_DATED = pl.coalesce("period_start", "period_end").is_not_null()
SPANS_DAYS = q("period_hours") > 25
FILE_NAME = q("source").str.extract(r"([^/\\]*)$")
IS_STUB = q("coverage").fill_null(1.0) < LEAST_OF_A_DAY

_COLUMNS = [
    *(name for name in RECORD_SCHEMA if name not in ("notes", "evidence", "abstained", "layout")),
    *METRIC_NAMES,
    *("trust", "verdict", "model", "row", "day", "key", "run"),
]
_FOR_DRAWING = [
    *METRIC_NAMES,
    *("trust", "verdict", "day", "period_start", "period_end", "period_hours", "subject", "key"),
]


class FleetHistory:
    """Each DER's latest days, however long ago it fell silent. They are never all in memory."""

    def __init__(self, store: Store, fleet: "Fleet | None") -> None:
        self._store, self._fleet = store, fleet
        stored = store.rows(columns=["der_id", "day"])
        days = stored.drop_nulls().group_by("der_id").agg(q("day").unique())
        # Yesterday's standing needs one more day than today's, and a stub may follow today.
        kept = max(MOST_POINTS // max(days.height, 1), STANDING_DAYS + 2)
        starts = days.select("der_id", q("day").list.sort().list.tail(kept).list.first())
        start = q("der_id").replace_strict(*starts, default=None, return_dtype=pl.Date)
        self._is_kept = (q("day") >= start).fill_null(True)
        self._row_count: int = stored.select(self._is_kept.sum()).item()

    def shares(self) -> Iterator[tuple[pl.Expr, pl.DataFrame]]:
        """Shares of the subjects, each as a test of `subject` and with all their rows."""
        return in_shares(self._pieces(), "subject", self._row_count)

    def to_draw(self, subjects: pl.Series) -> pl.DataFrame:
        wanted = q("subject").is_in(subjects.implode())
        return pl.concat(piece.filter(wanted).select(_FOR_DRAWING) for piece in self._pieces())

    def _pieces(self) -> Iterator[pl.DataFrame]:
        yield with_subjects(STORED_SCHEMA.to_frame().select(_COLUMNS))
        for piece in self._store.scores.pieces(columns=_COLUMNS):
            rows = piece.filter(self._is_kept)
            yield with_subjects(self._fleet.identify(rows) if self._fleet else rows)


def der_history(store: Store, der_id: str) -> pl.DataFrame:
    rows = store.rows(columns=_COLUMNS, where=q("der_id") == der_id)
    if rows.is_empty():
        nearest = get_close_matches(der_id, der_ids(store).to_list(), n=1)
        hint = f"; did you mean '{nearest[0]}'?" if nearest else ""
        raise UsageError(f"the store holds no DER '{der_id}'{hint}")
    return rows


def der_ids(store: Store) -> pl.Series:
    return store.rows(columns=["der_id"])["der_id"].drop_nulls().unique()


def day_of_report(store: Store) -> date | None:
    """The last day that should have been reported. None for an empty store."""
    summary = store.summary()
    # A night on which nothing arrived has moved on, and the store's last day has not.
    days = (store.last_day(), date.fromisoformat(summary["as_of"]) if summary else None)
    return max(filter(None, days), default=None)


def with_subjects(rows: pl.DataFrame) -> pl.DataFrame:
    """Add `subject`, which gets one line of the table: the DER, or a record that names none."""
    subject = pl.coalesce("der=" + q("der_id"), "record=" + q("key"))
    return rows.with_columns(subject=subject)
