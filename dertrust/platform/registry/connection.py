"""Points MLflow at a project's tracking store."""

import json
import logging
import os

import mlflow

from dertrust.platform.project.layout import Project

# Without it, MLflow's interface opens an experiment on its traces and hides its runs.
_KIND = {"mlflow.experimentKind": "custom_model_development"}
# The tag that the interface shows as the description of an experiment, a run or a logged model.
DESCRIPTION = "mlflow.note.content"

_EXPERIMENTS = {
    "training": "The reader and the trust network as they learned, and their bundle's figures on "
    "each slice of the test data.",
    "registration": "The gate's decisions, a run for each, named after the bundle. Metrics under "
    "`versus/` are the champion's, on the same test data.",
    "fleet": "The store's history, replayed with losses of known size put in and annotations as "
    "labels. A run `fit` chooses settings on the earlier months. A run `backtest` judges them "
    "against the champion's on the later ones, and its description is the decision. `noticed_10` "
    "is the share of 10% losses raised within two weeks, and `delay_10` the median days taken. "
    "`smallest_losses.json` has, for each DER, the least loss that would be noticed.",
    "extraction": "The papers' models, language models and our reader on the same logs: a run for "
    "each extractor and case. A name says if its run is superseded, was not run, or saw fewer "
    "logs. `mae` is the mean absolute error of the five metrics.",
    "papers": "The trainings of the papers' models, and the run `comparison` with the figures of "
    "all extractors. None of these models gives verdicts.",
    "trust-study": "The papers' trust models beside ours, under noise and single faults. The run "
    "`figures` has the curves against σ.",
}
_HEADLINES = {
    "extraction": ("mae", "r2", "invalid_rate", "logs", "varied/mae"),
    "papers": ("validation_loss", "logs_seen", "cpu_seconds"),
    "trust-study": ("accuracy_clean", "accuracy_noisiest", "single_faults_caught"),
}


def connect(project: Project) -> None:
    if project.tracks_locally:
        project.mlflow_home.mkdir(parents=True, exist_ok=True)
    # MLflow's default keeps a caller waiting for four minutes on a server that is down.
    os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "3")
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    logging.getLogger("mlflow").setLevel(logging.WARNING)
    chosen_by_user = "MLFLOW_TRACKING_URI" in os.environ
    mlflow.set_tracking_uri(project.tracking_uri)
    if not chosen_by_user:
        # MLflow has just set it, and the next project in this process would take it for its own.
        os.environ.pop("MLFLOW_TRACKING_URI", None)


def use_experiment(project: Project, name: str) -> None:
    """Make `name` the active experiment, creating it at first use."""
    connect(project)
    if mlflow.get_experiment_by_name(name) is None:
        # A server chooses the place of its artifacts itself.
        local = (project.mlflow_home / "artifacts" / name).as_uri()
        try:
            mlflow.create_experiment(name, local if project.tracks_locally else None, _KIND)
        except mlflow.MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # by a stage running beside this one
                raise
    experiment = mlflow.set_experiment(name)
    if name in _EXPERIMENTS and DESCRIPTION not in experiment.tags:
        _describe_experiment(name, experiment.experiment_id)


def _describe_experiment(name: str, experiment_id: str) -> None:
    """The interface starts with no metric as a column, so the description links to a saved view."""
    description = _EXPERIMENTS[name]
    if name in _HEADLINES:
        columns = [f"metrics.`{metric}`" for metric in _HEADLINES[name]]
        view = {"selectedColumns": columns, "searchFilter": "tags.superseded IS NULL"}
        mlflow.set_experiment_tag("mlflow.sharedViewState.headlines", json.dumps(view))
        link = f"#/experiments/{experiment_id}/runs?viewStateShareKey=headlines"
        description = f"[Show the headline figures]({link}). {description}"
    mlflow.set_experiment_tag(DESCRIPTION, description)


def describe_model(name: str, description: str) -> None:
    """Describe a registered model, unless someone has already."""
    client = mlflow.MlflowClient()
    if not client.get_registered_model(name).description:
        client.update_registered_model(name, description)
