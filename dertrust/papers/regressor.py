"""A trained regressor of the papers, from logs to the five metrics, and its folder on disk."""

import base64
import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from safetensors.torch import load_file, save_file

from dertrust.core.metrics import METRIC_NAMES
from dertrust.errors import RefusedError, UsageError
from dertrust.learning.device import Accelerator
from dertrust.learning.gpt2 import encoding_from_ranks
from dertrust.papers.text_head import ANSWER_TOKENS, parse_written, write_answers
from dertrust.papers.transformer import LogTransformer, padded

WEIGHTS, VOCABULARY, CONFIG = "model.safetensors", "vocabulary.txt", "regressor.json"
BATCH_SIZE = 32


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
    def load(cls, folder: Path, accelerator: Accelerator | None = None) -> "Regressor":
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
