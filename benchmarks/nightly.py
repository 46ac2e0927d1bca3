"""Times the command line, `--out` and the nightly DAG on a drop of logs, then one more night.

examples:
  python benchmarks/nightly.py                               100,000 files from 5,000 DERs
  python benchmarks/nightly.py --logs 1000000 --steps out    only the command line with --out

Each step is a whole process. The DAG's includes starting Airflow, but not making its database.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path

from dertrust.project.environment import airflow_environment
from dertrust.project.layout import PACKAGE, SCORING_DAG, Project

STEPS = ("score", "out", "dag", "next_night")
FIRST_DAY = date(2026, 1, 1)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--logs", type=int, default=100_000)
    parser.add_argument("--ders", type=int, default=5000)
    parser.add_argument("--steps", nargs="+", choices=STEPS, default=STEPS)
    parser.add_argument("--folder", type=Path, help="keep the logs here, and use them again")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (args.folder or Path(scratch)).resolve()
        print(json.dumps(measure(folder, args.logs, args.ders, args.steps), indent=2))


def measure(
    folder: Path, logs: int, ders: int, steps: Sequence[str] = STEPS
) -> dict[str, dict[str, float]]:
    project = Project(folder / f"nightly-{logs}-{ders}")
    drop, store, days = project.root / "drop", project.root / "store", logs // ders
    shutil.rmtree(drop / str(days), ignore_errors=True)
    for day in range(days):
        if not (drop / str(day)).exists():
            write_day(drop, day, ders)
    dertrust = [sys.executable, "-m", "dertrust"]
    score = [*dertrust, "score", str(drop), "--format", "jsonl"]
    figures = {}
    if "score" in steps:
        figures["score"] = _timed(score)
    if "out" in steps:
        shutil.rmtree(store, ignore_errors=True)
        figures["out"] = _timed([*score, "--out", str(store)])
    if "dag" in steps:
        shutil.rmtree(store, ignore_errors=True)
        environment = _with_airflow(project, drop, store)
        figures["dag"] = _timed(["airflow", "dags", "test", SCORING_DAG], environment)
    if "next_night" in steps:
        write_day(drop, days, ders)
        figures["next_night"] = _timed([*dertrust, "nightly", str(drop), "--out", str(store)])
    return figures


def write_day(drop: Path, day: int, ders: int) -> None:
    """A JSON log from each DER, dated as if it had come an hour ago."""
    import numpy as np
    import polars as pl

    from dertrust.synthetic.fleet import fleet_units
    from dertrust.synthetic.logs import with_logs

    rng = np.random.default_rng(day)
    units = fleet_units(4 * ders + 100, rng, healthy_share=0.95).filter(days=1).head(ders)
    units = units.with_columns(
        der_id=pl.format("DER-{}", pl.int_range(pl.len())), start=FIRST_DAY + timedelta(day)
    )
    (drop / str(day)).mkdir(parents=True)
    came = time.time() - 3600
    for name, text in with_logs(units, "json", rng).select("der_id", "text").iter_rows():
        path = drop / str(day) / f"{name}.json"
        path.write_text(text)
        os.utime(path, (came, came))


def _with_airflow(project: Project, drop: Path, store: Path) -> dict[str, str]:
    (project.root / "dags").mkdir(exist_ok=True)
    shutil.copy(PACKAGE.parent / "dags/scoring.py", project.root / "dags")
    project.airflow_home.mkdir(parents=True, exist_ok=True)
    environment = airflow_environment(project)
    subprocess.run(["airflow", "db", "migrate"], env=environment, check=True, capture_output=True)
    return environment | {"DERTRUST_DROP": str(drop), "DERTRUST_STORE": str(store)}


def _timed(command: list[str], environment: Mapping[str, str] | None = None) -> dict[str, float]:
    started = time.perf_counter()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"failed: {' '.join(command)}")
    return {
        "seconds": round(time.perf_counter() - started, 1),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": round(usage.ru_maxrss / 1024),
    }


if __name__ == "__main__":
    main()
