"""Airflow and MLflow as local processes that listen on loopback only."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from dertrust.errors import DertrustError, UsageError
from dertrust.platform.project.airflow_runs import stop
from dertrust.platform.project.environment import airflow_environment
from dertrust.platform.project.layout import Project

HOST = "127.0.0.1"
START_SECONDS = 300


@dataclass(frozen=True)
class Service:
    name: str
    process: subprocess.Popen[bytes]
    log: Path


@dataclass(frozen=True)
class Running:
    airflow_url: str
    mlflow_url: str
    services: list[Service]

    def check(self) -> None:
        for service in self.services:
            if service.process.poll() is not None:
                raise DertrustError(f"the {service.name} has stopped; see {service.log}")


@contextmanager
def started(project: Project, airflow_port: int, mlflow_port: int) -> Iterator[Running]:
    """Start every service, wait until they answer, and stop them all on leaving."""
    airflow_url, mlflow_url = f"http://{HOST}:{airflow_port}", project.tracking_uri
    commands = {
        "airflow-api-server": ["airflow", "api-server", "--host", HOST, "-p", str(airflow_port)],
        "airflow-dag-processor": ["airflow", "dag-processor"],
    }
    health = [f"{airflow_url}/api/v2/monitor/health"]
    _require_free(airflow_port, "--airflow-port")
    if project.tracks_locally:
        _require_free(mlflow_port, "--mlflow-port")
        project.mlflow_home.mkdir(parents=True, exist_ok=True)
        mlflow_url = f"http://{HOST}:{mlflow_port}"
        commands["mlflow-server"] = _mlflow_command(project, mlflow_port)
        health.append(f"{mlflow_url}/health")
    environment = {
        "AIRFLOW__API__BASE_URL": airflow_url,
        "AIRFLOW__CORE__EXECUTION_API_SERVER_URL": f"{airflow_url}/execution/",
        # Trainings side by side are no faster on a small machine, and each is a process of its own.
        "AIRFLOW__CORE__PARALLELISM": str(max(2, (os.cpu_count() or 1) // 2)),
        # With this and one worker, the MLflow server takes a sixth of the memory.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "MLFLOW_ENABLE_AI_GATEWAY": "false",
    } | airflow_environment(project)
    with ExitStack() as stack:
        services = [
            stack.enter_context(_service(project, name, command, environment))
            for name, command in commands.items()
        ]
        running = Running(airflow_url, mlflow_url, services)
        for url in health:
            _wait_for(url, running)
        # Last, since a task that is due fails without the API server. Its log server, which
        # `airflow standalone` starts too, would listen on every interface.
        last = {
            "airflow-scheduler": ["airflow", "scheduler", "--skip-serve-logs"],
            "airflow-pruner": [sys.executable, "-m", "dertrust.platform.project.pruning"],
        }
        for name, command in last.items():
            services.append(stack.enter_context(_service(project, name, command, environment)))
        yield running


def _mlflow_command(project: Project, port: int) -> list[str]:
    return [
        *("mlflow", "server", "--host", HOST, "--port", str(port), "--workers", "1"),
        *("--backend-store-uri", project.tracking_uri, "--no-serve-artifacts"),
        *("--default-artifact-root", (project.mlflow_home / "artifacts").as_uri()),
    ]


@contextmanager
def _service(
    project: Project, name: str, command: list[str], environment: Mapping[str, str]
) -> Iterator[Service]:
    log = project.logs / f"{name}.log"
    with log.open("a") as output:
        process = subprocess.Popen(
            command,
            cwd=project.workspace,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    try:
        yield Service(name, process, log)
    finally:
        stop(process)


def _require_free(port: int, option: str) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise UsageError(f"port {port} cannot be used ({error}); give {option}") from error


def _wait_for(url: str, running: Running) -> None:
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    deadline = time.monotonic() + START_SECONDS
    while time.monotonic() < deadline:
        running.check()
        with suppress(OSError), direct.open(url, timeout=5):
            return
        time.sleep(0.5)
    raise DertrustError(f"{url} did not answer within {START_SECONDS} s")
