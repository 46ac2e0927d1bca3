"""Run the training DAG, then the scoring DAG, through Airflow with no server.

Training skips each stage that is up to date. Scoring reads the project's drop folder, or a
generated sample, with a store of its own, while that folder is empty.

Examples:
  dertrust run
  dertrust run --only scoring --drop exports/ --fleet exports/fleet.yaml
"""

import argparse
import json
import os
import shlex
import shutil
import sys
import time
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from dertrust.cli.messages import show_progress, tell
from dertrust.errors import UsageError

if TYPE_CHECKING:
    from dertrust.platform.project.airflow_runs import DagRun, Task
    from dertrust.platform.project.layout import Project

HELP = "run the training DAG, then the scoring DAG"

_QUIET_SECONDS = 30
_STATES = {"success": "done", "up_for_retry": "failed; trying again"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--only", choices=("training", "scoring"), help="run just one DAG")
    parser.add_argument("--drop", metavar="FOLDER", help="score this folder or URL")
    parser.add_argument("--fleet", metavar="FILE", help="instead of the project's fleet.yaml")
    parser.add_argument("--store", metavar="FOLDER", help="instead of workspace/store")


def run(args: argparse.Namespace) -> int:
    from dertrust.platform.project.extras import require_pipeline
    from dertrust.platform.project.layout import SCORING_DAG, TRAINING_DAG, Project

    project = Project.current()
    require_pipeline("run")

    from dertrust.platform.project.airflow_runs import DagRun, interrupt_on_termination, own_airflow
    from dertrust.platform.project.scaffold import upgrade_project

    for line in upgrade_project(project):
        tell(line)
    interrupt_on_termination()
    names = {"training": TRAINING_DAG, "scoring": SCORING_DAG}
    runs = [DagRun(project, dag) for kind, dag in names.items() if args.only in (None, kind)]
    _use_given_places(args)
    os.environ.setdefault("DERTRUST_RETRY_SECONDS", "0")  # Someone is waiting.
    tell("Starting Airflow ...")
    with own_airflow(project):
        # A failed training leaves the champion as it was, so scoring goes ahead.
        for dag_run in runs:
            # Only now, since training learns from the project's own store.
            if dag_run.dag_id == SCORING_DAG and _drop_is_empty(project):
                _use_sample(project, args.store)
            _follow(dag_run)
            if dag_run.dag_id == SCORING_DAG:
                _show_verdicts(project)
            elif dag_run.succeeded:
                _show_decision(project)
    for dag_run in runs:
        if not dag_run.succeeded:
            tell(f"dertrust: {dag_run.dag_id} failed; its log is {dag_run.log}")
    return 0 if all(dag_run.succeeded for dag_run in runs) else 1


def _use_given_places(args: argparse.Namespace) -> None:
    """Set the variables that tell the scoring DAG where to read and write."""
    for place in (args.drop, args.fleet):
        if place and "://" not in place and not Path(place).exists():
            raise UsageError(f"{place}: no such file or folder")
    given = {"DERTRUST_DROP": args.drop, "DERTRUST_FLEET": args.fleet, "DERTRUST_STORE": args.store}
    for variable, place in given.items():
        if place:
            os.environ[variable] = place if "://" in place else str(Path(place).resolve())


def _drop_is_empty(project: Project) -> bool:
    return not os.environ.get("DERTRUST_DROP") and not any(project.default_drop.glob("[!.]*"))


def _use_sample(project: Project, store: str | None) -> None:
    """Made-up units stay out of the project's store, where they would fall silent for ever."""
    from dertrust.platform.project.sample import write_sample

    tell(f"\n{project.default_drop} is empty, so a generated sample is scored.")
    sample = project.workspace / "sample"
    shutil.rmtree(sample, ignore_errors=True)
    os.environ["DERTRUST_FLEET"] = str(write_sample(sample / "drop", date.today()))
    os.environ["DERTRUST_DROP"] = str(sample / "drop")
    if not store:
        os.environ["DERTRUST_STORE"] = str(sample / "store")
        _pass_on_sample_backtest(project)


def _pass_on_sample_backtest(project: Project) -> None:
    """The sample's store is made anew each time, after the backtest whose figures it shows."""
    import polars as pl

    from dertrust.platform.stages.workspace import BACKTEST_FILE, NOTICED_FILE
    from dertrust.store import Store
    from dertrust.store.learnt import write_noticed

    backtest, noticed = project.root / BACKTEST_FILE, project.root / NOTICED_FILE
    if noticed.exists() and backtest.exists() and json.loads(backtest.read_bytes())["is_sample"]:
        write_noticed(Store(project.store, create=True), pl.read_parquet(noticed))


def _follow(dag_run: DagRun) -> None:
    tell(f"\n{dag_run.dag_id}")
    explained, last_told = False, time.monotonic()
    for task in dag_run.follow():
        status = f"  {task.name:<22}{task.seconds:>4.0f} s  "
        if task.finished:
            tell(status + _outcome(task))
            explained |= task.state == "failed" and bool(task.cause)
        elif sys.stderr.isatty() or time.monotonic() - last_told < _QUIET_SECONDS:
            show_progress((status + task.latest)[:79])
            continue
        else:
            tell(f"{status}... {task.latest[:100]}")
        last_told = time.monotonic()
    if not dag_run.succeeded and not explained:
        tell(f"  {dag_run.cause}")


def _outcome(task: Task) -> str:
    if task.state == "failed":
        return f"FAILED: {task.cause}"
    return "up to date" if task.unchanged else _STATES.get(task.state, task.state)


def _show_decision(project: Project) -> None:
    from dertrust.platform.stages.workspace import BACKTEST_FILE, DECISION_FILE

    decision = json.loads((project.root / DECISION_FILE).read_bytes())
    tell(f"\nThe gate's last decision. {decision['summary']}")
    if (backtest := project.root / BACKTEST_FILE).exists():
        tell(f"\nThe fleet's last backtest. {json.loads(backtest.read_bytes())['summary']}")


def _show_verdicts(project: Project) -> None:
    from dertrust.cli.output import write_rows
    from dertrust.pipeline.nightly.wording import summary_text
    from dertrust.store import Store

    store = Store(project.store, create=True)
    if summary := store.summary():
        tell(f"\n{summary_text(summary)}")
    if day := store.last_day():
        tell(f"\nVerdicts for {day}:")
        write_rows([store.rows(day, day)], "table")
    command = shlex.quote(sys.argv[0]) if Path(sys.argv[0]).name == "dertrust" else "dertrust"
    places = {
        store.report_url: "the morning report",
        f"{command} up": "Airflow with the schedules on, and every run and model in MLflow",
        f"{command} score PATH": "verdicts for your own logs, at once",
        str(project.default_drop): "the drop folder of the nightly run",
    }
    tell("\nWhere to look next:")
    for place, what in places.items():
        tell(f"  {place}\n      {what}")
