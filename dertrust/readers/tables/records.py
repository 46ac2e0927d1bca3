"""Records from a table whose columns are named for the quantities."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import polars as pl

from dertrust.core.quantities import QUANTITIES, UNIT_FACTORS, label_key
from dertrust.core.statements import BUDGET_NOTE
from dertrust.files.table import Table
from dertrust.parsing.durations import as_numbers_or_text, parse_durations
from dertrust.parsing.numbers import is_missing
from dertrust.parsing.units import (
    ENERGY,
    find_unit,
    only_unit,
    split_label,
    unit_factors,
    unit_in_title,
)
from dertrust.readers.tables.identity import holds_units, identities
from dertrust.readers.tables.statements import table_statements
from dertrust.readers.text.choosing import json_string
from dertrust.readers.text.lookup import quantity_of_label

_ENERGY = "(?:energy|generation|production|yield|output)"
# Everyday names for energy. `Total yield` is none of them, since it is often a lifetime's.
_PLAIN_NAMES = {
    "gaag": f"(?:daily)?(?:actual|measured|metered|gross|net|ac|pv|solar)?{_ENERGY}?"
    "(?:generated|produced|actual)?",
    "eg": f"(?:expected|predicted|modell?ed){_ENERGY}?|{_ENERGY}expected",
    "budget": f"(?:budget(?:ed)?|target|p50){_ENERGY}?|{_ENERGY}(?:budget|target)",
}


class QuantityColumn(NamedTuple):
    name: str
    quantity: str
    unit: str | None
    is_budget: bool = False


def quantity_columns(table: Table, labels: Mapping[str, str]) -> list[QuantityColumn]:
    """The columns with a standard label or one of the fleet's own, in any of their header rows."""
    columns = []
    for name in table.cells.columns:
        cells = table.headers[name]
        for label in (name, *cells, " ".join(cells)):
            if found := quantity_of_label(label, labels):
                below = (find_unit(label_key(cell)) for cell in cells)
                columns.append(QuantityColumn(name, found[0], found[1] or only_unit(below)))
                break
    return columns


def everyday_columns(table: Table, named: list[QuantityColumn]) -> list[QuantityColumn]:
    """Columns such as `kWh` or `Budget (MWh)`, for what the `named` ones do not give.

    Such a word could be power or money too, so its unit must be written.
    """
    taken = {each for column in named for each in (column.name, column.quantity)}
    columns = []
    for cells in table.cells:
        header = " ".join(dict.fromkeys(table.headers[cells.name][-2:])) or cells.name
        label, unit = split_label(f"energy {header}", ENERGY)
        key = label_key(label).removeprefix("energy")
        kind = next((k for k, names in _PLAIN_NAMES.items() if re.fullmatch(names, key)), None)
        if (
            kind is None
            or not (key or unit)
            or {kind, cells.name} & taken
            or cells.dtype.is_nested()
        ):
            continue
        column = QuantityColumn(cells.name, kind.replace("budget", "eg"), unit, kind == "budget")
        written = cells.head(20).cast(pl.String).str.contains(r"(?i)\d ?[kmg]?wh\b").any()
        elsewhere = pl.select(pl.coalesce(_units_elsewhere(table, column))).to_series()
        if unit or written or elsewhere.count():
            columns.append(column)
    return columns


def table_records(table: Table, columns: list[QuantityColumn]) -> pl.DataFrame:
    """One record for each row, in which a cell that cannot be read is null and explained."""
    readings: dict[str, list[pl.DataFrame]] = {}
    for column in columns:
        name = "budget" if column.is_budget else column.quantity
        readings.setdefault(name, []).append(_read_column(table, column))
    settled = {quantity: _settle(frames) for quantity, frames in readings.items()}
    records = identities(table).with_columns(**table_statements(table))
    if (budget := settled.pop("budget", None)) is not None:
        eg = settled.get("eg", budget.clear(budget.height))
        stands_in = eg["value"].is_null() & eg["abstained"].is_null()
        settled["eg"] = pl.DataFrame(budget[c.name].zip_with(stands_in, c) for c in eg)
        note = pl.when(stands_in & budget["value"].is_not_null()).then(pl.lit(BUDGET_NOTE))
        notes = pl.concat_str(pl.col("^notes$"), note, separator=" ", ignore_nulls=True)
        records = records.with_columns(notes=notes.replace("", None))
    return records.with_columns(
        *(frame["value"].alias(quantity) for quantity, frame in settled.items()),
        reader=pl.lit("table"),
        evidence=_json_object({name: frame["evidence"] for name, frame in settled.items()}),
        abstained=_json_object({name: frame["abstained"] for name, frame in settled.items()}),
    )


def _read_column(table: Table, column: QuantityColumn) -> pl.DataFrame:
    """`value` in the base unit, with `evidence` for it or why it is `abstained`, both as JSON."""
    quantity = QUANTITIES[column.quantity]
    dimension = quantity.dimension
    cells = as_numbers_or_text(table.cells[column.name])
    written = cells.cast(pl.String)
    if cells.dtype == pl.String and cells.cast(pl.Float64, strict=False).count() < cells.count():
        cells = cells.str.replace(r"(?i)^\s*nil\s*$", "0")
    amounts, own_units = table.figures(cells, counts=dimension == "count")
    unit = pl.coalesce(
        own_units.clear(len(cells)) if dimension == "count" else own_units,
        pl.lit(column.unit, pl.String),
        *_units_elsewhere(table, column),
    )
    units = pl.select(unit.fill_null(quantity.unit)).to_series()
    values = amounts * unit_factors(units, UNIT_FACTORS[dimension])
    if dimension == "time" and values.count() < written.count():
        values = values.fill_null(parse_durations(written.set(values.is_not_null(), None), units))
    frame = pl.DataFrame({"value": values, "row": table.rows, "cell": written})
    excerpt = pl.lit(f"{column.name}: ") + pl.col("cell").str.head(80)
    place = [pl.lit(table.sheet).alias("sheet")] if table.sheet else []
    evidence = pl.struct(
        "row", *place, column=pl.lit(column.name), unit=unit, confidence=1.0, excerpt=excerpt
    )
    why = pl.lit("the cell '") + excerpt + f"' is no figure of {dimension}"
    unread = pl.col("value").is_null() & ~pl.lit(is_missing(written))
    return frame.select(
        "value",
        evidence=pl.when(pl.col("value").is_not_null()).then(evidence.struct.json_encode()),
        abstained=pl.when(unread).then(json_string(why)),
    )


def _units_elsewhere(table: Table, column: QuantityColumn) -> list[pl.Expr]:
    """The unit as a column such as `eg_unit` or `unit` gives it, then as the title does."""
    dimension = QUANTITIES[column.quantity].dimension
    among = UNIT_FACTORS[dimension]
    by_key = {label_key(name).removesuffix("s"): name for name in table.cells.columns}
    units = [
        pl.when(unit_factors(cells, among).is_not_null()).then(cells)
        for key in (f"{label_key(column.name)}unit", f"{dimension}unit", "unit", "uom")
        if key in by_key and holds_units(cells := table.cells[by_key[key]])
    ]
    return [*units, pl.lit(unit_in_title("\n".join(table.title), among), pl.String)]


def _settle(readings: list[pl.DataFrame]) -> pl.DataFrame:
    """One reading from all the columns that are named for one quantity."""
    if len(readings) == 1:
        return readings[0]
    values = [pl.lit(frame["value"]) for frame in readings]
    agree = pl.min_horizontal(values).is_close(pl.max_horizontal(values), rel_tol=1e-3)
    value, evidence, abstained = (
        pl.coalesce(pl.lit(frame[name]) for frame in readings) for name in readings[0].columns
    )
    return pl.select(
        value=pl.when(agree).then(value),
        evidence=pl.when(agree).then(evidence),
        abstained=pl.when(agree.is_null())
        .then(abstained)
        .when(~agree)
        .then(json_string(pl.lit("two columns give different figures"))),
    )


def _json_object(members: Mapping[str, pl.Series]) -> pl.Expr:
    """JSON from members that are JSON already, less the null ones; null if none is left."""
    pairs = (pl.lit(f'"{name}":') + pl.lit(values) for name, values in members.items())
    joined = pl.concat_str(pl.lit(None, pl.String), *pairs, separator=",", ignore_nulls=True)
    return pl.when(joined != "").then("{" + joined + "}")
