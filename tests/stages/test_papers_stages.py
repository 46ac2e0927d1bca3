"""The three stages of the papers, at their smallest, against a real MLflow store."""

import json
import os
import shutil

import mlflow
import pandas as pd
import pytest
import torch
import yaml
from mlflow.exceptions import MlflowException

from dertrust.bundle import open_bundle, write_bundle
from dertrust.core.metrics import METRIC_NAMES
from dertrust.learning.device import Accelerator
from dertrust.papers.extractors import Entry
from dertrust.platform.stages import generate_documents, generate_units
from dertrust.platform.stages.papers import answer, compare, train
from dertrust.platform.stages.workspace import MODELS

SIZES = {"paper": 10, "large": 0, "daily": 4, "varied": 4}
FEWER = {"paper": 2, "large": 0, "daily": 0, "varied": 0}
ABSENT = {"model": "nobody/nothing", "download": False}
PROFILE = {
    "units": {"seed": 0, "paper": {"train": 20, "test": 10}, "fleet": {"train": 1, "test": 1}},
    "documents": {"seed": 0, "train": 1, "calibration": 1, "test": 60},
    "papers_train": {
        "regressors": [
            {"case": "solar-json", "logs": 10, "shortcuts": {}},
            {"case": "solar-json", "logs": 10, "variant": "text-head", "suffix": "plain"},
        ],
        "fine_tunes": [{"case": "solar-json", "logs": 10, "base": ABSENT}],
    },
    "papers_logs": SIZES,
    "papers_answer": {"language_models": [ABSENT], "written_logs": FEWER},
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
    if "(not run) regressor-2026" in runs.index:
        pytest.skip("the GPT-2 tokenizer cannot be downloaded")
    return mlflow.pyfunc.load_model(runs.loc["regressor-2026 solar-json", "params.model_uri"])


def test_every_extractor_logs_the_same_names(runs):
    measured = runs[runs["tags.test_logs"] == "all"]
    assert {"dertrust-auto", "dertrust-slm", "class-mean", "regex"} <= set(
        measured["params.extractor"]
    )
    names = ["mae", "r2", "mae_low", "mse_reputation", "normal/mae", "daily/invalid_rate"]
    names += ["parameters", "disk_mb", "peak_memory_mb", "logs_per_second", "classifier_accuracy"]
    for run_id in measured["run_id"]:
        metrics = mlflow.get_run(run_id).data.metrics
        assert set(names) <= set(metrics)
        assert len(metrics) < 55
    table = mlflow.artifacts.load_dict(f"{measured['artifact_uri'].iloc[0]}/figures.json")
    assert "daily/normal/r2_stability" in dict(table["data"])
    assert set(runs["tags.device"]) == {Accelerator.best().name, "cpu"}
    assert runs.loc["dertrust-auto wind-scada", "metrics.mae"] == pytest.approx(0)


def test_an_unreachable_model_is_reported_as_not_run(runs, project):
    for name in ("(not run) nothing", "(not run) nothing-lora"):
        assert "`download` is off" in runs.loc[name, "tags.reason"]
    metrics = json.loads((project / "workspace/results/papers/metrics.json").read_text())
    assert metrics["not_run"]["nothing"]


def test_a_model_that_saw_fewer_logs_says_so(runs, regressor):
    run = runs.loc["(2 of 10 logs) regressor-text-head-plain solar-json"]
    assert "paper 2 of 10, daily 0 of 4" in run["tags.mlflow.note.content"]


def test_a_gpu_out_of_memory_holds_no_other_model_back(project, tmp_path, monkeypatch):
    def too_large(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")

    shutil.copy(project / "params.yaml", tmp_path)
    shutil.copytree(project / "workspace/data", tmp_path / "workspace/data")
    monkeypatch.setattr(train, "train_regressor", too_large)
    monkeypatch.setattr(answer, "model_folder", too_large)
    train.run()
    answer.run()
    reasons = {folder.name: Entry.load(folder).not_run for folder in answer.ANSWERED.iterdir()}
    assert "GPU ran out of memory" in reasons["regressor-2026-solar-json"]
    assert "GPU ran out of memory" in reasons["nothing"]
    assert "`download` is off" in reasons["nothing-lora-solar-json"]


def test_a_regressor_is_an_mlflow_model_that_refuses_a_long_log(regressor, project):
    metrics = regressor.predict(pd.DataFrame({"text": ["EG: 3000"]}))
    assert tuple(metrics.columns) == METRIC_NAMES
    with pytest.raises(MlflowException, match="600 tokens"):
        regressor.predict(pd.DataFrame({"text": [" a" * 600]}))
    assert not list(project.rglob("*.pkl"))
