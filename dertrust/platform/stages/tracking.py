"""The one way in which a stage opens an MLflow run."""

import hashlib
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Metric

from dertrust.learning.result import Curves, TrainingResult
from dertrust.platform.project.layout import Project
from dertrust.platform.registry.connection import DESCRIPTION, use_experiment
from dertrust.platform.stages.workspace import profile, write_json
from dertrust.settings import Settings

# In these, every run is a record of its own time, which no later one takes the place of.
_HISTORIES = ("registration", "fleet")


@contextmanager
def tracked_run(
    experiment: str,
    name: str,
    params: Settings | Mapping[str, Any] | None = None,
    data: Iterable[Path] = (),
    tags: Mapping[str, str] | None = None,
    description: str = "",
    device: str = "cpu",
) -> Iterator[mlflow.ActiveRun]:
    """A run with its parameters, the hash of its `data` files or folders, and the commit.

    Inside it, MLflow's own functions (`log_metrics`, `log_figure` and so on) log to this run.
    If it ends well, it supersedes the earlier runs of its name.
    """
    use_experiment(Project.current(), experiment)
    values = params.model_dump(mode="json") if isinstance(params, Settings) else params or {}
    own = {**_origin(data), "device": device, DESCRIPTION: description}
    with mlflow.start_run(run_name=name, tags={**own, **(tags or {})}) as run:
        mlflow.log_params(dict(_flattened(values)))
        yield run
    if experiment not in _HISTORIES:
        supersede(experiment, run.info.start_time, name)


def supersede(experiment: str, before: int, name: str | None = None) -> None:
    """Mark the runs that started before `before` (in ms): all, or only those called `name`.

    The mark is in the name too, since the interface shows no tag unless it is asked to.
    """
    client = mlflow.MlflowClient()
    earlier = f"attributes.start_time < {before} AND tags.superseded IS NULL"
    for run in mlflow.search_runs(
        experiment_names=[experiment], filter_string=earlier, output_format="list"
    ):
        if name in (None, run.info.run_name):
            with suppress(mlflow.MlflowException):  # It may belong to another account.
                client.set_tag(run.info.run_id, "superseded", "true")
                client.update_run(run.info.run_id, name=f"(superseded) {run.info.run_name}")


def _origin(data: Iterable[Path]) -> dict[str, str]:
    """What a result was made from."""
    return {
        "profile": profile(),
        "data_hash": data_hash(data),
        "commit": _commit(),
        "dertrust": version("dertrust"),
    }


def log_result(result: TrainingResult, folder: Path) -> None:
    """Log a training to the open run, and leave its figures, curves and origin in `folder`."""
    curves = result.curves
    log_curves(curves)
    mlflow.log_metrics(result.metrics)
    run = mlflow.get_run(_open_run_id()).data
    origin = {key: value for key, value in run.tags.items() if not key.startswith("mlflow.")}
    points = [
        {"step": step, **{name: curve.get(step) for name, curve in curves.items()}}
        for step in sorted({step for curve in curves.values() for step in curve})
    ]
    write_json(folder / "origin.json", {**origin, "settings": run.params})
    write_json(folder / "metrics.json", result.metrics)
    write_json(folder / "curves.json", points)


def log_curves(curves: Curves) -> None:
    now = int(time.time() * 1000)
    points = [
        Metric(name, float(value), now, step)
        for name, curve in curves.items()
        for step, value in curve.items()
    ]
    mlflow.MlflowClient().log_batch(_open_run_id(), metrics=points)


def data_hash(places: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for place in places:
        for path in sorted(place.rglob("*")) if place.is_dir() else [place]:
            if path.is_file():
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]


def _open_run_id() -> str:
    run = mlflow.active_run()
    assert run is not None, "no tracked run is open"
    return str(run.info.run_id)


def _commit() -> str:
    # A project need not be a git repository, nor a worker have git.
    with suppress(OSError, subprocess.CalledProcessError):
        command = ["git", "rev-parse", "HEAD"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    return "none"


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
