"""Figures and lists as text, a whole column at a time."""

import math
from collections.abc import Iterable

import polars as pl

from dertrust.core.quantities import QUANTITIES


def figure(value: pl.Expr) -> pl.Expr:
    """As an operator would write it: 4747, 15.5, 8.33."""
    rounded = pl.when(value.abs() >= 100).then(value.round(0)).otherwise(value.round(2))
    return rounded.cast(pl.String).str.strip_suffix(".0")


def amount(name: str, value: pl.Expr | None = None) -> pl.Expr:
    """A quantity, or another `value` of its kind, with its unit."""
    quantity = QUANTITIES[name]
    unit = "" if quantity.dimension == "count" else f" {quantity.unit}"
    return figure(pl.col(name) if value is None else value) + unit


def two_decimals(value: pl.Expr) -> pl.Expr:
    return value.cast(pl.Decimal(scale=2), strict=False).cast(pl.String)


def rounded_down(trust: pl.Expr, decimals: int = 2) -> pl.Expr:
    """In hundredths, or finer. Rounded down, so that an untrusted 0.697 does not read as 0.70."""
    return (trust * math.pow(10, decimals) + 1e-9).floor()


def phrase(template: str, *parts: pl.Expr | str) -> pl.Expr:
    """`template` with each {} filled; null where a part is null, so that it can be left out."""
    return pl.format(template, *parts)


def joined(parts: Iterable[pl.Expr], separator: str) -> pl.Expr:
    """The parts that are not null, in order; null where all are."""
    return pl.concat_str(parts, separator=separator, ignore_nulls=True).replace("", None)


def sentence(*parts: pl.Expr) -> pl.Expr:
    text = joined(parts, "")
    return text.str.head(1).str.to_uppercase() + text.str.slice(1) + "."
