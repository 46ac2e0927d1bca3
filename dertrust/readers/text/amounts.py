"""Turns a figure as written into kWh, hours or messages, or says why it cannot."""

import math
import re
from functools import cached_property

from dertrust.core.quantities import (
    BASE_UNITS,
    UNIT_DIMENSION,
    UNIT_FACTORS,
    Dimension,
    unit_factor,
)
from dertrust.parsing.numerals import parse_duration, parse_number, uses_decimal_comma
from dertrust.readers.text.lexer import Lexed, Value, unit_of
from dertrust.readers.text.model import UNIT_LOGITS, UNITS, Logits
from dertrust.readers.text.vocabulary import subwords
from dertrust.readers.text.windows import LONGEST_WINDOW

# The chosen unit must be e^2, or about 7, times as likely as the next.
_UNIT_MARGIN = 2.0
# A unit that is written nowhere needs a far surer model: one that was taught that vendor's habit.
_UNWRITTEN_UNIT_HANDICAP = 4.0
_BOUND = re.compile(
    r"(?:(?<=[:=\w]) [<>≤≥]=?|[:=][<≤≥]|between|at least|at most|(?:more|less) than) ?$"
)
_RANGE_END, _RANGE_START = re.compile(r"[-–]\d"), re.compile(r"(?:\d[-–]|between \S+ and )$")
_OTHER_UNIT = re.compile(r" ?(?:%|[kMG]?W\b|[kM]?VAr?h?\b|[MG]J\b|°|percent\b)")


class UnusableError(Exception):
    """A figure that the model wants, and that gives no value."""


class Amounts:
    """One document's figures, which share its decimal mark and the units that it names."""

    def __init__(self, text: str, lexed: Lexed, logits: Logits) -> None:
        self._text, self._lexed, self._logits = text, lexed, logits
        numerals = [value.written for value in lexed.values if value.kind == "number"]
        self._decimal_comma = uses_decimal_comma(numerals)

    def of(self, value: Value, dimension: Dimension) -> tuple[float, str | None]:
        """The amount in the base unit, and the unit as written."""
        if value.kind == "zero":
            return 0.0, None
        if value.kind == "duration":
            if dimension != "time":
                raise UnusableError(f"'{value.written}' is a duration")
            words = map(unit_of, re.findall("[a-z]+", value.written.lower()))
            return parse_duration(value.written), " ".join(filter(None, words)) or "h"
        if bound := _BOUND.search(self._text, max(value.start - 14, 0), value.start):
            raise UnusableError(f"'{bound[0].strip(':= ')} {value.written}' is only a bound")
        if _RANGE_END.match(self._text, value.start + len(value.written)) or _RANGE_START.search(
            self._text, max(value.start - 24, 0), value.start
        ):
            raise UnusableError(f"'{value.written}' is one end of a range")
        number = self._number(value, dimension)
        if not value.unit and (other := _OTHER_UNIT.match(self._text, value.end)):
            raise UnusableError(f"'{value.written}' is in {other[0].strip()}")
        if number == 0 or (dimension == "count" and not value.unit):
            return number, value.unit
        unit, written = (
            (unit_of(value.unit) or "", value.unit)
            if value.unit
            else self._unit_elsewhere(value, dimension)
        )
        if UNIT_DIMENSION[unit] != dimension:
            raise UnusableError(f"'{value.written}' is in {written}")
        return number * unit_factor(unit), written

    def _number(self, value: Value, dimension: Dimension) -> float:
        decimal_comma = self._decimal_comma
        if dimension == "count" and not value.written.endswith(".000"):
            # Messages come whole, so any mark before three digits groups thousands.
            decimal_comma = "." in value.written
        number = parse_number(value.written, decimal_comma)
        if number is None:
            raise UnusableError(f"the text mixes decimal marks, so '{value.written}' is ambiguous")
        if math.isinf(number):
            raise UnusableError(f"'{value.written}' is too large")
        return number

    @cached_property
    def _written_units(self) -> dict[str, str]:
        return {
            unit: word if unit_of(word) else unit if unit.endswith("Wh") else part
            for word in dict.fromkeys(self._lexed.words)
            for part in subwords(word)
            if (unit := unit_of(part))
        }

    def _unit_elsewhere(self, value: Value, dimension: Dimension) -> tuple[str, str | None]:
        """The unit in a label, heading or note. The model chooses, favouring those written."""
        written = [unit for unit in UNIT_FACTORS[dimension] if unit in self._written_units]
        # In a long text the model may not have seen the only place that names the unit.
        unseen = dimension == "energy" and written and len(self._lexed.words) > LONGEST_WINDOW // 2
        favoured = (*written, BASE_UNITS[dimension])
        logits = dict(zip(UNITS, self._logits[value.position, UNIT_LOGITS].tolist(), strict=True))
        beliefs = {
            unit: logits[unit] - (0 if unit in favoured else _UNWRITTEN_UNIT_HANDICAP)
            for unit in (written if unseen else UNIT_FACTORS[dimension])
        }
        *others, unit = sorted(beliefs, key=beliefs.__getitem__)
        if others and beliefs[unit] - beliefs[others[-1]] < _UNIT_MARGIN:
            raise UnusableError(f"'{value.written}' could be in {unit} or {others[-1]}")
        return unit, self._written_units.get(unit)
