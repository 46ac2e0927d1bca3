"""Keeps a record from being overwritten by that of another DER with the same name.

A row corrects one from its own `place`. From another place, it is a copy if it has the same
figures, and otherwise a rival. Neither is stored. A row with no place has an unmistakable name.
"""

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.files.finding import Refusal
from dertrust.readers.telemetry.load.senders import SAME_READING

COLUMNS = ("key", "place", "source", *QUANTITY_NAMES)

_REMEDIES = {
    "source": "give each source its `site` in the fleet file, or both the same if it is one DER",
    "folder": "if these are two DERs, name their `sites` in the fleet file; if this is a "
    "correction, put it in that file's folder",
    "row": "give two DERs two names, or remove the wrong row",
}

q = pl.col


def without_rivals(rows: pl.DataFrame, stored: pl.DataFrame) -> tuple[pl.DataFrame, list[Refusal]]:
    """The rows to store, and a refusal for each rival. `stored` has the rows with their keys."""
    repeats = rows["key"].is_duplicated()
    if stored.is_empty() and not repeats.any():
        return rows, []
    rows = rows.with_row_index("index")
    contested = rows.filter(repeats | q("key").is_in(stored["key"].implode()))
    # Of rivals that come together the worst is stored, so that no fault is hidden.
    contested = contested.drop_nulls("place").sort("trust", "index", nulls_last=True)
    by_row = contested.drop_nulls("row").with_columns(
        key=q("key") + q("origin"), place=q("row").cast(pl.String)
    )
    in_file = _strangers(by_row, stored.clear()).with_columns(apart=pl.lit("row"))
    contested = contested.join(in_file, on="index", how="anti", maintain_order="left")
    apart = pl.when(q("kind") == "telemetry").then(pl.lit("source")).otherwise(pl.lit("folder"))
    elsewhere = _strangers(contested, stored.drop_nulls("place")).with_columns(apart=apart)
    strangers = pl.concat([in_file, elsewhere])
    rivals = strangers.filter("is_rival").unique(["source", "row"], keep="first").sort("index")
    named = rivals.select("source", "row", "der_id", "day", "source_held", "apart")
    refusals = [
        Refusal(
            source,
            f"not stored, since {'another row' if why == 'row' else other} has other figures for "
            f"'{der}' on {day}; {_REMEDIES[why]}",
            row,
        )
        for source, row, der, day, other, why in named.iter_rows()
    ]
    return rows.filter(~q("index").is_in(strangers["index"].implode())).drop("index"), refusals


def _strangers(rows: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """The rows whose key another place had first, and whether each differs from that place's."""
    is_home = q("place") == q("place").first().over("key")
    held = pl.concat([stored.select(COLUMNS), rows.select(COLUMNS)]).filter(is_home)
    homes = held.select("key", "place").unique()
    return (
        rows.join(homes, on=["key", "place"], how="anti")
        .join(held, on="key", suffix="_held")
        .group_by("index")
        .agg(
            q("source", "row", "der_id", "day", "kind", "source_held").first(),
            is_rival=_differs().all(),
        )
        # Of two sources that agree, the fuller account is the one to keep.
        .filter(q("is_rival") | (q("kind") != "telemetry"))
    )


def _differs() -> pl.Expr:
    def apart(name: str) -> pl.Expr:
        return ~q(name).is_close(q(f"{name}_held"), rel_tol=SAME_READING)

    in_any = pl.any_horizontal(
        apart(name).fill_null(q(name).ne_missing(q(f"{name}_held"))) for name in QUANTITY_NAMES
    )
    # An event log and the meter tell of one DER in different ways.
    only_logs = pl.coalesce("gaag", "gaag_held").is_null()
    measured = apart("gaag").fill_null(only_logs & in_any)
    return pl.when(q("kind") == "telemetry").then(measured).otherwise(in_any)
