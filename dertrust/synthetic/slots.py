"""Fills a template's slots from one unit's figures, and records where each figure went."""

import re
from dataclasses import dataclass, field
from random import Random
from typing import Any

from dertrust.core.quantities import BASE_UNITS, QUANTITIES
from dertrust.synthetic.figures import Style

_NAME = "|".join(QUANTITIES)
SLOT = re.compile(
    rf"\{{(?:(?P<other>[~!])?(?:(?P<word>[A-Za-z'’]+)=)?(?P<names>(?:{_NAME})(?:\+(?:{_NAME}))*)"
    r"(?::(?P<form>#|[kMG]?Wh|h|min|s|clock))?|(?P<plain>E|~?id|date|month|time|stamp))\}"
)
_CHOICE = re.compile(r"<<((?:(?!>>).)*?\|.*?)>>(?!>)", re.DOTALL)
# Marks the DER's name among the spans.
DER_NAME = "der_id"


@dataclass
class Document:
    text: str = ""
    # Names the written document of the corpus that this one was filled from, if there is one.
    wording: str | None = None
    truth: dict[str, float] = field(default_factory=dict)
    # start, end, what stands there, and its unit.
    spans: list[tuple[int, int, list[str], str | None]] = field(default_factory=list)


def choose(template: str, random: Random) -> str:
    """Make each `<<a|b>>` choice."""
    return _CHOICE.sub(lambda match: random.choice(match[1].split("|")), template)


def fill(
    template: str, unit: dict[str, Any], prose: bool, names: dict[str, Any], random: Random
) -> Document:
    slots = list(SLOT.finditer(template))
    figures = _figures(unit, slots, random)
    energy = [
        s["form"] for s in slots if s["names"] and _dimension(s) == "energy" and not s["word"]
    ]
    unit_is_named = "{E}" in template or None in energy
    units = ("kWh", "kWh", "MWh", "MWh", "MWh" if figures["eg"] > 900 else "Wh", "kWh")
    energy_unit = random.choice(units) if random.random() < 0.98 else "GWh"
    style = Style(random, unit, prose, energy_unit if unit_is_named else "kWh")
    name = style.der_name(names)

    document, position = Document(), 0
    contradicted: dict[str, float] = {}
    for slot in slots:
        document.text += template[position : slot.start()]
        position, start = slot.end(), len(document.text)
        if plain := slot["plain"]:
            known = {"E": style.energy_unit, "id": name, "~id": style.der_name(names)}
            document.text += known.get(plain) or style.moment(plain)
            if plain.endswith("id"):
                document.spans.append((start, len(document.text), [DER_NAME], None))
            continue
        quantities = slot["names"].split("+")
        value = figures[quantities[0]]
        if slot["other"]:
            value = float(round(value * random.uniform(0.6, 1.5)) + random.randint(1, 9))
        text, written_unit = _figure(slot, value, style, mixed="#" not in energy)
        document.text += text
        if slot["other"] != "~":
            (contradicted if slot["other"] else document.truth).update(
                dict.fromkeys(quantities, value)
            )
            document.spans.append((start, len(document.text), quantities, written_unit))
    document.text += template[position:]
    document.truth = {n: value for n, value in document.truth.items() if n not in contradicted}
    return document


def _dimension(slot: re.Match[str]) -> Any:
    return QUANTITIES[slot["names"].split("+")[0]].dimension


def _figure(slot: re.Match[str], value: float, style: Style, mixed: bool) -> tuple[str, str | None]:
    dimension, form = _dimension(slot), slot["form"]
    if slot["word"]:
        return slot["word"], None
    if form is None:
        return style.with_unit(value, dimension, mixed)
    if form == "clock":
        return "{:02d}:{:02d}".format(*divmod(round(value * 60), 60)), "h"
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
        if slot["names"] and not slot["other"] and (slot["word"] or "+" in slot["names"]):
            for name in slot["names"].split("+"):
                # What is no longer lost was generated.
                if heir := {"foh": "sh", "pug": "gaag", "mug": "gaag", "fug": "gaag"}.get(name):
                    figures[heir] = round(figures[heir] + figures[name], 2)
                figures[name] = 0.0
    return figures
