"""Cuts a long document into overlapping windows, so that it is read whole."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dertrust.readers.text.lexer import Lexed
from dertrust.readers.text.vocabulary import Vocabulary

LONGEST_WINDOW = 448
# Each later window repeats the opening, which often gives the unit or the period.
_OPENING = 48
_BEFORE, _AFTER = 96, 48


class Window(NamedTuple):
    tokens: NDArray[np.int32]
    # The words that this window decides, and the first token of each.
    words: slice
    positions: NDArray[np.int64]


def windows(lexed: Lexed, vocabulary: Vocabulary) -> list[Window]:
    pieces = list(map(vocabulary.tokens_of, lexed.words))
    tokens = np.array([token for piece in pieces for token in piece], dtype=np.int32)
    firsts = np.cumsum([0, *map(len, pieces)])[:-1]
    if len(tokens) <= LONGEST_WINDOW:
        return [Window(tokens, slice(0, len(pieces)), firsts)]
    cut = []
    stride = LONGEST_WINDOW - _OPENING - _BEFORE - _AFTER
    for start in range(0, len(tokens), stride):
        left = max(start - _BEFORE, 0)
        opening = tokens[: min(_OPENING, left)]
        words = slice(*np.searchsorted(firsts, [start, start + stride]).tolist())
        body = tokens[left : start + stride + _AFTER]
        cut.append(
            Window(np.concatenate([opening, body]), words, firsts[words] - left + len(opening))
        )
    return cut
