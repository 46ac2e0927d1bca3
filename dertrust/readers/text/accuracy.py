"""Judges the fields that the reader gave against the true ones."""

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES

# Minutes are rounded in reports, so figures agree to 0.1%.
TOLERANCE = 1e-3


def agrees(value: pl.Expr, truth: pl.Expr) -> pl.Expr:
    return ((value - truth).abs() <= TOLERANCE * truth.abs()).fill_null(False)


def judged_fields(records: pl.DataFrame, truth: pl.DataFrame) -> pl.DataFrame:
    """A row for each document of `truth` and quantity: `value`, `truth` and `outcome`.

    A field is right if it equals the truth, null for null; wrong if another value was given; and
    missed otherwise. A document read as several records is judged by the first.
    """
    numbered = truth.select(pl.col(QUANTITY_NAMES).cast(pl.Float64)).with_row_index("document")
    first = records.unique("document", keep="first").select("document", *QUANTITY_NAMES)
    wanted, given = (
        frame.unpivot(index="document", variable_name="quantity", value_name=name)
        for frame, name in ((numbered, "truth"), (first, "value"))
    )
    value, true = pl.col("value"), pl.col("truth")
    return wanted.join(given, on=("document", "quantity"), how="left").with_columns(
        outcome=pl.when(agrees(value, true) | (value.is_null() & true.is_null()))
        .then(pl.lit("right"))
        .when(value.is_not_null())
        .then(pl.lit("wrong"))
        .otherwise(pl.lit("missed"))
    )


def field_accuracy(records: pl.DataFrame, truth: pl.DataFrame) -> dict[str, float]:
    """The shares of right, wrong and missed fields."""
    outcomes = judged_fields(records, truth)["outcome"].to_list()
    return {name: outcomes.count(name) / len(outcomes) for name in ("right", "wrong", "missed")}
