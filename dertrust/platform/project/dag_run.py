"""Runs one DAG through Airflow with no server, and follows its tasks."""

import re
import subprocess
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from dertrust.platform.project.environment import airflow_environment
from dertrust.platform.project.layout import Project
from dertrust.platform.project.processes import stop

# Airflow's log only drives the display. Its exit status decides whether the run succeeded.
_TASK_EDGE = re.compile(r"\[DAG TEST\] (starting|end task) task_id=(\S+) map_index=(-?\d+)")
_NEW_STATE = re.compile(r"Task instance state updated .* new_state=(\w+)")
_OUTPUT = re.compile(r"\] (.*?) *\[[\w.]+\.SubprocessHook\]")
_CAUSE = re.compile(r"(?:dertrust|ERROR|[\w.]+(?:Error|Exception)): (.+)")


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
            yield from tasks_in(self._logged(process.stdout or ()))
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
        edge = _TASK_EDGE.search(line)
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
