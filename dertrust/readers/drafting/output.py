"""Chooses the column of actual generation, by its name and its values, and a counter beside it."""

import math
from collections import defaultdict
from dataclasses import replace
from typing import Any

from dertrust.fleet.signals import OUTPUT_SIGNALS, SIGNAL_UNITS
from dertrust.parsing.units import ENERGY, POWER
from dertrust.readers.drafting.columns import OUTPUT_KINDS, OUTPUT_UNITS
from dertrust.readers.drafting.draft import Draft, Given, listed
from dertrust.readers.drafting.values import Column, energy_ratio
from dertrust.readers.drafting.vocabulary import (
    DEVICE,
    WEATHER_FILE,
    meaning_of,
    plain_words,
    says,
)
from dertrust.readers.drafting.wide import ByDer, families, of_ders, place_of

_WEATHER_KINDS = ("weather", "light", "wind_speed", "temperature", "air_temperature")

# Two meters of one output agree within this factor.
_AGREEMENT = 1.1
# From this penalty on, a column is DC, one phase, or a month's total.
_NOT_THE_OUTPUT = 4
_MOST_COMPARED = 4


def draft_output(draft: Draft, given: Given) -> None:
    """Sets `output` and its signal, if some column is one."""
    candidates = _candidates(draft)
    by_signal: dict[str, list[Column]] = defaultdict(list)
    for column in candidates:
        by_signal[_signal_of(column, candidates, given)].append(column)
    if not by_signal:
        return
    _settle_power_unit(draft, by_signal)
    # A row for each DER leaves no room for a column for each.
    is_long = candidates[0].readings["name"].n_unique() > 1
    choices = {
        signal: {"": max(columns, key=_merit)} if is_long else _choice(columns)
        for signal, columns in by_signal.items()
    }

    def merit(signal: str) -> tuple[Any, ...]:
        best = max(choices[signal].values(), key=_merit)
        # In a day's row, power is a peak or a mean, and a total may be the morning's or evening's.
        fits_step = signal == "energy" or not best.is_daily
        usable = (*_merit(best)[:3], -best.meaning.penalty, fits_step, best.follows_the_sun)
        return (
            *usable,
            best.unit is not None,
            len(choices[signal]) > 1,
            -OUTPUT_SIGNALS.index(signal),
        )

    signal = max(choices, key=merit)
    if signal == "power" and (better := _outvoting(choices)):
        signal = better
    draft.output = choices[signal]
    draft.entry[signal] = place_of(draft, signal, draft.output)
    _draft_unit(draft, signal, given)
    best = draft.largest
    if best.is_reversed:
        draft.entry[signal]["scale"] = -1
        draft.notes.append(f"{signal}.scale: '{best.label}' counts generation as negative.")
    if best.meaning.penalty:
        draft.notes.append(
            f"{signal}: '{best.label}' may not be all the AC output, but no column comes closer."
        )
    rivals = [
        c for c in by_signal[signal] if c.is_live and c.meaning.penalty <= best.meaning.penalty
    ]
    rivals += [c for c in draft.columns if not c.meaning.kind and c.follows_the_sun and not is_long]
    if labels := [column.label for column in rivals if column not in draft.output.values()]:
        draft.notes.append(f"{signal}: not taken are {listed(labels)}.")
    if signal == "counter" and best.is_daily:
        draft.notes.append(
            "counter: a reading counts as of its timestamp, so as of a date's start."
        )
    if signal == "power" and not best.is_reversed and not (best.where and len(draft.output) > 1):
        _draft_counter(draft, by_signal["counter"])


def is_station(draft: Draft) -> bool:
    """Whether the table is a weather station's, unless it also has a column of output."""
    weather = sum(column.meaning.kind in _WEATHER_KINDS for column in draft.columns)
    if says(WEATHER_FILE, _words_around(draft)) or 2 * weather >= max(len(draft.columns), 1):
        return True
    return weather > 0 and not any(
        c.meaning.kind is None and c.follows_the_sun for c in draft.columns
    )


def _words_around(draft: Draft) -> str:
    return plain_words(f"{draft.samples[0].file.name} {draft.table.sheet or ''}")


def _candidates(draft: Draft) -> list[Column]:
    """The columns that are named as output, or else unnamed ones that behave like it."""
    named = [c for c in draft.columns if c.meaning.kind in OUTPUT_KINDS]
    unnamed = [c for c in draft.columns if c.meaning.kind is None and not _numbers_the_rows(c)]
    if is_station(draft):
        # A station's `Solar energy` is the light that fell.
        named = [c for c in named if c.unit or not says(r"^(solar|sun)( energy)?$", c.words)]
    has_weather = any(c.meaning.kind in _WEATHER_KINDS for c in draft.columns)
    if any(column.readings.height for column in named):
        # Beside `Total (kWh)` or `PV barn`, other units' columns may have only their names.
        is_vague = not has_weather and all(c.meaning.kind == "output" for c in named)
        alike = (
            c
            for c in unnamed
            if (is_vague and c.follows_the_sun) or (c.unit and says(DEVICE, c.words))
        )
        return [*named, *alike]
    if has_weather or is_station(draft):
        unnamed = [c for c in unnamed if c.unit or says(rf"{DEVICE}|^t \d\d$", c.words)]
    said = meaning_of(draft.samples[0].signal).kind
    if said not in (None, *OUTPUT_KINDS):
        return []
    like_output = [
        c for c in unnamed if c.unit or (c.is_live and (c.comes_to_rest or c.is_daily or said))
    ]
    # Columns with no header are more likely one unit's several signals than several units.
    if not like_output or (
        len(unnamed) > 1 and not all(draft.table.headers[c.name] for c in unnamed)
    ):
        return []
    found = [column for column in unnamed if column in like_output or not column.is_live]
    for column in found:
        column.meaning = replace(column.meaning, kind=said or "output")
    return found


def _settle_power_unit(draft: Draft, by_signal: dict[str, list[Column]]) -> None:
    """Power that names no unit has the one in which it adds up to a meter that does."""
    meters = [c for signal in ("counter", "energy") for c in by_signal.get(signal, ()) if c.unit]
    unnamed = [column for column in by_signal.get("power", ()) if not column.unit]
    for power in sorted(unnamed, key=_merit, reverse=True)[:_MOST_COMPARED]:
        nearest = sorted(meters, key=power.likeness, reverse=True)[:_MOST_COMPARED]
        if not power.unit and (meter := _witness(power, nearest, "power")):
            for column in (each for each in unnamed if each.meaning == power.meaning):
                column.unit = power.unit
            draft.notes.append(
                f"'{power.label}' is in {power.unit}, since it then adds up to '{meter.label}'."
            )


def _numbers_the_rows(column: Column) -> bool:
    return column.is_live and column.is_counter and column.amounts["amount"].n_unique() == 1


def _signal_of(column: Column, among: list[Column], given: Given) -> str:
    """Whether the column is `power`, `energy` or `counter`, by its unit or else by its words.
    A dead DER's column is taken to be what the most similar live one is."""
    kind = column.meaning.kind
    if not column.is_live:
        alike = (
            c for c in among if c.is_live and (c.meaning, c.unit) == (column.meaning, column.unit)
        )
        column = max(alike, key=column.likeness, default=column)
    if column.unit:
        is_energy = column.unit in ENERGY
    else:
        is_counted = (
            column.is_daily or given.power_unit in ENERGY or (column.is_live and column.is_counter)
        )
        is_energy = kind == "energy" or (kind != "power" and is_counted)
    return "power" if not is_energy else "counter" if column.is_counter else "energy"


def _merit(column: Column) -> tuple[bool, bool, bool, int, float]:
    """A sort key for how well a column stands for the output. AC that is 0 throughout is a dead
    DER's, and still ranks above DC that shows life."""
    is_whole = column.meaning.penalty < _NOT_THE_OUTPUT
    # Where some column follows the sun, one that does not has a battery or a load in it.
    rank = column.meaning.rank + 3 * column.follows_the_sun
    is_plain = column.unit is not None or column.meaning.kind in ("power", "energy")
    # Sizes in unknown units cannot be compared. The whole has a shorter name than its parts.
    extent = _size(column) if column.unit else -len(column.words.split())
    return column.readings.height > 0, is_whole, column.is_live, 2 * rank + is_plain, extent


def _size(column: Column) -> float:
    return column.size * OUTPUT_UNITS.get(column.unit or "", 1.0)


def _choice(columns: list[Column]) -> ByDer:
    """A column for each DER if those hold all the output, so that one DER's failure shows.
    Otherwise the best single column."""
    best = max(columns, key=_merit)
    for family in families(columns):
        members = list(family.values())
        first = max(members, key=_merit)
        others = [
            c for c in columns if c not in members and c.meaning.penalty <= first.meaning.penalty
        ]
        total = max(others, key=_merit, default=None)
        if _merit(first)[:3] < _merit(best)[:3] or first.meaning.penalty > best.meaning.penalty:
            continue
        if total is None or not total.is_live or total.meaning.rank < first.meaning.rank - 1:
            return family
        share = sum(map(_size, members)) / (_size(total) or 1)
        is_numbered = all(any(map(str.isdigit, name)) for name in family)
        if share > 1 / _AGREEMENT and (
            share < _AGREEMENT or (is_numbered and first.meaning.rank >= total.meaning.rank - 1)
        ):
            return family
    return {"": best}


def _outvoting(choices: dict[str, ByDer]) -> str | None:
    """The meter to read in place of power, if it is better named and they do not agree."""
    best = {signal: max(columns.values(), key=_merit) for signal, columns in choices.items()}
    power = best.pop("power")
    for signal, meter in best.items():
        is_comparable = (
            power.unit
            and meter.unit
            and power.is_live
            and len(choices[signal]) == len(choices["power"])
        )
        if (
            is_comparable
            and _merit(meter)[:4] > _merit(power)[:4]
            and not _witness(power, [meter], None)
        ):
            return signal
    return None


def _witness(power: Column, meters: list[Column], unnamed: str | None) -> Column | None:
    """The first meter that `power` adds up to. If the `unnamed` one of the two has no unit, it is
    given the one that makes them agree."""
    for meter in meters if power.is_live and not power.is_daily else ():
        lacking, among = (power, POWER) if unnamed == "power" else (meter, ENERGY)
        ratio = energy_ratio(meter, power, is_rate=True) if meter.is_live else None
        for unit in [lacking.unit] if lacking.unit else among:
            units = [unit if each is lacking else each.unit for each in (meter, power)]
            if ratio and all(units):
                factor = OUTPUT_UNITS[str(units[0])] / OUTPUT_UNITS[str(units[1])]
                if abs(math.log(ratio * factor)) < math.log(_AGREEMENT):
                    lacking.unit = unit
                    return meter
    return None


def _draft_unit(draft: Draft, signal: str, given: Given) -> None:
    columns, among = list(draft.output.values()), SIGNAL_UNITS[signal]
    best = draft.largest
    units = [each.unit for each in (best, *columns) if each.unit]
    if not units and given.power_unit:
        stem = given.power_unit.removesuffix("h")
        units = [unit for unit in (given.power_unit, f"{stem}h") if unit in among]
    if units:
        draft.entry[signal]["unit"] = units[0]
        for column in columns:
            column.unit = column.unit or units[0]
    else:
        draft.undecided.append(
            f"{signal}.unit: '{best.label}' names none; give --power-unit, or add one of "
            f"{', '.join(among)}."
        )


def _draft_counter(draft: Draft, counters: list[Column]) -> None:
    """A counter that agrees with power fills its gaps and checks it. Any other is left out."""
    counters = sorted(
        counters, key=lambda c: (_merit(c)[:4], c.readings["value"].max() or 0), reverse=True
    )
    counters = [each for each in counters if each.meaning.penalty < _NOT_THE_OUTPUT]
    der, power = next(each for each in draft.output.items() if each[1] is draft.largest)
    own = [each for each in counters if not der or of_ders([each], [der])]
    if meter := _witness(power, own, "counter"):
        alike = [each for each in counters if each.meaning == meter.meaning]
        alike.sort(key=meter.likeness, reverse=True)
        if found := of_ders(alike, list(draft.output)) if der else {"": meter}:
            draft.entry["counter"] = place_of(draft, "counter", found) | {"unit": meter.unit}
    elif live := [each.label for each in own if each.is_live and each.unit and power.unit]:
        draft.notes.append(f"counter: left out is {listed(live)}, which power does not add up to.")
