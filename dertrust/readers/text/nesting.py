"""Repeats, inside a nested block, the names of the blocks that hold it.

`whToday` is generation under `production` and not under `consumption`, and that key may be a
thousand words back, out of the model's sight.
"""

import re
from dataclasses import dataclass

from dertrust.readers.text.lexer import Lexed

_WORDS_BETWEEN_REMINDERS = 20
_LONGEST_NAME, _BLOCKS_NAMED = 5, 2
# In `{"type": "consumption", ...}` a member names its own block.
_NAMING_KEY = re.compile(r"(?i)(?:type|role|kind|name|category|label|title|period|channel)$")
# The indentation of a block that is closed by a bracket.
_BRACKETED = -1


@dataclass
class _Block:
    # Its own name, after those of the blocks around it.
    names: list[list[str]]
    indent: int


def reminders(lexed: Lexed) -> dict[int, list[str]]:
    """The words to add after the word at each position. They look like a column's heading."""
    words, indents = lexed.words, lexed.indents
    if not any(indents.values()) and words.count("{") + words.count("[") < 2:
        return {}
    found: dict[int, list[str]] = {}
    blocks, due = [_Block([], 0)], 0
    for position, word in enumerate(words):
        depth = len(blocks)
        if word in "{[":
            keyed = position > 0 and words[position - 1] in ":="
            blocks.append(_inner(blocks[-1], words, position - 1 if keyed else 0, _BRACKETED))
        elif word in "}]" and blocks[-1].indent == _BRACKETED:
            blocks.pop()
        elif word == ":" and depth > 1 and _NAMING_KEY.search(words[position - 1]):
            if name := _leading_words(words[position + 1 : position + 1 + _LONGEST_NAME]):
                blocks[-1].names = [*blocks[-1].names, name][-_BLOCKS_NAMED:]
        elif position in indents and blocks[-1].indent != _BRACKETED:
            while blocks[-1].indent > indents[position]:
                blocks.pop()
            if 0 <= blocks[-1].indent < indents[position]:
                end = position - (position > 0 and words[position - 1] in ":>]")
                blocks.append(_inner(blocks[-1], words, end, indents[position]))
        if len(blocks) > depth:
            due = position + _WORDS_BETWEEN_REMINDERS
        if position >= due and (word == "," or position in indents) and blocks[-1].names:
            found[position] = ["<column>", *(w for n in blocks[-1].names for w in n), "<cell>"]
            due = position + _WORDS_BETWEEN_REMINDERS
    return found


def _inner(outer: _Block, words: list[str], end: int, indent: int) -> _Block:
    """A block that is named by the words before `end`."""
    before = [word for word in words[max(end - _LONGEST_NAME, 0) : end] if word != "<code>"]
    name = _leading_words(before[::-1])[::-1]
    return _Block([*outer.names, name][-_BLOCKS_NAMED:] if name else outer.names, indent)


def _leading_words(words: list[str]) -> list[str]:
    end = next((i for i, word in enumerate(words) if not (word.isalpha() or word == "-")), None)
    return words[:end]
