"""The DER's type, and the columns and files that say what it should have made."""

from pathlib import Path

import numpy as np
import polars as pl

from dertrust.core.periods import HOUR
from dertrust.errors import UsageError
from dertrust.files.containers import Member
from dertrust.fleet.file import load_fleet
from dertrust.fleet.signals import SIGNAL_UNITS
from dertrust.parsing.units import ENERGY, IRRADIATION, POWER, SPEED, unit_in_header
from dertrust.readers.drafting.draft import Draft
from dertrust.readers.drafting.values import Column, correlation, energy_ratio
from dertrust.readers.drafting.vocabulary import (
    meaning_of,
    plain_words,
    says,
    type_in,
)
from dertrust.readers.drafting.wide import of_ders, place_of

# Weather in another file that correlates this well with the output is taken to be this site's, and
# on the right clock.
_LEAST_CORRELATION = 0.6
# In a sunny month the best days make under this many times a usual day's energy. Wind varies more.
_STEADY_SPREAD = 1.5
_FEWEST_DAYS = 3
# In W/m². No other unit that is in use gives such figures.
_FULL_SUN = (500, 1600)


def draft_type(draft: Draft) -> None:
    """Sets `der_type`: by the daily shape of the output, else by words, else by the weather that
    is measured."""
    table, best = draft.table, draft.largest if draft.output else None
    own = [column.words for column in draft.output.values()]
    others = [*table.title, *table.headers, *(each.label for each in draft.columns)]
    texts = (own, others, draft.samples[0].file.source.split("/")[-2:])
    hints = [draft.entry.get("der_type"), *(type_in(plain_words(" ".join(each))) for each in texts)]
    kinds = {column.meaning.kind for column in draft.columns}
    hints.append("solar" if "light" in kinds else "wind" if "wind_speed" in kinds else None)
    if best and best.follows_the_sun:
        days = best.daily(False).filter(pl.col("amount") > 0)["day"].n_unique()
        hints.insert(1 if days >= _FEWEST_DAYS else len(hints), "solar")
    if best and not any(hints) and (found := _type_by_variation(best)):
        hints.append(found)
        draft.notes.append("der_type: no word names it, so it is told from how the output varies.")
    draft.entry["der_type"] = next(filter(None, hints), "solar")
    if not any(hints):
        draft.undecided.append("der_type: nothing shows it; change it if these are turbines.")


def _type_by_variation(output: Column) -> str | None:
    if not output.is_daily:
        return "wind" if output.is_live and output.comes_to_rest else None
    amount = pl.col("amount")
    months = output.daily(False).filter(amount > 0).group_by("series", pl.col("day") // 30)
    spread = (amount.quantile(0.9) / amount.median()).alias("spread")
    spreads = months.agg(spread, pl.len()).filter(pl.col("len") >= 7)["spread"]
    if (spreads < _STEADY_SPREAD).sum() > spreads.len() / 5:
        return "solar"
    # A few dark months are as uneven as wind.
    return "wind" if spreads.len() > 6 else None


def draft_expected(draft: Draft) -> None:
    """A column of expected output. With no unit, it has that of the output if it is as large."""
    columns = [
        c for c in draft.columns if c.meaning.kind == "expected" and c.is_live and not c.is_counter
    ]
    best, is_rate = draft.largest, "power" in draft.entry
    for column in columns:
        if column.unit is None and 0.7 < (energy_ratio(column, best, is_rate=False) or 0) < 1.5:
            column.unit = best.unit
    # A `Power curve (kWh)` could be either.
    columns = [c for c in columns if c.unit and not (c.unit in ENERGY and says("power", c.words))]
    columns.sort(key=lambda column: (column.unit in POWER) != is_rate)
    if columns:
        _attach(
            draft,
            draft,
            "expected_power" if columns[0].unit in POWER else "expected_energy",
            columns,
        )


def draft_weather(draft: Draft, station: Draft) -> bool:
    """Adds the sensors of `station`, which may be the draft itself. True if there were any."""
    kind = "light" if draft.entry["der_type"] == "solar" else "wind_speed"
    if draft.entry.keys() & {"irradiance", "irradiation", "wind_speed"}:
        return False
    sensors = [c for c in station.columns if c.meaning.kind == kind and c.is_live]
    sensors = [
        c
        for c in sensors
        if kind != "light" or c.is_daily or (c.follows_the_sun and not c.is_counter)
    ]
    if station is not draft:
        sensors = [each for each in sensors if _moves_with(draft, station, each)]
    sensors.sort(key=lambda column: (column.meaning.rank, column.readings.height), reverse=True)
    signal = "irradiance" if kind == "light" else kind
    for sensor in (each for each in sensors[:1] if kind == "light" and not each.unit):
        if (
            not sensor.is_daily
            and _FULL_SUN[0] < np.quantile(sensor.readings["value"], 0.995) < _FULL_SUN[1]
        ):
            sensor.unit = "W/m2"
            draft.notes.append(
                f"irradiance.unit: only in W/m2 does sunlight reach the values of '{sensor.label}'."
            )
    if not (named := [column for column in sensors if column.unit]):
        if sensors:
            where = "" if station is draft else f" of {station.samples[0].file.name}"
            draft.notes.append(
                f"{signal}: '{sensors[0].label}'{where} names no unit and is left out; to use it, "
                f"add it with one of {', '.join(SIGNAL_UNITS[signal])}."
            )
        return False
    if not _attach(
        draft, station, "irradiation" if named[0].unit in IRRADIATION else signal, named
    ):
        return False
    for heat in ("temperature", "air_temperature") if kind == "light" else ():
        found = [c for c in station.columns if c.meaning.kind == heat and c.unit and c.is_live]
        if found and _attach(draft, station, heat, found):
            break
    if kind == "light":
        draft.notes.append(
            "rated_kw: add it if you know it, so that a unit that has always been weak shows."
        )
    return True


def draft_curve(draft: Draft, curve: Draft) -> bool:
    """Takes a small table of wind speed and power, with both units named, as the power curve."""
    file, names = curve.samples[0].file, list(curve.table.headers)
    if "wind_speed" not in draft.entry or isinstance(file, Member) or not is_curve(curve):
        return False
    if not all(any(unit_in_header(name, units) for name in names) for units in (SPEED, POWER)):
        return False
    entry = draft.entry | {"power_curve": str(Path(file.source).absolute())}
    try:
        load_fleet({"sources": [entry]})
    except UsageError:
        return False
    draft.entry = entry
    return True


def is_curve(draft: Draft) -> bool:
    kinds = {meaning_of(plain_words(name)).kind for name in draft.table.headers}
    return "time" not in draft.entry and {"wind_speed", "power"} <= kinds


def _attach(draft: Draft, station: Draft, signal: str, columns: list[Column]) -> bool:
    columns = [column for column in columns if column.unit == columns[0].unit]
    found = of_ders(columns, list(draft.output)) if "" not in draft.output else {}
    # One DER's expected output, or the plant's, does not hold for the others.
    if (not found and "" not in draft.output and signal.startswith("expected")) or (
        found and columns[0].where
    ):
        return False
    place = {}
    if station is not draft:
        place = {"files": station.entry["files"], "time": station.entry["time"]}
    found = found or {"": columns[0]}
    draft.entry[signal] = place | place_of(station, signal, found) | {"unit": columns[0].unit}
    return True


def _moves_with(draft: Draft, station: Draft, sensor: Column) -> bool:
    """Whether the sensor's readings rise and fall with the output. Where the samples share too
    few hours to tell, it is enough that the files cover the same time."""
    has_offsets = {each.times["offset"].count() > 0 for each in (draft, station)}
    if len(has_offsets) > 1 and "zone" not in draft.entry["time"]:
        return False
    ours, theirs = draft.largest.timed(draft.entry["time"]), sensor.timed(station.entry["time"])
    if ours.is_empty() or theirs.is_empty() or sensor.step > max(draft.largest.step, HOUR):
        return False
    if (found := correlation(ours, theirs)) is not None:
        return found >= _LEAST_CORRELATION
    one, other = ours["at"].to_numpy(), theirs["at"].to_numpy()
    return bool(one.min() <= other.max() and other.min() <= one.max())
