"""A mention is a place in a document that may state a quantity, by lookup or by the model."""

from typing import NamedTuple

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES

# A standard label leaves no doubt.
CERTAIN = 30.0
# Below this a figure is not even a rival to a likelier one.
FAINTEST_LOGIT = -4.0
# How much of the line is kept around a figure.
EXCERPT_BEFORE, EXCERPT_AFTER = 70, 30


class Mention(NamedTuple):
    quantity: str
    start: int
    end: int
    # In kWh, hours or messages. None where `flaw` says why the figure cannot be used.
    value: float | None
    flaw: str | None
    # As written; None where the text names none.
    unit: str | None
    excerpt: str
    # The model's belief in this quantity, and in the likeliest other one for the same figure.
    logit: float
    other_logit: float


QUANTITY = pl.Enum(QUANTITY_NAMES)
MENTION_SCHEMA = pl.Schema({"document": pl.UInt32, **Mention.__annotations__, "quantity": QUANTITY})
