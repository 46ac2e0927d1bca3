"""Keeps the store's line for each DER up to date. The summary and the report both read these lines.

Only the DERs that may have changed are assessed, each from its last weeks, so that the cost does
not grow with the store's history.
"""

import logging
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.records import RECORD_SCHEMA
from dertrust.fleet.identity import ROSTER_SCHEMA
from dertrust.pipeline.incidents import stored_incidents
from dertrust.pipeline.scorer import Scorer
from dertrust.store import Store
from dertrust.store.folder import StoreError
from dertrust.trust.standing import STANDING_DAYS
from dertrust.trust.status import LINE_SCHEMA, SUBJECT, Standings, assess, worst_first

logger = logging.getLogger(__name__)

# Enough for the standing of a DER that reports monthly, until it counts as silent.
HISTORY = timedelta(2 * STANDING_DAYS + 15)
ROWS_AT_ONCE = 50_000

_FILE = "standing/lines.parquet"
_COLUMNS = [
    *(name for name in RECORD_SCHEMA if name not in ("notes", "evidence", "layout")),
    *(*METRIC_NAMES, "trust", "verdict", "row", "day", "key", "generation"),
]

q = pl.col


def standings_for_report(store: Store, scorer: Scorer) -> Standings:
    """As the last night left them, unless records, the model or the fleet file have changed."""
    roster = scorer.fleet.roster if scorer.fleet else None
    return current_standings(store, scorer, last_day_due(store), roster)


def report_store(
    store: Store, scorer: Scorer, path_or_url: str | Path, der: str | None = None
) -> None:
    """Writes the morning report, or the page of one DER, from today's standings and incidents."""
    # The templates' library is slow to import, and scoring needs none of it.
    from dertrust.report.page import Findings, write_report

    standings = standings_for_report(store, scorer)
    incidents = stored_incidents(store, scorer.fleet, standings.as_of)
    write_report(
        store, path_or_url, Findings(standings, incidents, scorer.network, scorer.fleet), der
    )


def last_day_due(store: Store) -> date | None:
    """A night on which nothing arrived has moved on, and the store's last day has not."""
    summary = store.summary()
    days = (store.last_day(), date.fromisoformat(summary["as_of"]) if summary else None)
    return max(filter(None, days), default=None)


def current_standings(
    store: Store,
    scorer: Scorer,
    as_of: date | None,
    roster: pl.DataFrame | None,
    news_since: int | None = None,
) -> Standings:
    """`as_of` is the last day that should have been reported. Records that changed after the
    generation `news_since` are the night's. Left out, it and the roster are as they last were."""
    manifest = store.journal.manifest
    was = manifest.facts.get("standings", {}) if _FILE in manifest.files else {}
    stored = store.journal.read_table(_FILE) if was else LINE_SCHEMA.to_frame()
    listed = stored.filter("listed").select(*ROSTER_SCHEMA).sort("der_id")
    roster = listed if roster is None else roster.sort("der_id")
    news_since = was.get("news_since") if news_since is None else news_since
    now = {"as_of": str(as_of), "model": scorer.model_name, "news_since": news_since}
    if stored.schema != LINE_SCHEMA:
        # An earlier release wrote them.
        stored, was = LINE_SCHEMA.to_frame(), {}
    removed = manifest.facts.get("last_removal", -1) > was.get("generation", -1)
    since = -1 if removed else was.get("generation", -1)
    if now.items() <= was.items() and roster.equals(listed) and not store.scores.partitions(since):
        return Standings(stored, as_of)

    if since < 0 or str(as_of) < was["as_of"]:
        stored, since = stored.clear(), -1
    relisted = pl.concat([roster, listed]).filter(pl.struct(pl.all()).is_unique())["der_id"]
    # A silent DER's line stays as it is until it reports again, and so does a nameless record's.
    is_at_rest = (q("silent") | q("der_id").is_null()) & q("change").is_null()
    is_at_rest &= (q("last_day") < pl.lit(as_of, pl.Date)) & ~q("der_id").is_in(
        relisted.implode()
    ).fill_null(False)
    due = _subjects_due(store, stored, is_at_rest.fill_null(False), since, as_of)
    kept = stored.filter(is_at_rest).join(due, on="subject", how="anti")
    fresh = _assessed(store, scorer, due, roster, as_of, news_since)
    fresh = fresh.join(kept, on="subject", how="anti")
    lines = worst_first(pl.concat([kept, fresh]), as_of)
    try:
        with store.journal.transaction() as changed:
            store.journal.write_table(_FILE, lines)
            changed.facts["standings"] = now | {"generation": manifest.generation}
    except (StoreError, OSError) as error:
        # Someone who may only read the store still gets a report.
        logger.warning("The standings could not be kept for next time: %s", error)
    return Standings(lines, as_of)


def _subjects_due(
    store: Store, lines: pl.DataFrame, is_at_rest: pl.Expr, since: int, as_of: date | None
) -> pl.DataFrame:
    """The subjects to assess, each with the `last_day` on which it reported."""
    day = q("last_day")
    # A record with a mistyped year must not take the window away from the real ones.
    is_past = day <= pl.lit(as_of, pl.Date) + timedelta(1)
    latest = pl.coalesce(day.filter(is_past).max(), day.min())
    pieces = store.scores.pieces(
        store.scores.partitions(since), ["der_id", "key", "day", "generation"]
    )
    changed = pl.concat(
        piece.filter(q("generation") > since)
        .select(subject=SUBJECT, last_day="day")
        .group_by("subject")
        .agg(latest)
        for piece in pieces
    )
    is_due = ~is_at_rest | q("subject").is_in(changed["subject"].implode())
    known = lines.filter(is_due).select("subject", "last_day").drop_nulls()
    return pl.concat([known, changed]).group_by("subject").agg(latest)


def _assessed(
    store: Store,
    scorer: Scorer,
    due: pl.DataFrame,
    roster: pl.DataFrame,
    as_of: date | None,
    news_since: int | None,
) -> pl.DataFrame:
    ranges = [(max(day, date.min + HISTORY) - HISTORY, day) for day in due["last_day"].unique()]
    months = store.months([*ranges, (as_of or date.max, date.max)])
    pieces = (
        piece.with_columns(subject=SUBJECT)
        .join(due, on="subject")
        .filter(q("day") >= q("last_day") - HISTORY)
        for piece in store.scores.pieces(months, _COLUMNS)
    )
    is_new = (q("generation") > pl.lit(news_since, pl.Int64)).fill_null(False)
    shares = _in_shares(pieces, roster.with_columns(subject="der=" + q("der_id")))
    return pl.concat(assess(rows, scorer.network, as_of, ders, is_new) for rows, ders in shares)


def _in_shares(
    pieces: Iterable[pl.DataFrame], roster: pl.DataFrame
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """The rows and the roster for a share of the subjects at a time, so that they fit in memory."""
    with TemporaryDirectory() as scratch:
        count = 0
        for number, piece in enumerate(pieces):
            piece.write_ipc(Path(scratch, f"{number:06d}"), compression="lz4")
            count += piece.height
        rows, shares = pl.scan_ipc(Path(scratch, "*")), count // ROWS_AT_ONCE + 1
        for number in range(shares):
            is_here = q("subject").hash() % shares == number
            yield rows.filter(is_here).collect().rechunk(), roster.filter(is_here)
