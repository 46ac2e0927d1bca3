"""What scoring hands on, a part at a time."""

from typing import NamedTuple

import polars as pl

from dertrust.inputs.files import Refusal


class Batch(NamedTuple):
    rows: pl.DataFrame
    refusals: list[Refusal]
    # For review, the documents that gave no record (`abstained` is null) or an abstention:
    # source, row, layout, abstained, text.
    unsure: pl.DataFrame | None = None
