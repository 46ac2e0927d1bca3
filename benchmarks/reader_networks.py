"""Compares networks for the reader, each trained on the same text.

    python -m benchmarks.reader_networks [--tokens N] [NAME ...]

The default budget of tokens wants a GPU.

Each is judged on field text whose wording was kept out of training: of the figures that it marks,
how many are right (precision), and of the true ones, how many it finds (recall), before any
abstention. `distilled` is the shipped network, held near the readings of `teacher`.
"""

import argparse
import time
from collections.abc import Iterator
from typing import Any

import polars as pl
import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from benchmarks.markdown_table import header, row
from dertrust.bundle import open_bundle
from dertrust.core.quantities import FIGURE_MARKS
from dertrust.learning.reader.examples import IGNORED, Example, as_batch, examples_of
from dertrust.learning.reader.fit import ReaderSettings, fit
from dertrust.learning.reader.network import ReaderNetwork, own_rows, stored_table
from dertrust.platform.stages.generate_documents import DocumentSettings, document_splits
from dertrust.readers.text.model import MARK_LOGITS, OUTPUTS
from dertrust.readers.text.vocabulary import SPECIALS, Vocabulary

TOKENS = 25_000_000
RECIPE = {"learning_rate": 0.004, "own_rows": 4000, "muon_rate": 0.01}
TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
KINDS = (("device",), ("post", "lookalike"), ("operations",))
# What each changes in the recipe.
NETWORKS: dict[str, dict[str, Any]] = {
    "shipped": {},
    "narrow": {"width": 64},
    "wide": {"width": 256},
    "attention": {"blocks": ("attention",) * 3},
    "convolution": {"blocks": ("convolution", "attention") * 2},
    "recurrent": {"blocks": ("recurrent",) * 2},
    "teacher": {"learning_rate": 3e-4, "muon_rate": None},
    "distilled": {"hold": 0.01},
}


class Teacher(nn.Module):
    """A pretrained encoder on the reader's tokens, each as the mean of its own word pieces."""

    fixed: Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(TEACHER, add_pooling_layer=False).float()
        words = [word.strip("<>") or word for word in SPECIALS] + vocabulary.pieces
        pieces = AutoTokenizer.from_pretrained(TEACHER)(words, add_special_tokens=False)
        table = self.encoder.get_input_embeddings().weight.requires_grad_(False)
        rows = [table[ids or [0]].mean(dim=0) for ids in pieces["input_ids"]]
        self.register_buffer("fixed", torch.stack(rows))
        self.head = nn.Linear(table.shape[1], len(OUTPUTS))
        nn.init.constant_(self.head.bias, -3.0)

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(inputs_embeds=self.fixed[tokens]).last_hidden_state)
        return logits


@torch.no_grad()
def precision_and_recall(network: nn.Module, examples: list[Example]) -> str:
    device, counts = network.get_buffer("fixed").device, torch.zeros(3)
    lengths = {example.shape[1] for example in examples}
    for alike in ([e for e in examples if e.shape[1] == length] for length in lengths):
        batch = as_batch(alike, 0.0, len(SPECIALS) + 1)
        figures = batch.mark_bits != IGNORED
        given = network.eval()(batch.tokens.to(device)).cpu()[figures][:, MARK_LOGITS] > 0
        true = (batch.mark_bits[figures][:, None] >> torch.arange(len(FIGURE_MARKS))) & 1 > 0
        counts += torch.stack([(given & true).sum(), given.sum(), true.sum()])
    return f"{counts[0] / counts[1]:.1%}, {counts[0] / counts[2]:.1%}"


def prepared(vocabulary: Vocabulary, tokens: int) -> tuple[list[Example], list[list[Example]]]:
    """The examples to train on, and those held out for each of KINDS."""
    # A document has about 200 tokens, so none is seen twice.
    held = min(tokens // 2000, 4000)
    splits = document_splits(
        DocumentSettings(seed=0, train=tokens // 200, calibration=held, test=held)
    )
    unseen = pl.concat([splits["calibration"], splits["test"]])
    held_out = (unseen.filter(pl.col("kind").is_in(kinds)) for kinds in KINDS)
    return examples_of(splits["train"], vocabulary), [examples_of(h, vocabulary) for h in held_out]


def compare(networks: dict[str, dict[str, Any]], tokens: int) -> Iterator[str]:
    shipped = open_bundle().reader_folder
    vocabulary, trained = Vocabulary.load(shipped), dict[str, nn.Module]()
    train, held_out = prepared(vocabulary, tokens)
    batch = max(tokens // 1000, 1536)
    budget = {"steps": tokens // batch, "tokens_a_batch": batch}
    for name, changes in networks.items():
        torch.manual_seed(0)
        settings = ReaderSettings.model_validate(RECIPE | budget | changes)
        tables = stored_table(shipped), own_rows(train, vocabulary, settings.own_rows)
        trained[name] = network = (
            Teacher(vocabulary)
            if name == "teacher"
            else ReaderNetwork(*tables, settings.width, settings.blocks, settings.dropout)
        )
        started = time.process_time()
        fit(network, train, settings, guide=trained["teacher"] if "hold" in changes else None)
        seconds = time.process_time() - started
        weights = sum(weight.numel() for weight in network.parameters() if weight.requires_grad)
        scores = [precision_and_recall(network, examples) for examples in held_out]
        yield row(name, f"{weights:,}", f"{seconds:.0f}", *scores)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", choices=NETWORKS)
    parser.add_argument("--tokens", type=int, default=TOKENS)
    options = parser.parse_args()
    chosen = {name: NETWORKS[name] for name in options.names or NETWORKS}
    print(header("Network", "Trained weights", "CPU seconds", *map(" and ".join, KINDS)))
    for line in compare(chosen, options.tokens):
        print(line, flush=True)
