"""The production topology at work: real servers, started as docker/compose.yaml says.

The GPU worker is the one for another host. It has no GPU here, so it trains on the CPU.
"""

import json
import os
import shutil
import socket
import time
import uuid
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import jwt
import polars as pl
import psutil
import pytest
import yaml
from polars.testing import assert_frame_equal

from dertrust.bundle import open_bundle
from dertrust.fleet.file import load_fleet
from dertrust.pipeline.nightly.plan import plan_night
from dertrust.pipeline.nightly.shards import score_shard
from dertrust.pipeline.nightly.summary import summarise
from dertrust.pipeline.nightly.wording import headline, summary_text
from dertrust.pipeline.storing.telemetry import origin_of
from dertrust.platform.project.airflow_runs import interrupt_on_termination
from dertrust.platform.project.layout import CORRECTIONS_DAG, SCORING_DAG, TRAINING_DAG, Project
from dertrust.platform.project.sample import write_sample
from dertrust.store import Store

from .airflow_api import Airflow, direct_session
from .compose_file import ROOT, configure, services
from .processes import LOOPBACK, PATIENCE_SECONDS, Topology, tail

# The schedules must be on for a correction to start a training. None of them is due at this time.
MUCH_LATER = datetime.now(UTC) + timedelta(days=3, hours=12)
SETTINGS = {
    "DERTRUST_SCHEDULE": f"{MUCH_LATER:%H:%M}",
    "CPU_WORKER_SLOTS": "1",
    "DERTRUST_RETRY_SECONDS": "0",
    "DERTRUST_FLEET": "workspace/drop/fleet.yaml",
}
PORTS = ("POSTGRES_PORT", "REDIS_PORT", "MLFLOW_PORT", "AIRFLOW_PORT")
STAGES = (
    "generate_units",
    "generate_documents",
    "expand_corrections",
    "train_trust",
    "evaluate",
    "register",
)
DAGS = {CORRECTIONS_DAG, SCORING_DAG, TRAINING_DAG}
GPU_WORKER = "remote-gpu-worker"
CHAMPION = "registered-models/alias?name=dertrust&alias=champion"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return Project(tmp_path_factory.mktemp("volume").resolve())


@pytest.fixture(scope="module")
def topology(project, tmp_path_factory):
    """Everything but the GPU worker, from an empty folder."""
    folder = tmp_path_factory.mktemp("hosts")
    configure(project.root, folder / ".env", "--gpu").check_returncode()
    os.chown(project.root, os.getuid(), -1)  # These processes cannot take the image's user.
    definitions = services(folder / ".env", "--profile", "*", **SETTINGS, **free_ports())
    definitions[GPU_WORKER]["environment"]["DERTRUST_DEVICE"] = "cpu"
    interrupt_on_termination()
    with Topology(definitions, folder) as running:
        running.up("postgres", "redis", "mlflow", "airflow-setup")
        running.wait_for(running["airflow-setup"].has_finished, "the project")
        shorten_training(project)
        running.up("api-server", "dag-processor", "scheduler", "mlflow-setup", "cpu-worker")
        yield running


@pytest.fixture(scope="module")
def airflow(topology):
    settings = topology["airflow-setup"].environment
    api = Airflow(settings["AIRFLOW__API__BASE_URL"], settings["AIRFLOW_ADMIN_PASSWORD"])
    topology.wait_for(lambda: api.dags() >= DAGS, "the DAGs")
    return api


@pytest.fixture(scope="module")
def training(topology, airflow, project):
    """A training that a correction began. The GPU worker joins late, so the other made its data."""
    released = ROOT / "tests/project/released/corrections"
    shutil.copytree(released, project.corrections, dirs_exist_ok=True)
    airflow.trigger(CORRECTIONS_DAG)  # In place of waiting up to ten minutes.
    [run] = topology.wait_for(lambda: airflow.runs(TRAINING_DAG), "a training", pause=1)
    topology.wait_for(
        lambda: airflow.tasks(run)["train_trust"]["state"], "the training data", pause=1
    )
    topology.up(GPU_WORKER)
    return finished(topology, airflow, run)


def test_training_waits_for_the_gpu_worker_and_reaches_the_registry(topology, project, training):
    assert training["generate_units"]["hostname"] == "cpu-worker"
    assert training["train_trust"]["queue"] == "gpu"
    assert training["train_trust"]["hostname"] == "gpu-worker"

    trained = open_bundle(project.workspace / "models" / "bundle")
    challenger = ask_mlflow(topology, CHAMPION.replace("champion", "challenger"), as_worker=True)
    assert tags_of(challenger)["bundle"] == trained.version != open_bundle().version
    # The gate loaded it back from the server, and so its files had arrived there.
    decision = json.loads((project.workspace / "results" / "decision.json").read_bytes())
    assert not [reason for reason in decision["reasons"] if "served" in reason]
    assert list(topology["mlflow"].mounts["/artifacts"].rglob("network.onnx"))


@pytest.mark.usefixtures("training")
def test_a_correction_starts_one_training_which_versions_and_expands_it(airflow, project):
    assert [run["run_type"] for run in airflow.runs(TRAINING_DAG).values()] == ["asset_triggered"]
    [tracked] = yaml.safe_load((project.root / "corrections.dvc").read_bytes())["outs"]
    assert tracked["nfiles"] == 1
    documents = pl.read_parquet(project.workspace / "data/corrections/train.parquet")
    assert documents["text"].str.contains("Anlage Süd").any()


def test_every_dag_and_task_has_a_description(airflow):
    assert [
        name for dag in DAGS for name, text in airflow.descriptions(dag).items() if not text
    ] == []


def test_a_queued_tasks_token_is_accepted_until_the_task_is_sent_again(topology):
    settings = topology["scheduler"].environment
    check = int(settings["AIRFLOW__SCHEDULER__TASK_QUEUED_TIMEOUT_CHECK_INTERVAL"])
    key = jwt.Key.load(settings["AIRFLOW__API_AUTH__JWT_SECRET"], "HS512")

    def start_unknown_task(expired_for):
        task, end = str(uuid.uuid4()), int(time.time()) - expired_for
        claims = {"sub": task, "scope": "workload", "aud": "urn:airflow.apache.org:task"}
        claims |= {"iat": end - 600, "nbf": end - 600, "exp": end}
        token = jwt.encode(claims, key, "HS512")
        worker = {"state": "running", "hostname": "gpu-worker", "unixname": "dertrust", "pid": 1}
        with direct_session() as session:
            return session.patch(
                f"{settings['AIRFLOW__CORE__EXECUTION_API_SERVER_URL']}task-instances/{task}/run",
                json=worker | {"start_date": datetime.now(UTC).isoformat()},
                headers={"Authorization": f"Bearer {token}"},
                timeout=PATIENCE_SECONDS,
            )

    assert start_unknown_task(expired_for=2 * check).status_code == 404
    assert start_unknown_task(expired_for=600).status_code == 403


@pytest.mark.usefixtures("training")
def test_the_pruner_deletes_old_runs_and_keeps_the_others(topology, airflow):
    def ask(database, query):
        return topology["postgres"].execute("psql", database, "-tAc", query, check=True).stdout

    old = "now() - interval '91 days'"
    ask("airflow", f"UPDATE dag_run SET start_date = {old} WHERE run_id = 'test'")
    ask("celery", f"UPDATE celery_taskmeta SET date_done = {old} WHERE id = 1")
    assert any(run.endswith("/test") for run in airflow.runs(CORRECTIONS_DAG))
    topology.up("pruner")
    topology.wait_for(
        lambda: topology["pruner"].is_healthy() or "Pruning failed" in tail(topology["pruner"].log),
        "the pruning",
    )
    assert topology["pruner"].is_healthy(), tail(topology["pruner"].log)
    assert not any(run.endswith("/test") for run in airflow.runs(CORRECTIONS_DAG))
    assert len(airflow.runs(TRAINING_DAG)) == 1
    assert int(ask("celery", "SELECT min(id) FROM celery_taskmeta")) > 1


@pytest.mark.usefixtures("training")
def test_every_service_is_healthy_and_listens_on_loopback_only(topology):
    addresses = set()
    for name, service in topology.started().items():
        if not service.has_finished():
            topology.wait_for(service.is_healthy, f"the health of {name}")
            pids = {member.pid for member in service.family()}
            addresses |= {
                connection.laddr
                for connection in psutil.net_connections()
                if connection.pid in pids and connection.status == psutil.CONN_LISTEN
            }
    assert [address.ip for address in addresses] == [LOOPBACK] * len(PORTS)


def test_mlflow_answers_only_with_a_password(topology):
    search = "experiments/search?max_results=1"
    assert ask_mlflow(topology, search).status_code == 401
    assert ask_mlflow(topology, search, auth=("admin", "mistyped")).status_code == 401
    # In containers the workers call it by this name.
    named = ask_mlflow(topology, search, as_worker=True, headers={"Host": "mlflow:5000"})
    assert named.status_code == 200
    account = ask_mlflow(topology, "users/get?username=worker", as_worker=True)
    assert account.json()["user"]["is_admin"] is False


def test_airflow_and_redis_answer_only_with_a_password(topology):
    url = topology["api-server"].environment["AIRFLOW__API__BASE_URL"]
    with direct_session() as session:
        assert session.get(f"{url}/api/v2/dags", timeout=PATIENCE_SECONDS).status_code == 401
    [port] = topology["redis"].definition["ports"]
    ping = topology["cpu-worker"].execute("redis-cli", "-p", port["published"], "ping")
    assert "NOAUTH" in ping.stdout + ping.stderr


def test_the_workers_role_opens_only_celerys_database(topology):
    worker = topology["cpu-worker"]
    backend = worker.environment["AIRFLOW__CELERY__RESULT_BACKEND"]
    server = backend.replace("db+postgresql+psycopg", "postgresql").removesuffix("/celery")
    opened = [
        database
        for database in ("airflow", "celery", "mlflow")
        if worker.execute("psql", f"{server}/{database}", "--command", "SELECT").returncode == 0
    ]
    assert opened == ["celery"]


@pytest.mark.usefixtures("training")
def test_a_second_start_leaves_the_accounts_and_the_project_alone(topology, project):
    stages = (project.root / "dvc.yaml").read_bytes()
    topology.up("mlflow-setup", "airflow-setup")
    for name in ("mlflow-setup", "airflow-setup"):
        topology.wait_for(topology[name].has_finished, name)
    assert (project.root / "dvc.yaml").read_bytes() == stages
    assert ask_mlflow(topology, CHAMPION, as_worker=True).ok


@pytest.mark.usefixtures("training")
def test_both_workers_score_and_a_killed_one_loses_and_doubles_nothing(
    topology, airflow, project, tmp_path
):
    fleet = write_sample(project.default_drop, datetime.now(UTC).date())
    shutil.rmtree(project.bundle_cache)  # So that the champion must come from the registry.
    store = Store(project.store, create=True)

    def running_shards():
        tasks = airflow.tasks(run)
        assert not airflow.has_ended(run), failures(airflow, run)
        return {
            task["hostname"]: name
            for name, task in tasks.items()
            # Shard 0 has the logs and tables, and each of the others a telemetry source.
            if task["task_id"] == "score" and task["state"] == "running" and task["map_index"] > 0
        }

    # With each source's lock held, its shard stalls, so that one can be killed while it runs.
    with ExitStack() as held:
        for source in load_fleet(fleet).sources:
            held.enter_context(store.folder.lock(origin_of(source.name)))
        run = airflow.trigger(SCORING_DAG)
        topology.wait_for(lambda: len(running_shards()) == 2, "a shard on each worker", pause=1)
        shards = running_shards()
        topology[GPU_WORKER].kill()
    skip_the_wait_for_a_heartbeat(topology, "gpu-worker")
    tasks = finished(topology, airflow, run)

    assert set(shards) == {"cpu-worker", "gpu-worker"}
    interrupted = tasks[shards["gpu-worker"]]
    assert interrupted["try_number"] > 1
    assert interrupted["hostname"] == "cpu-worker"

    champion = tags_of(ask_mlflow(topology, CHAMPION, as_worker=True))["bundle"]
    night = plan_night(
        project.drop, str(tmp_path / "store"), open_bundle(project.bundle_cache / champion), fleet
    )
    for shard in range(night.shards):
        score_shard(night, shard)
    summarise(night)
    rows, undisturbed = (each.rows().sort("key") for each in (store, Store(night.store)))
    when = ("run", "generation", "arrived", "received")
    assert_frame_equal(rows.drop(when), undisturbed.drop(when))
    assert set(rows["model"]) == {champion}
    assert not rows.select("der_id", "period_start").is_duplicated().any()
    assert store.summary()["records"] == rows.height

    assert airflow.runs(SCORING_DAG)[run]["note"] == headline(store.summary())
    logged = [record["event"] for record in airflow.records(run, tasks["summarise"])]
    assert logged.index(summary_text(store.summary())) < min(
        logged.index("::group::Post Execute"), 25
    )


def free_ports():
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in PORTS]
        return {name: str(s.getsockname()[1]) for name, s in zip(PORTS, sockets, strict=True)}


def shorten_training(project):
    """Keep the trust network's way to the registry, on little data. The reader stays as shipped."""
    stages = yaml.safe_load((project.root / "dvc.yaml").read_bytes())["stages"]
    for name in STAGES:
        stages[name]["deps"] = [d for d in stages[name]["deps"] if "results/validation" not in d]
    kept = {"stages": {name: stages[name] for name in STAGES}}
    (project.root / "dvc.yaml").write_text(yaml.safe_dump(kept))

    dag = project.root / "dags/training.py"
    dag.write_text(dag.read_text().replace("0 12 * * SUN", f"0 12 * * {MUCH_LATER:%w}"))

    params = yaml.safe_load((project.root / "params.yaml").read_bytes())
    params["trust"]["steps"] = 20
    params["evaluation"]["documents_per_slice"] = 5
    params["corrections"]["documents"] = 5
    sizes = {"train": 200, "test": 50}
    params["quick"]["units"] |= {"paper": sizes, "fleet": sizes}
    params["quick"]["documents"] |= {"train": 10, "calibration": 10, "test": 20}
    (project.root / "params.yaml").write_text(yaml.safe_dump(params))

    shutil.copytree(open_bundle().reader_folder, project.workspace / "models" / "reader")
    results = project.workspace / "results" / "reader"
    results.mkdir(parents=True)
    for name in ("origin.json", "metrics.json"):
        (results / name).write_text("{}")


def skip_the_wait_for_a_heartbeat(topology, hostname):
    """Age the worker's last sign of life. A short timeout would fail live tasks on a busy host."""
    seconds = topology["scheduler"].environment[
        "AIRFLOW__SCHEDULER__TASK_INSTANCE_HEARTBEAT_TIMEOUT"
    ]
    update = (
        f"UPDATE task_instance SET last_heartbeat_at = last_heartbeat_at - interval '{seconds} s' "
        f"WHERE hostname = '{hostname}' AND state = 'running'"
    )
    topology["postgres"].execute("psql", "airflow", "--command", update, check=True)


def finished(topology, airflow, run):
    """The tasks of a run, all of which must succeed."""
    topology.wait_for(lambda: airflow.has_ended(run), f"the end of {run}", pause=1)
    tasks = airflow.tasks(run)
    assert {task["state"] for task in tasks.values()} == {"success"}, failures(airflow, run)
    return tasks


def failures(airflow, run):
    failed = [task for task in airflow.tasks(run).values() if task["state"] == "failed"]
    return "\n".join(f"{task['task_id']}: {airflow.log(run, task)[-3000:]}" for task in failed)


def ask_mlflow(topology, path, as_worker=False, **options):
    worker = topology["cpu-worker"].environment
    if as_worker:
        options["auth"] = (worker["MLFLOW_TRACKING_USERNAME"], worker["MLFLOW_TRACKING_PASSWORD"])
    url = f"{worker['MLFLOW_TRACKING_URI']}/api/2.0/mlflow/{path}"
    with direct_session() as session:
        return session.get(url, timeout=PATIENCE_SECONDS, **options)


def tags_of(answer):
    return {tag["key"]: tag["value"] for tag in answer.json()["model_version"]["tags"]}
