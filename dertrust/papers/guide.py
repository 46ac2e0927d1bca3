"""An extra loss for short trainings: the first block learns to mark and read each figure.

The five metrics are a thin signal for finding 11 numbers among hundreds of tokens. The guide asks
for each quantity's value at the token where its whole part ends. It adds no weight to the model.
"""

import re
from itertools import accumulate

import polars as pl
import torch
from torch import Tensor

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.learning.gpt2 import gpt2_encoding
from dertrust.papers.floors import figure_pattern

# The part of the residual stream that holds a standardised value for each quantity, then a mark.
MARK = 160 + len(QUANTITY_NAMES)
GUIDED = slice(160, MARK + 1)
MARK_HEIGHT = 2.0

_PATTERNS = [re.compile(figure_pattern(name).encode()) for name in QUANTITY_NAMES]


class Guide:
    def __init__(self, logs: pl.DataFrame) -> None:
        quantities = logs.select(QUANTITY_NAMES).to_torch(dtype=pl.Float32)
        self.mean, self.deviation = quantities.mean(dim=0), quantities.std(dim=0)

    def loss(self, states: Tensor, batch: pl.DataFrame, sequences: list[list[int]]) -> Tensor:
        """`states` (batch, length, width) come from the first block."""
        rows, columns = torch.arange(len(batch))[:, None], torch.arange(len(QUANTITY_NAMES))
        places = torch.tensor([_figure_places(sequence) for sequence in sequences])
        values = batch.select(QUANTITY_NAMES).to_torch(dtype=pl.Float32)
        guided = states[..., GUIDED].float().cpu()
        target, weight = torch.zeros_like(guided), torch.full_like(guided, 0.1)
        target[rows, places, columns] = (values - self.mean) / self.deviation
        target[rows, places, -1] = MARK_HEIGHT
        weight[rows, places] = 0.3
        weight[rows, places, columns] = weight[rows, places, -1] = 1.0
        return ((guided - target) ** 2 * weight).sum(dim=1).mean().to(states.device)


def _figure_places(sequence: list[int]) -> list[int]:
    """For each quantity, the index of the token that ends its figure's whole part."""
    pieces = gpt2_encoding().decode_tokens_bytes(sequence)
    text = b"".join(pieces)
    token_ending_at = {end: index for index, end in enumerate(accumulate(map(len, pieces)))}
    figures = [next(pattern.finditer(text)) for pattern in _PATTERNS]
    return [token_ending_at[f.start(1) + len(f[1].partition(b".")[0])] for f in figures]
