"""A project's own Airflow, which one command at a time may drive."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from dertrust.errors import DertrustError, UsageError
from dertrust.platform.project.environment import airflow_environment
from dertrust.platform.project.layout import Project


@contextmanager
def own_airflow(project: Project) -> Iterator[None]:
    """Hold the project's Airflow, with its database up to date.

    A scheduler would take over the tasks of a run that `dertrust run` is executing itself.
    """
    for folder in (project.airflow_home, project.logs, project.default_drop):
        folder.mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(project.airflow_home / "in-use.lock").acquire(blocking=False)
    except Timeout as error:
        raise UsageError(
            "`dertrust up` or `dertrust run` is already running in this project; "
            "stop it, or trigger the DAG in Airflow's interface"
        ) from error
    with held:
        _migrate(project)
        yield


def _migrate(project: Project) -> None:
    log = project.logs / "airflow-database.log"
    with log.open("w") as output:
        done = subprocess.run(
            ["airflow", "db", "migrate"],
            env=airflow_environment(project),
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    if done.returncode:
        raise DertrustError(f"Airflow could not set up its database; see {log}")
