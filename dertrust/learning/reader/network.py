"""The reader's network: token ids in, and for each token what it stands for; and its ONNX file.

- Tokens start from fixed GPT-2 embeddings, so that a word never trained on lies near its synonyms.
  Frequent tokens add a trained embedding of their own.
- Blocks are listed in the settings. Attention has a fixed bias towards near tokens; recurrent or
  convolutional blocks give it the order of the words.
- There is no mask: a batch holds windows of one length, so no document affects another.
"""

import warnings
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from safetensors import safe_open
from torch import Tensor, nn
from torch.nn import functional

from dertrust.learning.gpt2 import gpt2_file, gpt2_ranks
from dertrust.learning.reader.examples import TOKEN, Example
from dertrust.readers.text.model import FORMAT_1_OUTPUTS, NETWORK_FILE, OUTPUTS
from dertrust.readers.text.vocabulary import SPECIALS, Vocabulary, lower_case_pieces

Block = Literal["attention", "recurrent", "convolution"]
_HEAD_SLOPES = (1 / 4, 1 / 16, 1 / 64, 0.0)
# Embeddings are stored as int8, in which one standard deviation is this many steps.
EMBEDDING_STEPS = 32.0

EMBEDDING_WIDTH = 96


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
        self.head = nn.Linear(width, len(OUTPUTS))
        nn.init.constant_(self.head.bias, -3.0)
        self.dropout = dropout

    def forward(self, tokens: Tensor) -> Tensor:
        fixed = functional.embedding(tokens, self.fixed).float() / EMBEDDING_STEPS
        states = self._dropped(self.widen(fixed) + self.own(self.own_row[tokens]))
        for norm, layer in zip(self.norms, self.layers, strict=False):
            states = states + self._dropped(layer(norm(states)))
        logits: Tensor = self.head(self.norms[-1](states))
        return logits  # batch, length, OUTPUTS

    def add_own_rows(self, tokens: Tensor) -> None:
        """Give each token where `tokens` is true a trained row. A new one starts at zero."""
        new = tokens & (self.own_row == 0)
        rows = functional.pad(self.own.weight.detach(), (0, 0, 0, int(new.sum())))
        self.own_row[new] = torch.arange(len(self.own.weight), len(rows), dtype=torch.int32)
        self.own = nn.Embedding(len(rows), rows.shape[1], padding_idx=0, _weight=rows)

    def _dropped(self, states: Tensor) -> Tensor:
        """Dropout with one mask for a whole window, which costs far fewer random numbers."""
        if not self.training:
            return states
        return states * functional.dropout(torch.ones_like(states[:, :1]), self.dropout)


def gpt2_vocabulary() -> Vocabulary:
    return Vocabulary(list(lower_case_pieces(gpt2_ranks())))


def gpt2_embeddings() -> Tensor:
    """GPT-2's embeddings of the vocabulary's pieces, reduced to their principal components."""
    ranks = list(lower_case_pieces(gpt2_ranks()).values())
    with safe_open(gpt2_file("model.safetensors"), "pt") as weights:
        full = weights.get_tensor("wte.weight")[ranks]
    full = full - full.mean(dim=0)
    _, directions = torch.linalg.eigh(full.T @ full)
    reduced: Tensor = full @ directions[:, -EMBEDDING_WIDTH:]
    return reduced / reduced.std(dim=0)


def fixed_table(embeddings: Tensor) -> Tensor:
    rows = embeddings / embeddings.square().mean(dim=1, keepdim=True).sqrt()
    rows = torch.cat([torch.randn(len(SPECIALS), rows.shape[1]), rows])
    return (rows * EMBEDDING_STEPS).round().clamp(-127, 127).to(torch.int8)


def stored_table(folder: Path) -> Tensor:
    """The fixed embeddings of a bundle's reader."""
    stored = (w for w in onnx.load(folder / NETWORK_FILE).graph.initializer if w.name == "fixed")
    return torch.tensor(numpy_helper.to_array(next(stored)))


def own_rows(examples: list[Example], vocabulary: Vocabulary, count: int) -> Tensor:
    """Numbers the `count` most frequent tokens from 1."""
    tokens = np.concatenate([example[TOKEN] for example in examples])
    frequent = np.argsort(-np.bincount(tokens, minlength=len(vocabulary)), kind="stable")
    rows = torch.zeros(len(vocabulary), dtype=torch.int32)
    rows[frequent[:count].tolist()] = torch.arange(count, dtype=torch.int32) + 1
    return rows


def save_network(network: ReaderNetwork, blocks: tuple[str, ...], folder: Path) -> None:
    """Write one ONNX file that both serves and, through its named weights, resumes training."""
    path = folder / NETWORK_FILE
    with warnings.catch_warnings():
        # Only the tracing exporter keeps a recurrent layer's length free and its weights' names.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network.cpu().eval(),
            (torch.ones(1, 8, dtype=torch.int64),),
            path,
            dynamo=False,
            do_constant_folding=False,
            input_names=["tokens"],
            output_names=["logits"],
            dynamic_axes={name: {0: "batch", 1: "length"} for name in ("tokens", "logits")},
        )
    model = onnx.load(path)
    onnx.helper.set_model_props(model, {"blocks": " ".join(blocks)})
    onnx.save(model, path)


def load_network(folder: Path, dropout: float = 0.0) -> tuple[ReaderNetwork, tuple[Any, ...]]:
    """The network in a bundle's reader folder, and its blocks."""
    model = onnx.load(folder / NETWORK_FILE)
    weights = {w.name: torch.tensor(numpy_helper.to_array(w)) for w in model.graph.initializer}
    # The exporter stores equal tensors once.
    for node in model.graph.node:
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    blocks: tuple[Any, ...] = tuple(model.metadata_props[0].value.split())
    width = len(weights["widen.bias"])
    network = ReaderNetwork(weights["fixed"], weights["own_row"], width, blocks, dropout)
    if len(weights["head.bias"]) < len(OUTPUTS):
        for name, fresh in network.head.state_dict(prefix="head.").items():
            fresh[FORMAT_1_OUTPUTS] = weights[name]
            weights[name] = fresh
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return network, blocks
