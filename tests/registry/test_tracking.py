import json

import mlflow
import pytest

from dertrust.learning.result import TrainingResult
from dertrust.platform.stages.tracking import log_result, tracked_run


@pytest.fixture(autouse=True)
def params(project):
    (project.root / "params.yaml").write_text("profile: quick")


def names(experiment, chosen=""):
    runs = mlflow.search_runs(None, chosen, experiment_names=[experiment], output_format="list")
    return sorted(run.info.run_name for run in runs)


def test_only_a_run_that_ends_well_supersedes_those_of_its_name():
    for experiment in ("training", "registration"):
        for name in ("reader", "trust", "reader", "reader"):
            with tracked_run(experiment, name):
                pass
    with pytest.raises(ZeroDivisionError), tracked_run("training", "trust"):
        raise ZeroDivisionError
    assert names("training") == [*["(superseded) reader"] * 2, "reader", "trust", "trust"]
    assert names("training", "tags.superseded IS NULL") == ["reader", "trust", "trust"]
    assert names("registration") == ["reader", "reader", "reader", "trust"]


def test_a_training_is_described_and_its_curves_have_their_true_steps(tmp_path):
    result = TrainingResult({"loss": {100: 0.5, 200: 0.25}, "validation_loss": {0: 1.0}}, {})
    with tracked_run("training", "reader", description="A test.", device="cuda (T4)") as run:
        log_result(result, tmp_path)
    history = mlflow.MlflowClient().get_metric_history(run.info.run_id, "loss")
    assert {point.step: point.value for point in history} == result.curves["loss"]
    assert [p["step"] for p in json.loads((tmp_path / "curves.json").read_text())] == [0, 100, 200]
    assert json.loads((tmp_path / "origin.json").read_text())["device"] == "cuda (T4)"
    assert run.data.tags["mlflow.note.content"] == "A test."
    assert "trust network" in mlflow.get_experiment_by_name("training").tags["mlflow.note.content"]
