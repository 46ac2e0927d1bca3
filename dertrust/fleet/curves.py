"""Reads the power curves that a fleet file names, and refuses one that cannot be right."""

import re

import polars as pl

from dertrust.errors import RefusedError, UsageError
from dertrust.files.finding import input_file
from dertrust.files.tables import Table, read_table
from dertrust.fleet.headers import HEADER_WORDS, header_of, holds_numbers, words_of
from dertrust.fleet.signals import SIGNAL_UNITS
from dertrust.fleet.source import EVERY_DER, Source
from dertrust.parsing.numbers import as_text
from dertrust.parsing.units import unit_factors, unit_in_header

# By DER, the columns `resource` and `kw`. The curve of EVERY_DER serves those with none.
Curves = dict[str, pl.DataFrame]

_NAMES = {**HEADER_WORDS, "wind_speed": rf"{HEADER_WORDS['wind_speed']}|^wind$|^speed"}
_USUAL_UNITS = {"power": "kW", "wind_speed": "m/s", "irradiance": "W/m2"}
# In m/s and W/m²: under the first nothing is generated, and no curve reaches the second.
_RESOURCE_RANGE = {"wind_speed": (1, 100), "irradiance": (10, 2000)}
# A measured curve is uneven, and a unit at rest draws power, but by less than this of its peak.
_SLACK = 0.2


def load_curves(source: Source) -> Curves:
    """The curves in the source's file; none while it does not exist."""
    path = source.curve_path
    if path is None or not path.exists():
        return {}
    signal = source.resource_signal or "wind_speed"
    try:
        points = _points(read_table(input_file(path)), signal)
        _check_points(points, signal, is_fitted=bool(source.power_curve and source.power_curve.fit))
    except RefusedError as error:
        raise UsageError(f"{path}: not a power curve: {error}") from error
    return {str(der): curve.select("resource", "kw") for (der,), curve in points.group_by("der")}


def curve_of(curves: Curves, der: str) -> pl.DataFrame | None:
    return curves.get(der, curves.get(EVERY_DER))


def _points(table: Table, signal: str) -> pl.DataFrame:
    """`row`, `der`, `resource` and `kw`. Where no header says which column is which, the
    resource is taken to come before the power."""
    for row, cause in table.bad_rows:
        raise RefusedError(f"row {row}: {cause}")
    der_column = table.find("der_id")
    columns = [c for c in table.headers if c != der_column and holds_numbers(table, c)]
    resource = _named_column(table, columns, signal)
    power = _named_column(table, [c for c in columns if c != resource], "power")
    unnamed = (column for column in columns if column not in (power, resource))
    resource, power = resource or next(unnamed, None), power or next(unnamed, None)
    if not (resource and power):
        raise RefusedError(f"it needs a column of {signal.replace('_', ' ')}, and one of power")
    points = pl.DataFrame({"row": table.rows}).with_columns(
        der=as_text(table.cells[der_column]) if der_column else pl.lit(EVERY_DER),
        resource=_in_base_unit(table, resource, signal),
        kw=_in_base_unit(table, power, "power"),
    )
    # A footnote has no figure in either column.
    has_figure = pl.col(resource, power).cast(pl.String).str.contains(r"^\W*\d").fill_null(False)
    points = points.filter(table.cells.select(pl.any_horizontal(has_figure)).to_series())
    points = points.with_columns(pl.col("der").fill_null(EVERY_DER))
    return points.unique(["der", "resource", "kw"], keep="first").sort("resource", "row")


def _named_column(table: Table, columns: list[str], signal: str) -> str | None:
    """The column in a unit of `signal`, else the one that is named for it."""
    by_unit = [c for c in columns if unit_in_header(header_of(table, c), SIGNAL_UNITS[signal])]
    by_name = [c for c in columns if re.search(_NAMES[signal], words_of(table, c))]
    found = by_unit or by_name
    if len(found) > 1:
        raise RefusedError(f"{signal} could be in {' or '.join(map(repr, found))}; keep only one")
    return found[0] if found else None


def _in_base_unit(table: Table, column: str, signal: str) -> pl.Series:
    among = SIGNAL_UNITS[signal]
    figures, units = table.figures(table.cells[column])
    unit = unit_in_header(header_of(table, column), among) or _USUAL_UNITS[signal]
    return figures * unit_factors(units.fill_null(unit), among)


def _check_points(points: pl.DataFrame, signal: str, is_fitted: bool) -> None:
    resource, kw, name = pl.col("resource"), pl.col("kw"), signal.replace("_", " ")
    least, most = _RESOURCE_RANGE[signal]
    slack = _SLACK * kw.max()
    faults = {
        f"its {name} or power is blank or no number": resource.is_null() | kw.is_null(),
        f"a second power for one {name}": ~resource.is_first_distinct(),
        "a curve needs two points, and some power": (pl.len() < 2) | (kw.max() <= 0),
    }
    # A fitted curve is as uneven as the readings were, and its owner has nothing to mend.
    if not is_fitted:
        dips = kw < pl.min_horizontal(kw.cum_max(), kw.cum_max(reverse=True)) - slack
        leaps = (kw > slack) & (kw > 2 * kw.shift()) & (kw > 2 * kw.shift(-1)) & (kw.shift(-1) > 0)
        faults |= {
            f"no such {name} occurs; check the columns and units": ~resource.is_between(0, most),
            f"there is power with no {name}": (resource < least) & (kw > slack),
            "its power is far below that of the points beside it": dips | (kw < -slack),
            "its power is far above that of the points beside it": leaps,
            f"power only falls as the {name} rises": (kw.first() == kw.max()) & (kw < kw.max()),
        }
    if points.is_empty():
        raise RefusedError("it has no points")
    for cause, is_faulty in faults.items():
        if rows := points.filter(is_faulty.over("der"))["row"].to_list():
            raise RefusedError(f"row {min(rows)}: {cause}")
