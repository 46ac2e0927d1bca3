"""Deletes Airflow's old runs and logs once a day. The store and MLflow are never touched.

It is a service and no DAG, since a task cannot reach Airflow's database:
python -m dertrust.platform.project.pruning
"""

import logging
import os
import shutil
import subprocess
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dertrust.platform.project.dag_settings import history_kept
from dertrust.platform.project.layout import CORRECTIONS_DAG, SCORING_DAG, TRAINING_DAG, Project

logger = logging.getLogger(__name__)

# Airflow adds the tables that depend on these. `dag` is left out: it says which DAGs are paused.
TABLES = ("dag_run", "dag_version", "asset_event", "log")
LARGEST_SERVICE_LOG = 20_000_000


def prune(project: Project) -> None:
    kept = history_kept()
    before = datetime.now(UTC) - kept
    prune_logs(project, before)
    subprocess.run(
        [
            *("airflow", "db", "clean", "--yes", "--skip-archive", "--error-on-cleanup-failure"),
            *("--clean-before-timestamp", before.isoformat(), "--tables", ",".join(TABLES)),
            # The database may serve other DAGs than ours.
            *("--dag-ids", ",".join((CORRECTIONS_DAG, SCORING_DAG, TRAINING_DAG))),
        ],
        check=True,
    )
    if backend := os.environ.get("AIRFLOW__CELERY__RESULT_BACKEND"):
        from celery import Celery

        # Celery leaves this to its own scheduler, which Airflow does not run.
        Celery(backend=backend, result_expires=kept).backend.cleanup()


def prune_logs(project: Project, before: datetime) -> None:
    # Where `dertrust up` and the production topology keep the logs of tasks.
    for base in (project.airflow_home / "logs", project.logs / "tasks"):
        for folder in (*base.glob("dag_id=dertrust_*/run_id=*"), *base.glob("dag_processor/2*")):
            if _last_change(folder) < before.timestamp():
                shutil.rmtree(folder)
    for log in project.logs.glob("*.log"):
        if log.stat().st_size > LARGEST_SERVICE_LOG:
            # Its service holds the file open, so it is emptied in place.
            shutil.copyfile(log, f"{log}.1")
            os.truncate(log, 0)


def _last_change(folder: Path) -> float:
    return max(path.lstat().st_mtime for path in (folder, *folder.rglob("*")))


def main() -> None:
    project = Project.current()
    project.logs.mkdir(parents=True, exist_ok=True)
    last_success = project.logs / "pruned"  # The service's health check looks at its age.
    while True:
        age = time.time() - last_success.stat().st_mtime if last_success.exists() else None
        if age is None or age > timedelta(days=1).total_seconds():
            try:
                prune(project)
                last_success.touch()
            except Exception:
                logger.exception("Pruning failed, and is tried again in an hour.")
        time.sleep(3600)


if __name__ == "__main__":
    main()
