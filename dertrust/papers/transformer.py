"""The papers' transformer: one decoder, and four ways to turn its states into metrics.

It follows Algorithm 1 of both papers: learned positions, pre-norm causal blocks, GELU. Batches are
padded on the right, where causal attention never looks, so no attention mask is needed.
"""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn.functional import scaled_dot_product_attention

from dertrust.core.metrics import METRIC_NAMES
from dertrust.learning.gpt2 import VOCABULARY_SIZE
from dertrust.papers.recipes import Variant

WIDTH = 256
BLOCKS = 4


@dataclass(frozen=True)
class Architecture:
    context: int
    heads: int
    readout: Literal["last token", "mean", "attention", "text"]


ARCHITECTURES: dict[Variant, Architecture] = {
    "2026": Architecture(512, 4, "last token"),
    "2025": Architecture(1024, 8, "mean"),
    "attention-pooling": Architecture(512, 4, "attention"),
    "text-head": Architecture(512, 4, "text"),
}


class Block(nn.Module):
    def __init__(self, heads: int, dropout: float) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm = nn.LayerNorm(WIDTH)
        self.query, self.key, self.value, self.merge = (nn.Linear(WIDTH, WIDTH) for _ in range(4))
        self.feedforward_norm = nn.LayerNorm(WIDTH)
        self.expand, self.contract = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.activation = nn.GELU()
        self.dropout = nn.Dropout(dropout)

    def forward(self, states: Tensor, only: Tensor | None = None) -> Tensor:
        """The new states (batch, length, width), or just those at `only` (batch, positions)."""
        normed = asking = self.attention_norm(states)
        visible = None
        if only is not None:
            rows = torch.arange(len(states), device=only.device)[:, None]
            visible = torch.arange(states.shape[1], device=only.device) <= only[:, None, :, None]
            states, asking = states[rows, only], normed[rows, only]
        attended = scaled_dot_product_attention(
            self._by_head(self.query(asking)),
            self._by_head(self.key(normed)),
            self._by_head(self.value(normed)),
            attn_mask=visible,
            is_causal=only is None,
        )
        states = states + self.dropout(self.merge(attended.transpose(1, 2).flatten(2)))
        hidden = self.activation(self.expand(self.feedforward_norm(states)))
        result: Tensor = states + self.dropout(self.contract(hidden))
        return result

    def _by_head(self, states: Tensor) -> Tensor:
        return states.view(*states.shape[:2], self.heads, -1).transpose(1, 2)


class LogTransformer(nn.Module):
    def __init__(self, variant: Variant, dropout: float = 0.1) -> None:
        super().__init__()
        self.variant = variant
        self.architecture = ARCHITECTURES[variant]
        self.tokens = nn.Embedding(VOCABULARY_SIZE, WIDTH)
        self.positions = nn.Embedding(self.architecture.context, WIDTH)
        self.dropout = nn.Dropout(dropout)
        self.blocks = nn.ModuleList(Block(self.architecture.heads, dropout) for _ in range(BLOCKS))
        self.norm = nn.LayerNorm(WIDTH)
        if self.architecture.readout == "attention":
            self.pooling = nn.Linear(WIDTH, 1)
        self.head = nn.Linear(WIDTH, VOCABULARY_SIZE if self.writes_text else len(METRIC_NAMES))

    @property
    def writes_text(self) -> bool:
        return self.architecture.readout == "text"

    def states(self, ids: Tensor, only: Tensor | None = None, shallow: bool = False) -> Tensor:
        """The final states. `shallow` skips the middle blocks, for while they are the identity."""
        states = self.dropout(self.tokens(ids) + self.positions.weight[: ids.shape[1]])
        *lower, last = self.blocks
        for block in lower[:1] if shallow else lower:
            states = block(states)
        result: Tensor = self.norm(last(states, only))
        return result

    def forward(self, ids: Tensor, lengths: Tensor, shallow: bool = False) -> Tensor:
        """The five metrics (batch, 5). For the text head, see `regressor.write_answers`."""
        if self.architecture.readout == "last token":
            pooled = self.states(ids, lengths[:, None] - 1, shallow)[:, 0]
        else:
            states = self.states(ids, shallow=shallow)
            padding = torch.arange(ids.shape[1], device=ids.device) >= lengths[:, None]
            learned = self.architecture.readout == "attention"
            scores = self.pooling(states)[..., 0] if learned else states.new_zeros(ids.shape)
            weights = scores.masked_fill(padding, -torch.inf).softmax(dim=1)
            pooled = (weights[..., None] * states).sum(dim=1)
        return torch.sigmoid(self.head(pooled).float())


def padded(sequences: list[list[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    """Token ids (batch, longest) and each sequence's length."""
    lengths = [len(sequence) for sequence in sequences]
    longest = max(lengths)
    ids = [sequence + [0] * (longest - len(sequence)) for sequence in sequences]
    return torch.tensor(ids, device=device), torch.tensor(lengths, device=device)
