"""Cuts the evidence for a figure out of its document: the whole sentence, log line or field."""

import re
from bisect import bisect_right

from dertrust.readers.text.choosing import EXCERPT_REACH

# A line's end, a full stop before a capital, or the comma between two members of JSON.
_BREAK = re.compile(r"\n|(?<=[.!?]) +(?=[A-ZÀ-Þ])|(?<=,) ?(?=\"[^\"\n]{1,80}\": ?)")
# A long line of words that stops in mid-sentence, as in an email, and how such a sentence goes on.
_WRAPPED = re.compile(r"(?!.*(?:[=|\t]|\S  |\d:\d\d:))(?=.*(?:[a-z]{2,} ){3}).{55,}[\w,]\r?")
_GOES_ON = re.compile(r"(?![^\n]{0,30}(?:[=|\t]|: |\d:\d\d:))\w")
_LONGEST_WRAPPED = 100
_FIRST_WORD, _LAST_WORD = re.compile(r"^\S*"), re.compile(r"(?<!\S)\S*$")


class Sentences:
    def __init__(self, text: str) -> None:
        self._text = text
        breaks = (found.end() for found in _BREAK.finditer(text) if not self._wraps(found.start()))
        self._starts = [0, *breaks, len(text)]

    def around(self, start: int, end: int) -> tuple[str, int]:
        """The sentence that holds this span, and the place in it at which the span starts.

        One that is very long loses whole words at its ends, and shows that by an ellipsis.
        """
        first = self._starts[bisect_right(self._starts, start) - 1]
        last = self._starts[bisect_right(self._starts, end - 1)]
        before = self._text[max(first, start - EXCERPT_REACH) : start]
        after = self._text[end : min(last, end + EXCERPT_REACH)]
        if first < start - EXCERPT_REACH:
            before = _FIRST_WORD.sub("…", before, count=1)
        if last > end + EXCERPT_REACH:
            after = _LAST_WORD.sub("…", after, count=1)
        before, rest = _on_one_line(before).lstrip(), self._text[start:end] + _on_one_line(after)
        return before + rest.rstrip(), len(before)

    def _wraps(self, at: int) -> bool:
        if self._text[at] != "\n" or not _GOES_ON.match(self._text, at + 1):
            return False
        line = self._text[max(at - _LONGEST_WRAPPED, 0) : at].rpartition("\n")[2]
        return bool(_WRAPPED.fullmatch(line))


def _on_one_line(text: str) -> str:
    return text.replace("\r", "").replace("\n", " ")
