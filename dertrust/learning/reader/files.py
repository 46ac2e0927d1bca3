"""Makes a new reader network, and moves one between torch and a bundle's files."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from safetensors import safe_open
from torch import Tensor

from dertrust.learning.gpt2 import gpt2_file, gpt2_ranks
from dertrust.learning.reader.examples import TOKEN, Example
from dertrust.learning.reader.network import EMBEDDING_STEPS, ReaderNetwork
from dertrust.readers.text.model import NETWORK_FILE
from dertrust.readers.text.vocabulary import SPECIALS, Vocabulary, lower_case_pieces

EMBEDDING_WIDTH = 96
_TOKENS_WITH_OWN_ROW = 1200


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


def own_rows(examples: list[Example], vocabulary: Vocabulary) -> Tensor:
    """Numbers the most frequent tokens from 1."""
    tokens = np.concatenate([example[TOKEN] for example in examples])
    frequent = np.argsort(-np.bincount(tokens, minlength=len(vocabulary)), kind="stable")
    rows = torch.zeros(len(vocabulary), dtype=torch.int32)
    rows[frequent[:_TOKENS_WITH_OWN_ROW]] = (
        torch.arange(_TOKENS_WITH_OWN_ROW, dtype=torch.int32) + 1
    )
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
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return network, blocks
