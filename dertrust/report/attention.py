"""What the first screen says: the incidents, the repairs, who else needs attention, and how old
the data is."""

from datetime import date, timedelta
from typing import Any

import polars as pl

from dertrust.incidents.schema import IS_OPEN, Incidents
from dertrust.trust.status import STATUSES, worst_first

# A repair takes some days to show, and is then listed for about a week.
REPAIR_DAYS = 14
# Yesterday's reports may still be on their way.
_GRACE = timedelta(1)
_MILDER = list(STATUSES)[list(STATUSES).index("incident") + 1 :]

q = pl.col


def with_incidents(lines: pl.DataFrame, incidents: Incidents, as_of: date | None) -> pl.DataFrame:
    """A small lasting loss passes θ on every day, and its DER needs attention all the same."""
    episodes = incidents.episodes.filter(IS_OPEN).sort("since", descending=True)
    reasons = episodes.group_by("der_id").agg(incident=q("reason").str.join(" "))
    lines = lines.join(reasons, on="der_id", how="left")
    outweighs = q("incident").is_not_null() & q("status").is_in(_MILDER)
    lines = lines.with_columns(
        status=pl.when(outweighs).then(pl.lit("incident")).otherwise("status"),
        needs_attention=q("needs_attention") | outweighs,
        by_standing=q("by_standing") & ~outweighs,
    )
    # A repaired DER keeps its poor standing for weeks, and must not stand above a broken one.
    is_broken = q("incident").is_not_null() | (q("status") == "untrusted")
    return worst_first(lines, as_of).sort(~is_broken, maintain_order=True)


def incident_lists(incidents: Incidents, as_of: date | None, most: int) -> dict[str, Any]:
    """The open incidents by daily loss, with their totals, and the latest repairs."""
    still = incidents.episodes.filter(IS_OPEN).group_by("id").agg(der_ids="der_id")
    # Of DERs that stopped together, those that are back need no visit.
    unrepaired = incidents.incidents.filter(IS_OPEN).update(still, on="id")
    is_recent = q("until") > pl.lit(as_of, pl.Date) - timedelta(REPAIR_DAYS)
    repaired = incidents.incidents.filter(is_recent).sort(
        "until", "lost_kwh", "id", descending=True, nulls_last=True
    )
    losing = unrepaired.drop_nulls("lost_kwh_a_day")
    return {
        "open": unrepaired.head(most).to_dicts(),
        "repaired": repaired.head(most).to_dicts(),
        "open_count": unrepaired.height,
        "repaired_count": repaired.height,
        "repair_days": REPAIR_DAYS,
        "kwh_a_day": losing["lost_kwh_a_day"].sum(),
        # The cost of only some of that energy would pass for the cost of all of it.
        "cost_a_day": None if losing["cost_a_day"].has_nulls() else losing["cost_a_day"].sum(),
    }


def old_data(lines: pl.DataFrame, last_day: date | None, today: date) -> dict[str, Any] | None:
    """The `last_day` and its age, if by now some DER should have reported again.

    The DERs' own rhythms decide, so that a fleet of monthly reports is not old after a week.
    """
    if last_day is None:
        return None
    due = lines.select(q("due").filter(q("due") > last_day).min()).item()
    if (due or last_day + timedelta(1)) + _GRACE >= today:
        return None
    return {"last_day": last_day, "days": (today - last_day).days}
