"""The columns of figures in a layout, each with its meaning, its unit and its readings."""

import re
from dataclasses import replace

import polars as pl

from dertrust.errors import RefusedError
from dertrust.files.table import Table
from dertrust.fleet.headers import header_of, holds_numbers
from dertrust.fleet.signals import TEMPERATURE
from dertrust.parsing import units
from dertrust.parsing.numbers import (
    AMBIGUOUS,
    as_text,
    decimal_mark,
    marks_in_cells,
    without_spacing,
)
from dertrust.readers.drafting.draft import Draft
from dertrust.readers.drafting.keys import is_named_as_a_name, name_columns, tag_column
from dertrust.readers.drafting.values import Column
from dertrust.readers.drafting.vocabulary import Meaning, meaning_of, plain_words, says
from dertrust.readers.telemetry.load.readings import RATING, SENTINELS, figures, texts

OUTPUT_KINDS = ("power", "energy", "output")
OUTPUT_UNITS = units.POWER | units.ENERGY

# The kinds of column whose values are looked at, and the units that each may name.
_UNITS: dict[str | None, units.Units] = {
    **dict.fromkeys((*OUTPUT_KINDS, "expected", None), OUTPUT_UNITS),
    **dict.fromkeys(("temperature", "air_temperature"), TEMPERATURE),
    "light": units.IRRADIANCE | units.IRRADIATION,
    "wind_speed": units.SPEED,
}
_OTHER_UNIT = re.compile(
    r"[(\[]\s*([km]?[VA]|[km]?VA[Rr]?h?|Hz|[°º].?|deg|rpm|m[3³]?|[hs]|min)\s*[)\]]"
)
_UNIT_WORDS = r"\b(units?|uom|einheit|unite|unidad|unita|eenheid)\b"
_VALUE_WORDS = r"value|\bval\b|wert|valeur|valor|waarde|state|reading|volume"
_FEWEST_GROUPED = 5
_NO_MARK = "decimal: figures such as 1,234 could be either; add `decimal: ','` or `decimal: '.'`."


def read_columns(draft: Draft, names: list[str]) -> None:
    """Sets `columns`, and the entry's `der_id` and `site` where a column has them."""
    table = draft.table
    numeric = [name for name in names if holds_numbers(table, name)]
    words = _header_words(table, names)
    unnamed = [name for name in numeric if not is_named_as_a_name(name)]
    if len(unnamed) == 1 and (said := draft.samples[0].signal):
        words[unnamed[0]] = said
    meanings = {name: _meaning(header_of(table, name), words[name]) for name in names}
    # A blank column may be a dead unit's.
    labels = [name for name in names if name not in numeric and not _is_blank(table.cells[name])]
    of_units = [name for name in names if name not in numeric and says(_UNIT_WORDS, words[name])]
    unnamed = [name for name in unnamed if not meaning_of(plain_words(name)).kind]
    is_long = unnamed and all(meanings[n].kind in (None, "other") or n in unnamed for n in numeric)
    tag = tag_column(table, [name for name in names if name not in numeric]) if is_long else None
    naming = name_columns(draft, [name for name in names if name != tag], numeric, tag)
    draft.entry |= {key: {"column": name} for key, name in naming.items()}

    der = pl.concat_str(
        pl.lit(""), *(texts(table, each) for each in naming.values()), separator="/"
    )
    rows = draft.times.select("origin", "wall", "offset", name=der.hash()).with_row_index("row")
    rows = rows.with_columns(series=pl.struct("origin", "name").hash())
    rows = rows.drop_nulls("wall").sort("series", "wall", maintain_order=True)
    if tag:
        value = max(
            unnamed, key=lambda name: (says(_VALUE_WORDS, words[name]), name not in naming.values())
        )
        tagged = rows.with_columns(tag=texts(table, tag)[rows["row"]]).drop_nulls("tag")
        for (label,), own in tagged.partition_by("tag", as_dict=True, include_key=False).items():
            said = plain_words(label)
            column = Column(value, label, said, _meaning(label, said), own, where={tag: label})
            draft.columns.append(_with_values(draft, column, label, of_units))
        return
    for name in (name for name in names if name not in (*labels, *naming.values())):
        column = Column(name, name, words[name], meanings[name], rows)
        draft.columns.append(_with_values(draft, column, header_of(table, name), of_units))


def mark_to_pin(draft: Draft) -> str | None:
    """The decimal mark, since a short file of the same export might not show it."""
    cells = draft.table.cells[draft.largest.name]
    if cells.dtype != pl.String:
        return None
    shown = marks_in_cells(without_spacing(units.split_cells(cells.unique())[0]))
    mark = decimal_mark(shown, None) or _mark_of_whole_numbers(cells)
    is_usual = mark == "." and draft.table.point_by_default and not cells.str.contains(",").any()
    return None if is_usual else mark


def _mark_of_whole_numbers(cells: pl.Series) -> str | None:
    """Where 949 stands among figures like 1,541, and none is like 1,5, that mark groups digits."""
    cells = without_spacing(units.split_cells(cells.drop_nulls().unique())[0])
    grouped = cells.filter(cells.str.contains(AMBIGUOUS))
    marks = set(grouped.str.extract("([.,])"))
    if len(marks) != 1 or grouped.len() < _FEWEST_GROUPED or marks_in_cells(cells):
        return None
    has_hundreds = (
        cells.str.contains(r"^[1-9]\d\d$").any() and not cells.str.contains(r"^\d{4}").any()
    )
    return ("." if "," in marks else ",") if has_hundreds else None


def _is_blank(cells: pl.Series) -> bool:
    different = as_text(cells.drop_nulls().unique())
    is_wordless = different.len() < 4 and not different.str.contains(r"\d").any()
    return is_wordless and not is_named_as_a_name(cells.name)


def _header_words(table: Table, names: list[str]) -> dict[str, str]:
    """A header row that all columns share, such as an inverter's model, counts only where the
    other rows say nothing."""
    stacks = {name: table.headers[name] or (name,) for name in names}
    shared = set.intersection(*map(set, stacks.values())) if len(names) > 1 else set()
    for left_out in (shared, set()):
        own = {name: " ".join(c for c in stacks[name] if c not in left_out) for name in names}
        words = {name: plain_words(RATING.sub("", own[name])) for name in names}
        if not shared or any(meaning_of(each).kind for each in words.values()):
            break
    return words


def _meaning(header: str, words: str) -> Meaning:
    meaning = meaning_of(words)
    is_other = meaning.kind in (None, *OUTPUT_KINDS) and _OTHER_UNIT.search(header)
    return Meaning("other") if is_other else meaning


def _with_values(draft: Draft, column: Column, header: str, of_units: list[str]) -> Column:
    """The column with its `unit`, and with a `value` for each row that `readings` numbers."""
    rows, table = column.readings, draft.table
    if column.meaning.kind not in _UNITS:
        return replace(column, readings=rows.clear().with_columns(value=0.0))
    cells = table.cells[column.name][rows["row"]]
    try:
        values, written = figures(table, cells, None)
    except RefusedError:
        mark = _mark_of_whole_numbers(cells)
        values, written = figures(table, cells, mark or ".")
        if not mark and column.meaning.kind in OUTPUT_KINDS and _NO_MARK not in draft.undecided:
            draft.undecided.append(_NO_MARK)
    beside = (
        unit for name in of_units for unit in as_text(table.cells[name][rows["row"]]).unique()
    )
    in_cells = [*written.drop_nulls().head(1), *filter(None, beside)]
    among = _UNITS[column.meaning.kind]
    unit = _unit(header, in_cells, table, among) or _unit(draft.samples[0].signal, [], table, among)
    is_reading = ~pl.col("value").is_in([float(each) for each in SENTINELS])
    return replace(column, readings=rows.with_columns(value=values).filter(is_reading), unit=unit)


def _unit(header: str, in_cells: list[str], table: Table, among: units.Units) -> str | None:
    """From the header, the cells or the title, in that order."""
    if units.MILLI_OR_MEGA.search(header):
        return None
    header = RATING.sub("", header).replace("º", "°")
    words = re.sub(r"\bwatts?\b(?! hour)", "w", plain_words(header)).split()
    # As in `irrad_w_m2`. Of lone letters only W is a unit beyond doubt.
    joined = ("".join(words[n : n + length]) for length in (3, 2, 1) for n in range(len(words)))
    spelt = (units.find_unit(each, among) for each in joined if len(each) > 1 or each == "w")
    found = (
        units.unit_in_header(header, among)
        or next(filter(None, spelt), None)
        or units.only_unit(units.find_unit(cell, among) for cell in in_cells)
    )
    if found or among is not OUTPUT_UNITS:
        return found
    stated = " ".join(line for line in table.title if says(_UNIT_WORDS, plain_words(line)))
    # The unit of a figure in the title, such as the plant's size, is not that of the readings.
    lines = [line for line in table.title if not re.search(r"\d\s*[kM]?W", line)]
    return units.unit_in_header(RATING.sub("", stated), among) or units.unit_in_title(
        " ".join(lines), among
    )
