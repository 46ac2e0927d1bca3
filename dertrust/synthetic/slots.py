"""Fills a template's slots from one unit's figures, and records where each figure went."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random
from typing import Any

from dertrust.core.quantities import (
    BASE_UNITS,
    DER_NAME,
    FAULT,
    PERCENTAGES,
    QUANTITIES,
    RUNNING,
    UNIT_SPELLINGS,
    UNITLESS,
    Dimension,
    unit_factor,
)
from dertrust.parsing.numbers import SMALL_WORDS

# The quantity that each of these slots looks like.
_LOOKS_LIKE = {"today": "gaag", "budget": "eg"}
_NAME = "|".join([*QUANTITIES, *_LOOKS_LIKE, *PERCENTAGES])
SLOT = re.compile(
    rf"\{{(?:(?P<other>[~!])?(?:(?P<word>[^\W\d][\w'’]*)=)?(?P<names>(?:{_NAME})(?:\+(?:{_NAME}))*)"
    r"(?::(?P<form>[#?]|[kMG]?Wh|h|min|s|d|clock))?"
    r"|(?P<plain>E|~?id|date|month|time|stamp|from|to)|down:(?P<fault>[^{}]+))\}"
)
_CHOICE = re.compile(r"<<((?:(?!>>).)*?\|.*?)>>(?!>)", re.DOTALL)

_DAY_FORMATS = ("%Y-%m-%d", "%Y-%m-%d", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%d %B", "%d/%m/%Y")
_STAMP_FORMATS = (
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M"),
    *("%b %d %H:%M:%S", "%H:%M:%S", "%d.%m.%Y %H:%M"),
)
_SPLIT_HOURS = ("{} h {} min", "{}h{:02d}m", "{}h {}m", "{} hours {} minutes", "{} hrs and {} mins")


@dataclass
class Document:
    text: str = ""
    # Names the written document of the corpus that this one was filled from, if there is one.
    wording: str | None = None
    truth: dict[str, float] = field(default_factory=dict)
    # Whether it gives different figures for one quantity, which is then left out of `truth`.
    is_unsettled: bool = False
    # start, end, what stands there, and its unit.
    spans: list[tuple[int, int, list[str], str | None]] = field(default_factory=list)


class Style:
    """Writes figures, names and dates in one document's style."""

    def __init__(
        self,
        random: Random,
        unit: dict[str, Any],
        prose: bool,
        energy_unit: str,
        months: list[str] | None,
    ) -> None:
        """`months` are the names of the months, if the document is not in English."""
        self._random, self._unit, self._prose = random, unit, prose and not months
        self._months = months
        self.energy_unit = energy_unit
        self._grouping = "," if prose and random.random() < 0.7 else ""
        self._decimal_comma = prose and random.random() < (1 if months else 0.04)
        self._space = "" if random.random() < 0.12 else " "
        self._hours = random.choice(
            ("h", "h", "hours", "hours", "hrs") if prose else ("h", "hrs", "h", "hours")
        )
        self._day_format = random.choice(_DAY_FORMATS if prose else _DAY_FORMATS[:3])
        if months:
            self._day_format = random.choice(("%d %B %Y", "%d.%m.%Y", "%d/%m/%Y", "%d %B"))
            self._hours = "h"
        self._clock_format = random.choice(("%H:%M",) * 6 + ("%I:%M %p",) * (not months))
        self._stamp_format = random.choice(_STAMP_FORMATS)

    def number(self, value: float, unit: str) -> str:
        """`value`, given in the base unit, as a bare figure in `unit`."""
        grouping = "" if self._decimal_comma else self._grouping
        text = f"{value / unit_factor(unit):{grouping}.8f}".rstrip("0").removesuffix(".")
        if self._decimal_comma and "." in text:
            # A fourth decimal keeps `1,234` from reading as a thousand.
            return text.replace(".", ",") + "0" * (text[-4:-3] == ".")
        return text

    def with_unit(self, value: float, dimension: Dimension, mixed: bool) -> tuple[str, str]:
        """A figure and its unit. `mixed` allows another energy unit than the document's."""
        chance = self._random.random()
        unit = {"energy": self.energy_unit, "time": "h", "count": "count"}[dimension]
        if self._prose and value == 0 and chance < 0.08:
            return self._random.choice(("nil", "none", "zero", "nothing")), unit
        if dimension == "count":
            in_words = self._prose and value < len(SMALL_WORDS) and chance < 0.4
            return list(SMALL_WORDS)[int(value)] if in_words else self.number(value, unit), unit
        if dimension == "energy":
            unit = "kWh" if mixed and chance > 0.8 else unit
            spelling = self._random.choice(UNIT_SPELLINGS[unit]) if chance < 0.15 else unit
            return self.number(value, unit) + self._space + spelling, unit
        hours, minutes = divmod(round(value * 60), 60)
        if minutes and chance < 0.25:
            return self._random.choice(_SPLIT_HOURS).format(hours, minutes), "h"
        if chance > 0.92:
            unit = self._random.choice(("min", "min", "s"))
            return f"{self.number(value, unit)} {self._random.choice(UNIT_SPELLINGS[unit])}", unit
        return self.number(value, "h") + self._space + self._hours, "h"

    def moment(self, slot: str) -> str:
        start = datetime.combine(self._unit["start"], datetime.min.time())
        moment = start + timedelta(seconds=self._random.randrange(86_400))
        formats = {"date": self._day_format, "month": "%B", "stamp": self._stamp_format}
        written = formats.get(slot, self._clock_format)
        if self._months:
            written = written.replace("%B", self._months[moment.month - 1])
        return moment.strftime(written)

    def percentage(self, name: str, bare: bool) -> str:
        sign = self._random.choice(("-", "-", "+", "")) if name == "variance" else ""
        ending = "" if bare else self._random.choice(("%", "%", "%", " %"))
        return sign + self.number(self._random.randint(1, 999) / 10, "h") + ending

    def der_name(self, names: dict[str, Any]) -> str:
        pick, kind = self._random.choice, names[self._unit["der_type"]]
        number = self._random.randint(1, 99)
        if self._random.random() < 0.1:
            der_type = pick((str.title, str.upper))(self._unit["der_type"])
            return f"{der_type}_{pick(names['features'])}{pick(('', '_A', '_B', '_N'))}".replace(
                " ", "_"
            )
        if self._random.random() > (0.6 if self._prose else 0.15):
            stem = (
                pick(kind["tags"]) if self._random.random() < 0.8 else pick(names["places"]).lower()
            )
            return f"{stem}{pick(('-', '-', '_', ''))}{number:0{pick((1, 2, 3))}d}"
        ending = pick(("", "", f" {pick(kind['suffixes'])}", f" {number % 9 + 1}"))
        feature = f" {pick(names['features'])}" if number > 15 else ""
        return f"{pick(names['places'])}{feature}{ending}"


def choose(template: str, random: Random) -> str:
    """Make each `<<a|b>>` choice."""
    return _CHOICE.sub(lambda match: random.choice(match[1].split("|")), template)


def unmarked(template: str) -> str:
    """The template with none of its figures or statements to be taken."""

    def left_alone(slot: re.Match[str]) -> str:
        if slot["names"]:
            return "{~" + slot[0].lstrip("{~!")
        return slot["fault"] or ("{time}" if slot["plain"] in ("from", "to") else slot[0])

    return SLOT.sub(left_alone, template)


def fill(
    template: str,
    unit: dict[str, Any],
    prose: bool,
    names: dict[str, Any],
    random: Random,
    language: str = "en",
) -> Document:
    slots = list(SLOT.finditer(template))
    figures = _figures(unit, slots, random)
    energy = [s["form"] for s in slots if _dimension(s) == "energy" and not s["word"]]
    unit_is_named = "{E}" in template or None in energy
    units = ("kWh", "kWh", "MWh", "MWh", "MWh" if figures["eg"] > 900 else "Wh", "kWh")
    energy_unit = random.choice(("kWh", "kWh", "Wh") if "{today" in template else units)
    energy_unit = energy_unit if random.random() < 0.98 else "GWh"
    months = names["months"].get(language)
    style = Style(random, unit, prose, energy_unit if unit_is_named else "kWh", months)
    name = style.der_name(names)

    document, position = Document(), 0
    unsettled: set[str] = set()
    for slot in slots:
        document.text += template[position : slot.start()]
        position, start = slot.end(), len(document.text)
        written_unit, plain = None, slot["plain"]
        marks = slot["names"].split("+") if slot["names"] else []
        if slot["fault"]:
            text, marks = slot["fault"], [FAULT]
        elif plain in ("id", "~id"):
            text, marks = name if plain == "id" else style.der_name(names), [DER_NAME]
        elif plain:
            text = style.energy_unit if plain == "E" else style.moment(plain)
            marks = [plain] if plain in ("from", "to") else []
        elif marks[0] in PERCENTAGES:
            text = slot["word"] or style.percentage(marks[0], bare=bool(slot["form"]))
        else:
            value = figures[marks[0]]
            if slot["other"]:
                value = float(round(value * random.uniform(0.6, 1.5)) + random.randint(1, 9))
            text, written_unit = _figure(slot, value, style, mixed="#" not in energy)
            stated = ["gaag" if mark == "today" else mark for mark in marks]
            if slot["other"] == "!":
                unsettled.update(stated)
            elif not slot["other"] and slot["form"] != "?":
                document.truth.update(dict.fromkeys(stated, value))
            marks = stated + [RUNNING] * ("today" in marks) + [UNITLESS] * (slot["form"] == "?")
        document.text += text
        if marks and slot["other"] != "~":
            document.spans.append((start, len(document.text), marks, written_unit))
    document.text += template[position:]
    document.is_unsettled = bool(unsettled)
    if "budget" in document.truth and "budget" not in unsettled:
        document.truth.setdefault("eg", document.truth["budget"])
    document.truth = {
        n: document.truth[n] for n in QUANTITIES if n in document.truth.keys() - unsettled
    }
    return document


def _dimension(slot: re.Match[str]) -> Any:
    name = (slot["names"] or "").split("+")[0]
    quantity = QUANTITIES.get(_LOOKS_LIKE.get(name, name))
    return quantity and quantity.dimension


def _figure(slot: re.Match[str], value: float, style: Style, mixed: bool) -> tuple[str, str | None]:
    dimension, form = _dimension(slot), slot["form"]
    if slot["word"]:
        return slot["word"], None
    if form is None:
        return style.with_unit(value, dimension, mixed)
    if form == "clock":
        return "{:02d}:{:02d}".format(*divmod(round(value * 60), 60)), "h"
    if form == "?":
        # It is in Wh, but no unit is written and digits show none, so there is no true `gaag`.
        return style.number(round(value, 3) + 1, "Wh"), None
    if form == "#":
        form = style.energy_unit if dimension == "energy" else BASE_UNITS[dimension]
    return style.number(value, form), form


def _figures(unit: dict[str, Any], slots: list[re.Match[str]], random: Random) -> dict[str, float]:
    """The unit's figures, rounded as people report them, with the zeros that the wording states."""
    step = random.choice((0.1, 0.25, 0.5) if unit["days"] == 1 else (0.5, 1.0))
    figures = {
        name: round(round(unit[name] / step) * step, 2)
        if quantity.dimension == "time"
        else float(f"{unit[name]:.4g}")
        for name, quantity in QUANTITIES.items()
    }
    for slot in slots:
        if slot["form"] == "d":
            figures[slot["names"]] = 24.0 * random.randint(2, 25)
        if slot["names"] and not slot["other"] and (slot["word"] or "+" in slot["names"]):
            for name in slot["names"].split("+"):
                # A loss that the wording makes zero is added to the output or the service hours.
                if heir := {"foh": "sh", "pug": "gaag", "mug": "gaag", "fug": "gaag"}.get(name):
                    figures[heir] = round(figures[heir] + figures[name], 2)
                figures[name] = 0.0
    return {"today": figures["gaag"], "budget": float(f"{1.07 * figures['eg']:.4g}")} | figures
