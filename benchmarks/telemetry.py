"""Whole processes on an export of interval readings, then on one with ten times the DERs."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.markdown_table import header, row, times
from benchmarks.options import Options
from benchmarks.timing import DERTRUST, PYTHON, timed
from dertrust.errors import UsageError
from dertrust.fleet.file import load_fleet
from dertrust.fleet.layout import Name
from dertrust.synthetic.telemetry import wind_readings, write_export, write_fleet_file

PANDAS = (
    "import sys, pandas as pd; rows = pd.read_csv(sys.argv[1]); "
    "pd.to_datetime(rows[sys.argv[2]], utc=True)"
)
TURBINES, DAYS, COPIES = 4, 730, 10
REPEATS = 3


def measure(options: Options) -> Iterator[str]:
    export = options.export or _generated_export(options)
    fleet = options.fleet or write_fleet_file(Path())
    source = next(iter(load_fleet(fleet).sources_of(str(export))), None)
    if source is None or not isinstance(source.der_id, Name) or source.der_id.column is None:
        raise UsageError(f"{fleet} must have a source for {export} whose DERs are in a column")
    rows = pl.read_csv(export, infer_schema=False)
    larger = _with_more_ders(rows, source.der_id.column, Path("larger", export.name))
    score = (DERTRUST, "score", "--fleet", fleet, "--format", "csv")
    count, repeats = f"{len(rows):,}", options.scaled(REPEATS)

    yield header("Process", "Rows", "Time", "Peak memory", "Time to the line above", "Target")
    pandas = timed(PYTHON, "-c", PANDAS, export, source.time.column[0], repeats=repeats)
    yield row("`pandas.read_csv` with timestamps", count, *pandas.cells, "", "the baseline")
    small = timed(*score, export, repeats=repeats)
    ratio = times(small.seconds / pandas.seconds)
    yield row("`dertrust score`", count, *small.cells, ratio, "≤ 2×")
    large = timed(*score, larger)
    ratio = times(large.seconds / small.seconds)
    yield row("`dertrust score`", f"{COPIES * len(rows):,}", *large.cells, ratio, "≤ 12×")


def _generated_export(options: Options) -> Path:
    """Ten-minute readings, with five more columns as a SCADA export has."""
    rng = options.rng()
    readings = wind_readings(rng, turbines=TURBINES, days=options.scaled(DAYS, least=7))
    others = {f"sensor_{n}": rng.uniform(0, 360, readings.height).round(6) for n in range(5)}
    return write_export(readings.with_columns(**others), Path("wind-export.csv"))


def _with_more_ders(rows: pl.DataFrame, der_column: str, path: Path) -> Path:
    path.parent.mkdir()
    with path.open("wb") as file:
        for copy in range(COPIES):
            renamed = rows.with_columns(pl.col(der_column) + f"-{copy}")
            renamed.write_csv(file, include_header=copy == 0)
    return path
