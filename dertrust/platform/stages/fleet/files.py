"""What the fleet's stages hand each other, and the MLflow runs that they open."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

import mlflow
import polars as pl
from pydantic import Field, PositiveFloat

from dertrust.learning.fleet.history import History, Split
from dertrust.learning.fleet.outcome import LEAST_TRIALS
from dertrust.platform.registry.connection import DESCRIPTION
from dertrust.platform.stages.tracking import tracked_run
from dertrust.platform.stages.workspace import DATA, MODELS
from dertrust.settings import Settings

SNAPSHOT = DATA / "history"
ABOUT_FILE, ANNOTATIONS_FILE = SNAPSHOT / "about.json", SNAPSHOT / "annotations.parquet"
FITTED = MODELS / "fleet"

EXPERIMENT = "fleet"


class FleetSettings(Settings):
    """The section `fleet` of params.yaml, which an older project lacks."""

    months: int = Field(24, ge=2)
    false_incidents: PositiveFloat = 0.4
    trials: int = Field(5, ge=LEAST_TRIALS)


class About(Settings):
    is_sample: bool
    first: date
    judged_from: date
    last: date
    settings: FleetSettings

    @property
    def split(self) -> Split:
        return Split(self.first, self.judged_from, self.last)

    @property
    def subject(self) -> str:
        return "the generated sample" if self.is_sample else "the store"


def read_about() -> About:
    return About.model_validate_json(ABOUT_FILE.read_bytes())


def group_folders() -> list[Path]:
    return sorted(SNAPSHOT.glob("group-*"))


def read_history(group: Path) -> History:
    records = pl.concat(map(pl.read_parquet, sorted(group.iterdir())))
    return History(records, pl.read_parquet(ANNOTATIONS_FILE))


@contextmanager
def fleet_run(kind: str, about: About) -> Iterator[None]:
    name = f"{kind} to {about.last}{' (sample)' if about.is_sample else ''}"
    with tracked_run(EXPERIMENT, name, about, [SNAPSHOT], {"kind": kind}):
        yield


def describe_run(text: str) -> None:
    mlflow.set_tag(DESCRIPTION, text)


def log_table(table: pl.DataFrame, name: str) -> None:
    mlflow.log_table(table.to_dict(as_series=False), f"{name}.json")
