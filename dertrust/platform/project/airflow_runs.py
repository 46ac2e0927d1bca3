"""Drives a project's own Airflow: holds it, runs a DAG with no server, and stops what it began."""

import re
import signal
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from dertrust.errors import DertrustError, UsageError
from dertrust.platform.project import dag_settings
from dertrust.platform.project.environment import airflow_environment
from dertrust.platform.project.layout import Project
from dertrust.platform.project.task_logs import TASK_EDGE, filed

# Airflow's log only drives the display. Its exit status decides whether the run succeeded.
_NEW_STATE = re.compile(r"Task instance state updated .* new_state=(\w+)")
_OUTPUT = re.compile(r"\] (.*?) *\[[\w.]+\.SubprocessHook\]")
_CAUSE = re.compile(r"(?:dertrust|ERROR|[\w.]+(?:Error|Exception)): (.+)")

STOP_SECONDS = 20


@contextmanager
def own_airflow(project: Project) -> Iterator[None]:
    """Hold the project's Airflow, with its database up to date.

    A scheduler would take over the tasks of a run that `dertrust run` is executing itself.
    """
    dag_settings.check()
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


@dataclass
class Task:
    name: str
    started: float = field(default_factory=time.monotonic)
    state: str = "running"
    latest: str = ""  # the last line that it printed
    cause: str = ""  # the first line that names an error
    unchanged: bool = False  # DVC found nothing to do
    finished: bool = False

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started


@dataclass
class DagRun:
    project: Project
    dag_id: str
    succeeded: bool = False
    cause: str = ""  # the first error that the log names

    @property
    def log(self) -> Path:
        return self.project.logs / f"{self.dag_id}.log"

    def follow(self) -> Iterator[Task]:
        """Run the DAG, giving the current task each time there is news of it."""
        process = subprocess.Popen(
            ["airflow", "dags", "test", self.dag_id],
            cwd=self.project.workspace,
            env=airflow_environment(self.project),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            start_new_session=True,
        )
        try:
            folder = self.project.airflow_home / "logs" / f"dag_id={self.dag_id}"
            yield from tasks_in(filed(self._logged(process.stdout or ()), folder))
            self.succeeded = process.wait() == 0
        finally:
            stop(process)

    def _logged(self, lines: Iterable[str]) -> Iterator[str]:
        with self.log.open("w", encoding="utf-8", buffering=1) as log:
            for line in lines:
                log.write(line)
                if not self.cause and (cause := _CAUSE.match(line)):
                    self.cause = cause[1]
                yield line.rstrip()


def tasks_in(lines: Iterable[str]) -> Iterator[Task]:
    task = None
    for line in lines:
        edge = TASK_EDGE.match(line)
        if edge and edge[1] == "starting":
            task = Task(edge[2] if edge[3] == "-1" else f"{edge[2]} [{edge[3]}]")
        elif task and edge:
            task.finished = True
        elif task:
            _note(task, line)
        if task:
            yield task
            task = None if task.finished else task


def _note(task: Task, line: str) -> None:
    if state := _NEW_STATE.search(line):
        task.state = state[1]
    if output := _OUTPUT.search(line):
        line = task.latest = output[1]
        task.unchanged |= "didn't change, skipping" in line or "is cached - skipping" in line
    if cause := _CAUSE.match(line):
        task.cause = task.cause or cause[1]


def stop(process: subprocess.Popen[Any]) -> None:
    """Ask `process` and all its descendants to end, and kill those that do not.

    Airflow gives each task a process group of its own, so one signal to a group would miss them.
    """
    if process.poll() is not None:
        return
    parent = psutil.Process(process.pid)
    family = [parent, *parent.children(recursive=True)]
    for request in (signal.SIGTERM, signal.SIGKILL):
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(request)
        _, family = psutil.wait_procs(family, STOP_SECONDS)


def interrupt_on_termination() -> None:
    """Treat a service manager's stop, or a closed terminal, as Ctrl-C, which cleans up."""
    for request in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(request, signal.default_int_handler)
