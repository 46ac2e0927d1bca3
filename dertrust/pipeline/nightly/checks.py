"""What a night's batch of scored rows must look like.

One bad unit is a verdict, not a failed run. So what the scorer promises must hold for every row,
and what a sound feed gives must hold for most.
"""

from datetime import UTC, datetime

import polars as pl
from great_expectations import expectations as gxe

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.store.schema import COUNTER
from dertrust.trust.verdict import VERDICTS
from dertrust.validation import failures

_MOST = 0.8
_HALF = 0.5
_MOST_DAYS_AHEAD = 366
# Watts read as kilowatts are a thousand times too many; a wrong curve is off by far less.
_MOST_OUTPUT_RATIO = 10.0


def batch_failures(rows: pl.DataFrame) -> list[str]:
    """A line for each expectation that the rows fail."""
    # Records that an operator has marked as wrong say nothing about tonight's delivery.
    rows = rows.filter(pl.col("annotation").ne_missing("meter"))
    if rows.is_empty():
        return []
    # On a dark or calm day a unit rightly draws more than it makes.
    judged = ~pl.col("low_resource").fill_null(False)
    table = rows.select(
        "key",
        "verdict",
        "trust",
        *METRIC_NAMES,
        # Output alone has no score until an expectation is learned, nor has a sound statement.
        is_read=pl.coalesce("trust", "gaag", "^stated_.*$").is_not_null()
        | (pl.col("kind") == COUNTER),
        lowest_quantity=pl.when(judged).then(pl.min_horizontal(*QUANTITY_NAMES)),
        output_ratio=pl.when(judged, pl.col("eg") > 0).then(pl.col("gaag") / pl.col("eg")),
        days_ahead=(pl.col("day") - datetime.now(UTC).date()).dt.total_days(),
    )
    return [f"the batch failed {line}" for line in failures(table, _expectations())]


def _expectations() -> list[gxe.Expectation]:
    return [
        gxe.ExpectColumnValuesToBeUnique(column="key", description="no record stands twice"),
        gxe.ExpectColumnValuesToNotBeNull(column="verdict"),
        gxe.ExpectColumnValuesToBeInSet(column="verdict", value_set=list(VERDICTS)),
        *(
            gxe.ExpectColumnValuesToBeBetween(column=name, min_value=0, max_value=1)
            for name in ("trust", *METRIC_NAMES)
        ),
        gxe.ExpectColumnValuesToBeInSet(
            column="is_read",
            value_set=[True],
            mostly=_HALF,
            description="most records can be scored",
        ),
        gxe.ExpectColumnValuesToBeBetween(
            column="lowest_quantity",
            min_value=0,
            mostly=_MOST,
            description="quantities are not negative",
        ),
        gxe.ExpectColumnValuesToBeBetween(
            column="output_ratio",
            max_value=_MOST_OUTPUT_RATIO,
            mostly=_MOST,
            description="actual and expected generation are in the same unit",
        ),
        gxe.ExpectColumnValuesToBeBetween(
            column="days_ahead",
            max_value=_MOST_DAYS_AHEAD,
            mostly=_MOST,
            description="periods do not lie in the future",
        ),
    ]
