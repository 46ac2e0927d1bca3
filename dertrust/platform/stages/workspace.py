"""What stages read and write: params.yaml, and the folders that dvc.yaml names.

Stages run in the project's root.
"""

import json
import logging
import shutil
from pathlib import Path
from typing import Any

import polars as pl
import yaml

from dertrust.settings import Settings

logger = logging.getLogger(__name__)

DATA = Path("workspace/data")
MODELS = Path("workspace/models")
RESULTS = Path("workspace/results")
# This is not listed as a stage's output, since DVC deletes those before it runs the stage again.
CHECKPOINTS = Path("workspace/checkpoints")

CORRECTIONS_FILE = DATA / "corrections" / "digests.json"
SCORES_FILE = RESULTS / "scores.parquet"
EVALUATION_FILE = RESULTS / "evaluation.json"
DECISION_FILE = RESULTS / "decision.json"
BACKTEST_FILE = RESULTS / "fleet" / "backtest.json"
NOTICED_FILE = RESULTS / "fleet" / "noticed.parquet"

PARAMS_FILE = Path("params.yaml")


def split_file(data_set: str, split: str) -> Path:
    return DATA / data_set / f"{split}.parquet"


def read_split(data_set: str, split: str) -> pl.DataFrame:
    return pl.read_parquet(split_file(data_set, split))


def write_split(table: pl.DataFrame, data_set: str, split: str) -> None:
    table.write_parquet(split_file(data_set, split), mkdir=True)
    logger.info("%s, %s: %d rows", data_set, split, table.height)


def write_json(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, indent=2) + "\n", encoding="utf-8")


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder


def section[SettingsT: Settings](name: str, model: type[SettingsT]) -> SettingsT:
    """The section `name`: the chosen profile's if it has one, else the one at the top level."""
    params = _read()
    return model.model_validate((params | params[params["profile"]])[name])


def optional_section[SettingsT: Settings](name: str, model: type[SettingsT]) -> SettingsT:
    """A section at the top level that a project of an earlier release lacks."""
    return model.model_validate(_read().get(name) or {})


def profile() -> str:
    return str(_read()["profile"])


def _read() -> dict[str, Any]:
    return dict(yaml.safe_load(PARAMS_FILE.read_bytes()))
