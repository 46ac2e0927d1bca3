"""The quantities of many records as those of one, where a missing value is not a zero."""

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES

q = pl.col

# Quantities that are set against each other in a ratio, and so must come from the same records;
# then the parts of the first of them, which a record may leave out.
_GROUPS = (
    (("eg", "gaag"), ("pug", "mug", "fug")),
    (("sh", "foh", "ruh"), ("eprrh",)),
    (("cexmsg", "cuxmsg"), ()),
)


def weighted_sum(value: pl.Expr, where: pl.Expr | bool = True) -> pl.Expr:
    """Over a group of records with `weight`; null where none has the value."""
    terms = pl.when(where).then(value * q("weight"))
    return pl.when(terms.count() > 0).then(terms.sum())


def summed_quantities() -> list[pl.Expr]:
    """Aggregations whose ratios are those of the records that hold both sides."""
    sums: dict[str, pl.Expr] = {}
    for together, parts in _GROUPS:
        sums |= {name: _sum_of_fullest(name, together) for name in together}
        whole = q(together[0])
        for name in parts:
            both = whole.is_not_null() & q(name).is_not_null()
            scaled = weighted_sum(q(name), both) / weighted_sum(whole, both) * sums[together[0]]
            sums[name] = pl.when(scaled.is_finite()).then(scaled).otherwise(weighted_sum(q(name)))
    return [sums[name].alias(name) for name in QUANTITY_NAMES]


def _sum_of_fullest(name: str, together: tuple[str, ...]) -> pl.Expr:
    """From the records that hold most of a group, provided that each of them holds `name`."""
    held = pl.sum_horizontal(q(*together).is_not_null())
    fullest = (held == held.max()) & (held > 0)
    return pl.when((q(name).is_not_null() | ~fullest).all()).then(weighted_sum(q(name), fullest))
