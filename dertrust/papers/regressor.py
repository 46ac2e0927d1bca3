"""A trained regressor of the papers, from logs to the five metrics, and its folder on disk.

The variant `text-head` has a language-model head, which writes the metrics as text after the log.
"""

import base64
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import cross_entropy

from dertrust.core.metrics import METRIC_NAMES
from dertrust.errors import RefusedError, UsageError
from dertrust.learning.device import Accelerator
from dertrust.learning.gpt2 import END_OF_TEXT, encoding_from_ranks, gpt2_encoding
from dertrust.papers.transformer import LogTransformer, padded

WEIGHTS, VOCABULARY, CONFIG = "model.safetensors", "vocabulary.txt", "regressor.json"
BATCH_SIZE = 32

# " 0.93" is three tokens.
ANSWER_TOKENS = 3 * len(METRIC_NAMES)


class Regressor:
    def __init__(
        self, model: LogTransformer, ranks: dict[bytes, int], accelerator: Accelerator | None = None
    ) -> None:
        self.accelerator = accelerator or Accelerator.best()
        self.model = model.to(self.accelerator.device).eval()
        self.ranks = ranks
        self.encoding = encoding_from_ranks(ranks)
        self.longest = model.architecture.context - (ANSWER_TOKENS if model.writes_text else 0)

    @classmethod
    def load(cls, folder: Path, accelerator: Accelerator | None = None) -> Regressor:
        if not (folder / CONFIG).is_file():
            raise UsageError(f"{folder} is not a regressor's folder: it has no {CONFIG}")
        variant = json.loads((folder / CONFIG).read_bytes())["variant"]
        with torch.device("meta"):
            model = LogTransformer(variant)
        model.load_state_dict(load_file(folder / WEIGHTS), assign=True)
        tokens = (folder / VOCABULARY).read_bytes().split()
        ranks = {base64.b64decode(token): rank for rank, token in enumerate(tokens)}
        return cls(model, ranks, accelerator)

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_file(self.model.state_dict(), folder / WEIGHTS)
        tokens = sorted(self.ranks, key=self.ranks.__getitem__)
        (folder / VOCABULARY).write_bytes(b"\n".join(map(base64.b64encode, tokens)))
        (folder / CONFIG).write_text(json.dumps({"variant": self.model.variant}), encoding="utf-8")

    @property
    def parameters(self) -> int:
        return sum(weights.numel() for weights in self.model.parameters())

    def predict(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """The metrics (logs, 5). Refuses a log that does not fit, which cutting would falsify."""
        sequences = [self.encoding.encode_ordinary(text) for text in texts]
        for number, sequence in enumerate(sequences, start=1):
            if not self._fits(sequence):
                raise RefusedError(
                    f"log {number} has {len(sequence)} tokens, and this model reads 1 to "
                    f"{self.longest}; `dertrust score` reads logs of any length"
                )
        return self._metrics(sequences)

    def answer(self, logs: pl.DataFrame) -> pl.DataFrame:
        """As `predict`, but a log that does not fit gets NaN."""
        metrics = self._metrics([self.encoding.encode_ordinary(text) for text in logs["text"]])
        return pl.DataFrame(metrics, METRIC_NAMES, orient="row")

    def _fits(self, sequence: list[int]) -> bool:
        return 0 < len(sequence) <= self.longest

    @torch.inference_mode()
    def _metrics(self, sequences: list[list[int]]) -> NDArray[np.float64]:
        metrics = np.full((len(sequences), len(METRIC_NAMES)), np.nan)
        fitting = [row for row, sequence in enumerate(sequences) if self._fits(sequence)]
        # Batches of like length need the least padding.
        fitting.sort(key=lambda row: len(sequences[row]))
        for first in range(0, len(fitting), BATCH_SIZE):
            rows = fitting[first : first + BATCH_SIZE]
            batch = [sequences[row] for row in rows]
            with self.accelerator.autocast():
                if self.model.writes_text:
                    answers = map(self.encoding.decode, write_answers(self.model, batch))
                    metrics[rows] = [parse_written(answer) for answer in answers]
                else:
                    metrics[rows] = self.model(*padded(batch, self.accelerator.device)).cpu()
        return metrics


def answer_loss(
    model: LogTransformer, sequences: list[list[int]], metrics: Tensor, shallow: bool
) -> Tensor:
    """Cross-entropy of the answer alone; an end-of-text token parts it from the log."""
    texts = ["".join(f" {value:.2f}" for value in row) for row in metrics.tolist()]
    answers = [gpt2_encoding().encode_ordinary(text) for text in texts]
    joined = [[*log, END_OF_TEXT, *rest[:-1]] for log, rest in zip(sequences, answers, strict=True)]
    ids, lengths = padded(joined, metrics.device)
    places = lengths[:, None] + torch.arange(-ANSWER_TOKENS, 0, device=ids.device)
    logits = model.head(model.states(ids, places, shallow))
    return cross_entropy(logits.flatten(0, 1), torch.tensor(answers, device=ids.device).flatten())


def write_answers(model: LogTransformer, sequences: list[list[int]]) -> list[list[int]]:
    """The likeliest answer to each log, a token at a time."""
    written = [[*log, END_OF_TEXT] for log in sequences]
    for _ in range(ANSWER_TOKENS):
        ids, lengths = padded(written, model.head.weight.device)
        chosen = model.head(model.states(ids, lengths[:, None] - 1))[:, 0].argmax(dim=-1)
        for sequence, token in zip(written, chosen.tolist(), strict=True):
            sequence.append(token)
    return [sequence[-ANSWER_TOKENS:] for sequence in written]


def parse_written(answer: str) -> NDArray[np.float64]:
    """The five numbers of an answer, or five NaN if it is anything else."""
    try:
        return np.array(answer.split(), dtype=float).reshape(len(METRIC_NAMES))
    except ValueError:
        return np.full(len(METRIC_NAMES), np.nan)
