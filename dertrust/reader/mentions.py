"""A mention is a place in a document that may state a quantity, by lookup or by the model."""

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES

# A standard label leaves no doubt.
CERTAIN = 30.0
# How much of the line is kept around a figure.
EXCERPT_BEFORE, EXCERPT_AFTER = 70, 30

QUANTITY = pl.Enum(QUANTITY_NAMES)
MENTION_SCHEMA = pl.Schema(
    {
        "document": pl.UInt32(),
        "quantity": QUANTITY,
        "start": pl.Int64(),
        "end": pl.Int64(),
        # In kWh, hours or messages. Null where `flaw` says why it cannot be used.
        "value": pl.Float64(),
        "flaw": pl.String(),
        # As written; null where the text names none.
        "unit": pl.String(),
        "excerpt": pl.String(),
        # The model's belief in this quantity, and in the likeliest other one for the same figure.
        "logit": pl.Float64(),
        "other_logit": pl.Float64(),
    }
)
