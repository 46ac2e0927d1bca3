"""What scoring hands on, some thousands of rows at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import polars as pl

from dertrust.files.finding import InputFile, Refusal


class Batch(NamedTuple):
    rows: pl.DataFrame
    refusals: list[Refusal]
    # For review, the documents that gave no record (`abstained` is null) or an abstention:
    # source, part, row, layout, abstained, text.
    unsure: pl.DataFrame | None = None
    # Archive members and attachments that a telemetry source claims, and which are still unread.
    claimed: Sequence[InputFile] = ()
    # From a store: the records on which accounts now disagree.
    disputes: pl.DataFrame | None = None
    # Readings of day counters, which give rows only once they are folded into days.
    snapshots: pl.DataFrame | None = None
