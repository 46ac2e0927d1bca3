"""Whose rows a table holds, and for when: its columns for the DER and the period."""

import re
from collections.abc import Mapping

import polars as pl

from dertrust.core.quantities import UNIT_BY_SPELLING, label_key
from dertrust.files.table import Table
from dertrust.parsing.numbers import is_missing
from dertrust.readers.tables.periods import row_periods
from dertrust.readers.text.identity import der_type

Roles = Mapping[str, tuple[str, ...]]

# Names that can mean nothing else. Beside a document, `id` or `date` may be the document's own.
CERTAIN_ROLES: Roles = {
    "der_id": ("derid", "der", "dername"),
    "der_type": ("dertype",),
    "start": ("periodstart",),
    "end": ("periodend",),
    "period": ("period", "reportingperiod"),
}
_OWNERS = ("unit", "turbine", "windturbine", "wtg", "inverter", "asset", "device", "plant", "site")
_LIKELY_ROLES: Roles = {
    "der_id": (*(owner + end for owner in _OWNERS for end in ("id", "name", "")), "id", "name"),
    "der_type": ("type", "technology", "unittype", "assettype"),
    "start": ("start", "startdate", "starttime", "from", "datefrom", "begin"),
    "end": ("end", "enddate", "endtime", "to", "dateto", "until"),
    "period": ("week",),
    "date": ("date", "day"),
    "month": ("month",),
    "year": ("year",),
    "timestamp": ("timestamp", "datetime", "time"),
}
ALL_ROLES: Roles = {
    role: CERTAIN_ROLES.get(role, ()) + names for role, names in _LIKELY_ROLES.items()
}

_TITLE_FIELD = re.compile(r"#?\s*([\w ]+?)\s*[:=,;\t][\s,;]*([^,;\t]+)")


def role_columns(table: Table, roles: Roles = ALL_ROLES) -> dict[str, str]:
    """For each role, the column with the likeliest name."""
    by_key = {label_key(name): name for name in reversed(table.cells.columns)}
    if "unit" in by_key and holds_units(table.cells[by_key["unit"]]):
        del by_key["unit"]
    found = {role: [by_key[key] for key in keys if key in by_key] for role, keys in roles.items()}
    return {role: names[0] for role, names in found.items() if names}


def holds_units(cells: pl.Series) -> bool:
    if cells.dtype != pl.String:
        return False
    written = cells.drop_nulls().str.strip_chars().str.to_lowercase()
    return written.is_in(list(UNIT_BY_SPELLING)).any()


def identities(table: Table, roles: Roles = ALL_ROLES) -> pl.DataFrame:
    """der_id and der_type for each row, and the period columns where the table gives a period."""
    columns = _title_columns(table) | {
        role: table.cells[name]
        for role, name in role_columns(table, roles).items()
        if not table.cells[name].dtype.is_nested()
    }
    nothing = pl.repeat(None, len(table.rows), dtype=pl.String, eager=True)
    names = {role: _as_names(columns.get(role, nothing)) for role in ("der_id", "der_type")}
    written_type = pl.col("der_type").str.normalize("NFKC")
    frame = pl.DataFrame(names).with_columns(der_type=der_type(written_type, written_type))
    periods = row_periods(columns, is_sheet=table.sheet is not None)
    return frame if periods is None else frame.hstack(periods)


def _title_columns(table: Table) -> dict[str, pl.Series]:
    """What a title such as `DER: PV-7` says of every row."""
    fields = filter(None, map(_TITLE_FIELD.fullmatch, table.title))
    said = {label_key(field[1]): field[2] for field in fields}
    return {
        role: pl.repeat(said[key], len(table.rows), eager=True)
        for role, keys in CERTAIN_ROLES.items()
        for key in keys
        if key in said
    }


def _as_names(cells: pl.Series) -> pl.Series:
    names = cells.cast(pl.String).str.strip_chars("\0").str.strip_chars()
    if cells.dtype.is_float():
        # A workbook stores unit 7 as 7.0.
        names = names.str.strip_suffix(".0")
    # NA may well be a unit's name.
    return names.set(is_missing(names) & (names != "NA").fill_null(True), None)
