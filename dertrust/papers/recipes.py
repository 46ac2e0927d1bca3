"""The papers' four cases and their models' settings, which need no model library to check."""

from pathlib import Path
from typing import ClassVar, Literal, get_args

import polars as pl
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from dertrust.errors import UsageError
from dertrust.settings import Settings

Variant = Literal["2026", "2025", "attention-pooling", "text-head"]

Case = Literal["solar-json", "wind-json", "solar-scada", "wind-scada"]
CASES: tuple[Case, ...] = get_args(Case)

CASE = pl.concat_str("der_type", "format", separator="-").alias("case")


class Schedule(Settings):
    case: Case
    # Training and validation together.
    logs: int = Field(ge=10)
    validation_share: float = Field(default=0.2, gt=0, le=0.5)
    epochs: PositiveInt = 1
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 3e-4
    # Stop after this many validations without a gain, and keep the best weights.
    patience: PositiveInt | None = None
    validations_per_epoch: PositiveInt = 1
    seed: NonNegativeInt = 0
    checkpoint_seconds: float = Field(default=30.0, ge=0)


class Shortcuts(Settings):
    """A recipe with shortcuts also starts from the weights of `give_head_start`, leaves its
    embeddings untrained, and divides each metric's squared error by its variance."""

    muon_learning_rate: PositiveFloat = 0.01
    # The guide's weight falls from this to 0 over the training.
    guide_weight: float = Field(default=10.0, ge=0)
    # The share of the steps that skips the two middle blocks, which start as the identity.
    shallow_share: float = Field(default=0.95, ge=0, lt=1)
    # Take the variance within the classes, for when they lie so far apart that it hides the rest.
    within_class: bool = False


class RegressorSettings(Schedule):
    family: ClassVar[str] = "regressor"

    variant: Variant = "2026"
    dropout: float = Field(default=0.1, ge=0, lt=1)
    shortcuts: Shortcuts | None = None
    # Tells apart two recipes for one variant and case.
    suffix: str | None = Field(default=None, pattern=r"^[a-z0-9]+$")

    @property
    def label(self) -> str:
        return "-".join(filter(None, ("regressor", self.variant, self.suffix)))

    @property
    def name(self) -> str:
        return f"{self.label}-{self.case}"


class ModelSource(Settings):
    family: ClassVar[str] = "language model"

    # A name on the Hugging Face hub, or a folder.
    model: str
    # Without it, only a model that is on this machine already is run.
    download: bool = True

    @property
    def label(self) -> str:
        return Path(self.model).name

    @property
    def name(self) -> str:
        return self.label


class FineTuneSettings(Schedule):
    family: ClassVar[str] = "fine-tune"

    base: ModelSource
    rank: PositiveInt = 16
    # Adapt only so many blocks at the top, which spares most of the backward pass.
    top_blocks: PositiveInt | None = None

    @property
    def label(self) -> str:
        return f"{self.base.label}-lora"

    @property
    def name(self) -> str:
        return f"{self.label}-{self.case}"


class Sampling(Settings):
    # The 2025 paper's number of runs, and the temperature of its Table 3.
    runs: PositiveInt = 5
    temperature: PositiveFloat = 0.3
    max_new_tokens: PositiveInt = 64
    batch_size: PositiveInt = 8
    seed: NonNegativeInt = 0


def training_logs(logs: pl.DataFrame, case: Case, count: int) -> pl.DataFrame:
    """The first `count` logs of one case."""
    chosen = logs.filter(CASE.eq(case)).head(count)
    if len(chosen) < count:
        raise UsageError(
            f"a training asks for {count} {case} logs, and the data has {len(chosen)}; "
            "raise units.paper.train in params.yaml"
        )
    return chosen


class StudySettings(Settings):
    seed: int = Field(default=0, ge=0)
    repeats: int = Field(default=3, ge=1)
    units: int = Field(default=6000, ge=200)
    # At most: training stops after 10 epochs with no gain.
    epochs: int = Field(default=30, ge=1)
    explained_rows: int = Field(default=100, ge=1)
