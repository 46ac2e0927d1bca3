"""Turns lexemes into the lower-case part of GPT-2's tokens, in windows that the model can take.

Case and word joins (`LostForcedKWh`, `lost_forced_kwh`) are removed first, so that a tag and a
sentence share their tokens.
"""

import re
import string
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dertrust.core.quantities import DISTRACTORS, QUANTITIES, UNIT_BY_SPELLING
from dertrust.readers.text.lexer import PLACEHOLDERS, Lexed
from dertrust.readers.text.nesting import reminders

VOCABULARY_FILE = "vocabulary.txt"
PADDING, UNKNOWN = 0, 1

# Abbreviations and units that byte-pair encoding would break up.
_WHOLE_WORDS = (*QUANTITIES, *DISTRACTORS, "moh", "wh", "kwh", "mwh", "gwh")
SPECIALS = ("<padding>", "<unknown>", *PLACEHOLDERS, *string.punctuation, *_WHOLE_WORDS)
_SPECIAL_IDS = {word: index for index, word in enumerate(SPECIALS)}
_SAME_AS = {"cunmsg": "cuxmsg"} | {
    spelling: unit.lower() for spelling, unit in UNIT_BY_SPELLING.items() if unit.endswith("Wh")
}
_UNSPLIT = re.compile(r"((?i:c(?:ex|ux|un)msg)|(?:[kKMG]W[hH]|[KMG]wh|Wh)(?![a-z]))")
_SUBWORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_MOST_TOKENS_A_WORD = 16

LONGEST_WINDOW = 448
# Each later window repeats the opening, which often gives the unit or the period.
_OPENING = 48
_BEFORE, _AFTER = 96, 48


def lower_case_pieces(ranks: Mapping[bytes, int]) -> dict[str, int]:
    """The GPT-2 tokens that a lower-case word can need, with their ids, in merge order."""
    return {
        token.decode(): rank
        for token, rank in sorted(ranks.items(), key=lambda entry: entry[1])
        if re.fullmatch(b" ?[a-z]*", token)
    }


class Vocabulary:
    def __init__(self, pieces: list[str]) -> None:
        # Imported here because most runs need no model.
        import tiktoken

        self.pieces = pieces
        self._encoding = tiktoken.Encoding(
            "gpt2-lower-case",
            pat_str=" ?[a-z]+",
            mergeable_ranks={
                piece.encode(): index for index, piece in enumerate(pieces, len(SPECIALS))
            },
            special_tokens={},
        )
        self.tokens_of = lru_cache(maxsize=1 << 16)(self._tokens_of)

    def __len__(self) -> int:
        return len(SPECIALS) + len(self.pieces)

    @classmethod
    def load(cls, folder: Path) -> Vocabulary:
        return cls((folder / VOCABULARY_FILE).read_text(encoding="ascii").splitlines())

    def save(self, folder: Path) -> None:
        (folder / VOCABULARY_FILE).write_bytes("\n".join(self.pieces).encode("ascii"))

    def _tokens_of(self, word: str) -> tuple[int, ...]:
        if word in _SPECIAL_IDS:
            return (_SPECIAL_IDS[word],)
        tokens: list[int] = []
        for part in subwords(word):
            if part in _SPECIAL_IDS:
                tokens.append(_SPECIAL_IDS[part])
            else:
                tokens += self._encoding.encode_ordinary(f" {part}")
        return tuple(tokens[:_MOST_TOKENS_A_WORD]) or (UNKNOWN,)


@lru_cache(maxsize=1 << 14)
def subwords(word: str) -> list[str]:
    """The lower-case, unaccented words that `word` joins."""
    plain = unicodedata.normalize("NFKD", word[:200]).encode("ascii", "ignore").decode()
    parts = [
        part
        for piece in _UNSPLIT.split(plain)
        for part in ([piece] if piece.lower() in _SAME_AS else _SUBWORD.findall(piece))
    ]
    return [_SAME_AS.get(part.lower(), part.lower()) for part in parts]


class Window(NamedTuple):
    tokens: NDArray[np.int32]
    # The words that this window decides, and the first token of each.
    words: slice
    positions: NDArray[np.int64]


def windows(lexed: Lexed, vocabulary: Vocabulary) -> list[Window]:
    """A long document is cut into windows that overlap, so that it is read whole."""
    pieces = list(map(vocabulary.tokens_of, lexed.words))
    for position, names in reminders(lexed).items():
        pieces[position] += tuple(token for name in names for token in vocabulary.tokens_of(name))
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
