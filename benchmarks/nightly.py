"""A drop of one JSON file for each DER and day, in a project with a registered champion.

The DAG's time includes starting Airflow, the checks, the summary and the report, but not making
Airflow's database.
"""

from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.generated import as_files, project_with_champion
from benchmarks.markdown_table import header, row
from benchmarks.options import Options
from benchmarks.timing import DERTRUST, SCORE, Timing, timed
from dertrust.platform.project.airflow_runs import own_airflow
from dertrust.platform.project.environment import airflow_environment
from dertrust.platform.project.layout import SCORING_DAG
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.logs import with_logs

DERS, DAYS = 5000, 20
FIRST_DAY = date(2026, 1, 1)


def measure(options: Options) -> Iterator[str]:
    ders, rng, project = options.scaled(DERS), options.rng(), project_with_champion()
    drop, files = project.default_drop, f"{ders * DAYS:,}"
    for day in range(DAYS):
        _write_day(drop, day, ders, rng)

    yield header("Process", "New files", "Time", "Peak memory", "Added to the baseline", "Target")
    plain = timed(*SCORE, drop)
    yield row("`dertrust score`", files, *plain.cells, "", "the baseline")
    stored = timed(*SCORE, drop, "--out", "store")
    yield row("`dertrust score --out`", files, *stored.cells, _added(stored, plain), "")
    with own_airflow(project):
        environment = airflow_environment(project)
        dag = timed("airflow", "dags", "test", SCORING_DAG, environment=environment)
    added = f"{_added(dag, plain)} ({_added(dag, stored)} to `--out`)"
    yield row("The scoring DAG", files, *dag.cells, added, "≤ +30 s")
    _write_day(drop, DAYS, ders, rng)
    night = timed(DERTRUST, "nightly", environment=environment)
    yield row("`dertrust nightly`, the next night", f"{ders:,}", *night.cells, "", "")


def _write_day(drop: Path, day: int, ders: int, rng: np.random.Generator) -> None:
    units = fleet_units(4 * ders + 100, rng, healthy_share=0.95).filter(days=1).head(ders)
    units = units.with_columns(
        der_id=pl.format("DER-{}", pl.int_range(pl.len())), start=FIRST_DAY + timedelta(day)
    )
    as_files(with_logs(units, "json", rng), drop / str(day), ".json")


def _added(timing: Timing, baseline: Timing) -> str:
    return f"{timing.seconds - baseline.seconds:+.1f} s"
