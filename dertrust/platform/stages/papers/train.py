"""Train the papers' regressors and fine-tunes. Given names, train only those."""

import gc
import json
import logging
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
import polars as pl
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, DataType, Schema

from dertrust.core.metrics import METRIC_NAMES
from dertrust.learning.device import Accelerator
from dertrust.papers.hub import UnreachableError, within_memory
from dertrust.papers.language_model import fine_tune
from dertrust.papers.recipes import RegressorSettings
from dertrust.papers.regressor_fit import train_regressor
from dertrust.platform.registry.connection import DESCRIPTION, describe_model
from dertrust.platform.stages.papers import model
from dertrust.platform.stages.papers.plan import (
    PAPERS_EXPERIMENT,
    TRAINED,
    TRAINING_RECORD,
    Recipe,
    TrainingPlan,
    chosen,
)
from dertrust.platform.stages.tracking import log_curves, tracked_run
from dertrust.platform.stages.workspace import (
    CHECKPOINTS,
    RESULTS,
    emptied,
    section,
    split_file,
    write_json,
)

logger = logging.getLogger(__name__)

TRAIN_FILE = split_file("paper", "train")
LIBRARIES = ("mlflow", "torch", "numpy", "pandas", "polars", "pydantic", "safetensors", "tiktoken")


def run(*names: str) -> None:
    recipes = chosen(section("papers_train", TrainingPlan).recipes, names)
    device = Accelerator.best().name
    if not names:
        emptied(TRAINED)
    logs = pl.read_parquet(TRAIN_FILE)
    for recipe in recipes:
        folder = emptied(TRAINED / recipe.name)
        try:
            with within_memory():
                record = _train(logs, recipe, folder, device)
        except UnreachableError as error:
            logger.info("%s: not run: %s", recipe.name, error)
            record = {"not_run": str(error)}
        write_json(folder / TRAINING_RECORD, record)
        gc.collect()  # A failed training's tensors would otherwise crowd out the next.

    records = {
        path.parent.name: json.loads(path.read_bytes()).get("budget", {})
        for path in sorted(TRAINED.glob(f"*/{TRAINING_RECORD}"))
    }
    write_json(RESULTS / "papers_train.json", records)
    # Only now, so that a stage that is killed and started again does not repeat what had ended.
    for recipe in recipes:
        if records[recipe.name]:
            _checkpoint(recipe).unlink(missing_ok=True)


def _checkpoint(recipe: Recipe) -> Path:
    return CHECKPOINTS / "papers" / f"{recipe.name}.pt"


def _train(logs: pl.DataFrame, recipe: Recipe, folder: Path, device: str) -> dict[str, Any]:
    if isinstance(recipe, RegressorSettings):
        progress = train_regressor(logs, recipe, folder, _checkpoint(recipe))
    else:
        progress = fine_tune(logs, recipe, folder, _checkpoint(recipe))
    logger.info("%s: %d logs in %.0f s", recipe.name, progress.logs_seen, progress.cpu_seconds)
    budget = {"logs_seen": progress.logs_seen, "cpu_seconds": round(progress.cpu_seconds, 1)}
    about = _description(recipe, progress.logs_seen)
    with tracked_run(
        PAPERS_EXPERIMENT, recipe.name, recipe, [TRAIN_FILE], description=about, device=device
    ) as run:
        mlflow.log_metrics(budget)
        log_curves(progress.curves())
        links = {"training_run": run.info.run_id}
        if isinstance(recipe, RegressorSettings):
            links["model_uri"] = _log_model(recipe.name, about, folder, logs.select("text").head(1))
        else:
            mlflow.log_artifacts(str(folder), "adapter")
    return {"budget": budget, "links": links}


def _description(recipe: Recipe, logs_seen: int) -> str:
    if isinstance(recipe, RegressorSettings):
        method = (
            "with our shortcuts" if recipe.shortcuts else "from random weights, with no shortcut"
        )
    else:
        method = "with LoRA"
    return f"{recipe.label}, trained on {logs_seen:,} {recipe.case} logs {method}."


def _log_model(name: str, description: str, folder: Path, example: pl.DataFrame) -> str:
    logged = mlflow.pyfunc.log_model(
        name=name,
        registered_model_name=name,
        tags={DESCRIPTION: description},
        python_model=model.__file__,
        artifacts={"regressor": str(folder)},
        signature=ModelSignature(
            Schema([ColSpec(DataType.string, "text")]),
            Schema([ColSpec(DataType.double, metric) for metric in METRIC_NAMES]),
        ),
        input_example=example.to_pandas(),
        pip_requirements=[f"{name}=={version(name).partition('+')[0]}" for name in LIBRARIES],
    )
    describe_model(
        name, "From a log's text to the five metrics. For comparison: it gives no verdict."
    )
    mlflow.MlflowClient().update_model_version(
        name, str(logged.registered_model_version), description
    )
    return str(logged.model_uri)
