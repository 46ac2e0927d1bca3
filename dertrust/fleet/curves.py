"""Reads the power curves that a fleet file names."""

import polars as pl

from dertrust.errors import RefusedError, UsageError
from dertrust.files.finding import input_file
from dertrust.files.tables import read_table
from dertrust.fleet.signals import SIGNAL_UNITS, unit_in_header
from dertrust.fleet.source import EVERY_DER, Source

# By DER, the columns `resource` and `kw`. The curve of EVERY_DER serves those with none.
Curves = dict[str, pl.DataFrame]


def load_curves(source: Source) -> Curves:
    """The curves in the source's file; none while it does not exist."""
    path = source.curve_path
    if path is None or not path.exists():
        return {}
    try:
        table = read_table(input_file(path))
        der_column = table.find("der_id")
        columns = [c for c in table.headers if c != der_column and table.numbers(c).count()]
        if len(columns) < 2:
            raise RefusedError("it needs a column of wind speed or irradiance, and one of power")
        units = {c: unit_in_header("power", " ".join((c, *table.headers[c]))) for c in columns}
        power = next((column for column in columns if units[column]), columns[1])
        points = pl.DataFrame(
            {
                "resource": table.numbers(next(c for c in columns if c != power)),
                "kw": table.numbers(power) * SIGNAL_UNITS["power"][units[power] or "kW"],
                "der": table.column(der_column).cast(pl.String) if der_column else EVERY_DER,
            }
        )
    except RefusedError as error:
        raise UsageError(f"{path}: not a power curve: {error}") from error
    points = points.with_columns(pl.col("der").fill_null(EVERY_DER)).drop_nulls().sort("resource")
    if points.height < 2 or not (points["kw"] > 0).any():
        raise UsageError(f"{path}: not a power curve: it needs two points, and some power")
    return {str(der): curve for (der,), curve in points.group_by("der")}


def curve_of(curves: Curves, der: str) -> pl.DataFrame | None:
    return curves.get(der, curves.get(EVERY_DER))
