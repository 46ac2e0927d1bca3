"""Finds the figure that an operator means by `foh=3.5` or `gaag=1.4MWh@Ertrag`."""

import difflib
import math
import re
from collections.abc import Iterator

from dertrust.core.quantities import QUANTITIES, UNIT_FACTORS, Quantity, label_key, unit_factor
from dertrust.errors import UsageError
from dertrust.learning.corrections.files import Figure
from dertrust.parsing.durations import parse_duration
from dertrust.parsing.numbers import mark_of_count, parse_number
from dertrust.parsing.units import find_unit
from dertrust.readers.text.accuracy import TOLERANCE
from dertrust.readers.text.lexer import Lexer, Value, clock_unit, decimal_mark_of

NOT_STATED = "none"
_STATEMENT = re.compile(
    rf"(?P<name>\w+)=(?:{NOT_STATED}|(?P<number>-?\d+(?:\.\d+)?) ?(?P<unit>[A-Za-z]*)"
    r"(?:@(?P<place>.+))?)"
)


class Locator:
    def __init__(self, text: str) -> None:
        self._text = text
        self._lexed = Lexer().lex(text)
        self._mark = decimal_mark_of(text, self._lexed)

    def figure(self, statement: str) -> tuple[str, Figure | None]:
        """The quantity that `statement` is about, and its figure unless it is not stated."""
        match = _STATEMENT.fullmatch(statement)
        if match is None:
            raise UsageError(
                f"cannot read '{statement}': write it as foh=3.5, eg=1.4MWh or fug=none"
            )
        quantity = _quantity(match["name"])
        if match["number"] is None:
            return quantity.name, None
        unit = find_unit(match["unit"] or quantity.unit) or ""
        if unit not in UNIT_FACTORS[quantity.dimension]:
            raise UsageError(f"{statement}: {quantity.name} cannot be in '{match['unit']}'")
        found = list(self.matches(quantity, float(match["number"]) * unit_factor(unit), unit))
        if place := match["place"]:
            found = self._at(place, found)
        if not found:
            raise UsageError(
                f"{statement}: the document has no such figure"
                f"{' there' if place else ''}; give it in {quantity.unit} or with its unit"
            )
        if len(found) > 1:
            places = "".join(f"\n  {self._line(f.start)}: {self._lead(f)}" for f in found[:12])
            raise UsageError(
                f"{statement}: that figure stands {len(found)} times; add @ and its line number, "
                f"or the label before it:{places}"
            )
        return quantity.name, found[0]

    def matches(self, quantity: Quantity, amount: float, unit: str) -> Iterator[Figure]:
        """Each place that can mean `amount`, in its own unit, in `unit` or in any other."""
        units = sorted(UNIT_FACTORS[quantity.dimension], key=lambda other: other != unit)
        for value in self._lexed.values:
            number, own_unit = self._read(value, quantity)
            for candidate in [own_unit] if own_unit else units:
                if (
                    candidate in units
                    and number is not None
                    and math.isclose(number * unit_factor(candidate), amount, rel_tol=TOLERANCE)
                ):
                    end = value.start + len(value.written)
                    yield Figure(start=value.start, end=end, unit=candidate, value=amount)
                    break

    def _read(self, value: Value, quantity: Quantity) -> tuple[float | None, str | None]:
        if value.kind == "duration":
            return parse_duration(value.written, clock_unit(self._text, self._lexed, value)), "h"
        if value.kind == "zero":
            return 0.0, None
        mark = mark_of_count(value.written) if quantity.dimension == "count" else None
        return parse_number(value.written, mark or self._mark), find_unit(value.unit or "")

    def _at(self, place: str, found: list[Figure]) -> list[Figure]:
        if place.isdecimal():
            return [figure for figure in found if self._line(figure.start) == int(place)]
        leads = [label_key(self._text[max(f.start - 120, 0) : f.start]) for f in found]
        key = label_key(place)
        distances = [len(lead) - lead.rfind(key) if key in lead else math.inf for lead in leads]
        nearest = min(distances, default=math.inf)
        return [f for f, d in zip(found, distances, strict=True) if d == nearest < math.inf]

    def _line(self, position: int) -> int:
        return self._text.count("\n", 0, position) + 1

    def _lead(self, figure: Figure) -> str:
        return self._text[max(figure.start - 50, 0) : figure.end].rpartition("\n")[2]


def _quantity(name: str) -> Quantity:
    for quantity in QUANTITIES.values():
        if label_key(name) in map(label_key, quantity.labels):
            return quantity
    nearest = difflib.get_close_matches(name.lower(), list(QUANTITIES), n=1, cutoff=0)[0]
    raise UsageError(f"'{name}' is no quantity; did you mean '{nearest}'?")
