"""The reader's network: token ids in, and for each token what it stands for.

- Tokens start from fixed GPT-2 embeddings, so that a word never trained on lies near its synonyms.
  Frequent tokens add a trained embedding of their own.
- Blocks are listed in the settings. Attention has a fixed bias towards near tokens; recurrent or
  convolutional blocks give it the order of the words.
- There is no mask: a batch holds windows of one length, so no document affects another.
"""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from dertrust.readers.text.model import OUTPUTS

Block = Literal["attention", "recurrent", "convolution"]
_HEAD_SLOPES = (1 / 4, 1 / 16, 1 / 64, 0.0)
# Embeddings are stored as bytes of this many steps a standard deviation.
EMBEDDING_STEPS = 32.0


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(width, 3 * width)
        self.merge = nn.Linear(width, width)

    def forward(self, states: Tensor) -> Tensor:
        batch, length, width = states.shape
        places = torch.arange(length, device=states.device, dtype=torch.float32)
        slopes = torch.tensor(_HEAD_SLOPES, device=states.device)[None, :, None, None]
        bias = -slopes * (places[:, None] - places).abs()  # 1, heads, length, length
        query, key, value = (
            part.view(batch, length, len(_HEAD_SLOPES), -1).transpose(1, 2)
            for part in self.project(states).chunk(3, dim=-1)
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, bias.to(query.dtype))
        merged: Tensor = self.merge(mixed.transpose(1, 2).reshape(batch, length, width))
        return merged


class Recurrent(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(width, width // 2, batch_first=True, bidirectional=True)
        self.merge = nn.Linear(width, width)

    def forward(self, states: Tensor) -> Tensor:
        merged: Tensor = self.merge(self.lstm(states)[0])
        return merged


class Convolution(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gate = nn.Linear(width, 2 * width)
        self.spread = nn.Conv1d(width, width, kernel_size=9, padding=4, groups=width)
        self.merge = nn.Linear(width, width)

    def forward(self, states: Tensor) -> Tensor:
        spread = self.spread(functional.glu(self.gate(states)).transpose(1, 2)).transpose(1, 2)
        merged: Tensor = self.merge(functional.silu(spread))
        return merged


def _layers(block: Block, width: int) -> list[nn.Module]:
    if block == "attention":
        feed_forward = (nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))
        return [Attention(width), nn.Sequential(*feed_forward)]
    return [Recurrent(width) if block == "recurrent" else Convolution(width)]


class ReaderNetwork(nn.Module):
    fixed: Tensor
    own_row: Tensor

    def __init__(
        self, fixed: Tensor, own_row: Tensor, width: int, blocks: tuple[Block, ...], dropout: float
    ) -> None:
        """`fixed` is int8, a row a token; `own_row` is each token's trained row, or 0 for none."""
        super().__init__()
        self.register_buffer("fixed", fixed)
        self.register_buffer("own_row", own_row)
        self.widen = nn.Linear(fixed.shape[1], width)
        self.own = nn.Embedding(int(own_row.max()) + 1, width, padding_idx=0)
        with torch.no_grad():
            self.own.weight *= 0.2
        self.layers = nn.ModuleList(layer for block in blocks for layer in _layers(block, width))
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(len(self.layers) + 1))
        self.head = nn.Linear(width, OUTPUTS)
        nn.init.constant_(self.head.bias, -3.0)
        self.dropout = dropout

    def forward(self, tokens: Tensor) -> Tensor:
        fixed = functional.embedding(tokens, self.fixed).float() / EMBEDDING_STEPS
        states = self._dropped(self.widen(fixed) + self.own(self.own_row[tokens]))
        for norm, layer in zip(self.norms, self.layers, strict=False):
            states = states + self._dropped(layer(norm(states)))
        logits: Tensor = self.head(self.norms[-1](states))
        return logits  # batch, length, OUTPUTS

    def _dropped(self, states: Tensor) -> Tensor:
        """Dropout with one mask for a whole window, which costs far fewer random numbers."""
        if not self.training:
            return states
        return states * functional.dropout(torch.ones_like(states[:, :1]), self.dropout)
