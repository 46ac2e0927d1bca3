"""Turns the model's logits for one document into mentions and the DER's name."""

import re
import zlib
from collections import Counter
from typing import NamedTuple

import numpy as np

from dertrust.core.quantities import QUANTITIES
from dertrust.readers.text.amounts import Amounts, UnusableError
from dertrust.readers.text.anchors import Anchor
from dertrust.readers.text.identity import TAG
from dertrust.readers.text.lexer import Lexed, Value
from dertrust.readers.text.mentions import (
    CERTAIN,
    EXCERPT_AFTER,
    EXCERPT_BEFORE,
    FAINTEST_LOGIT,
    Mention,
)
from dertrust.readers.text.model import NAME_LOGIT, QUANTITY_LOGITS, Logits

# A name needs one word that the model is sure of, and takes in its plausible neighbours.
_SURE_NAME_LOGIT, _PLAUSIBLE_NAME_LOGIT = 3.0, -2.0
_QUANTITIES = list(QUANTITIES.values())
_LINE_END = re.compile(r" ?[A-Za-z]{0,2}\r?$", re.MULTILINE)
_TIMESTAMP = re.compile(r"\d:\d\d:\d\d|\d{4}-\d\d-\d\d[ T]\d\d:\d\d")
_KIND_BEFORE_TAG = re.compile(
    rf"^(?i:(?:solar|wind|turbine|inverter|unit|array|site|plant) )+(?={TAG}$)"
)
_TAG_CHARACTERS = re.compile(r"[\w-]*")


class Tagged(NamedTuple):
    mentions: list[Mention]
    names: list[Anchor]
    layout: str


def tag_document(text: str, lexed: Lexed, logits: Logits) -> Tagged:
    return Tagged(_mentions(text, lexed, logits), _names(text, lexed, logits), _layout(lexed))


def _mentions(text: str, lexed: Lexed, logits: Logits) -> list[Mention]:
    beliefs = logits[[value.position for value in lexed.values], QUANTITY_LOGITS]
    likeliest = np.sort(beliefs, axis=1)[:, -2:].tolist()
    found = [
        (lexed.values[row], _QUANTITIES[column], beliefs.item(row, column), likeliest[row])
        for row, column in np.argwhere(beliefs > FAINTEST_LOGIT).tolist()
    ]
    with_unit = Counter((q.dimension, bool(v.unit)) for v, q, logit, _ in found if logit > 0)
    amounts, mentions = Amounts(text, lexed, logits), []
    for value, quantity, logit, (second, first) in found:
        excerpt = _excerpt(text, value)
        usually_has_unit = (
            with_unit[quantity.dimension, True] > with_unit[quantity.dimension, False]
        )
        try:
            _check_whole(text, value, excerpt, usually_has_unit)
            (amount, unit), flaw = amounts.of(value, quantity.dimension), None
        except UnusableError as error:
            amount, unit, flaw = None, value.unit, str(error)
        # One zero may stand for several quantities; any other figure for only one.
        other = -CERTAIN if amount == 0 else second if logit == first else first
        span = value.start, value.start + len(value.written)
        mentions.append(Mention(quantity.name, *span, amount, flaw, unit, excerpt, logit, other))
    return mentions


def _check_whole(text: str, value: Value, excerpt: str, usually_has_unit: bool) -> None:
    """A log line that ends without its unit, or JSON without its brace, may have lost digits."""
    if value.kind != "number" or value.unit or not _LINE_END.match(text, value.end):
        return
    ends_json = len(text) - value.end < 3 and text.startswith("{") and "}" not in text[-3:]
    if (usually_has_unit and _TIMESTAMP.search(excerpt)) or ends_json:
        raise UnusableError("its line is cut")


def _excerpt(text: str, value: Value) -> str:
    before = text[max(value.start - EXCERPT_BEFORE, 0) : value.start]
    after = text[value.start : value.end + EXCERPT_AFTER]
    return (before.rpartition("\n")[2] + after.partition("\n")[0]).strip()


def _names(text: str, lexed: Lexed, logits: Logits) -> list[Anchor]:
    runs: list[tuple[int, int, float]] = []
    for index in np.flatnonzero(logits[:, NAME_LOGIT] > _PLAUSIBLE_NAME_LOGIT).tolist():
        (start, end), logit = lexed.spans[index], logits.item(index, NAME_LOGIT)
        first = text[start : start + 1]
        if not first.isalnum() or (logit < 0 and not first.isupper()):
            continue
        if runs and text[runs[-1][1] : start] in ("", " ", "-", "_"):
            start, _, earlier = runs.pop()
            logit = max(logit, earlier)
        runs.append((start, end, logit))
    names = []
    for start, end, logit in runs:
        # The model may mark only part of a tag.
        start -= len(_TAG_CHARACTERS.findall(text[max(start - 30, 0) : start][::-1])[0])
        name = text[start:end] + _TAG_CHARACTERS.findall(text[end : end + 30])[0]
        if logit > _SURE_NAME_LOGIT and re.search(r"[^\W\d]", name):
            names.append((start, _KIND_BEFORE_TAG.sub("", name.strip())))
    return names


def _layout(lexed: Lexed) -> str:
    """The same for documents that put the same words before their numbers."""
    labels = set()
    for value in lexed.values:
        before = lexed.words[max(value.position - 3, 0) : value.position]
        if value.kind != "zero":
            labels.add(next((word for word in reversed(before) if word.isalpha()), ""))
    return f"{zlib.crc32(' '.join(sorted(labels)).lower().encode()):08x}"
