import os
from pathlib import Path

import numpy as np
import pytest

import dertrust  # noqa: F401  (switches off usage reports before any test imports a library)
from dertrust.bundle import open_bundle
from dertrust.pipeline.score import score_inputs
from dertrust.pipeline.scorer import all_rows, open_scorer


@pytest.fixture(autouse=True)
def outside_any_project(tmp_path, monkeypatch):
    """After `make run` the checkout is a project, whose champion and store no test may touch."""
    monkeypatch.chdir(tmp_path)
    for name in [*os.environ]:
        if name.startswith("DERTRUST_") or name == "MLFLOW_TRACKING_URI":
            monkeypatch.delenv(name)


@pytest.fixture
def rng():
    return np.random.default_rng(7)


@pytest.fixture(scope="session")
def shared():
    """Public and evaluation data, which is kept beside the project."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no shared data folder beside the project")
    return folder


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a new file, with line ends as given, and returns its path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def score_paths():
    """The rows and the refusals of `dertrust score`, with the shipped model."""

    def score(*paths, fleet=None, reader="auto", out=None):
        return all_rows(score_inputs(paths, open_scorer(open_bundle(), fleet, reader), out))

    return score
