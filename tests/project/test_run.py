"""Both DAGs through Airflow, by `run` and under `up`, with real DVC, Great Expectations and MLflow.

These stay in one file, since each worker of the test run would otherwise train a site of its own.
"""

import json
import re
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import mlflow
import polars as pl
import psutil
import pytest
import requests

from dertrust.bundle import open_bundle
from dertrust.cli.main import main
from dertrust.platform.project.airflow_runs import stop
from dertrust.platform.project.environment import airflow_environment
from dertrust.platform.project.layout import CORRECTIONS_DAG, SCORING_DAG, TRAINING_DAG
from dertrust.platform.project.stage_graph import stages
from dertrust.store import Store
from dertrust.store.learnt import read_noticed


@pytest.fixture
def tracking(site):
    return mlflow.MlflowClient(site.project.tracking_uri, site.project.tracking_uri)


def all_runs(tracking):
    return tracking.search_runs([each.experiment_id for each in tracking.search_experiments()])


def outcomes(done):
    return dict(re.findall(r"^  (\w+) +\d+ s  (?!\.\.\.)(.*)$", done.stderr, re.MULTILINE))


def test_a_run_ends_with_verdicts_and_changes_only_the_lock_file(site):
    verdicts = dict(re.findall(r"^(\S+) +\S+ +(\w+)", site.first_run.stdout, re.MULTILINE))
    expected = {"PV-01": "trusted", "WT-02": "untrusted", "PV-04": "provisional", "T2": "untrusted"}
    expected |= {"ROOF1": "trusted", "ROOF4": "untrusted"}
    assert {der: verdicts[der] for der in expected} == expected
    assert "Where to look next" in site.first_run.stderr
    assert site.changed_by_run == ["?? dvc.lock"]


def test_every_stage_is_a_task_and_training_waits_for_validation_on_the_gpu_queue(site):
    graph = {stage.name: stage for stage in stages(site.project)}
    queues = dict(
        site.ask_airflow("SELECT task_id, queue FROM task_instance WHERE dag_id LIKE '%training'")
    )
    assert queues.keys() == {"prepare", *graph}
    trainings = {name for name, queue in queues.items() if queue == "gpu"}
    assert trainings == {"train_reader", "train_trust"}
    assert all("validate" in graph[name].upstream for name in trainings)


def test_each_training_is_tracked_and_the_shipped_bundle_was_the_first_champion(site, tracking):
    commits = site.call("git", "rev-list", "HEAD").stdout.split()
    runs = {run.info.run_name: run for run in all_runs(tracking)}
    for run in (runs["reader"], runs["trust"]):
        assert run.data.tags["commit"] in commits
        assert re.fullmatch("[0-9a-f]{16}", run.data.tags["data_hash"])
    assert runs["reader"].data.params["fit.steps"] == "2"
    losses = tracking.get_metric_history(runs["trust"].info.run_id, "validation_loss")
    assert losses[-1].value < losses[0].value

    first, challenger = (tracking.get_model_version("dertrust", number) for number in ("1", "2"))
    assert first.tags["bundle"] == open_bundle().version
    assert "challenger" in challenger.aliases
    assert ("champion" in challenger.aliases) == (challenger.tags["decision"] == "promoted")


def test_a_second_run_trains_nothing_and_registers_nothing(site, tracking):
    before = len(all_runs(tracking)), len(tracking.search_model_versions())
    second = outcomes(site.call("dertrust", "run", "--only", "training"))
    always = dict.fromkeys(("prepare", "expand_corrections", "fleet_snapshot"), "done")
    assert second == {stage.name: "up to date" for stage in stages(site.project)} | always
    assert (len(all_runs(tracking)), len(tracking.search_model_versions())) == before


def test_the_sample_is_backtested_and_its_report_gets_the_figures(site):
    assert "last backtest. Judged on the generated sample" in site.first_run.stderr
    noticed = read_noticed(Store(site.project.workspace / "sample" / "store"))
    assert noticed["der_id"].to_list() == [f"ROOF{number}" for number in range(1, 6)]
    assert noticed["smallest_loss"].max() <= 0.3


def test_a_trust_setting_reruns_only_what_depends_on_it(site):
    site.edit("params.yaml", lambda params: params["trust"].update(theta=0.72))
    changed = json.loads(site.call("dvc", "status", "--json").stdout)
    assert changed.keys() == {"train_trust", "expand_corrections", "fleet_snapshot"}
    downstream = {s.name for s in stages(site.project) if "train_trust" in s.upstream}
    assert downstream == {"evaluate"}


def test_a_fresh_clone_pulls_the_data_and_the_models(site, tmp_path):
    site.call("dvc", "push")
    site.call("git", "clone", "--quiet", ".", str(tmp_path / "clone"))
    site.call("dvc", "pull", cwd=tmp_path / "clone")
    here, there = site.project.workspace, tmp_path / "clone" / "workspace"
    assert (
        open_bundle(there / "models/bundle").version == open_bundle(here / "models/bundle").version
    )
    data = "data/fleet/test.parquet"
    assert (there / data).read_bytes() == (here / data).read_bytes()


def test_bad_data_stops_the_dag_before_training_and_leaves_scoring_alone(site, tracking, tmp_path):
    champion = tracking.get_model_version_by_alias("dertrust", "champion").tags["bundle"]
    # One log a case is of one class only.
    site.edit("params.yaml", lambda params: params["quick"]["units"]["paper"].update(train=1))
    failed = site.call("dertrust", "run", "--only", "training", check=False)
    assert failed.returncode == 1
    assert "expect_column_mean_to_be_between on sound" in outcomes(failed)["validate"]
    assert not {"train_reader", "train_trust", "register"} & outcomes(failed).keys()

    shutil.rmtree(site.project.workspace / "models")
    log = next(site.project.workspace.glob("sample/drop/*/PV-01.json"))
    row = json.loads(site.call("dertrust", "score", str(log), "--format", "jsonl").stdout)
    assert (row["model"], row["verdict"]) == (champion, "trusted")

    site.call("git", "checkout", "dvc.lock", "params.yaml")
    site.call("dvc", "checkout", "--force", "--allow-missing")


def test_each_week_of_a_growing_store_logs_a_backtest_and_a_decision(site, tracking, solar, export):
    readings, store = solar(4, days=47), str(Path("store").resolve())
    for week, days in enumerate((pl.col("day") < 40, pl.col("day") >= 40)):
        path, fleet = export(readings.filter(days), name=f"meters-{week}.csv")
        assert main(["score", str(path), "--fleet", str(fleet), "--out", store]) == 0
        done = site.call("dertrust", "run", "--only", "training", "--store", store)
        ran = {name for name, outcome in outcomes(done).items() if outcome == "done"}
        assert "fleet_backtest" in ran
        assert not {"train_reader", "train_trust"} & ran
    runs = {run.info.run_name: run.data for run in all_runs(tracking)}
    first, second = runs["backtest to 2026-04-09"], runs["backtest to 2026-04-16"]
    assert second.metrics["backtest/der_years"] > first.metrics["backtest/der_years"]
    assert "stays the champion\n- nothing was fitted" in second.tags["mlflow.note.content"]
    site.call("git", "checkout", "dvc.lock")
    site.call("dvc", "checkout", "--force", "--allow-missing")


def test_init_leaves_an_existing_project_as_it_is(site, capsys):
    assert main(["init", str(site.project.root)]) == 2
    assert "already has dags" in capsys.readouterr().err


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return str(free.getsockname()[1])


def eventually(look):
    for _ in range(360):
        if found := look():
            return found
        time.sleep(0.5)
    raise AssertionError("it never happened")


def logs_of_the_first_night(site, url):
    """What Airflow shows for the task `summarise` of `dertrust run`."""
    passwords = site.project.airflow_home / "simple_auth_manager_passwords.json.generated"
    account = {"username": "admin", "password": json.loads(passwords.read_text())["admin"]}
    token = requests.post(f"{url}/auth/token", json=account).json()["access_token"]
    [(run,)] = site.ask_airflow(
        f"SELECT run_id FROM dag_run WHERE dag_id = '{SCORING_DAG}' ORDER BY id LIMIT 1"
    )
    log = requests.get(
        f"{url}/api/v2/dags/{SCORING_DAG}/dagRuns/{run}/taskInstances/summarise/logs/1",
        headers={"Authorization": f"Bearer {token}", "Accept": "application/json"},
    )
    return [record["event"] for record in log.json()["content"]]


def test_up_listens_on_loopback_lets_a_correction_start_a_training_and_stops(site):
    airflow_port, mlflow_port = free_port(), free_port()
    ports = ("--airflow-port", airflow_port, "--mlflow-port", mlflow_port)
    up = subprocess.Popen(
        ["dertrust", "up", *ports],
        cwd=site.project.root,
        env=site.environment,
        stdout=subprocess.PIPE,
        text=True,
    )
    try:
        assert any("The schedules are on" in line for line in up.stdout)
        family = psutil.Process(up.pid).children(recursive=True)
        pids = {member.pid for member in family}
        listening = [c for c in psutil.net_connections() if c.pid in pids and c.status == "LISTEN"]
        assert {tuple(c.laddr) for c in listening} == {
            ("127.0.0.1", int(port)) for port in (airflow_port, mlflow_port)
        }
        registry = f"http://127.0.0.1:{mlflow_port}/api/2.0/mlflow/registered-models/get"
        assert requests.get(registry, {"name": "dertrust"}).ok
        assert site.call("dertrust", "run", check=False).returncode == 2
        running = site.ask_airflow("SELECT dag_id FROM dag WHERE NOT is_paused")
        assert {dag for (dag,) in running} >= {TRAINING_DAG, SCORING_DAG, CORRECTIONS_DAG}

        logs = logs_of_the_first_night(site, f"http://127.0.0.1:{airflow_port}")
        assert any(event.startswith("Night of ") and "Files read" in event for event in logs)

        (site.project.corrections / "new.json").write_text("{}")
        environment = airflow_environment(site.project)
        site.call("airflow", "dags", "trigger", CORRECTIONS_DAG, environment=environment)
        triggered = "SELECT dag_id FROM dag_run WHERE run_type = 'asset_triggered'"
        assert eventually(lambda: site.ask_airflow(triggered)) == [(TRAINING_DAG,)]

        family = psutil.Process(up.pid).children(recursive=True)
        up.send_signal(signal.SIGTERM)
        assert up.wait() == 0
        assert not [m for m in family if m.is_running() and m.status() != psutil.STATUS_ZOMBIE]
    finally:
        stop(up)
        (site.project.corrections / "new.json").unlink(missing_ok=True)
        site.call("git", "checkout", "corrections.dvc")
