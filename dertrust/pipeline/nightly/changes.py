"""What has changed for the DERs: who turned untrusted, whose standing moved, who fell silent."""

from datetime import date

import polars as pl

from dertrust.fleet.file import Fleet
from dertrust.trust.network import TrustNetwork
from dertrust.trust.standing import standing
from dertrust.trust.verdict import VERDICTS

STANDING_SCHEMA = pl.Schema(
    {
        "der_id": pl.String(),
        "verdict": pl.String(),
        "last_seen": pl.String(),
        "silent": pl.Boolean(),
    }
)

q = pl.col
LATEST_AND_WORST = (-q("day").to_physical(), q("trust"), q("der_id"))
FALLS_FIRST = (q("after").cast(pl.Enum(VERDICTS)), q("der_id"))


def newly_untrusted(rows: pl.DataFrame, is_new: pl.Expr) -> pl.DataFrame:
    """For each DER, the latest new record that is untrusted where the one before it was not.

    `still` says whether its last record is untrusted too.
    """
    untrusted = q("verdict") == "untrusted"
    # Each kind is its own series, or a sound monthly report would make every bad day news.
    series = ("der_id", "kind")
    follows = pl.all_horizontal(q(name) == q(name).shift() for name in series)
    return (
        rows.select(*series, "day", "verdict", "trust", "key", is_new=is_new)
        .filter(q("der_id").is_not_null(), q("verdict") != "unscored")
        .sort(*series, "day")
        .with_columns(still=untrusted.last().over(series))
        .filter("is_new", untrusted, ~(follows & untrusted.shift()).fill_null(False))
        .sort(LATEST_AND_WORST)
        .unique("der_id", keep="first", maintain_order=True)
        .select("der_id", "day", "trust", "still", "key")
    )


def current_standing(
    rows: pl.DataFrame,
    before: pl.DataFrame,
    network: TrustNetwork,
    as_of: date,
    fleet: Fleet | None,
) -> pl.DataFrame:
    """From recent `rows`. A DER that has been silent for longer keeps its line from `before`."""
    ders = fleet.ders if fleet else {}
    gone = [*(fleet.aliases if fleet else ()), *(name for name in ders if ders[name].retired)]
    now = standing(rows, network, as_of, fleet).select(*STANDING_SCHEMA, "reason", rank=1)
    carried = before.filter(~q("der_id").is_in(gone), q("last_seen").is_not_null()).with_columns(
        silent=True, rank=pl.when("silent").then(2).otherwise(0)
    )
    return (
        pl.concat([now, carried], how="diagonal")
        .sort("last_seen", ~q("silent"), "rank", descending=True, nulls_last=True)
        .unique("der_id", keep="first")
        .drop("rank")
    )


def standing_changes(before: pl.DataFrame, now: pl.DataFrame) -> pl.DataFrame:
    return (
        now.join(before.select("der_id", before="verdict"), on="der_id")
        .filter(q("verdict") != q("before"))
        .select("der_id", "before", after="verdict", reason="reason")
    )


def silent(now: pl.DataFrame) -> pl.DataFrame:
    """Those last heard most recently come first: they are the news."""
    quiet = now.filter("silent").select("der_id", "last_seen")
    return quiet.sort("last_seen", "der_id", descending=[True, False], nulls_last=True)
