"""The five trust metrics, as column expressions over the 11 quantities.

They are equations 1-5 of the 2026 paper (doi 10.3390/bdcc10020039), after IEEE 762-2023, with two
departures: stability uses reliability where the paper prints FOR, and each factor is clamped to
[0, 1] before the product.
"""

import polars as pl

# As `dertrust explain` prints them.
FORMULAS = {
    "availability": "({eg} - {pug} - {mug} - {fug}) / {eg}",
    "reliability": "1 - {foh} / ({sh} - {eprrh} + {foh} + {ruh})",
    "productivity": "{gaag} / {eg}",
    "stability": "{availability} * {reliability} * {productivity}",
    "reputation": "{cexmsg} / ({cexmsg} + {alpha} * {cuxmsg})",
}
METRIC_NAMES = tuple(FORMULAS)

# The papers give no value. 10 puts their normal logs at the 0.98-0.99 that they expect.
DEFAULT_ALPHA = 10.0
DEFAULT_THETA = 0.7


def ratio(numerator: pl.Expr, denominator: pl.Expr) -> pl.Expr:
    """The quotient clamped to [0, 1]; null where the denominator is not positive."""
    return pl.when(denominator > 0).then((numerator / denominator).clip(0.0, 1.0))


def metric_expressions(alpha: float = DEFAULT_ALPHA) -> dict[str, pl.Expr]:
    """Each metric by name. One is null where a quantity that it needs is null."""
    q = pl.col
    availability = ratio(q("eg") - q("pug") - q("mug") - q("fug"), q("eg"))
    reliability = 1.0 - ratio(q("foh"), q("sh") - q("eprrh") + q("foh") + q("ruh"))
    productivity = ratio(q("gaag"), q("eg"))
    return {
        "availability": availability,
        "reliability": reliability,
        "productivity": productivity,
        "stability": availability * reliability * productivity,
        "reputation": ratio(q("cexmsg"), q("cexmsg") + alpha * q("cuxmsg")),
    }


def with_metrics(quantities: pl.DataFrame, alpha: float = DEFAULT_ALPHA) -> pl.DataFrame:
    return quantities.with_columns(**metric_expressions(alpha))
