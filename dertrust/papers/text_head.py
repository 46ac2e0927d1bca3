"""The variant with a language-model head, which writes the metrics as text after the log."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from dertrust.core.metrics import METRIC_NAMES
from dertrust.learning.gpt2 import END_OF_TEXT, gpt2_encoding
from dertrust.papers.transformer import LogTransformer, padded

# " 0.93" is three tokens.
ANSWER_TOKENS = 3 * len(METRIC_NAMES)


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
