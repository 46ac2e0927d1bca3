"""The folders that dvc.yaml names. Stages run in the project's root."""

import shutil
from pathlib import Path

DATA = Path("workspace/data")
MODELS = Path("workspace/models")
RESULTS = Path("workspace/results")
# No stage's output, since DVC deletes those before it runs the stage again.
CHECKPOINTS = Path("workspace/checkpoints")


def split_file(data_set: str, split: str) -> Path:
    return DATA / data_set / f"{split}.parquet"


def emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
