"""What changed since yesterday: the fleet is assessed again without the newest records."""

from datetime import date, timedelta
from typing import TYPE_CHECKING

import polars as pl

from dertrust.report.history import SPANS_DAYS
from dertrust.report.status import assess
from dertrust.trust.network import TrustNetwork
from dertrust.trust.wording import joined, phrase

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet

q = pl.col


def assess_yesterday(
    rows: pl.DataFrame,
    network: TrustNetwork,
    as_of: date | None,
    fleet: "Fleet | None",
    last_run: str | None,
) -> pl.DataFrame:
    """A line has a `verdict` only if its subject had a record by then."""
    # A weekly or monthly report is news on the night it comes, days after its period ends.
    is_last = q("day") == q("day").max().over("subject")
    came_late = SPANS_DAYS & is_last & (q("run") == pl.lit(last_run, pl.String))
    known = rows.filter(q("day") < pl.lit(as_of, pl.Date), ~came_late.fill_null(False))
    return assess(known, network, as_of - timedelta(days=1) if as_of else None, fleet)


def with_changes(lines: pl.DataFrame, yesterday: pl.DataFrame | None) -> pl.DataFrame:
    """Add `change` in words, null where there is none, and whether it is one of `verdict`."""
    if yesterday is None:
        return lines.with_columns(change=pl.lit(None, pl.String), new_verdict=False)
    before = yesterday.select("subject", q("verdict", "standing", "silent").name.prefix("was_"))
    lines = lines.join(before, on="subject", how="left", maintain_order="left")

    def step(name: str) -> pl.Expr:
        return pl.when(q(name) != q(f"was_{name}")).then(phrase("{} → {}", f"was_{name}", name))

    # Every record that names no DER is a first, so a sound one is no news.
    is_news = q("der_id").is_not_null() | q("needs_attention")
    first = pl.when(q("was_verdict").is_null(), is_news).then(phrase("first record: {}", "verdict"))
    verdict = pl.coalesce(step("verdict"), first)
    silence = pl.when(q("silent") != q("was_silent")).then(
        pl.when("silent").then(pl.lit("fell silent")).otherwise(pl.lit("reporting again"))
    )
    # Silence moves the standing too, which is no second piece of news.
    other = pl.coalesce(silence, phrase("standing {}", step("standing")))
    return lines.with_columns(
        change=joined([verdict, other], "; "), new_verdict=verdict.is_not_null()
    )
