"""A record is one DER over one period: what every kind of input becomes before it is judged."""

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES

RECORD_SCHEMA = pl.Schema(
    {
        "der_id": pl.String(),
        "der_type": pl.String(),
        # ISO date and time in the DER's local time. The end is exclusive.
        "period_start": pl.String(),
        "period_end": pl.String(),
        "source": pl.String(),
        # lookup, slm, table or telemetry.
        "reader": pl.String(),
        **dict.fromkeys(QUANTITY_NAMES, pl.Float64()),
        # Set only where the input states the period, not where timestamps merely suggest it.
        "period_hours": pl.Float64(),
        # A clause that says why the record cannot be trusted, whatever its figures.
        "doubt": pl.String(),
        # What was assumed, in sentences.
        "notes": pl.String(),
        # JSON by quantity: start and end (characters), unit as written, confidence, excerpt.
        "evidence": pl.String(),
        # JSON by quantity: why the reader gave no value for a figure that it saw.
        "abstained": pl.String(),
        # Equal for documents that use the same labels.
        "layout": pl.String(),
        # The rest is for telemetry. The share of the day's hours (solar: daylight) with data.
        "coverage": pl.Float64(),
        "rated_kw": pl.Float64(),
        # Too little sun or wind for the energy ratios to mean anything.
        "low_resource": pl.Boolean(),
        # What gaps and frozen sensors would add to foh and fug if they hid an outage.
        "gap_hours": pl.Float64(),
        "gap_kwh": pl.Float64(),
    }
)


def as_records(frame: pl.DataFrame) -> pl.DataFrame:
    """The record columns in order, null where `frame` lacks one, then its other columns."""
    return frame.with_columns(
        (pl.col(name) if name in frame.columns else pl.lit(None)).cast(dtype).alias(name)
        for name, dtype in RECORD_SCHEMA.items()
    ).select(*RECORD_SCHEMA, pl.exclude(*RECORD_SCHEMA))
