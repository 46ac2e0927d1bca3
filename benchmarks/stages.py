"""Each task of the training DAG, from Airflow's records of this project. Nothing is run again.

A stage that was up to date took only the time of DVC's check, which is the floor of every stage.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing

import polars as pl

from benchmarks.markdown_table import duration, header, row
from benchmarks.options import Options
from dertrust.platform.project.layout import TRAINING_DAG, Project

_TASKS = """
    SELECT run_id, task_id, duration FROM task_instance
    WHERE dag_id = ? AND state = 'success' AND duration IS NOT NULL ORDER BY start_date
"""


def measure(options: Options) -> Iterator[str]:
    tasks = _finished_tasks(options.project)
    if tasks.is_empty():
        yield "\nNo training is on record here: `make run` makes one."
        return
    last = tasks.filter(run=tasks["run"][-1])
    yield header("Stage", "In the last run", "Longest on record", "Shortest on record")
    for task, seconds in last.select("task", "seconds").iter_rows():
        yield _row(f"`{task}`", seconds, tasks.filter(task=task)["seconds"].to_list())
    totals = tasks.group_by("run").agg(pl.sum("seconds"))["seconds"].to_list()
    yield _row("All stages", sum(last["seconds"]), totals)
    yield f"\nRuns on record: {len(totals)}. The target for all of `make run` is 600 s."


def _finished_tasks(project: Project | None) -> pl.DataFrame:
    if project is None or not (database := project.airflow_home / "airflow.db").exists():
        return pl.DataFrame()
    with closing(sqlite3.connect(database)) as airflow:
        found = airflow.execute(_TASKS, [TRAINING_DAG]).fetchall()
    return pl.DataFrame(found, ["run", "task", "seconds"], orient="row")


def _row(what: str, last: float, on_record: list[float]) -> str:
    return row(what, *map(duration, (last, max(on_record), min(on_record))))
