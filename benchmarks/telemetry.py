"""Times `dertrust score` on telemetry against pandas reading the same file, as whole processes.

python benchmarks/telemetry.py                          on two generated years of four turbines
python benchmarks/telemetry.py EXPORT.csv FLEET.yaml    on a comma-separated export of your own
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from dertrust.fleet import load_fleet
from dertrust.synthetic.telemetry import wind_readings, write_export, write_fleet_file
from dertrust.telemetry.layout import Name

PANDAS = (
    "import sys, pandas as pd; rows = pd.read_csv(sys.argv[1]); "
    "pd.to_datetime(rows[sys.argv[2]], utc=True)"
)
TIMES_AS_MUCH = 10


def measure(
    export: Path | None = None, fleet: Path | None = None, repeats: int = 3
) -> dict[str, float]:
    """The best of `repeats` for each process, and the two ratios."""
    with tempfile.TemporaryDirectory() as scratch:
        if export is None or fleet is None:
            export, fleet = generate(Path(scratch))
        source = load_fleet(fleet).sources_of(str(export))[0]
        if not isinstance(source.der_id, Name) or source.der_id.column is None:
            raise SystemExit("the export must name its DERs in a column")
        larger = with_more_ders(export, source.der_id.column, Path(scratch, "larger", export.name))
        score = ["-m", "dertrust", "score", "--fleet", str(fleet), "--format", "csv"]
        commands = (
            ["-c", PANDAS, str(export), source.time.column[0]],
            [*score, str(export)],
            [*score, str(larger)],
        )
        pandas, small, large = (min(run(command) for _ in range(repeats)) for command in commands)
    return {
        "pandas_seconds": pandas[0],
        "score_seconds": small[0],
        "score_peak_mb": small[1],
        "score_to_pandas": small[0] / pandas[0],
        "tenfold_seconds": large[0],
        "tenfold_peak_mb": large[1],
        "tenfold_to_score": large[0] / small[0],
    }


def generate(folder: Path) -> tuple[Path, Path]:
    """420,480 rows, with five more columns as a SCADA export has."""
    rng = np.random.default_rng(0)
    readings = wind_readings(rng, turbines=4, days=730)
    others = {f"sensor_{n}": rng.uniform(0, 360, readings.height).round(6) for n in range(5)}
    export = write_export(readings.with_columns(**others), folder / "wind-export.csv")
    return export, write_fleet_file(folder)


def with_more_ders(export: Path, der_column: str, path: Path) -> Path:
    rows = pl.read_csv(export, infer_schema=False)
    path.parent.mkdir()
    with path.open("wb") as file:
        for copy in range(TIMES_AS_MUCH):
            renamed = rows.with_columns(pl.col(der_column) + f"-{copy}")
            renamed.write_csv(file, include_header=copy == 0)
    return path


def run(arguments: list[str]) -> tuple[float, float]:
    """Seconds, and peak memory in MB."""
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(arguments)}")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("export", nargs="?", type=Path)
    parser.add_argument("fleet", nargs="?", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    figures = measure(**vars(parser.parse_args()))
    print(json.dumps({name: round(figure, 2) for name, figure in figures.items()}, indent=2))
