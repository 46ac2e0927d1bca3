"""Finds a signal's columns in a table, and reads their cells as kW, kWh, m/s, W/m² or °C."""

import re
from dataclasses import replace

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.table import Table, matching_columns
from dertrust.fleet.headers import header_of
from dertrust.fleet.layout import DER_PLACEHOLDER, Counter, RowFilter, Signal
from dertrust.fleet.signals import PERCENT, SIGNAL_UNITS, ZEROS, sibling_signal
from dertrust.parsing.units import (
    MILLI_OR_MEGA,
    find_unit,
    split_label,
    unit_factors,
    unit_in_header,
)

# What loggers write for "no reading": the limits of their registers, and rows of nines.
REGISTER_LIMITS = (32767, 65535, 2**31 - 1, 2**32 - 1, -32768, -(2**31))
SENTINELS = (*REGISTER_LIMITS, -999, -999.9, -999.99, -9999, -9999.9, -99999, -999999)

_WHOLE_NUMBER = r"^(-?\d+)\.0$"
# As in the heading `Roof 5 kW`, which says nothing of the unit of the readings.
RATING = re.compile(r"(?<![^\s(\[])\d[\d.,]*\s*[kM]?W\b")


def plain_cells(table: Table, column: str, of_durations: bool = False) -> pl.Series:
    """Refuses what cannot be written as text: lists, bytes and durations out of place."""
    cells = table.column(column)
    kind = cells.dtype
    if kind.is_nested() or kind == pl.Binary or (kind == pl.Duration and not of_durations):
        raise RefusedError(f"column '{column}' holds neither text, numbers nor times")
    return cells


def texts(table: Table, column: str) -> pl.Series:
    """A column of names. A spreadsheet stores the name 7 as 7.0."""
    cells = plain_cells(table, column)
    text = cells.cast(pl.String)
    # A long column has few different names, and they seldom need tidying.
    if text.unique().str.contains(r"^\s|\s$|[\u00a0\x00]").any():
        text = text.str.replace_many(["\u00a0", "\0"], [" ", ""]).str.strip_chars()
    return text.str.strip_suffix(".0") if cells.dtype.is_float() else text


def codes(table: Table, column: str) -> pl.Series:
    """A column of codes or words. A program that holds the code 60 as a float writes 60.0."""
    cells = texts(table, column).fill_null("")
    return cells.str.replace(_WHOLE_NUMBER, "$1") if cells.str.ends_with(".0").any() else cells


def rows_matching(table: Table, wanted: RowFilter) -> pl.Series:
    matches = pl.repeat(True, table.cells.height, eager=True)
    for column, values in wanted.items():
        listed = [re.sub(_WHOLE_NUMBER, r"\1", value.lower()) for value in values]
        matches &= codes(table, column).str.to_lowercase().is_in(listed)
    return matches


def without_unit(name: str, header: str) -> str:
    return split_label(header, SIGNAL_UNITS[name])[0]


def find_column(table: Table, name: str, column: str) -> str:
    """`column`, unless the table has it only with another unit of the signal `name`."""
    if matching_columns(table.headers, column):
        return column
    alike = matching_columns(table.headers, without_unit(name, column))
    alike = [each for each in alike if unit_in(header_of(table, each), name)]
    return alike[0] if len(alike) == 1 else column


def columns_by_der(table: Table, name: str, signal: Signal) -> dict[str, str]:
    """For a wide table: each DER's column."""
    if not isinstance(signal.columns, str):
        return signal.columns or {}
    columns: dict[str, str] = {}
    in_other_units = {}
    for column, cells in table.headers.items():
        headers = (column, " ".join(cells))
        der = _der_in(signal.columns, headers)
        stems = tuple(stem for each in headers if (stem := without_unit(name, each)) != each)
        if der in columns:
            raise RefusedError(f"two columns fit '{signal.columns}' with the name '{der}'")
        if der:
            columns[der] = column
        elif der := _der_in(without_unit(name, signal.columns), stems):
            in_other_units[der] = column
    return in_other_units | columns


def _der_in(template: str, headers: tuple[str, ...]) -> str | None:
    pattern = "(.+?)".join(map(re.escape, template.split(DER_PLACEHOLDER)))
    matches = (re.fullmatch(pattern, header, re.IGNORECASE) for header in headers)
    return next((found[1].strip() for found in matches if found), None)


def figures(table: Table, cells: pl.Series, decimal: str | None) -> tuple[pl.Series, pl.Series]:
    """Each cell's number, and the unit written after it."""
    if decimal and cells.dtype == pl.String:
        # A table takes the mark from its sample, where the column itself shows none.
        sample = pl.Series([f"0{decimal}5"])
        table = replace(table, cells=pl.DataFrame(), title=(), sample=sample)
    try:
        return table.figures(cells)
    except RefusedError as error:
        raise RefusedError(f"{error}, or set the source's `decimal` to ',' or '.'") from error


def readings(
    table: Table, name: str, signal: Signal, column: str, der: str, decimal: str | None
) -> pl.DataFrame:
    """The column `name`, and `glitch` for the rows with a sentinel, which is no reading."""
    cells = table.column(find_column(table, name, column))
    # A unit in the cell, as in `850 W` or `1.2 kW`, wins over the column's.
    numbers, written = figures(table, cells, decimal)
    factor = unit_factors(written, SIGNAL_UNITS[name])
    numbers = numbers.set(written.is_not_null() & factor.is_null(), None)
    if cells.dtype == pl.String and not numbers.count():
        for text in cells.filter(cells.str.contains(r"\d")).head(1):
            raise RefusedError(
                f"column '{column}' holds no numbers, but text such as {text[:40]!r}"
            )
    unit = find_unit(written.drop_nulls()[0], SIGNAL_UNITS[name]) if factor.count() else None
    if not factor.count() or (factor.is_null() & (numbers != 0)).any():
        is_pattern = isinstance(signal.columns, str)
        given = str(signal.columns).replace(DER_PLACEHOLDER, der) if is_pattern else column
        unit = _unit(name, signal, given, header_of(table, cells.name))
        factor = factor.fill_null(SIGNAL_UNITS[name][unit])

    sentinel = numbers.is_in([float(value) for value in (*SENTINELS, *signal.sentinels)])
    if isinstance(signal, Counter):
        # A counter passes through every value, but does not leap to one.
        sound = pl.select(pl.when(~sentinel).then(numbers)).to_series()
        passing = (numbers / sound.forward_fill() - 1).abs() < 0.05
        sentinel &= ~passing.fill_null(False)
    value = pl.lit(numbers * (factor.fill_null(1.0) * signal.scale) + ZEROS.get(unit or "", 0))
    if signal.only_when:
        value = pl.when(rows_matching(table, signal.only_when)).then(value).otherwise(0.0)
    return pl.select(pl.when(~sentinel).then(value).alias(name), glitch=sentinel.fill_null(False))


def _unit(name: str, signal: Signal, given: str, header: str) -> str:
    """The header's unit wins over `signal.unit`, unless the fleet file's name for the column,
    `given`, shows that its author saw that header and overruled it."""
    stated = find_unit(signal.unit, SIGNAL_UNITS[name]) if signal.unit else None
    if stated is None and (unclear := MILLI_OR_MEGA.search(header)):
        raise RefusedError(
            f"column '{given}' is headed {unclear[0]}, which may be milli or mega; set {name}.unit "
            f"to M{unclear[0][1:]}, or to {unclear[0][1:]} with scale: 0.001"
        )
    shown = unit_in(header, name)
    if stated is None:
        if shown is None or shown == PERCENT:
            units = ", ".join(SIGNAL_UNITS[name])
            raise RefusedError(f"column '{given}' names no unit; set {name}.unit to one of {units}")
        return shown
    # Energy may be headed as power, or power as energy.
    kind = name if shown else sibling_signal("energy" if name == "counter" else name) or name
    shown = unit_in(header, kind)
    if shown is None or shown in (stated, unit_in(given, kind)):
        return stated
    # A scale may have been given to make up for the difference.
    if kind != name or abs(signal.scale) != 1 or PERCENT in (shown, stated):
        raise RefusedError(
            f"column '{given}' is headed {shown}, but {name}.unit is {stated}; mend the unit or, "
            f"if the header is wrong, write its {shown} in the column's name"
        )
    return shown


def unit_in(header: str, name: str) -> str | None:
    if MILLI_OR_MEGA.search(header):
        return None
    return unit_in_header(RATING.sub("", header), SIGNAL_UNITS[name])
