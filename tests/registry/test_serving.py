import json
import os
import socket
import subprocess
import time
from pathlib import Path

import mlflow
import polars as pl
import pytest
import requests

from dertrust.cli.main import main
from dertrust.platform.project.airflow_runs import stop
from dertrust.platform.project.environment import task_environment
from dertrust.platform.registry.promotion import ensure_champion

CHAMPION = "models:/dertrust@champion"


@pytest.fixture
def endpoint(project):
    ensure_champion(project)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = subprocess.Popen(
        ["mlflow", "models", "serve", "-m", CHAMPION, "--env-manager", "local", "-p", str(port)],
        env=os.environ | task_environment(project) | {"MLFLOW_TRACKING_URI": project.tracking_uri},
    )
    try:
        while server.poll() is None and not answers(port):
            time.sleep(0.3)
        yield f"http://127.0.0.1:{port}/invocations"
    finally:
        stop(server)


def answers(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def comparable(row):
    nested = {
        key: json.loads(row[key]) for key in ("evidence", "abstained") if type(row[key]) is str
    }
    return {key: value for key, value in (row | nested).items() if key not in ("source", "row")}


def test_the_served_model_answers_with_the_command_lines_rows(project, endpoint, slices, capfd):
    texts = [part["text"][0] for part in slices.values()] + [
        '{"der_id": "PV-9", "EG": 90, "GAAG": 9}'
    ]
    pl.DataFrame({"text": texts}).write_parquet("logs.parquet")
    capfd.readouterr()
    assert main(["score", "logs.parquet", "--format", "jsonl"]) == 0
    printed = [line for line in capfd.readouterr().out.splitlines() if line.startswith("{")]

    answer = requests.post(endpoint, json={"dataframe_records": [{"text": text} for text in texts]})
    served = answer.json()["predictions"]
    assert [row["row"] for row in served] == list(range(len(texts)))
    assert list(map(comparable, served)) == [comparable(json.loads(line)) for line in printed]

    no_text = requests.post(endpoint, json={"dataframe_records": [{"log": texts[0]}]})
    assert no_text.status_code == 400

    stored = Path(mlflow.artifacts.download_artifacts(CHAMPION))
    assert not [path for path in stored.rglob("*") if path.suffix in (".pkl", ".pickle", ".pt")]
    assert mlflow.models.Model.load(stored).signature.inputs.required_input_names() == ["text"]
