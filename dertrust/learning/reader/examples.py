"""Labelled documents as batches of tensors for the reader."""

import json
from bisect import bisect_left
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from joblib import Parallel, delayed
from numpy.typing import NDArray
from torch import Tensor

from dertrust.core.quantities import DER_NAME, FAULT, FIGURE_MARKS, FLAGS
from dertrust.readers.text.lexer import Lexed, Lexer
from dertrust.readers.text.model import UNITS
from dertrust.readers.text.vocabulary import PADDING, SPECIALS, Vocabulary, windows

# Rows of an example. IGNORED stands where a token has no label of that kind.
TOKEN, MARK_BITS, UNIT, FLAG_BITS, CORRECTED = _ROWS = range(5)
IGNORED = -1
_DOCUMENTS_A_TASK = 10_000
Example = NDArray[np.int32]


class Batch(NamedTuple):
    tokens: Tensor
    mark_bits: Tensor
    units: Tensor
    flag_bits: Tensor
    corrected: Tensor  # 1 in a document that was made from a correction, else 0


def examples_of(documents: pl.DataFrame, vocabulary: Vocabulary) -> list[Example]:
    """One example for each window of each document (`text`, `spans` and perhaps `kind`)."""
    parts = list(documents.iter_slices(_DOCUMENTS_A_TASK))
    tasks = (delayed(_examples_of)(part, vocabulary.pieces) for part in parts)
    return list(chain.from_iterable(Parallel(-1 if len(parts) > 1 else 1)(tasks)))


def _examples_of(documents: pl.DataFrame, pieces: list[str]) -> list[Example]:
    lexer, vocabulary, examples = Lexer(), Vocabulary(pieces), []
    for document in documents.iter_rows(named=True):
        lexed = lexer.lex(document["text"])
        labels = _word_labels(lexed, document["spans"])
        labels[CORRECTED] = document.get("kind") == "correction"
        for number, window in enumerate(windows(lexed, vocabulary)):
            # Most of a long payload holds nothing, and half of that is enough to learn from.
            if number % 2 and not (labels[MARK_BITS, window.words] > 0).any():
                continue
            example = np.full((len(_ROWS), len(window.tokens)), IGNORED, dtype=np.int32)
            example[:, window.positions] = labels[:, window.words]
            example[TOKEN] = window.tokens
            examples.append(example)
    return [example for example in examples if example.size]


def _word_labels(lexed: Lexed, spans: str) -> Example:
    labels = np.full((len(_ROWS), len(lexed.words)), IGNORED, dtype=np.int32)
    labels[FLAG_BITS] = 0
    labels[MARK_BITS, [value.position for value in lexed.values]] = 0
    word_starts = [start for start, _ in lexed.spans]
    value_ends = [value.end for value in lexed.values]
    for start, end, marks, unit in json.loads(spans):
        if marks in ([DER_NAME], [FAULT]):
            words = slice(bisect_left(word_starts, start), bisect_left(word_starts, end))
            labels[FLAG_BITS, words] |= _bits(marks, FLAGS)
            continue
        index = bisect_left(value_ends, start + 1)
        if index < len(value_ends) and (value := lexed.values[index]).start < end:
            labels[MARK_BITS, value.position] |= _bits(marks, FIGURE_MARKS)
            labels[FLAG_BITS, value.position] |= _bits(marks, FLAGS)
            if unit in UNITS and value.kind == "number":
                labels[UNIT, value.position] = UNITS.index(unit)
    return labels


def _bits(marks: list[str], among: tuple[str, ...]) -> int:
    return sum(1 << place for place, name in enumerate(among) if name in marks)


def batches(
    examples: list[Example], tokens_a_batch: int, rng: np.random.Generator
) -> Iterator[list[Example]]:
    """Endless batches of examples of nearly one length, reshuffled on each pass."""
    lengths = np.array([example.shape[1] for example in examples])
    while True:
        order = np.argsort(lengths + rng.uniform(0, 6, len(lengths)))
        batch_of = np.cumsum(lengths[order]) // tokens_a_batch
        groups = np.split(order, np.flatnonzero(np.diff(batch_of)) + 1)
        for index in rng.permutation(len(groups)):
            yield [examples[member] for member in groups[index]]


def as_batch(examples: list[Example], word_noise: float, vocabulary_size: int) -> Batch:
    """Pad, and swap a share of the word tokens for random ones, so that no one word decides."""
    length = max(example.shape[1] for example in examples)
    padded = np.full((len(_ROWS), len(examples), length), IGNORED, dtype=np.int64)
    padded[TOKEN] = PADDING
    for index, example in enumerate(examples):
        padded[:, index, : example.shape[1]] = example
    tokens, mark_bits, *other_labels = torch.from_numpy(padded)
    swapped = (torch.rand(tokens.shape) < word_noise) & (tokens >= len(SPECIALS))
    random_tokens = torch.randint(len(SPECIALS), vocabulary_size, tokens.shape)
    tokens = torch.where(swapped & (mark_bits == IGNORED), random_tokens, tokens)
    return Batch(tokens, mark_bits, *other_labels)
