"""The compose file, checked without a container engine."""

import re
import shlex
import tomllib
from urllib.parse import urlsplit

import pytest
from dotenv import dotenv_values

from dertrust.platform.project.environment import training_queue
from dertrust.privacy import NO_USAGE_REPORTS

from .compose_file import DOCKER, ROOT, compose_config, configure, missing, services

WORKERS = ("cpu-worker", "gpu-worker", "remote-gpu-worker")


@pytest.fixture(scope="module")
def env_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compose")
    configure(folder / "project", folder / ".env").check_returncode()
    return folder / ".env"


@pytest.fixture(scope="module")
def secrets(env_file):
    found = dotenv_values(env_file)
    return {name: value for name, value in found.items() if re.search("PASSWORD|SECRET|KEY", name)}


@pytest.fixture(scope="module")
def every_service(env_file):
    return services(env_file, "--profile", "*")


@pytest.mark.parametrize(("profile", "added"), [("gpu", WORKERS[1]), ("remote", WORKERS[2])])
def test_each_profile_adds_its_worker(env_file, profile, added):
    with_profile = services(env_file, "--profile", profile)
    assert set(with_profile) - set(services(env_file)) == {added}
    [device] = with_profile[added]["deploy"]["resources"]["reservations"]["devices"]
    assert device["capabilities"] == ["gpu"]
    settings = with_profile["cpu-worker"]["environment"] | {"DERTRUST_DEVICE": "cuda"}
    assert with_profile[added]["environment"] == settings


@pytest.mark.parametrize(("queue", "trainer"), [("default", "cpu-worker"), ("gpu", "gpu-worker")])
def test_one_setting_chooses_who_trains(env_file, save, monkeypatch, queue, trainer):
    edited = save(".env", env_file.read_text().replace("QUEUE=default", f"QUEUE={queue}"))
    started = services(edited)
    setting = started["dag-processor"]["environment"]["DERTRUST_GPU_QUEUE"]
    monkeypatch.setenv("DERTRUST_GPU_QUEUE", setting)
    queues = {
        name: service["command"][service["command"].index("--queues") + 1].split(",")
        for name, service in started.items()
        if name in WORKERS
    }
    assert [name for name in queues if training_queue("gpu") in queues[name]] == [trainer]


def test_every_variable_of_the_dags_can_be_set(every_service):
    folders = ("dags", "dertrust/pipeline/nightly", "dertrust/platform/project", "dertrust/store")
    code = [file for folder in folders for file in (ROOT / folder).glob("*.py")]
    read = {name for file in code for name in re.findall(r'"(DERTRUST_\w+)"', file.read_text())}
    for name in ("dag-processor", *WORKERS):
        assert read - set(every_service[name]["environment"]) == set()


def test_no_secret_has_a_default(env_file, secrets, save):
    for name in secrets:
        without = save(".env", re.sub(rf"(?m)^{name}=.*", "", env_file.read_text()))
        done = compose_config(without)
        assert done.returncode != 0
        assert f"{name} is missing a value: run configure.py" in done.stderr


def test_workers_hold_only_their_own_secrets(every_service, secrets):
    for worker in WORKERS:
        held = {name for name, value in secrets.items() if value in str(every_service[worker])}
        assert held == {"REDIS_PASSWORD", "CELERY_DATABASE_PASSWORD", "MLFLOW_WORKER_PASSWORD"}


def test_ports_are_published_on_loopback_only(every_service):
    ports = [port for service in every_service.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 4


def test_the_remote_worker_can_find_every_server_that_it_names(every_service):
    remote = every_service["remote-gpu-worker"]
    urls = [value for value in remote["environment"].values() if value and "://" in value]
    named = {urlsplit(url).hostname for url in urls} - {"127.0.0.1"}
    assert sorted(remote["extra_hosts"]) == sorted(f"{name}=127.0.0.1" for name in named)
    assert named == {name for name, service in every_service.items() if "ports" in service}


def test_every_lasting_service_has_a_health_check(every_service):
    unchecked = {name for name, service in every_service.items() if "healthcheck" not in service}
    assert unchecked == {"airflow-setup", "mlflow-setup"}


def test_nothing_runs_as_root(every_service, env_file):
    assert instructions("USER") == [["dertrust"]]
    assert dotenv_values(env_file)["DERTRUST_UID"] != "0"
    for name, service in every_service.items():
        assert service.get("user") == (None if is_ours(service) else name)
        assert service["cap_drop"] == ["ALL"]


def test_usage_reports_are_off(every_service):
    for name, service in every_service.items():
        if is_ours(service) and name != "mlflow-setup":  # That one runs only curl.
            assert NO_USAGE_REPORTS.items() <= service["environment"].items(), name


def test_the_image_is_built_from_files_that_exist(every_service):
    build = every_service["airflow-setup"]["build"]
    assert ROOT.samefile(build["context"])
    assert (DOCKER / "Dockerfile").samefile(ROOT / build["dockerfile"])

    copies = [words[:-1] for words in instructions("COPY") if not words[0].startswith("--from")]
    copied = {source for sources in copies for source in sources}
    assert [source for source in copied if not (ROOT / source).exists()] == []
    admitted = re.findall(r"(?m)^!(.+)", (DOCKER / "Dockerfile.dockerignore").read_text())
    assert set(admitted) == copied

    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    package, wheel = settings["project"], settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert copied >= {package["readme"], *wheel["packages"], *wheel["force-include"]}
    assert ".[production]" in [word for words in instructions("RUN") for word in words]
    assert "production" in package["optional-dependencies"]


def test_only_a_gpu_worker_has_the_cuda_image(every_service):
    assert ["TORCH_INDEX="] in instructions("ARG")
    common = every_service["airflow-setup"]
    assert "TORCH_INDEX" in common["build"]["args"]
    others = {n for n, s in every_service.items() if is_ours(s) and s["image"] != common["image"]}
    assert others == set(WORKERS[1:])
    cuda = common["build"] | {"args": common["build"]["args"] | {"TORCH_INDEX": ""}}
    assert [every_service[name]["build"] for name in others] == [cuda, cuda]


def test_credentials_for_downloads_and_s3_reach_only_the_workers(env_file, save):
    given = {"HF_TOKEN": "a", "HF_ENDPOINT": "b", "AWS_SESSION_TOKEN": "c"}
    edited = save(".env", env_file.read_text() + "".join(f"{k}={v}\n" for k, v in given.items()))
    for name, service in services(edited, "--profile", "*").items():
        held = {key: value for key, value in service["environment"].items() if key in given}
        assert held == (given if name in WORKERS else {})


def test_every_mounted_path_exists(every_service):
    mounts = [mount for service in every_service.values() for mount in service.get("volumes", [])]
    bound = {mount["source"] for mount in mounts if mount["type"] == "bind"}
    assert bound
    assert [source for source in bound if not (DOCKER / source).exists()] == []


@pytest.mark.parametrize(
    ("ci", "outcome"), [("true", pytest.fail.Exception), ("", pytest.skip.Exception)]
)
def test_a_missing_program_is_skipped_only_outside_ci(monkeypatch, ci, outcome):
    monkeypatch.setenv("CI", ci)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception)) as raised:
        missing("redis-server")
    assert raised.type is outcome


def is_ours(service):
    return service["image"].startswith("dertrust:")


def instructions(keyword):
    """The arguments of each such instruction in the Dockerfile."""
    lines = (DOCKER / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith(f"{keyword} ")]
