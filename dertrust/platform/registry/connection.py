"""Points MLflow at a project's tracking store."""

import logging
import os

import mlflow

from dertrust.platform.project.layout import Project

# Without it, MLflow's interface opens an experiment on its traces and hides its runs.
_KIND = {"mlflow.experimentKind": "custom_model_development"}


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
    mlflow.set_experiment(name)
