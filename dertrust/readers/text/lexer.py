"""Splits text into words and replaces each value with one placeholder, keeping the value aside.

The model therefore never sees a figure's size: it is exact at any scale, and a dead unit reads
like a healthy one.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from dertrust.core.quantities import DISTRACTORS, QUANTITIES, UNIT_BY_SPELLING, label_key
from dertrust.parsing import dates, numbers
from dertrust.parsing.durations import DURATION, TIME_UNITS
from dertrust.parsing.numbers import DIGITS, SMALL_WORDS, TENS_WORDS, WORDS
from dertrust.parsing.units import find_unit, unit_in_header
from dertrust.readers.text.columns import figure_cells

PLACEHOLDERS = (
    "<number>", "<duration>", "<clock>", "<date>", "<code>", "<address>", "<symbol>",
    "<line>", "<paragraph>", "<indent>", "<outdent>", "<gap>", "<column>", "<cell>",
)  # fmt: skip
ZERO_WORDS = frozenset((
    "no", "none", "nil", "nothing", "neither", "nor", "never", "not", "without", "nought", "nada",
    "kein", "keine", "keinen", "aucun", "aucune", "ningún", "ninguna", "nessun", "nessuna", "geen",
))  # fmt: skip

_UNIT = "|".join(
    spelling.replace(" ", "[- ]")
    for spelling in sorted(UNIT_BY_SPELLING.keys() - {"count"}, key=len, reverse=True)
)
_NUMBER_START = "|".join([*SMALL_WORDS, *TENS_WORDS, "an?", "half", "quarter", r"pt?\d+\w+"])
_ABBREVIATIONS = "|".join([*QUANTITIES, *DISTRACTORS, "cunmsg"])
_LEXEME = (
    r"(?P<space>[ \t\u00a0]*+(?:\r\n?|\n)\s*|[ \u00a0]{2,}|[ ]?\t[ \t]*)"
    r"|[ ]?(?:LABELS(?P<mark>[:=,;(){}\[\]/|])|\x1b\[[\d;]*m"
    r"|[\"'`‘’“”_*\u200b-\u200d\ufe0f\ufeff]+"
    # Most lexemes are words that start no date, number or address, so those go first.
    rf"|(?!\d|(?:{_NUMBER_START}|{dates.MONTH_NAME}|https?|www)\b)"
    r"(?P<plain>[^\W\d_]++)(?![\w@'’]|[.-][\w.-]{1,60}@|[-#]\d)"
    r"|(?P<address>(?:https?://|www\.)[^\s\"'<>]+|[a-z][\w.+-]{0,60}@[a-z][\w-]*\.[\w.-]*\w)"
    rf"|(?P<date>{dates.DAY}(?:[T ]{dates.TIME})?|(?:{dates.WEEK}|{dates.MONTH})\b(?! ?[kmg]?wh)"
    rf"|{dates.DAY_NUMBER} (?:of )?(?-i:(?=[A-Z])){dates.MONTH_NAME}\b"
    rf"|{dates.MONTH_NAME} +{dates.DAY_NUMBER} {dates.TIME})"
    rf"|(?P<duration>{DURATION})"
    r"|(?P<clock>\d{1,4}:[0-5]\d(?::[0-5]\d(?:\.\d+)?)?(?!\d))(?: ?(?:hours|hrs?|h)\b)?"
    r"|(?P<version>(?![1-9]\d{0,2}(?:\.\d{3})+(?!\.?\d))\d+(?:\.\d+){2,}|0x[\da-f]+|\d{16,}"
    r"|\d+(?:st|nd|rd|th)\b)"
    rf"|(?P<number>(?:(?<![\w)\-.%])[-−])?{DIGITS}|{WORDS}|a single\b)"
    rf"(?:(?:[-\u00a0\u202f]| {{0,3}}+)(?P<unit>{_UNIT})(?![\w=]|/(?:kw|m2|m²)))?"
    rf"|(?P<abbreviation>(?:{_ABBREVIATIONS})(?=\d))"
    r"|(?P<negation>[a-z]+n['’]t\b)"
    r"|(?P<word>[^\W\d_]+)(?:['’](?:s|ve|d|ll|re|m)\b|(?P<code>[-_#]?\d+(?:[-.]\d+)*))?"
    r"|(?P<other>\S)(?P=other)*)"
)
_ASCII_MARKS = {"–": "-", "—": "-", "−": "-", "•": "-", "·": "-", "…": ".", "│": "|", "→": ">"}
# `1.234 kWh` beside `900 kWh` may well be over a thousand, and the verdict would turn on it.
POINT_MAY_GROUP = (r"[0-9]\.[0-9]{3}\s?kWh", r"(?:^|[^0-9.,])[1-9][0-9]{2}\s?kWh")
# A register's step, as in `"unit": "0.1kWh"` or `Yield (0.1 kWh):`, is a unit and no figure.
STEP = re.compile(
    r"(?i)(?:\b(?:unit|scale)s?[\"']? ?[:=] ?[\"']?|[(\[](?=0\S+ ?\w*[)\]]\"? ?[:=]))"
    r"(?P<step>0\.0{0,2}1|10{1,3}(?= ?Wh)) ?(?P<unit>k?Wh)"
)
# A label starts after a figure, line or clause. In prose, `day` and `second` are no units.
_BEFORE_LABEL = re.compile(r"<number> \w+|<(?!cell|gap)\w+>|[,;.]|\b(?:days?|second)\b(?! [\])])")


class Value(NamedTuple):
    """Something that may be a quantity. `position` is its place among the words."""

    position: int
    start: int
    end: int
    # number, duration (already in hours) or zero (a word such as `none`).
    kind: str
    written: str
    # As written straight after the number.
    unit: str | None = None


@dataclass
class Lexed:
    words: list[str] = field(default_factory=list)
    # Where each word starts and ends in the text.
    spans: list[tuple[int, int]] = field(default_factory=list)
    values: list[Value] = field(default_factory=list)
    # By the position of each line break, how far the next line is indented.
    indents: dict[int, int] = field(default_factory=dict)


class Lexer:
    def __init__(self, labels: Mapping[str, str] | None = None) -> None:
        """`labels` maps a fleet's own labels to quantities; each is shown as the standard name."""
        self._names = {label_key(label): name for label, name in (labels or {}).items()}
        known = rf"(?P<label>{label_pattern(list(labels))})(?![^\W_])|" if labels else ""
        self._pattern = re.compile(_LEXEME.replace("LABELS", known), re.IGNORECASE)

    def lex(self, text: str) -> Lexed:
        lexed = Lexed()
        position = indent = 0
        for (start, end), headings in figure_cells(text):
            indent = self._scan(text, position, start, lexed, indent)
            heading = Lexed()
            for name in headings:
                self._scan(name, 0, len(name), heading, 0)
            words = ["<column>", *(w for w in heading.words if w != "<gap>"), "<cell>"]
            lexed.words += words
            lexed.spans += [(start, start)] * len(words)
            # Sliced, so that a cell's number cannot depend on its neighbours' digits.
            self._scan(text[start:end], 0, end - start, lexed, indent, offset=start)
            position = end
        self._scan(text, position, len(text), lexed, indent)
        return lexed

    def _scan(
        self, text: str, start: int, end: int, lexed: Lexed, indent: int, offset: int = 0
    ) -> int:
        """Add the lexemes of `text[start:end]`, and return the indentation reached."""
        words, spans = lexed.words, lexed.spans
        for match in self._pattern.finditer(text, start, end):
            kind = match.lastgroup
            if kind is None:
                continue
            lead = {"unit": "number", "code": "word"}.get(kind, kind)
            word = match.group(lead)
            left, right = match.start(lead) + offset, match.end(kind) + offset
            follower = None
            if kind in ("plain", "word"):
                if word.lower() in ZERO_WORDS:
                    lexed.values.append(Value(len(words), left, right, "zero", word))
            elif kind == "space":
                word, indent = _layout(word, indent)
                if word != "<gap>":
                    lexed.indents[len(words)] = indent
            elif kind == "unit" and word[-1] in "01" and _is_step(text, match):
                word = find_unit(match["unit"]) or match["unit"]
            elif lead == "number":
                follower = match.group("unit")
                lexed.values.append(Value(len(words), left, right, "number", word, follower))
                word = "<number>"
            elif kind in ("duration", "clock"):
                lexed.values.append(Value(len(words), left, right, "duration", word))
                word = f"<{kind}>"
            elif kind == "negation":
                lexed.values.append(Value(len(words), left, right, "zero", word))
                word = "not"
            elif kind == "code":
                follower = "<code>"
            elif kind == "label":
                word = self._names[label_key(word)]
            elif kind == "other":
                word = word if word.isascii() else _ASCII_MARKS.get(word, "<symbol>")
            elif kind in ("date", "address", "version"):
                word = "<code>" if kind == "version" else f"<{kind}>"
            words.append(word)
            spans.append((left, right))
            if follower:
                words.append(find_unit(follower) or follower)
                spans.append((left, right))
        return indent


def _is_step(text: str, number: re.Match[str]) -> bool:
    found = STEP.search(text, max(number.start() - 12, 0), number.end() + 4)
    return found is not None and found.start("step") == number.start("number")


def decimal_mark_of(text: str, lexed: Lexed) -> str | None:
    """By the text's other figures, else by its language, else a point."""
    figures = (value.written for value in lexed.values if value.kind == "number")
    shown = numbers.marks_in_figures(figures) or numbers.declared_marks(text)
    shown = shown or numbers.marks_of_prose(lexed.words)
    may_group = all(re.search(sign, text) for sign in POINT_MAY_GROUP)
    return numbers.decimal_mark(shown, None if may_group else ".")


def clock_unit(text: str, lexed: Lexed, value: Value) -> str:
    """The unit of a reading such as `45:30`: after it, in its label, said once, or else hours."""
    if after := re.match(r" ?(h|min(?!\w* ?[:=]))", text[value.start + len(value.written) :][:12]):
        return after[1]
    words = " ".join(lexed.words[max(value.position - 10, 0) : value.position])
    label = _BEFORE_LABEL.split(words)[-1].replace(" : ", ":").removesuffix("<cell>").strip(" :=|")
    said_once = "min" if re.search(r"(?i)\b(?:times|durations) (?:are )?in min", text) else "h"
    return unit_in_header(label, TIME_UNITS) or said_once


def label_pattern(labels: list[str]) -> str:
    """Matches any of `labels`, with or without the marks between its words."""
    return "|".join(
        r"[ _./()\[\]-]{0,2}".join(re.findall(r"[^\W_]+", label))
        for label in sorted(labels, key=len, reverse=True)
    )


def _layout(space: str, indent: int) -> tuple[str, int]:
    breaks = space.count("\n") or space.count("\r")
    if not breaks:
        return "<gap>", indent
    depth = len(space) - max(space.rfind("\n"), space.rfind("\r")) - 1
    if breaks > 1:
        return "<paragraph>", depth
    return "<line>" if depth == indent else "<indent>" if depth > indent else "<outdent>", depth
