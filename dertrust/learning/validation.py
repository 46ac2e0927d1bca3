"""What training data must be like, before any model sees it."""

from collections.abc import Mapping

import great_expectations.expectations as gxe
import polars as pl
from great_expectations.expectations import Expectation

from dertrust.core.metrics import METRIC_NAMES, metric_expressions
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.synthetic.paper import DER_TYPES
from dertrust.trust.examples import SOUND_CONDITIONS
from dertrust.validation import failures

# No quantity has a bound of its own. This one is there to catch infinity.
LARGEST_QUANTITY = 1e15
SOUND_SHARE = (0.4, 0.6)


def unit_failures(units: pl.DataFrame, balanced: bool = True) -> list[str]:
    """Check a split of units: complete logs, with their class and their metrics."""
    texts, numbers = ("text", "format", "der_type", "condition"), (*QUANTITY_NAMES, *METRIC_NAMES)
    if wrong_shape := _schema_failures(units, texts, numbers):
        return wrong_shape
    expectations: list[Expectation] = [
        *(gxe.ExpectColumnValuesToNotBeNull(column=name) for name in (*texts, *numbers)),
        *_ranges(QUANTITY_NAMES, LARGEST_QUANTITY),
        *_ranges(METRIC_NAMES, 1),
        gxe.ExpectColumnDistinctValuesToEqualSet(column="der_type", value_set=list(DER_TYPES)),
        *(
            gxe.ExpectColumnValuesToBeBetween(
                column=f"{name}_error", max_value=1e-9, description="labels follow the formulas"
            )
            for name in METRIC_NAMES
        ),
    ]
    if balanced:
        low, high = SOUND_SHARE
        expectations.append(
            gxe.ExpectColumnMeanToBeBetween(
                column="sound", min_value=low, max_value=high, description="classes are balanced"
            )
        )
    errors = {
        f"{name}_error": (formula - pl.col(name)).abs()
        for name, formula in metric_expressions().items()
    }
    sound = pl.col("condition").is_in(SOUND_CONDITIONS).cast(pl.Float64)
    return failures(units.with_columns(**errors, sound=sound), expectations)


def document_failures(documents: pl.DataFrame) -> list[str]:
    """Check a split of documents, in which any quantity may be left out."""
    texts = ("text", "kind", "spans")
    return _schema_failures(documents, texts, QUANTITY_NAMES) or failures(
        documents,
        [
            *(gxe.ExpectColumnValuesToNotBeNull(column=name) for name in texts),
            gxe.ExpectColumnValueLengthsToBeBetween(column="text", min_value=1),
            *_ranges(QUANTITY_NAMES, LARGEST_QUANTITY),
        ],
    )


def overlap_failures(splits: Mapping[str, pl.DataFrame]) -> list[str]:
    texts = pl.concat(split.select(pl.col("text").unique()) for split in splits.values())
    unique = gxe.ExpectColumnValuesToBeUnique(column="text", description="splits share no log")
    return failures(texts, [unique])


def _schema_failures(
    table: pl.DataFrame, texts: tuple[str, ...], numbers: tuple[str, ...]
) -> list[str]:
    needed = [*texts, *numbers]
    return failures(
        table.select(name for name in needed if name in table.columns),
        [
            gxe.ExpectTableRowCountToBeBetween(min_value=1),
            *(gxe.ExpectColumnToExist(column=name) for name in needed),
            *(
                gxe.ExpectColumnValuesToBeOfType(column=name, type_="float64")
                for name in numbers
                if name in table.columns
            ),
        ],
    )


def _ranges(names: tuple[str, ...], largest: float) -> list[Expectation]:
    return [
        gxe.ExpectColumnValuesToBeBetween(column=name, min_value=0, max_value=largest)
        for name in names
    ]
