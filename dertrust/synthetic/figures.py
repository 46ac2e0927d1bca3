"""Writes figures, names and dates in one document's style."""

from datetime import datetime, timedelta
from random import Random
from typing import Any

from dertrust.core.quantities import UNIT_SPELLINGS, Dimension, unit_factor
from dertrust.parsing.numbers import SMALL_WORDS

_DAY_FORMATS = ("%Y-%m-%d", "%Y-%m-%d", "%d %B %Y", "%d %b %Y", "%B %d, %Y", "%d %B", "%d/%m/%Y")
_STAMP_FORMATS = (
    *("%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M"),
    *("%b %d %H:%M:%S", "%H:%M:%S", "%d.%m.%Y %H:%M"),
)
_SPLIT_HOURS = ("{} h {} min", "{}h{:02d}m", "{}h {}m", "{} hours {} minutes", "{} hrs and {} mins")


class Style:
    def __init__(self, random: Random, unit: dict[str, Any], prose: bool, energy_unit: str) -> None:
        self._random, self._unit, self._prose = random, unit, prose
        self.energy_unit = energy_unit
        self._grouping = "," if prose and random.random() < 0.7 else ""
        self._decimal_comma = prose and random.random() < 0.04
        self._space = "" if random.random() < 0.12 else " "
        self._hours = random.choice(
            ("h", "h", "hours", "hours", "hrs") if prose else ("h", "hrs", "h", "hours")
        )
        self._day_format = random.choice(_DAY_FORMATS if prose else _DAY_FORMATS[:3])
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
        formats = {"date": self._day_format, "month": "%B", "time": "%H:%M"}
        return moment.strftime(formats.get(slot, self._stamp_format))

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
