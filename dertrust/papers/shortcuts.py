"""Shortcuts with which minutes of CPU train a regressor. None changes the papers' architecture."""

import math
import re
from itertools import accumulate
from typing import cast

import polars as pl
import torch
from torch import Tensor, nn

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.learning.gpt2 import gpt2_encoding, gpt2_ranks
from dertrust.papers.extractors import figure_pattern
from dertrust.papers.transformer import WIDTH, Block, LogTransformer

# The residual stream: a token, then copies of the four before it, and its position at the far end.
TOKEN_WIDTH = 32
LOOK_BACK = 4
POSITION_WIDTH = 64
# The attention logit of the token that a head looks for; the others are near 0.
FOCUS = 16.0

# The part of the residual stream that holds a standardised value for each quantity, then a mark.
MARK = 160 + len(QUANTITY_NAMES)
GUIDED = slice(160, MARK + 1)
MARK_HEIGHT = 2.0

_PATTERNS = [re.compile(figure_pattern(name).encode()) for name in QUANTITY_NAMES]


@torch.no_grad()
def give_head_start(model: LogTransformer) -> None:
    """Set initial weights that spare a CPU the slowest part of training.

    From noise, most of the work goes into learning that " 31" lies between " 30" and " 32", and how
    to look a few tokens back for a number's label. These weights begin with both, and with a last
    block that attends to what the `Guide` marks. They know no label, range or formula.
    """
    frequencies = torch.rand(POSITION_WIDTH // 2) * math.pi
    angles = torch.arange(model.architecture.context)[:, None] * frequencies
    model.positions.weight.zero_()[:, -POSITION_WIDTH:] = _on_circle(angles)
    model.tokens.weight.zero_()[:, :TOKEN_WIDTH] = _token_codes(model.tokens.num_embeddings)

    blocks = [cast(Block, block) for block in model.blocks]
    _look_back(blocks[0], frequencies)
    for block in blocks[1:-1]:
        _clear(block.merge, block.contract)
    _gather_marked(blocks[-1])
    for layer in (blocks[0].contract, blocks[-1].contract, model.head):
        layer.weight.mul_(0.2)


def _token_codes(count: int) -> Tensor:
    """Random codes of one length, but for numerals, whose codes vary smoothly with their value."""
    codes = torch.randn(count, TOKEN_WIDTH)
    for token, rank in gpt2_ranks().items():
        digits = token.removeprefix(b" ")
        if digits.isdigit() and len(digits) <= 4:
            fraction = int(digits) / 10 ** len(digits)
            turns = torch.tensor([fraction / 2, fraction * 2, math.log10(int(digits) + 1) / 6])
            codes[rank] = 0.0
            codes[rank, :6] = _on_circle(2 * math.pi * turns)
            codes[rank, 5 + len(digits)] = 0.7
            codes[rank, 10] = 0.7 if digits == token else -0.7
    return nn.functional.normalize(codes) * math.sqrt(TOKEN_WIDTH)


def _look_back(block: Block, frequencies: Tensor) -> None:
    """Make each head copy the token a fixed distance back into its own part of the stream."""
    _clear(block.query, block.key, block.merge)
    head_width = WIDTH // block.heads
    pairs = min(head_width, POSITION_WIDTH) // 2
    # Layer normalisation stretches the embeddings by this factor.
    stretch = math.sqrt(WIDTH / (TOKEN_WIDTH + POSITION_WIDTH / 2))
    gain = math.sqrt(FOCUS * math.sqrt(head_width) / pairs) / stretch
    position = slice(WIDTH - POSITION_WIDTH, WIDTH - POSITION_WIDTH + 2 * pairs)
    copy = torch.eye(TOKEN_WIDTH)
    for head in range(block.heads):
        distance, first = head % LOOK_BACK + 1, head * head_width
        cosines, sines = _on_circle(distance * frequencies[:pairs]).view(-1, 2).T
        rotations = torch.stack([cosines, sines, -sines, cosines], dim=1).view(-1, 2, 2)
        turn_back = torch.block_diag(*rotations)  # type: ignore[no-untyped-call]
        block.query.weight[first : first + 2 * pairs, position] = gain * turn_back
        block.key.weight[first : first + 2 * pairs, position] = gain * torch.eye(2 * pairs)
        values = slice(first, first + TOKEN_WIDTH)
        block.value.weight[values] = torch.eye(TOKEN_WIDTH, WIDTH)
        slot = slice(distance * TOKEN_WIDTH, (distance + 1) * TOKEN_WIDTH)
        block.merge.weight[slot, values] = copy * LOOK_BACK / block.heads / stretch


def _gather_marked(block: Block) -> None:
    """Make each head average what the first block writes at the tokens that it marks."""
    _clear(block.query, block.value, block.merge)
    head_width, guided = WIDTH // block.heads, GUIDED.stop - GUIDED.start
    for first in range(0, WIDTH, head_width):
        block.query.bias[first] = math.sqrt(head_width)
        block.key.weight[first] = 0.0
        block.key.weight[first, MARK] = 2.0
        block.value.weight[first : first + guided, GUIDED] = 4 * torch.eye(guided)
        block.merge.weight[GUIDED, first : first + guided] = 6 / block.heads * torch.eye(guided)


def _on_circle(angles: Tensor) -> Tensor:
    return torch.stack([angles.cos(), angles.sin()], dim=-1).flatten(-2)


def _clear(*layers: nn.Linear) -> None:
    for layer in layers:
        layer.weight.zero_()
        layer.bias.zero_()


class Guide:
    """An extra loss, by which the first block learns to mark and read each figure.

    The five metrics are a thin signal for finding 11 numbers among hundreds of tokens. The guide
    asks for each quantity's value at the token where its whole part ends.
    """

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
