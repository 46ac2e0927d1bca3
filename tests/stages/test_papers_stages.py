"""The three stages of the papers, at their smallest, against a real MLflow store."""

import json
import os

import mlflow
import pandas as pd
import pytest
import yaml
from mlflow.exceptions import MlflowException

from dertrust.bundle import open_bundle, write_bundle
from dertrust.core.metrics import METRIC_NAMES
from dertrust.platform.stages import generate_documents, generate_units
from dertrust.platform.stages.papers import answer, compare, train
from dertrust.platform.stages.workspace import MODELS

SIZES = {"paper": 10, "large": 0, "daily": 4, "varied": 4}
ABSENT = {"model": "nobody/nothing", "download": False}
PROFILE = {
    "units": {"seed": 0, "paper": {"train": 20, "test": 10}, "fleet": {"train": 1, "test": 1}},
    "documents": {"seed": 0, "train": 1, "calibration": 1, "test": 60},
    "papers_train": {
        "regressors": [{"case": "solar-json", "logs": 10, "shortcuts": {}}],
        "fine_tunes": [{"case": "solar-json", "logs": 10, "base": ABSENT}],
    },
    "papers_logs": SIZES,
    "papers_answer": {"language_models": [ABSENT], "written_logs": SIZES},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("project")
    (root / "mlflow").mkdir()
    for marker in ("dvc.yaml", "mlflow/model.py"):
        (root / marker).touch()
    (root / "params.yaml").write_text(yaml.safe_dump({"profile": "quick", "quick": PROFILE}))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(root)
        # MLflow keeps its tracking address and experiment in the environment.
        kept = {k: v for k, v in os.environ.items() if k != "MLFLOW_TRACKING_URI"}
        patch.setattr(os, "environ", kept)
        shipped = open_bundle()
        write_bundle(MODELS / "bundle", shipped.reader_folder, shipped.trust_folder, {})
        for stage in (generate_units, generate_documents, train, answer):
            stage.run()
        compare.run()
        yield root
        mlflow.set_tracking_uri(None)


@pytest.fixture(scope="module")
def runs(project):
    return mlflow.search_runs(experiment_names=["extraction"]).set_index("tags.mlflow.runName")


@pytest.fixture(scope="module")
def regressor(runs):
    if "regressor-2026 (not run)" in runs.index:
        pytest.skip("the GPT-2 tokenizer cannot be downloaded")
    return mlflow.pyfunc.load_model(runs.loc["regressor-2026 solar-json", "params.model_uri"])


def test_every_extractor_logs_the_same_names(runs):
    measured = runs[runs["tags.status"] == "measured"]
    assert {"dertrust-auto", "dertrust-slm", "class-mean", "regex"} <= set(
        measured["params.extractor"]
    )
    names = ["mae", "r2", "mae_low", "mse_reputation", "normal/mae", "daily/invalid_rate"]
    names += ["parameters", "disk_mb", "peak_memory_mb", "logs_per_second", "classifier_accuracy"]
    for run_id in measured["run_id"]:
        assert set(names) <= set(mlflow.get_run(run_id).data.metrics)
    assert runs.loc["dertrust-auto wind-scada", "metrics.mae"] == pytest.approx(0)


def test_an_unreachable_model_is_reported_as_not_run(runs, project):
    for name in ("nothing (not run)", "nothing-lora (not run)"):
        assert "`download` is off" in runs.loc[name, "tags.reason"]
    metrics = json.loads((project / "workspace/results/papers/metrics.json").read_text())
    assert metrics["not_run"]["nothing"]


def test_a_regressor_is_an_mlflow_model_that_refuses_a_long_log(regressor, project):
    metrics = regressor.predict(pd.DataFrame({"text": ["EG: 3000"]}))
    assert tuple(metrics.columns) == METRIC_NAMES
    with pytest.raises(MlflowException, match="600 tokens"):
        regressor.predict(pd.DataFrame({"text": [" a" * 600]}))
    assert not list(project.rglob("*.pkl"))
