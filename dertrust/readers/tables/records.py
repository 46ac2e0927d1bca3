"""Records from a table whose columns are named for the quantities."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import NamedTuple

import polars as pl

from dertrust.core.quantities import QUANTITIES, UNIT_BY_SPELLING, UNIT_FACTORS, label_key
from dertrust.files.table import Table
from dertrust.parsing.numbers import is_missing, split_units
from dertrust.parsing.numerals import DURATION, parse_duration
from dertrust.readers.tables.identity import holds_units, identities
from dertrust.readers.text.lookup import quantity_of_label

_UNIT_IN_TITLE = re.compile(r"(?:\bin |units?\W+|[(\[])(\w+)|(?<![\d\s])\s*\b([kmg]?wh)\b")
_WRITTEN_DURATION = re.compile(rf"\d+:[0-5]\d(?::[0-5]\d)?|{DURATION}", re.IGNORECASE)
# A spreadsheet stores 09:15 as that time on its day zero.
_SPREADSHEET_DAY_ZERO = datetime(1899, 12, 31)


class QuantityColumn(NamedTuple):
    name: str
    quantity: str
    unit: str | None


def quantity_columns(table: Table, labels: Mapping[str, str]) -> list[QuantityColumn]:
    """The columns with a standard label or one of the fleet's own, in any of their header rows."""
    columns = []
    for name in table.cells.columns:
        cells = table.headers[name]
        for label in (name, *cells, " ".join(cells)):
            if found := quantity_of_label(label, labels):
                below = (UNIT_BY_SPELLING.get(label_key(cell)) for cell in cells)
                columns.append(QuantityColumn(name, found[0], found[1] or _only(set(below))))
                break
    return columns


def table_records(table: Table, columns: list[QuantityColumn]) -> pl.DataFrame:
    """One record for each row, in which a cell that cannot be read is null and explained."""
    readings: dict[str, list[pl.DataFrame]] = {}
    for column in columns:
        readings.setdefault(column.quantity, []).append(_read_column(table, column))
    settled = {quantity: _settle(frames) for quantity, frames in readings.items()}
    return identities(table).with_columns(
        *(frame["value"].alias(quantity) for quantity, frame in settled.items()),
        reader=pl.lit("table"),
        evidence=_json_object({name: frame["evidence"] for name, frame in settled.items()}),
        abstained=_json_object({name: frame["abstained"] for name, frame in settled.items()}),
    )


def _read_column(table: Table, column: QuantityColumn) -> pl.DataFrame:
    """`value` in the base unit, with `evidence` for it or why it is `abstained`, both as JSON."""
    dimension = QUANTITIES[column.quantity].dimension
    cells = _as_plain(table.cells[column.name])
    written = cells.cast(pl.String)
    amounts, own_units = cells, written.clear(len(cells))
    if cells.dtype == pl.String and cells.cast(pl.Float64, strict=False).count() < cells.count():
        cells = cells.str.normalize("NFKC")
        amounts, own_units = split_units(cells.str.replace(r"(?i)^\s*(nil|zero)\s*$", "0"))
    unit = pl.coalesce(
        pl.lit(own_units) if dimension != "count" else pl.lit(None, pl.String),
        pl.lit(column.unit, pl.String),
        *_units_elsewhere(table, column),
    )
    factors = {
        spelling: UNIT_FACTORS[dimension].get(name) for spelling, name in UNIT_BY_SPELLING.items()
    }
    factor = unit.str.to_lowercase().replace_strict(factors, default=None, return_dtype=pl.Float64)
    value = pl.col("amount") * pl.when(unit.is_null()).then(1.0).otherwise(factor)
    frame = pl.DataFrame({"amount": table.as_numbers(amounts), "row": table.rows, "cell": written})
    if dimension == "time":
        value = pl.coalesce(_durations(written.filter(frame["amount"].is_null())), value)
    excerpt = pl.lit(f"{column.name}: ") + pl.col("cell").str.head(80)
    place = [pl.lit(table.sheet).alias("sheet")] if table.sheet else []
    evidence = pl.struct(
        "row", *place, column=pl.lit(column.name), unit=unit, confidence=1.0, excerpt=excerpt
    )
    why = pl.struct(why=pl.lit("the cell '") + excerpt + f"' is no figure of {dimension}")
    unread = pl.col("value").is_null() & ~pl.lit(is_missing(written))
    return frame.with_columns(value=value).select(
        "value",
        evidence=pl.when(pl.col("value").is_not_null()).then(evidence.struct.json_encode()),
        abstained=pl.when(unread).then(why.struct.json_encode().str.extract(r":(.*)\}$")),
    )


def _as_plain(cells: pl.Series) -> pl.Series:
    """Numbers as they are, stored durations as text with a unit, and all else as text."""
    if cells.dtype == pl.Datetime:
        cells = cells.dt.replace_time_zone(None) - _SPREADSHEET_DAY_ZERO
        cells = cells.set((cells.dt.total_days() > 366).fill_null(False), None)
    if cells.dtype in (pl.Duration, pl.Time):
        return cells.cast(pl.Duration).dt.total_seconds().cast(pl.String) + " s"
    if cells.dtype.is_nested() or cells.dtype == pl.Binary:
        return pl.Series(cells.name, [None if cell is None else "…" for cell in cells], pl.String)
    return cells if cells.dtype.is_numeric() else cells.cast(pl.String)


def _durations(cells: pl.Series) -> pl.Expr:
    """Hours for the cells that are written like `09:15` or `3 h 20 min`."""
    hours = {
        cell: parse_duration(cell.strip())
        for cell in cells.drop_nulls().unique()
        if _WRITTEN_DURATION.fullmatch(cell.strip())
    }
    return pl.col("cell").replace_strict(hours, default=None, return_dtype=pl.Float64)


def _units_elsewhere(table: Table, column: QuantityColumn) -> list[pl.Expr]:
    """The unit as a column such as `eg_unit` or `unit` gives it, then as the title does."""
    dimension = QUANTITIES[column.quantity].dimension
    fitting = {word: u for word, u in UNIT_BY_SPELLING.items() if u in UNIT_FACTORS[dimension]}
    by_key = {label_key(name).removesuffix("s"): name for name in table.cells.columns}
    units = [
        pl.lit(table.cells[name])
        .str.strip_chars()
        .str.to_lowercase()
        .replace_strict(fitting, default=None)
        for key in (f"{label_key(column.name)}unit", f"{dimension}unit", "unit", "uom")
        if (name := by_key.get(key)) and holds_units(table.cells[name])
    ]
    words = _UNIT_IN_TITLE.findall("\n".join(table.title).lower())
    # A lone letter or a day in a title is seldom a unit.
    said = {fitting.get(word or energy) for word, energy in words if len(word) != 1} - {"d"}
    return [*units, pl.lit(_only(said), pl.String)]


def _only(units: set[str | None]) -> str | None:
    named = units - {None}
    return named.pop() if len(named) == 1 else None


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
        .then(pl.lit(json.dumps("two columns give different figures"))),
    )


def _json_object(members: Mapping[str, pl.Series]) -> pl.Expr:
    """JSON from members that are JSON already, less the null ones; null if none is left."""
    pairs = (pl.lit(f'"{name}":') + pl.lit(values) for name, values in members.items())
    joined = pl.concat_str(pairs, separator=",", ignore_nulls=True)
    return pl.when(joined != "").then("{" + joined + "}")
