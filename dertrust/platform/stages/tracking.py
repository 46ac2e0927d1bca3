"""The one way in which a stage opens an MLflow run."""

import hashlib
import subprocess
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from itertools import zip_longest
from pathlib import Path
from typing import Any

import mlflow
from mlflow.entities import Metric

from dertrust.learning.result import TrainingResult
from dertrust.platform.project.layout import Project
from dertrust.platform.registry.connection import use_experiment
from dertrust.platform.stages.workspace import profile, write_json
from dertrust.settings import Settings


@contextmanager
def tracked_run(
    experiment: str,
    name: str,
    params: Settings | Mapping[str, Any] | None = None,
    data: Iterable[Path] = (),
    tags: Mapping[str, str] | None = None,
) -> Iterator[mlflow.ActiveRun]:
    """A run with its parameters, the hash of its `data` files or folders, and the commit.

    Inside it, MLflow's own functions (`log_metrics`, `log_figure` and so on) log to this run.
    """
    use_experiment(Project.current(), experiment)
    values = params.model_dump(mode="json") if isinstance(params, Settings) else params or {}
    with mlflow.start_run(run_name=name, tags={**_origin(data), **(tags or {})}) as run:
        mlflow.log_params(dict(_flattened(values)))
        yield run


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
    log_curves(result.curves)
    mlflow.log_metrics(result.metrics)
    run = mlflow.get_run(_open_run_id()).data
    origin = {key: value for key, value in run.tags.items() if not key.startswith("mlflow.")}
    steps = enumerate(zip_longest(*result.curves.values()))
    points = [{"step": step, **dict(zip(result.curves, row, strict=True))} for step, row in steps]
    write_json(folder / "origin.json", {**origin, "settings": run.params})
    write_json(folder / "metrics.json", result.metrics)
    write_json(folder / "curves.json", points)


def log_curves(curves: Mapping[str, Sequence[float]]) -> None:
    """Log each curve to the open run, a step a value."""
    now = int(time.time() * 1000)
    points = [
        Metric(name, float(value), now, step)
        for name, curve in curves.items()
        for step, value in enumerate(curve)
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
