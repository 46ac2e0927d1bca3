"""Whole processes beside pandas: on an export, on ten times its DERs, and on a large fleet."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.markdown_table import header, row, times
from benchmarks.options import Options
from benchmarks.timing import DERTRUST, PYTHON, timed
from dertrust.errors import UsageError
from dertrust.fleet.file import load_fleet
from dertrust.fleet.layout import Name
from dertrust.synthetic import telemetry

PANDAS = (
    "import sys, pandas as pd\n"
    "for path in sys.argv[2:]: pd.to_datetime(pd.read_csv(path)[sys.argv[1]], utc=True)"
)
TURBINES, DAYS, COPIES = 4, 730, 10
REPEATS = 3
ROOFTOPS = 2000


def measure(options: Options) -> Iterator[str]:
    export = options.export or _generated_export(options)
    fleet = options.fleet or telemetry.write_fleet_file(Path())
    source = next(iter(load_fleet(fleet).sources_of(str(export))), None)
    if source is None or not isinstance(source.der_id, Name) or source.der_id.column is None:
        raise UsageError(f"{fleet} must have a source for {export} whose DERs are in a column")
    rows = pl.read_csv(export, infer_schema=False)
    larger = _with_more_ders(rows, source.der_id.column, Path("larger", export.name))
    score = (DERTRUST, "score", "--fleet", fleet, "--format", "csv")
    count, repeats = f"{len(rows):,}", options.scaled(REPEATS)

    yield header("Process", "Rows", "Time", "Peak memory", "Time to the line above", "Target")
    pandas = timed(PYTHON, "-c", PANDAS, source.time.column[0], export, repeats=repeats)
    yield row("`pandas.read_csv` with timestamps", count, *pandas.cells, "", "the baseline")
    small = timed(*score, export, repeats=repeats)
    ratio = times(small.seconds / pandas.seconds)
    yield row("`dertrust score`", count, *small.cells, ratio, "≤ 2×")
    large = timed(*score, larger)
    ratio = times(large.seconds / small.seconds)
    yield row("`dertrust score`", f"{COPIES * len(rows):,}", *large.cells, ratio, "≤ 12×")
    yield from _rooftops(options, 7, "≤ 2×, 700 MB")
    yield from _rooftops(options, 30, "≤ 1,000 MB")
    if options.microgrid:
        meters = sorted(options.microgrid.glob("*PV.csv*"))
        total = sum(pl.read_csv(meter).height for meter in meters)
        fleet = options.microgrid / "fleet.yaml"
        yield from _beside_pandas("the microgrid", meters, total, "DateTime", fleet, "≤ 0.75×")


def _rooftops(options: Options, days: int, target: str) -> Iterator[str]:
    """Five-minute readings with no sensor, in a file a day."""
    meters = options.scaled(ROOFTOPS, least=5)
    readings = telemetry.rooftop_readings(options.rng(), meters, days, minutes=5)
    files = [
        telemetry.write_export(rows, Path(str(days), f"rooftops-{day}.csv"))
        for (day,), rows in readings.group_by(day=pl.col("time").dt.date(), maintain_order=True)
    ]
    fleet = Path("rooftops.yaml")
    fleet.write_text(f"sources:\n{telemetry.ROOFTOP_SOURCE}", encoding="utf-8")
    name = f"{meters:,} DERs for {days} days"
    return _beside_pandas(name, files, readings.height, "time", fleet, target)


def _beside_pandas(
    name: str, files: list[Path], count: int, time: str, fleet: Path, target: str
) -> Iterator[str]:
    pandas = timed(PYTHON, "-c", PANDAS, time, *files)
    yield row(f"pandas, {name}", f"{count:,}", *pandas.cells, "", "the baseline")
    ours = timed(DERTRUST, "score", "--fleet", fleet, "--format", "csv", *files)
    ratio = times(ours.seconds / pandas.seconds)
    yield row("`dertrust score`", f"{count:,}", *ours.cells, ratio, target)


def _generated_export(options: Options) -> Path:
    """Ten-minute readings, with five more columns as a SCADA export has."""
    rng = options.rng()
    readings = telemetry.wind_readings(rng, turbines=TURBINES, days=options.scaled(DAYS, least=7))
    others = {f"sensor_{n}": rng.uniform(0, 360, readings.height).round(6) for n in range(5)}
    return telemetry.write_export(readings.with_columns(**others), Path("wind-export.csv"))


def _with_more_ders(rows: pl.DataFrame, der_column: str, path: Path) -> Path:
    path.parent.mkdir()
    with path.open("wb") as file:
        for copy in range(COPIES):
            renamed = rows.with_columns(pl.col(der_column) + f"-{copy}")
            renamed.write_csv(file, include_header=copy == 0)
    return path
