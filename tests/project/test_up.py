import json
import signal
import socket
import subprocess
import time

import psutil
import requests

from dertrust.platform.project.airflow_runs import stop
from dertrust.platform.project.environment import airflow_environment
from dertrust.platform.project.layout import CORRECTIONS_DAG, SCORING_DAG, TRAINING_DAG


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
