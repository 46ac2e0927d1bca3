"""What a night has changed for the DERs: who turned untrusted, and whose standing moved."""

import polars as pl

from dertrust.trust.verdict import VERDICTS

q = pl.col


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
