"""What a night has changed: which incidents are news, who turned untrusted, and standings."""

from datetime import date, timedelta

import polars as pl

from dertrust.incidents.schema import IS_OPEN
from dertrust.incidents.wording import MOST_NAMED
from dertrust.trust.standing import STANDING_DAYS
from dertrust.trust.verdict import VERDICTS

# An incident that was over for longer than this when it came to light is history, and no news.
_RECENT = timedelta(7)

q = pl.col


def incident_news(
    told: pl.DataFrame, incidents: pl.DataFrame, as_of: date
) -> dict[str, pl.DataFrame]:
    """`told` has the `id` of each that the last summary knew, and whether it then `is_open`."""
    rows = incidents.join(told, on="id", how="left", maintain_order="left")
    is_unknown = q("is_open").is_null()
    sections = {
        "incidents_new": is_unknown & (IS_OPEN | (q("until") > as_of - _RECENT)),
        "incidents_open": ~is_unknown & IS_OPEN,
        "incidents_repaired": q("is_open") & ~IS_OPEN,
    }
    as_json = (q(pl.Date).cast(pl.String), q("der_ids").list.head(MOST_NAMED))
    return {
        name: rows.filter(where)
        .drop("is_open")
        .with_columns(*as_json, der_count=q("der_ids").list.len())
        for name, where in sections.items()
    }


def newly_untrusted(rows: pl.DataFrame) -> pl.DataFrame:
    """For each DER, the latest record that `is_new` and untrusted where the one before was not.

    `still` says whether its last record is untrusted too.
    """
    untrusted = q("verdict") == "untrusted"
    # Each kind is its own series, or a sound monthly report would make every bad day news.
    series = ("der_id", "kind")
    follows = pl.all_horizontal(q(name) == q(name).shift() for name in series)
    return (
        rows.select(*series, "day", "verdict", "trust", "key", "is_new")
        .filter(q("der_id").is_not_null(), q("verdict") != "unscored")
        .sort(*series, "day")
        .with_columns(still=untrusted.last().over(series))
        .filter("is_new", untrusted, ~(follows & untrusted.shift()).fill_null(False))
        .sort(-q("day").to_physical(), "trust", "der_id")
        .unique("der_id", keep="first", maintain_order=True)
        .select("der_id", "day", "still", "key")
    )


def without_old_news(turns: pl.DataFrame, as_of: date) -> pl.DataFrame:
    """For a store's first night, which brings all its history: those that bear on a standing."""
    return turns.filter(q("still") | (q("day") > as_of - timedelta(STANDING_DAYS)))


def standing_changes(before: pl.DataFrame, lines: pl.DataFrame) -> pl.DataFrame:
    """The falls come first."""
    return (
        lines.join(before.select("der_id", before="verdict"), on="der_id")
        .filter(q("standing") != q("before"))
        .select("der_id", "before", after="standing", reason="standing_reason")
        .sort(q("after").cast(pl.Enum(VERDICTS)), "der_id")
    )


def silent(lines: pl.DataFrame) -> pl.DataFrame:
    """Those last heard most recently come first: they are the news."""
    quiet = lines.filter("silent").select("der_id", "last_seen")
    return quiet.sort("last_seen", "der_id", descending=[True, False], nulls_last=True)
