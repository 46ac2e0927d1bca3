"""One line for each DER: its latest verdict, its standing, and how much attention it needs."""

from dataclasses import dataclass
from datetime import date
from typing import TYPE_CHECKING

import polars as pl

from dertrust.core.doubts import Doubt
from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.records import RECORD_SCHEMA, SEVERITY
from dertrust.report.history import IS_DATED, IS_STUB
from dertrust.trust.impossible import LOSSES, known_sum
from dertrust.trust.network import TrustNetwork
from dertrust.trust.standing import standing

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

q = pl.col


@dataclass(frozen=True)
class Status:
    label: str
    symbol: str
    meaning: str
    needs_attention: bool = True


# Worst first. Each has its own symbol and words, so that none rests on colour.
STATUSES = {
    "untrusted": Status("Untrusted", "✕", "Its latest record is under θ."),
    "failing": Status("Poor standing", "▼", "Its last 30 days, taken together, are under θ."),
    "silent": Status("Silent", "○", "Its next report is overdue."),
    "unscored": Status("Unscored", "?", "Nothing in its latest record bounds any metric."),
    "provisional": Status("Provisional", "◆", "Its figures are incomplete or in doubt."),
    "unproven": Status(
        "Short history", "◐", "Its latest record is trusted, but too few days are known.", False
    ),
    "trusted": Status("Trusted", "✓", "Its latest record and its standing are trusted.", False),
}


def energy_lost() -> pl.Expr:
    """The kWh expected and not made, or else the losses that were booked. Null if unknown."""
    has_losses = pl.any_horizontal(q(*LOSSES).is_not_null())
    booked = pl.when(has_losses & (known_sum(LOSSES) > 0)).then(known_sum(LOSSES))
    return pl.coalesce((q("eg") - q("gaag")).clip(lower_bound=0.0), booked)


def trust_is_bound() -> pl.Expr:
    return q("trust").is_not_null() & pl.any_horizontal(q(*METRIC_NAMES).is_null())


def assess(
    rows: pl.DataFrame, network: TrustNetwork, as_of: date | None, fleet: "Fleet | None"
) -> pl.DataFrame:
    """A line for each `subject` of `rows` and each DER of the fleet, worst first."""
    latest = _latest_records(rows, as_of).select(
        *("subject", "der_id", "der_type", "source", "row", "key", "verdict", "trust"),
        "day",
        dated=IS_DATED,
        at_most=trust_is_bound(),
        lost=energy_lost(),
    )
    standings = standing(rows, network, as_of, fleet).select(
        "der_id",
        "silent",
        "last_seen",
        standing="verdict",
        standing_trust="trust",
        standing_reason="reason",
        standing_record=pl.struct(*RECORD_SCHEMA),
        standing_lost=energy_lost(),
        unproven=q("doubt_code") == Doubt.SHORT_HISTORY.value,
    )
    retired = [name for name, der in fleet.ders.items() if der.retired] if fleet else []
    lines = (
        latest.join(standings, on="der_id", how="full", coalesce=True)
        .filter(~q("der_id").is_in(retired).fill_null(False))
        .with_columns(q("subject").fill_null("der=" + q("der_id")), q("silent").fill_null(False))
        .with_columns(status=_status().cast(pl.Enum(list(STATUSES))))
    )
    urgent = [name for name, status in STATUSES.items() if status.needs_attention]
    by_record = q("status").cast(pl.String).eq_missing(q("verdict")) | (q("status") == "unproven")
    lines = lines.with_columns(needs_attention=q("status").is_in(urgent), by_standing=~by_record)
    return worst_first(lines, as_of)


def worst_first(lines: pl.DataFrame, as_of: date | None) -> pl.DataFrame:
    # No later record can replace one that names no DER, so age must move it down.
    is_past = q("der_id").is_null() & (q("day") < pl.lit(as_of, pl.Date))
    return lines.sort(
        "status", q("silent") | is_past, -q("lost").fill_null(0.0), "trust", "subject"
    )


def _latest_records(rows: pl.DataFrame, as_of: date | None) -> pl.DataFrame:
    """Of each subject's records from its last reported day on, the worst."""
    day_due = pl.lit(as_of, pl.Date)
    # Tonight's first minutes must not hide yesterday's outage.
    unfinished = (IS_STUB & (q("day") > day_due) & (q("verdict") != "untrusted")).fill_null(False)
    return (
        rows.filter(~unfinished | unfinished.all().over("subject"))
        .filter(q("day") >= pl.min_horizontal(q("day").max().over("subject"), day_due))
        .sort(SEVERITY, "day", -q("trust"), "key", descending=[False, True, True, False])
        .unique("subject", keep="first")
    )


def _status() -> pl.Expr:
    verdict, standing_verdict = q("verdict"), q("standing")
    doubted = (standing_verdict != "trusted") & ~q("unproven").fill_null(False)
    applies = {
        "untrusted": verdict == "untrusted",
        "failing": standing_verdict == "untrusted",
        "silent": q("silent"),
        "unscored": verdict == "unscored",
        "provisional": (verdict == "provisional") | doubted,
        "unproven": q("der_id").is_not_null() & standing_verdict.ne_missing("trusted"),
        "trusted": pl.lit(True),
    }
    return pl.coalesce(pl.when(applies[name]).then(pl.lit(name)) for name in STATUSES)
