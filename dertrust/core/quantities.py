"""The 11 quantities of IEEE 762 that the trust metrics need, and the units they come in."""

import re
from dataclasses import dataclass
from typing import Literal

Dimension = Literal["energy", "time", "count"]


@dataclass(frozen=True)
class Quantity:
    """One figure of a record. None has an upper bound, and none can be negative."""

    name: str
    meaning: str
    dimension: Dimension
    aliases: tuple[str, ...] = ()

    @property
    def unit(self) -> str:
        return BASE_UNITS[self.dimension]

    @property
    def labels(self) -> tuple[str, ...]:
        """The standard names, which are read without the model."""
        return (self.name, self.meaning, *self.aliases)


BASE_UNITS: dict[Dimension, str] = {"energy": "kWh", "time": "h", "count": "count"}

# How many base units each unit holds.
UNIT_FACTORS: dict[Dimension, dict[str, float]] = {
    "energy": {"Wh": 1e-3, "kWh": 1.0, "MWh": 1e3, "GWh": 1e6},
    "time": {"s": 1 / 3600, "min": 1 / 60, "h": 1.0, "d": 24.0},
    "count": {"count": 1.0},
}

# Lower-case ways to write each unit.
UNIT_SPELLINGS: dict[str, tuple[str, ...]] = {
    "Wh": ("wh", "watt hours", "watt hour"),
    "kWh": ("kwh", "kwhs", "kwhr", "kwhrs", "kilowatt hours", "kilowatt hour"),
    "MWh": ("mwh", "mwhs", "mwhr", "mwhrs", "megawatt hours", "megawatt hour"),
    "GWh": ("gwh", "gigawatt hours", "gigawatt hour"),
    "s": ("s", "sec", "secs", "second", "seconds"),
    "min": ("min", "mins", "minute", "minutes"),
    "h": ("h", "hr", "hrs", "hour", "hours"),
    "d": ("d", "day", "days"),
    "count": ("count",),
}
# Other languages' spellings, and common slips.
_FURTHER_SPELLINGS: dict[str, tuple[str, ...]] = {
    **{
        unit: (
            *(f"{prefix}watt{end}" for end in ("stunden", "heures", "ora", "ore", "uur", "hours")),
            *(f"{prefix}{words}" for words in ("watts hours", "watts hour", "vatios hora")),
            *(f"{unit[:-1].lower()}{end}" for end in (" h", "/h", " hours", " hrs", " hr")),
        )
        for unit, prefix in (("kWh", "kilo"), ("MWh", "mega"), ("GWh", "giga"))
    },
    "min": ("minuten", "minutos", "minuti"),
    "h": ("stunden", "heures", "horas"),
    "d": ("tage", "tagen", "jours", "días", "giorni", "dagen"),
}
UNIT_BY_SPELLING = {
    word: unit
    for spellings in (UNIT_SPELLINGS, _FURTHER_SPELLINGS)
    for unit, words in spellings.items()
    for word in words
}

QUANTITIES: dict[str, Quantity] = {
    quantity.name: quantity
    for quantity in (
        Quantity("eg", "expected generation", "energy"),
        Quantity(
            "gaag",
            "gross actual generation",
            "energy",
            ("gross actual aggregate generation",),
        ),
        Quantity("pug", "planned unavailable generation", "energy"),
        Quantity("mug", "maintenance unavailable generation", "energy"),
        Quantity("fug", "forced unavailable generation", "energy"),
        Quantity("foh", "forced outage hours", "time"),
        Quantity("sh", "service hours", "time", ("service hours generating",)),
        Quantity("ruh", "resource unavailable hours", "time"),
        Quantity("eprrh", "equivalent partial reserve reduction hours", "time", ("eprrh vu",)),
        Quantity("cexmsg", "expected messages", "count"),
        Quantity("cuxmsg", "unexpected messages", "count", ("cunmsg",)),
    )
}
QUANTITY_NAMES = tuple(QUANTITIES)

# The further quantities of the 2025 paper's Table 4. They stand in logs and feed no metric.
DISTRACTORS: dict[str, Quantity] = {
    quantity.name: quantity
    for quantity in (
        Quantity("ah", "available hours", "time"),
        Quantity("acth", "active hours", "time"),
        Quantity("poh", "planned outage hours", "time"),
        Quantity("mg", "maximum generation", "energy"),
        Quantity("prrg", "partial reserve reduction generation", "energy"),
    )
}

# What the reader marks in a text. A budget stands in for a missing `eg`. The percentages, and the
# clock times at which a stop began and ended, are statements: they can only lower a verdict.
PERCENTAGES = ("availability", "below", "attained", "variance")
FIGURE_MARKS = (*QUANTITY_NAMES, "budget", *PERCENTAGES, "from", "to")
# Words that name the DER or say that it is out of order; and a `gaag` that is a day counter, or
# one whose unit is written nowhere.
DER_NAME, FAULT, RUNNING, UNITLESS = FLAGS = ("der_id", "fault", "running", "unitless")


def label_key(label: str) -> str:
    """A label without case, spaces or punctuation, so that `EPRRH_VU` equals `eprrh vu`."""
    return re.sub(r"[\W_]+", "", label.lower())


def unit_factor(unit: str) -> float:
    return next(factors[unit] for factors in UNIT_FACTORS.values() if unit in factors)
