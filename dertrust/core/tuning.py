"""The settings of expectation and detection that training may fit to one fleet."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Self

import polars as pl

_FILE = "tuning.json"


class Tuning(NamedTuple):
    """The defaults are what a bundle scores with if it was fitted to no fleet."""

    # How many other DERs tell what a DER should have made.
    neighbours: int = 12
    # How long the ratio between two DERs is remembered, as a multiple of the usual time.
    memory: float = 1.0
    # The small loss that the detector looks for, and the evidence at which it raises one.
    sought_loss: float = 0.1
    raising: float = 5.0

    @classmethod
    def load(cls, folder: Path) -> Self:
        file = folder / _FILE
        return cls(**json.loads(file.read_bytes())) if file.exists() else cls()

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _FILE).write_text(json.dumps(self._asdict(), indent=2) + "\n", encoding="utf-8")

    def __str__(self) -> str:
        return (
            f"{self.neighbours} neighbours, memory {self.memory:g}, "
            f"a loss of {self.sought_loss:.0%} sought, raised at evidence {self.raising:g}"
        )


SHIPPED_TUNING = Tuning()
# Each model's tuning, by the name that records have in their column `model`.
Tunings = Mapping[str, Tuning]


def setting_of_model(name: str, tunings: Tunings) -> pl.Expr:
    """For each record, that setting of the model which scored it."""
    values = {model: getattr(tuning, name) for model, tuning in tunings.items()}
    default = getattr(SHIPPED_TUNING, name)
    return pl.col("model").replace_strict(values, default=default, return_dtype=pl.Float64)
