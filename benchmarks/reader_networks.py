"""Compares networks for the reader after a short training on the same text.

    python benchmarks/reader_networks.py [NAME ...]

Each is judged on wording kept out of training: of the values that it labels, how many are right
(precision), and of the true ones, how many it finds (recall), before any abstention.
"""

import sys
import time

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.learning.reader.examples import IGNORED, Example, as_batch, examples_of
from dertrust.learning.reader.fit import ReaderSettings, fit
from dertrust.learning.reader.network import (
    Block,
    ReaderNetwork,
    fixed_table,
    gpt2_embeddings,
    gpt2_vocabulary,
    own_rows,
)
from dertrust.readers.text.model import OUTPUTS, QUANTITY_LOGITS
from dertrust.readers.text.vocabulary import SPECIALS, Vocabulary
from dertrust.synthetic.documents import varied_documents

STEPS, TEACHER_STEPS, TOKENS_A_BATCH = 700, 300, 1024
TEACHER = "sentence-transformers/all-MiniLM-L6-v2"
SHIPPED: tuple[Block, ...] = ("recurrent", "attention") * 2
NETWORKS: dict[str, tuple[int, tuple[Block, ...]]] = {
    "shipped": (128, SHIPPED),
    "random-embeddings": (128, SHIPPED),
    "narrow": (64, SHIPPED),
    "wide": (192, SHIPPED),
    "attention": (128, ("attention",) * 3),
    "convolution": (128, ("convolution", "attention") * 2),
    "recurrent": (128, ("recurrent",) * 2),
}


class Teacher(nn.Module):
    """A pretrained encoder on the reader's tokens, each as the mean of its own word pieces."""

    fixed: Tensor

    def __init__(self, vocabulary: Vocabulary) -> None:
        super().__init__()
        self.encoder = AutoModel.from_pretrained(TEACHER, add_pooling_layer=False)
        words = [word.strip("<>") or word for word in SPECIALS] + vocabulary.pieces
        pieces = AutoTokenizer.from_pretrained(TEACHER)(words, add_special_tokens=False)
        table = self.encoder.get_input_embeddings().weight.requires_grad_(False)
        rows = [table[ids or [0]].mean(dim=0) for ids in pieces["input_ids"]]
        self.register_buffer("fixed", torch.stack(rows))
        self.head = nn.Linear(table.shape[1], OUTPUTS)
        nn.init.constant_(self.head.bias, -3.0)

    def forward(self, tokens: Tensor) -> Tensor:
        logits: Tensor = self.head(self.encoder(inputs_embeds=self.fixed[tokens]).last_hidden_state)
        return logits


def precision_and_recall(network: nn.Module, examples: list[Example]) -> tuple[float, float]:
    counts = torch.zeros(3)
    for example in examples:
        batch = as_batch([example], 0.0, len(SPECIALS) + 1)
        values = batch.quantity_bits != IGNORED
        with torch.no_grad():
            given = network.eval()(batch.tokens)[values][:, QUANTITY_LOGITS] > 0
        true = (batch.quantity_bits[values][:, None] >> torch.arange(len(QUANTITY_NAMES))) & 1 > 0
        counts += torch.stack([(given & true).sum(), given.sum(), true.sum()])
    return float(counts[0] / counts[1]), float(counts[0] / counts[2])


def main(names: list[str]) -> None:
    rng, vocabulary = np.random.default_rng(0), gpt2_vocabulary()
    train = examples_of(varied_documents(6000, rng), vocabulary)
    held_out = examples_of(varied_documents(400, rng, "calibration"), vocabulary)
    pretrained = gpt2_embeddings()
    for name in names:
        torch.manual_seed(0)
        network: nn.Module
        if name == "teacher":
            network, steps, rate = Teacher(vocabulary), TEACHER_STEPS, 3e-4
        else:
            embeddings = torch.randn_like(pretrained) if name == "random-embeddings" else pretrained
            tables = fixed_table(embeddings), own_rows(train, vocabulary)
            network, steps, rate = ReaderNetwork(*tables, *NETWORKS[name], 0.1), STEPS, 3e-3
        settings = ReaderSettings(steps=steps, tokens_a_batch=TOKENS_A_BATCH, learning_rate=rate)
        started = time.process_time()
        fit(network, train, settings)
        seconds = time.process_time() - started
        weights = sum(weight.numel() for weight in network.parameters())
        precision, recall = precision_and_recall(network, held_out)
        print(
            f"| {name} | {weights:,} | {steps} | {seconds:.0f} | {precision:.1%} | {recall:.1%} |",
            flush=True,
        )


if __name__ == "__main__":
    main(sys.argv[1:] or [*NETWORKS, "teacher"])
