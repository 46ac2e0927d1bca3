"""Units as people write them: alone, after a figure, in a header or in a title.

Each function chooses `among` the units that would make sense, so that `s` is no unit of power.
"""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache

import polars as pl

from dertrust.core.quantities import UNIT_BY_SPELLING, UNIT_FACTORS

# How many base units each unit holds.
Units = Mapping[str, float]
QUANTITY_UNITS: Units = {unit: n for units in UNIT_FACTORS.values() for unit, n in units.items()}
POWER = {"W": 1e-3, "kW": 1.0, "MW": 1e3}
ENERGY = UNIT_FACTORS["energy"]
SPEED = {"m/s": 1.0, "km/h": 1 / 3.6, "mph": 0.44704, "kn": 0.514444}
IRRADIANCE = {"W/m2": 1.0, "kW/m2": 1e3}
IRRADIATION = {"Wh/m2": 1.0, "kWh/m2": 1e3}
READING_UNITS = POWER | ENERGY | SPEED | IRRADIANCE | IRRADIATION
# A smart plug writes this for milliwatts, and some people for megawatts.
MILLI_OR_MEGA = re.compile(r"(?<![A-Za-z])mWh?(?![a-z])")

_OTHER_SPELLINGS = {
    **{spelling.replace(" ", ""): unit.lower() for spelling, unit in UNIT_BY_SPELLING.items()},
    "msec": "ms",
    "mps": "ms",
    "kph": "kmh",
    "knots": "kn",
    "kt": "kn",
    **dict.fromkeys(("hh:mm", "h:mm", "h:min"), "h"),
    **dict.fromkeys(("mm:ss", "m:ss", "min:s", "min:sec"), "min"),
}
_WORD_BREAK = re.compile(r"[ _./(\[-]+(?i:in )?|(?<=\w)(?=kW)|(?<=[a-z]{2})(?=[A-Z])")
_IN_BRACKETS = re.compile(r"[(\[](?:in )?([^)\]]+)[)\]]")
_IN_TITLE = re.compile(r"(?:\bin |units?\W+|[(\[])(\w+)|(?<![\d\s])\s*\b([kmg]?wh)\b")
_FIGURE_AND_UNIT = (
    r"^\s*(?<figure>.*?\d(?:k\b| thousand| million)?)"
    r"\s*(?<unit>[\p{L}%](?:[\p{L}/ ]*\p{L})?(?:/m\^?[2²])?)?\.?\s*$"
)


def find_unit(spelling: str, among: Units = QUANTITY_UNITS) -> str | None:
    """The unit that is spelt this way: `W/m²`, `w/m^2` and `Wm2` are all `W/m2`."""
    return _by_key(tuple(among)).get(_key(spelling))


def is_unit(cell: str) -> bool:
    """Whether a cell holds only a quantity's unit, as in a row of units under a header."""
    return find_unit(cell.strip(' ()[]"')) is not None


def split_label(label: str, among: Units = QUANTITY_UNITS) -> tuple[str, str | None]:
    """`EG (MWh)`, `eg_mwh` or `egMWh` as the label and the unit that ends it."""
    for gap in _WORD_BREAK.finditer(label, 1):
        if unit := find_unit(label[gap.end() :].rstrip(")] "), among):
            return label[: gap.start()], unit
    return label, None


def unit_in_header(header: str, among: Units) -> str | None:
    """The one unit that a header names, as in `Potenza [W]`, `kW_avg` or `ActivePowerkW`."""
    words = _IN_BRACKETS.findall(header) or re.split(r"[\s_,]+", header)
    units = {find_unit(word, among) for word in words}
    if any(units) or header.endswith((")", "]")):
        return only_unit(units)
    return split_label(header, among)[1]


def unit_in_title(title: str, among: Units) -> str | None:
    """The one unit that a title gives for all figures, as in `Energy in MWh`."""
    words = (word or energy for word, energy in _IN_TITLE.findall(title.lower()))
    # A lone letter or a day in a title is seldom a unit.
    return only_unit({find_unit(word, among) for word in words if len(word) > 1} - {"d"})


def only_unit(units: Iterable[str | None]) -> str | None:
    named = set(units) - {None}
    return named.pop() if len(named) == 1 else None


def split_cells(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """`1.2 MWh` as `1.2` and `MWh`. A cell that is no figure stays whole."""
    figures, units = cells.str.extract_groups(_FIGURE_AND_UNIT).struct.unnest()
    return figures.fill_null(cells).alias(cells.name), units


def unit_factors(spellings: pl.Series, among: Units) -> pl.Series:
    """How many base units each cell's unit holds; null where it is none of `among`."""
    units = {spelling: find_unit(spelling, among) for spelling in spellings.drop_nulls().unique()}
    factors = {spelling: among[unit] for spelling, unit in units.items() if unit}
    return spellings.replace_strict(factors, default=None, return_dtype=pl.Float64)


@lru_cache
def _by_key(units: tuple[str, ...]) -> dict[str, str]:
    return {_key(unit): unit for unit in units}


@lru_cache(maxsize=1 << 14)
def _key(spelling: str) -> str:
    key = re.sub(r"[\s/^-]|\.$", "", unicodedata.normalize("NFKC", spelling).lower())
    return _OTHER_SPELLINGS.get(key, key)
