"""The whole fleet, assessed a share at a time: all are counted, and the worst are kept."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TYPE_CHECKING, Any

import polars as pl

from dertrust.core.records import VERDICTS_WORST_FIRST
from dertrust.report.changes import assess_yesterday, with_changes
from dertrust.report.history import IS_DATED, FleetHistory
from dertrust.report.status import assess, worst_first
from dertrust.trust.network import TrustNetwork

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

MOST_LINES = 10_000
TREND_DAYS = 90

q = pl.col


@dataclass(frozen=True)
class Survey:
    worst: pl.DataFrame
    counts: dict[str, int]
    trend: dict[str, list[Any]] | None
    # Whether the store holds anything earlier to compare with.
    has_yesterday: bool


def survey_fleet(
    history: FleetHistory,
    network: TrustNetwork,
    as_of: date | None,
    fleet: "Fleet | None",
    last_run: str | None,
) -> Survey:
    worst: list[pl.DataFrame] = []
    counts: Counter[str] = Counter()
    verdicts, has_yesterday = [], False
    for is_here, rows in history.shares():
        yesterday = assess_yesterday(rows, network, as_of, fleet, last_run)
        has_yesterday |= yesterday["verdict"].count() > 0
        # The fleet file's DERs of other shares would pass for ones that never reported.
        lines = with_changes(assess(rows, network, as_of, fleet).filter(is_here), yesterday)
        counts.update(_counts(lines))
        verdicts.append(_daily_verdicts(rows, as_of))
        worst = [worst_first(pl.concat([*worst, lines]), as_of).head(MOST_LINES)]
    if not has_yesterday:
        worst, counts["changed"] = [with_changes(worst[0], None)], 0
    days = pl.concat(verdicts).group_by("day").sum().sort("day")
    trend = days.to_dict(as_series=False) if days.height > 1 else None
    return Survey(worst[0], dict(counts), trend, has_yesterday)


def _counts(lines: pl.DataFrame) -> dict[str, int]:
    by_status = dict(lines["status"].value_counts().iter_rows())
    totals = lines.select(
        all=pl.len(),
        attention=q("needs_attention").sum(),
        silent=q("silent").sum(),
        changed=q("change").count(),
        nameless=q("der_id").null_count(),
    )
    return by_status | totals.row(0, named=True)


def _daily_verdicts(rows: pl.DataFrame, as_of: date | None) -> pl.DataFrame:
    """For each recent day, how many DERs had each verdict but `trusted`."""
    last = pl.lit(as_of, pl.Date)
    recent = rows.filter(IS_DATED, q("day").is_between(last - timedelta(TREND_DAYS - 1), last))
    counts = {
        verdict: q("subject").filter(verdict=verdict).n_unique()
        for verdict in VERDICTS_WORST_FIRST[:-1]
    }
    return recent.group_by(q("day").cast(pl.String)).agg(**counts)
