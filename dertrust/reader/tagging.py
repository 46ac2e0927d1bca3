"""Turns the model's logits for one document into mentions and the DER's name."""

import re
import zlib
from typing import Any, NamedTuple

import numpy as np

from dertrust.core.quantities import (
    BASE_UNITS,
    QUANTITIES,
    UNIT_DIMENSION,
    UNIT_FACTORS,
    Dimension,
    unit_factor,
)
from dertrust.reader.dates import TIME
from dertrust.reader.lexer import Lexed, Value, unit_of
from dertrust.reader.mentions import CERTAIN, EXCERPT_AFTER, EXCERPT_BEFORE
from dertrust.reader.model import NAME_LOGIT, QUANTITY_LOGITS, UNIT_LOGITS, UNITS, Logits
from dertrust.reader.numbers import parse_duration, parse_number, uses_decimal_comma
from dertrust.reader.parts import Anchor
from dertrust.reader.vocabulary import subwords
from dertrust.reader.windows import LONGEST_WINDOW

# Below this a figure is not even a rival to a likelier one.
FAINTEST_LOGIT = -4.0
_NAME_LOGIT = 1.0
# The chosen unit must be e^2, or about 7, times as likely as the next.
_UNIT_MARGIN = 2.0
_UNWRITTEN_UNIT_HANDICAP = 4.0
_QUANTITIES = list(QUANTITIES.values())
_OTHER_UNIT = re.compile(r" ?(?:%|[kMG]?W\b|[kM]?VAr?h?\b|[MG]J\b|°|percent\b)")
_LOG_LINE_END = re.compile(r" ?[A-Za-z]{0,2}\r?$", re.MULTILINE)
_TIMESTAMP = re.compile(TIME)
_NAME_CHARACTERS = re.compile(r"[\w-]*")


class Tagged(NamedTuple):
    # Rows of MENTION_SCHEMA, without `document`.
    mentions: list[tuple[Any, ...]]
    names: list[Anchor]
    layout: str


class _UnusableError(Exception):
    """A figure that the model wants, and that cannot be turned into a value."""


class Tagger:
    def __init__(self, text: str, lexed: Lexed, logits: Logits) -> None:
        self._text, self._lexed, self._logits = text, lexed, logits
        self._decimal_comma = "," in text and uses_decimal_comma(
            [value.written for value in lexed.values if value.kind == "number"]
        )
        self._written_units: dict[str, str] | None = None
        self._bare: dict[Dimension, list[int]] = {"energy": [], "time": []}
        self._with_unit = dict.fromkeys(self._bare, 0)

    def tagged(self) -> Tagged:
        values = self._lexed.values
        logits = self._logits[[value.position for value in values], QUANTITY_LOGITS]
        ranked = np.sort(logits, axis=1)[:, -2:].tolist()
        mentions = []
        for row, column in np.argwhere(logits > FAINTEST_LOGIT).tolist():
            value, quantity, logit = values[row], _QUANTITIES[column], logits.item(row, column)
            try:
                (amount, unit), flaw = self._amount(value, quantity.dimension), None
            except _UnusableError as error:
                amount, unit, flaw = None, value.unit, str(error)
            # One zero may stand for several quantities; any other figure for only one.
            other = -CERTAIN if amount == 0 else ranked[row][logit != ranked[row][1]]
            end = value.start + len(value.written)
            if logit > 0 and value.kind == "number" and quantity.dimension != "count":
                if value.unit:
                    self._with_unit[quantity.dimension] += 1
                else:
                    self._bare[quantity.dimension].append(len(mentions))
            mentions.append(
                (
                    quantity.name,
                    value.start,
                    end,
                    amount,
                    flaw,
                    unit,
                    self._excerpt(value),
                    logit,
                    other,
                )
            )
        self._flag_cut_lines(mentions)
        return Tagged(mentions, self._names(), self._layout())

    def _amount(self, value: Value, dimension: Dimension) -> tuple[float, str | None]:
        if value.kind == "zero":
            return 0.0, None
        if value.kind == "duration":
            if dimension != "time":
                raise _UnusableError(f"'{value.written}' is a duration")
            return parse_duration(value.written), re.sub(r"[\d.,]+ ?", "", value.written).strip(
                ":"
            ) or "h:mm"
        decimal_comma = self._decimal_comma
        if dimension == "count":
            # Messages come whole, so any mark before three digits groups thousands.
            decimal_comma = "." in value.written and not value.written.endswith(".000")
        number = parse_number(value.written, decimal_comma)
        if number is None:
            raise _UnusableError(f"the text mixes decimal marks, so '{value.written}' is ambiguous")
        if not value.unit and (other := _OTHER_UNIT.match(self._text, value.end)):
            raise _UnusableError(f"'{value.written}' is in {other[0].strip()}")
        if number == 0 or (dimension == "count" and not value.unit):
            return number, value.unit
        if not value.unit:
            unit, written = self._unit_elsewhere(value, dimension)
            return number * unit_factor(unit), written
        unit = unit_of(value.unit) or ""
        if UNIT_DIMENSION[unit] != dimension:
            raise _UnusableError(f"'{value.written}' is in {value.unit}")
        return number * unit_factor(unit), value.unit

    def _unit_elsewhere(self, value: Value, dimension: Dimension) -> tuple[str, str | None]:
        """The unit in a label, heading or note: the model chooses, favouring those written."""
        if self._written_units is None:
            self._written_units = {
                unit: word if unit_of(word) else part
                for word in dict.fromkeys(self._lexed.words)
                for part in subwords(word)
                if (unit := unit_of(part))
            }
        written = [unit for unit in UNIT_FACTORS[dimension] if unit in self._written_units]
        base = BASE_UNITS[dimension]
        # In a long text the model may not have seen the only place that names the unit.
        unseen = dimension == "energy" and written and len(self._lexed.words) > LONGEST_WINDOW // 2
        candidates = written if unseen or base in written else [*written, base]
        logits = dict(zip(UNITS, self._logits[value.position, UNIT_LOGITS].tolist(), strict=True))
        # A unit that is not written needs a far surer model: one taught that vendor's habit.
        beliefs = {
            unit: logits[unit] - (0 if unit in candidates else _UNWRITTEN_UNIT_HANDICAP)
            for unit in (candidates if unseen else UNIT_FACTORS[dimension])
        }
        *others, unit = sorted(beliefs, key=beliefs.__getitem__)
        if others and beliefs[unit] - beliefs[others[-1]] < _UNIT_MARGIN:
            raise _UnusableError(f"'{value.written}' could be in {unit} or {others[-1]}")
        return unit, self._written_units.get(unit)

    def _flag_cut_lines(self, mentions: list[tuple[Any, ...]]) -> None:
        """A log line that ends without the unit which its like have may have lost digits too."""
        for dimension, bare in self._bare.items():
            for index in bare if self._with_unit[dimension] > len(bare) else ():
                name, start, end, _, _, _, excerpt, *beliefs = mentions[index]
                if _LOG_LINE_END.match(self._text, end) and _TIMESTAMP.search(excerpt):
                    mentions[index] = (
                        name,
                        start,
                        end,
                        None,
                        "its line is cut",
                        None,
                        excerpt,
                        *beliefs,
                    )

    def _excerpt(self, value: Value) -> str:
        before = self._text[max(value.start - EXCERPT_BEFORE, 0) : value.start]
        after = self._text[value.start : value.end + EXCERPT_AFTER]
        return (before.rpartition("\n")[2] + after.partition("\n")[0]).strip()

    def _names(self) -> list[Anchor]:
        text, spans = self._text, []
        for index in np.flatnonzero(self._logits[:, NAME_LOGIT] > _NAME_LOGIT).tolist():
            start, end = self._lexed.spans[index]
            if spans and text[spans[-1][1] : start] in ("", " ", "-", "_"):
                start = spans.pop()[0]
            spans.append((start, end))
        names = []
        for start, end in spans:
            # The model may mark only part of a tag.
            before = text[max(start - 30, 0) : start][::-1]
            start -= len(_NAME_CHARACTERS.findall(before)[0])
            name = text[start:end] + _NAME_CHARACTERS.findall(text[end : end + 30])[0]
            if re.search(r"[^\W\d]", name):
                names.append((start, name.strip()))
        return names

    def _layout(self) -> str:
        """The same for documents that put the same words before their numbers."""
        words, labels = self._lexed.words, set()
        for value in self._lexed.values:
            before = words[max(value.position - 3, 0) : value.position]
            if value.kind != "zero":
                labels.add(next((word for word in reversed(before) if word.isalpha()), ""))
        return f"{zlib.crc32(' '.join(sorted(labels)).lower().encode()):08x}"
