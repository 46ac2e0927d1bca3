import stat

import pytest
from cryptography.fernet import Fernet
from dotenv import dotenv_values

from .compose_file import configure, services


def test_every_secret_is_new_and_private(tmp_path):
    secrets = []
    for env_file in (tmp_path / "first.env", tmp_path / "second.env"):
        configure(tmp_path / "project", env_file).check_returncode()
        assert stat.S_IMODE(env_file.stat().st_mode) == 0o600
        values = dotenv_values(env_file)
        Fernet(values["AIRFLOW_FERNET_KEY"])
        secrets += [v for k, v in values.items() if not k.startswith(("DERTRUST", "COMPOSE"))]
    assert len(set(secrets)) == len(secrets)
    assert min(map(len, secrets)) >= 44


def test_existing_secrets_are_never_replaced(tmp_path, save):
    env_file = save(".env", "POSTGRES_PASSWORD=in-use\n")
    done = configure(tmp_path / "project", env_file)
    assert done.returncode == 1
    assert "already exists" in done.stderr
    assert env_file.read_text() == "POSTGRES_PASSWORD=in-use\n"


def test_the_folder_reaches_compose_as_it_was_typed(tmp_path):
    project = tmp_path.resolve() / "wind & solar #2 $HOME é"
    configure(project, tmp_path / ".env").check_returncode()
    started = services(tmp_path / ".env")
    assert started["cpu-worker"]["volumes"][0]["source"] == str(project)
    assert started["airflow-setup"]["build"]["args"]["UID"] == str(project.stat().st_uid)


@pytest.mark.parametrize(("name", "cause"), [("file", "File exists"), ("o'clock", "apostrophe")])
def test_an_unusable_folder_is_refused_and_nothing_is_written(tmp_path, save, name, cause):
    save("file", "")
    done = configure(tmp_path / name, tmp_path / ".env")
    assert done.returncode == 1
    assert cause in done.stderr
    assert "Traceback" not in done.stderr
    assert not (tmp_path / ".env").exists()
