"""What the three `papers_*` stages share: their settings, their folders and their test logs."""

from collections.abc import Sequence
from typing import Self

import polars as pl
from pydantic import model_validator

from dertrust.errors import UsageError
from dertrust.papers.extractors import SetSizes, held_out_logs
from dertrust.papers.recipes import (
    CASES,
    Case,
    FineTuneSettings,
    ModelSource,
    RegressorSettings,
    Sampling,
)
from dertrust.platform.stages.workspace import MODELS, RESULTS, split_file
from dertrust.settings import Settings

PAPERS_EXPERIMENT = "papers"
TRAINED = MODELS / "papers"
TRAINING_RECORD = "training.json"
ANSWERED = RESULTS / "papers_answers"
TEST_FILES = (split_file("paper", "test"), split_file("varied", "test"))

Recipe = RegressorSettings | FineTuneSettings


class TrainingPlan(Settings):
    regressors: tuple[RegressorSettings, ...]
    fine_tunes: tuple[FineTuneSettings, ...] = ()

    @property
    def recipes(self) -> tuple[Recipe, ...]:
        return (*self.regressors, *self.fine_tunes)

    @model_validator(mode="after")
    def _refuse_repeats(self) -> Self:
        names = [recipe.name for recipe in self.recipes]
        if repeated := {name for name in names if names.count(name) > 1}:
            raise ValueError(f"{', '.join(sorted(repeated))} is listed twice")
        return self


class AnswerPlan(Settings):
    language_models: tuple[ModelSource, ...]
    sampling: Sampling = Sampling()
    # The cases that the language models are asked about.
    cases: tuple[Case, ...] = CASES
    # Smaller test sets for the models that write their answer a token at a time.
    written_logs: SetSizes


def chosen[Named: Recipe | ModelSource](
    models: Sequence[Named], names: Sequence[str]
) -> list[Named]:
    """The models called `names`, or all of them if none is named."""
    known = [model.name for model in models]
    if unknown := [name for name in names if name not in known]:
        raise UsageError(f"this profile has no {unknown[0]}; it has {', '.join(known)}")
    return [model for model in models if not names or model.name in names]


def read_test_logs(sizes: SetSizes, cases: tuple[Case, ...] = CASES) -> pl.DataFrame:
    paper, varied = map(pl.read_parquet, TEST_FILES)
    return held_out_logs(paper, varied, sizes, cases)
