import json
import shutil
from pathlib import Path

import mlflow
import numpy as np
import pytest
import yaml

from dertrust.bundle import open_bundle, write_bundle
from dertrust.platform.project.layout import Project
from dertrust.platform.registry.connection import use_experiment
from dertrust.platform.registry.gate import GateSettings, measure, sliced
from dertrust.platform.registry.promotion import EXPERIMENT, challenge, ensure_champion
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.logs import with_logs
from dertrust.synthetic.paper import paper_units

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="session")
def empty_registry(tmp_path_factory):
    """MLflow's tables, which take seconds to create, for each test to copy."""
    database = tmp_path_factory.mktemp("registry") / "mlflow.db"
    mlflow.MlflowClient(f"sqlite:///{database}").search_experiments()
    return database


@pytest.fixture
def project(tmp_path, empty_registry, monkeypatch):
    project = Project(tmp_path / "project")
    shutil.copytree(ROOT / "mlflow", project.root / "mlflow")
    shutil.copy(ROOT / "dvc.yaml", project.root)
    project.mlflow_home.mkdir(parents=True)
    shutil.copy(empty_registry, project.tracking_database)
    monkeypatch.chdir(project.root)
    return project


@pytest.fixture(scope="session")
def slices():
    rng = np.random.default_rng(5)
    paper = with_logs(paper_units(20, "wind", rng), "json", rng)
    return sliced({"paper": paper, "fleet": with_logs(fleet_units(40, rng), "json", rng)}, 20)


@pytest.fixture(scope="session")
def gate():
    return GateSettings.model_validate(yaml.safe_load((ROOT / "params.yaml").read_bytes())["gate"])


@pytest.fixture
def bundle_with(tmp_path):
    """The shipped bundle as another version: with another threshold, or only indented."""

    def make(theta, indent=None, **provenance):
        shipped, folder = open_bundle(), tmp_path / f"theta-{theta}-{indent}"
        bundle = write_bundle(folder, shipped.reader_folder, shipped.trust_folder, {})
        constants = bundle.trust_folder / "trust.json"
        constants.write_text(
            json.dumps(json.loads(constants.read_text()) | {"theta": theta}, indent=indent)
        )
        return write_bundle(folder, bundle.reader_folder, bundle.trust_folder, provenance)

    return make


@pytest.fixture
def put_forward(project, slices, gate):
    def submit(bundle, scores=None):
        champion = ensure_champion(project)
        use_experiment(project, EXPERIMENT)
        with mlflow.start_run():
            scores = measure(bundle, slices) if scores is None else scores
            return challenge(project, champion, bundle, scores, slices, gate)

    return submit
