"""Whose rows a table holds, and for when: its columns for the DER, its site and the period."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

import polars as pl

from dertrust.core.quantities import label_key
from dertrust.errors import RefusedError
from dertrust.files.header import holds_values
from dertrust.files.json_tables import AROUND
from dertrust.files.table import Table
from dertrust.parsing.dates import AmbiguousDatesError, DateOrder
from dertrust.parsing.units import find_unit
from dertrust.readers.tables.periods import row_periods, shown_order
from dertrust.readers.text.identity import der_type, without_blanks

Roles = Mapping[str, tuple[str, ...]]

# Names that can mean nothing else. Beside a document, `id` or `date` may be the document's own.
CERTAIN_ROLES: Roles = {
    "der_id": ("derid", "der", "dername"),
    "site": ("site", "siteid", "sitename"),
    "der_type": ("dertype",),
    "start": ("periodstart",),
    "end": ("periodend",),
    "period": ("period", "reportingperiod"),
}
_UNITS = ("unit", "turbine", "windturbine", "wtg", "inverter", "asset", "device")
_SITES = ("plant", "site", "farm", "windfarm", "solarfarm", "park", "windpark", "solarpark")
_LIKELY_ROLES: Roles = {
    "der_id": (*(unit + end for unit in _UNITS for end in ("id", "name", "")), "id", "name"),
    "site": tuple(site + end for site in _SITES for end in ("id", "name", "")),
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
NAME_ROLES: Roles = {role: ALL_ROLES[role] for role in ("der_id", "site")}
_PERIOD_ROLES: Roles = {role: keys for role, keys in ALL_ROLES.items() if role not in NAME_ROLES}

_DITTO_MARKS = [*'"”“„〃', "''"]
_TITLE_FIELD = re.compile(r"#?\s*([\w ]+?)\s*[:=,;\t][\s,;]*([^,;\t]+)")


def role_columns(table: Table, roles: Roles = ALL_ROLES) -> dict[str, str]:
    """For each role, the column with the likeliest name."""
    by_key = {label_key(name): name for name in reversed(table.cells.columns)}
    if "unit" in by_key and holds_units(table.cells[by_key["unit"]]):
        del by_key["unit"]
    found = {role: [by_key[key] for key in keys if key in by_key] for role, keys in roles.items()}
    # What a row says itself goes before what the JSON objects around it say.
    around = {name for name in by_key.values() if AROUND in table.headers[name]}
    found = {role: sorted(names, key=around.__contains__) for role, names in found.items()}
    periods = found.keys() - {"der_id", "site", "der_type"}
    if any(set(found[role]) - around for role in periods):
        found |= {role: [name for name in found[role] if name not in around] for role in periods}
    if roles is not CERTAIN_ROLES and (sites := found.get("site")):
        _name_der_beside_site(table, found["der_id"], sites)
    return {role: names[0] for role, names in found.items() if names}


def _name_der_beside_site(table: Table, ders: list[str], sites: list[str]) -> None:
    """A site's column names the DER if no other does. An `id` that counts the rows does not."""
    if ders and label_key(ders[0]) == "id":
        ids = table.cells[ders[0]]
        is_count = ids.dtype.is_numeric() or (ids.dtype == pl.String and holds_values(ids))
        if is_count and ids.is_unique().all() and table.cells[sites[0]].is_unique().all():
            del ders[0]
    if not ders:
        ders.append(sites.pop(0))
        # `plant_name` beside `plant_id` is the same plant again.
        stem = label_key(ders[0]).removesuffix("id").removesuffix("name")
        sites[:] = [name for name in sites if not label_key(name).startswith(stem)]


def holds_units(cells: pl.Series) -> bool:
    return cells.dtype == pl.String and any(map(find_unit, cells.drop_nulls().unique()))


def identities(table: Table, roles: Roles = ALL_ROLES) -> pl.DataFrame:
    """der_id, site and der_type for each row, and the period if the table gives one."""
    found = role_columns(table, roles)
    if "der_id" in found:
        _check_one_der_a_row(table, found["der_id"])
    columns = _title_columns(table) | {
        role: table.cells[name]
        for role, name in found.items()
        if not table.cells[name].dtype.is_nested()
    }
    nothing = pl.repeat(None, len(table.rows), dtype=pl.String, eager=True)
    names = {
        role: _as_names(columns[role]) if role in columns else nothing
        for role in (*NAME_ROLES, "der_type")
    }
    written_type = pl.col("der_type").str.normalize("NFKC")
    frame = pl.DataFrame(names)
    if "der_type" in columns:
        frame = frame.with_columns(der_type=der_type(written_type, written_type))
    periods = row_periods(columns, table.sheet is not None, table.date_order)
    return frame if periods is None else frame.hstack(periods)


def with_date_order(tables: Iterable[Table]) -> Iterator[Table]:
    """Gives all the blocks of a table one order of day and month. A block with dates such as
    01/02/2026 waits for one that shows the order."""
    orders: dict[str | None, DateOrder | None] = {}
    waiting: dict[str | None, list[Table]] = {}
    for table in tables:
        waiting.setdefault(table.part, []).append(table)
        if not orders.get(table.part):
            found = role_columns(table, _PERIOD_ROLES)
            try:
                orders[table.part] = shown_order({r: table.cells[n] for r, n in found.items()})
            except AmbiguousDatesError:
                continue
        if orders[table.part] or len(waiting[table.part]) == 1:
            yield from (replace(t, date_order=orders[t.part]) for t in waiting.pop(table.part))
    for blocks in waiting.values():
        yield from blocks


def _check_one_der_a_row(table: Table, name: str) -> None:
    """A second table beside the first has the same header, or begins after an empty column."""
    for left, other in pairwise(table.cells[:, table.cells.columns.index(name) :]):
        is_twin = table.headers[other.name][-1:] == table.headers[name][-1:]
        is_apart = not table.headers[left.name] and label_key(other.name) in ALL_ROLES["der_id"]
        if (is_twin or is_apart) and table.texts is None and not other.equals(table.cells[name]):
            raise RefusedError(f"two columns name DERs; put the table of '{other.name}' below")


def _title_columns(table: Table) -> dict[str, pl.Series]:
    """What a title such as `DER: PV-7` says of every row."""
    fields = filter(None, map(_TITLE_FIELD.fullmatch, reversed(table.title)))
    said = {label_key(field[1]): field[2] for field in fields}
    return {
        role: pl.repeat(said[key], len(table.rows), eager=True)
        for role, keys in CERTAIN_ROLES.items()
        for key in keys
        if key in said and role != "site"
    }


def _as_names(cells: pl.Series) -> pl.Series:
    names = cells.cast(pl.String).str.strip_chars("\0").str.strip_chars()
    if cells.dtype.is_float():
        # A workbook stores unit 7 as 7.0.
        names = names.str.strip_suffix(".0")
    # A ditto mark is no name. Its row is treated like one with a blank.
    return without_blanks(names.set(names.is_in(_DITTO_MARKS).fill_null(False), None))
