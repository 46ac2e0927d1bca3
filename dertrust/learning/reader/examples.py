"""Labelled documents as batches of tensors for the reader."""

import json
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray
from torch import Tensor

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.readers.text.lexer import Lexed, Lexer
from dertrust.readers.text.model import UNITS
from dertrust.readers.text.vocabulary import PADDING, SPECIALS, Vocabulary, windows
from dertrust.synthetic.slots import DER_NAME

# Rows of an example. IGNORED stands where a token has no label of that kind.
TOKEN, QUANTITY_BITS, UNIT, IN_NAME, CORRECTED = _ROWS = range(5)
IGNORED = -1
Example = NDArray[np.int32]


class Batch(NamedTuple):
    tokens: Tensor
    quantity_bits: Tensor
    units: Tensor
    in_name: Tensor
    corrected: Tensor  # 1 in a document that was made from a correction, else 0


def examples_of(documents: pl.DataFrame, vocabulary: Vocabulary) -> list[Example]:
    """One example for each window of each document (`text`, `spans` and perhaps `kind`)."""
    lexer, examples = Lexer(), []
    for document in documents.iter_rows(named=True):
        lexed = lexer.lex(document["text"])
        labels = _word_labels(lexed, document["spans"])
        labels[CORRECTED] = document.get("kind") == "correction"
        for window in windows(lexed, vocabulary):
            example = np.full((len(_ROWS), len(window.tokens)), IGNORED, dtype=np.int32)
            example[:, window.positions] = labels[:, window.words]
            example[TOKEN] = window.tokens
            examples.append(example)
    return [example for example in examples if example.size]


def _word_labels(lexed: Lexed, spans: str) -> Example:
    labels = np.full((len(_ROWS), len(lexed.words)), IGNORED, dtype=np.int32)
    labels[IN_NAME] = 0
    labels[QUANTITY_BITS, [value.position for value in lexed.values]] = 0
    word_starts = [start for start, _ in lexed.spans]
    value_ends = [value.end for value in lexed.values]
    for start, end, names, unit in json.loads(spans):
        if names == [DER_NAME]:
            labels[IN_NAME, bisect_left(word_starts, start) : bisect_left(word_starts, end)] = 1
            continue
        index = bisect_left(value_ends, start + 1)
        if index < len(value_ends) and (value := lexed.values[index]).start < end:
            bits = sum(1 << QUANTITY_NAMES.index(name) for name in names)
            labels[QUANTITY_BITS, value.position] |= bits
            if unit in UNITS and value.kind == "number":
                labels[UNIT, value.position] = UNITS.index(unit)
    return labels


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
    tokens, quantity_bits, *other_labels = torch.from_numpy(padded)
    swapped = (torch.rand(tokens.shape) < word_noise) & (tokens >= len(SPECIALS))
    random_tokens = torch.randint(len(SPECIALS), vocabulary_size, tokens.shape)
    tokens = torch.where(swapped & (quantity_bits == IGNORED), random_tokens, tokens)
    return Batch(tokens, quantity_bits, *other_labels)
