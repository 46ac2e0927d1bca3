"""dertrust's rows as days of DERs, and counts of them."""

from pathlib import Path

import polars as pl

import dertrust
from dertrust.core.records import ROW_SCHEMA
from dertrust.errors import DertrustError

KEY = ("der_id", "day")
DAY = pl.col("period_start").str.head(10).str.to_date()
# A day that has readings and got no row is neither.
TRUSTED, UNTRUSTED = (pl.col("verdict").eq_missing(name) for name in ("trusted", "untrusted"))


def scored(*paths: Path, fleet: Path, out: Path | None = None) -> pl.DataFrame:
    rows = dertrust.score(paths, fleet=fleet, out=out)
    if refusals := rows.attrs["refusals"]:
        raise DertrustError(f"{refusals[0]['source']} was refused: {refusals[0]['cause']}")
    return pl.from_pandas(rows, schema_overrides=ROW_SCHEMA).with_columns(day=DAY)


def share(days: pl.DataFrame, condition: pl.Expr) -> str:
    if days.is_empty():
        return "no such day"
    count = days.filter(condition).height
    return f"{count / days.height:.2%} ({count:,} of {days.height:,})"
