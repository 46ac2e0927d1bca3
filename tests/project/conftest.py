"""One real project, made by `dertrust init` and trained once with tiny settings."""

import os
import sqlite3
import subprocess
from contextlib import closing

import pytest
import yaml

from dertrust.platform.project.environment import airflow_environment
from dertrust.platform.project.scaffold import create_project

# The studies have tests of their own, and take most of a run's time.
STUDIES = ("trust_study", "papers")
AUTHOR = ("-c", "user.name=test", "-c", "user.email=test@example.com")


class Site:
    """A project, driven as its user would drive it."""

    def __init__(self, project):
        self.project = project
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("DERTRUST_", "AIRFLOW", "MLFLOW_TRACKING"))
        } | {"PATH": airflow_environment(project)["PATH"]}

    def call(self, *command, check=True, cwd=None, environment=None):
        done = subprocess.run(
            command,
            cwd=cwd or self.project.root,
            env=environment or self.environment,
            capture_output=True,
            text=True,
        )
        assert not check or done.returncode == 0, done.stdout + done.stderr
        return done

    def commit(self):
        self.call("git", "add", "--all")
        self.call("git", *AUTHOR, "commit", "--quiet", "--allow-empty", "--message", "Record")

    def edit(self, name, change):
        path = self.project.root / name
        content = yaml.safe_load(path.read_bytes())
        change(content)
        path.write_text(yaml.safe_dump(content, sort_keys=False))

    def ask_airflow(self, query):
        with closing(
            sqlite3.connect(self.project.airflow_home / "airflow.db", timeout=30)
        ) as database:
            return database.execute(query).fetchall()


def shrink(params):
    quick = params["quick"]
    quick["units"].update(paper={"train": 600, "test": 20}, fleet={"train": 800, "test": 100})
    quick["documents"].update(train=100, calibration=100, test=100)
    quick["reader"]["unit_logs"] = 10
    quick["reader"]["fit"].update(steps=2)
    params["trust"]["steps"] = 200
    params["fleet"]["trials"] = 3
    params["corrections"]["documents"] = 20


def drop_studies(pipeline):
    pipeline["stages"] = {n: s for n, s in pipeline["stages"].items() if not n.startswith(STUDIES)}
    del pipeline["plots"]


@pytest.fixture(scope="session")
def trained_site(tmp_path_factory):
    site = Site(create_project(tmp_path_factory.mktemp("site") / "micro grid"))
    site.edit("params.yaml", shrink)
    site.edit("dvc.yaml", drop_studies)
    site.commit()
    site.first_run = site.call("dertrust", "run")
    site.changed_by_run = site.call("git", "status", "--porcelain").stdout.split("\n")[:-1]
    site.commit()
    return site


@pytest.fixture
def site(trained_site):
    yield trained_site
    trained_site.call("git", "checkout", "params.yaml")
