"""The package as users get it. `make test-wheel` runs these: they install from an index."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LOG = {"der_id": "PV-1", "EG": 120, "GAAG": 20, "PUG": 0, "MUG": 0, "FUG": 100, "FOH": 11}

pytestmark = pytest.mark.wheel


def run(*command, **options):
    return subprocess.check_output([str(part) for part in command], text=True, **options)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """A fresh environment with the wheel and no extras."""
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", folder, ROOT)
    venv.create(folder / "plain", with_pip=True)
    pins = ("--constraint", ROOT / "constraints.txt")
    run(folder / "plain/bin/pip", "install", "--quiet", *pins, *folder.glob("*.whl"))
    return folder / "plain"


def test_the_plain_install_scores_and_reports_with_no_torch(plain, tmp_path):
    installed = {p["name"] for p in json.loads(run(plain / "bin/pip", "list", "--format", "json"))}
    assert not installed & {"torch", "mlflow", "apache-airflow", "dvc", "great_expectations"}

    (tmp_path / "log.json").write_text(json.dumps(LOG))
    score = ("score", "log.json", "--reader", "slm", "--format", "jsonl", "--out", "store")
    row = json.loads(run(plain / "bin/dertrust", *score, cwd=tmp_path))
    assert (row["reader"], row["fug"], row["verdict"]) == ("slm", 100, "untrusted")
    run(plain / "bin/dertrust", "report", "store", "--html", "report.html", cwd=tmp_path)
    assert "PV-1" in (tmp_path / "report.html").read_text()


def test_the_plain_install_says_what_init_lacks(plain, tmp_path):
    done = subprocess.run(
        [plain / "bin/dertrust", "init", tmp_path], capture_output=True, text=True
    )
    assert done.returncode == 2
    assert "extra `pipeline`" in done.stderr


def test_the_wheel_makes_a_project_with_no_checkout(plain, tmp_path):
    # The wheel's package, on top of this environment's Airflow, DVC and MLflow.
    (package,) = plain.glob("lib/*/site-packages/dertrust")
    (tmp_path / "path").mkdir()
    (tmp_path / "path" / "dertrust").symlink_to(package)
    options = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(tmp_path / "path")}}
    run(sys.executable, "-m", "dertrust", "init", "site", **options)
    assert (tmp_path / "site" / "dertrust").resolve() == package.resolve()
    for name in (
        "dvc.yaml",
        "params.yaml",
        "dags/training.py",
        "dags/scoring.py",
        "mlflow/model.py",
    ):
        assert (tmp_path / "site" / name).read_bytes() == (ROOT / name).read_bytes()
