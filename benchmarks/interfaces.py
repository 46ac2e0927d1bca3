"""The same SCADA logs through each interface, beside a `Scorer` that is already in memory.

The command line starts anew for each call. The others have answered once before they are timed.
"""

import json
import os
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from http import HTTPStatus
from http.client import HTTPConnection
from pathlib import Path
from statistics import median
from timeit import repeat

import mlflow
import polars as pl

import dertrust
from benchmarks.generated import as_jsonl, paper_logs, project_with_champion
from benchmarks.markdown_table import duration, header, row, times
from benchmarks.options import Options
from benchmarks.timing import SCORE, timed
from dertrust.bundle import open_bundle
from dertrust.errors import DertrustError
from dertrust.pipeline.scorer import Scorer
from dertrust.platform.project.airflow_runs import stop
from dertrust.platform.project.environment import task_environment
from dertrust.platform.project.layout import Project

LOGS = 10_000
SMALL_CALLS, LARGE_CALLS = 9, 3
CHAMPION = "models:/dertrust@champion"
LOOPBACK = "127.0.0.1"

Interface = Callable[[pl.DataFrame], object]


def measure(options: Options) -> Iterator[str]:
    logs = paper_logs(options.scaled(LOGS), "scada", options.rng()).select("text")
    project = project_with_champion()
    model = mlflow.pyfunc.load_model(CHAMPION)
    yield header(
        *("Interface", "One log", "To the floor"),
        *(f"{len(logs):,} logs", "Logs/s", "To the floor"),
    )
    with _server(project) as port:
        interfaces: dict[str, Interface] = {
            "`Scorer`, the floor": Scorer(open_bundle()).score_documents,
            "`dertrust.score`": lambda logs: dertrust.score(logs.to_pandas()),
            "The MLflow model": lambda logs: model.predict(logs.to_pandas()),
            "`mlflow models serve`": partial(_post, port),
            "The command line": lambda logs: timed(*SCORE, as_jsonl(logs, "logs.jsonl")),
        }
        floor = None
        for name, interface in interfaces.items():
            interface(logs.head(1))
            small = _seconds(interface, logs.tail(1), options.scaled(SMALL_CALLS))
            large = _seconds(interface, logs, options.scaled(LARGE_CALLS))
            floor = floor or (small, large)
            yield row(
                *(name, duration(small), times(small / floor[0])),
                *(duration(large), f"{len(logs) / large:,.0f}", times(large / floor[1])),
            )


def _seconds(interface: Interface, logs: pl.DataFrame, calls: int) -> float:
    return median(repeat(partial(interface, logs), number=1, repeat=calls))


@contextmanager
def _server(project: Project) -> Iterator[int]:
    """The champion, served on the port that this gives."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port: int = free.getsockname()[1]
    address = ("--host", LOOPBACK, "--port", str(port))
    log = Path("server.log")
    with log.open("w") as output:
        server = subprocess.Popen(
            ["mlflow", "models", "serve", "-m", CHAMPION, "--env-manager", "local", *address],
            env=os.environ
            | task_environment(project)
            | {"MLFLOW_TRACKING_URI": project.tracking_uri},
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        while not _listens(port):
            if server.poll() is not None:
                raise DertrustError(f"the model's server stopped:\n{log.read_text()}")
            time.sleep(0.2)
        yield port
    finally:
        stop(server)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def _post(port: int, logs: pl.DataFrame) -> object:
    body = json.dumps({"dataframe_records": logs.to_dicts()})
    with closing(HTTPConnection(LOOPBACK, port)) as connection:
        connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
        answer = connection.getresponse()
        if answer.status != HTTPStatus.OK:
            raise DertrustError(f"the model's server answered {answer.read().decode()}")
        return json.load(answer)["predictions"]
