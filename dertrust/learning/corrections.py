"""What operators say a document really states, and the training text that is made from it.

A correction is one JSON file with the document and where each of its figures stands.
"""

import difflib
import hashlib
import json
import math
import re
from collections.abc import Iterator
from pathlib import Path
from random import Random
from typing import Any, Literal, Self

import numpy as np
import polars as pl
from pydantic import NonNegativeInt, ValidationError, model_validator

from dertrust.core.quantities import QUANTITIES, UNIT_FACTORS, Quantity, label_key, unit_factor
from dertrust.core.statements import BUDGET_NOTE
from dertrust.errors import UsageError
from dertrust.parsing.dates import TIME
from dertrust.parsing.durations import parse_duration
from dertrust.parsing.numbers import mark_of_count, parse_number
from dertrust.parsing.units import find_unit
from dertrust.readers.text.accuracy import TOLERANCE
from dertrust.readers.text.lexer import Lexer, Value, clock_unit, decimal_mark_of
from dertrust.readers.text.vocabulary import subwords
from dertrust.settings import Settings
from dertrust.synthetic.documents import as_frame
from dertrust.synthetic.slots import Document

NOT_STATED = "none"
_STATEMENT = re.compile(
    rf"(?P<name>\w+)=(?:{NOT_STATED}|(?P<number>-?\d+(?:\.\d+)?) ?(?P<unit>[A-Za-z]*)"
    r"(?:@(?P<place>.+))?)"
)

_LINE_LOSS = 0.03
# Beyond this, more copies of one correction would only crowd out the other training text.
_MOST_COPIES = 500


class Figure(Settings):
    start: NonNegativeInt
    end: NonNegativeInt
    unit: str
    # In kWh, hours or messages.
    value: float


class Correction(Settings):
    format: Literal[1] = 1
    source: str
    text: str
    # A quantity that is not here is not stated.
    figures: dict[str, Figure]

    @model_validator(mode="after")
    def _figures_fit(self) -> Self:
        for name, figure in self.figures.items():
            if name not in QUANTITIES:
                raise ValueError(f"'{name}' is no quantity")
            if figure.unit not in UNIT_FACTORS[QUANTITIES[name].dimension]:
                raise ValueError(f"{name} cannot be in {figure.unit}")
            if not figure.start < figure.end <= len(self.text):
                raise ValueError(f"{name} lies outside the text")
        return self

    @property
    def digest(self) -> str:
        """Changes with what the correction teaches, and not with the name of its source."""
        figures = sorted((name, *dict(figure).values()) for name, figure in self.figures.items())
        return hashlib.sha256(json.dumps([self.text, figures]).encode()).hexdigest()[:16]

    def save(self, folder: Path) -> Path:
        """Named for its text, so that correcting a document again replaces its correction."""
        path = folder / f"{hashlib.sha256(self.text.encode()).hexdigest()[:16]}.json"
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f".{path.name}.part")
        unfinished.write_bytes(self.model_dump_json(indent=2).encode() + b"\n")
        return unfinished.replace(path)


def load_corrections(folder: Path) -> list[Correction]:
    corrections = []
    for path in sorted(folder.glob("[!.]*.json")):
        try:
            corrections.append(Correction.model_validate_json(path.read_bytes()))
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise UsageError(
                f"{path}: {cause}; delete it, or run dertrust correct again"
            ) from error
    return corrections


class Locator:
    """Finds the figure that an operator means by `foh=3.5` or `gaag=1.4MWh@Ertrag`."""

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


def corrected(
    text: str, source: str, statements: list[str], records: list[dict[str, Any]]
) -> Correction:
    """`records` are the reader's for `text`. Its figures stand where `statements` are silent."""
    if len(records) > 1:
        raise UsageError(f"{source} holds several records; save one in a file and correct that")
    locator = Locator(text)
    stated = dict(map(locator.figure, statements))
    record = records[0] if records else {}
    if open_names := [n for n in json.loads(record.get("abstained") or "{}") if n not in stated]:
        raise UsageError(
            f"the reader is unsure of {', '.join(open_names)} too; give each a figure, "
            f"or write {open_names[0]}={NOT_STATED} if the document does not state it"
        )
    figures: dict[str, Figure] = {name: figure for name, figure in stated.items() if figure}
    taken = {figure.start for figure in figures.values() if figure.value}
    for name, evidence in json.loads(record.get("evidence") or "{}").items():
        # A budget only stands in for `eg`, and must not be taught as that.
        is_budget = name == "eg" and BUDGET_NOTE in (record.get("notes") or "")
        if name not in stated and evidence["start"] not in taken and not is_budget:
            found = locator.matches(QUANTITIES[name], record[name], QUANTITIES[name].unit)
            if figure := next((f for f in found if f.start == evidence["start"]), None):
                figures[name] = figure
    return Correction(source=source, text=text, figures=figures)


def correction_documents(folder: Path, count: int, rng: np.random.Generator) -> pl.DataFrame:
    """Up to `count` documents, and at least one for each correction in `folder`.

    The reader never sees a figure's digits, so only the rest needs varying: which lines are there,
    and their order in a log. Training itself swaps words at random, which covers names and remarks.
    """
    corrections = load_corrections(folder)
    random = Random(int(rng.integers(1 << 62)))
    copies = min(max(count // max(len(corrections), 1), 1), _MOST_COPIES)
    return as_frame(
        ("correction", _varied(correction, random if copy else None))
        for correction in corrections
        for copy in range(copies)
    )


def _varied(correction: Correction, random: Random | None) -> Document:
    lines = [match.span() for match in re.finditer(r"[^\n]*\n|[^\n]+", correction.text)]
    figures = {
        line: {n: f for n, f in correction.figures.items() if line[0] <= f.start < line[1]}
        for line in lines
    }
    if random:
        # Timestamped lines stand alone. Others may lean on a heading, so they keep their order.
        if all(re.search(TIME, correction.text[a:b]) for a, b in lines if figures[a, b]):
            lines = random.sample(lines, len(lines)) if random.random() < 0.5 else lines
        lines = [line for line in lines if len(figures[line]) != 1 or random.random() > _LINE_LOSS]
    document = Document()
    for start, end in lines:
        if document.text and not document.text.endswith("\n"):
            document.text += "\n"
        shift = len(document.text) - start
        for name, figure in figures[start, end].items():
            document.truth[name] = figure.value
            unit = figure.unit if figure.value else _unit_of_zero(correction, name)
            document.spans.append((figure.start + shift, figure.end + shift, [name], unit))
        document.text += correction.text[start:end]
    return document


def _unit_of_zero(correction: Correction, name: str) -> str | None:
    """A zero fits every unit. A vendor who names none is taken to use one for all like figures."""
    dimension = QUANTITIES[name].dimension
    words = (part for word in re.findall(r"[^\W\d_]+", correction.text) for part in subwords(word))
    if any(find_unit(word) in UNIT_FACTORS[dimension] for word in words):
        return None
    used = {f.unit for f in correction.figures.values() if f.value} & UNIT_FACTORS[dimension].keys()
    return used.pop() if len(used) == 1 else None
