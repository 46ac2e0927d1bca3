"""One extractor's entry in the comparison: what it is, and what was measured of it."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from dertrust.papers.extractor import Extractor, measure

DESCRIPTION, ANSWERS = "entry.json", "answers.parquet"


@dataclass(frozen=True)
class Entry:
    # The same for every case that the model is trained or tested on.
    model: str
    family: str
    settings: dict[str, Any] = field(default_factory=dict)
    # Size, memory and training budget.
    resources: dict[str, float] = field(default_factory=dict)
    logs_per_second: dict[str, float] = field(default_factory=dict)
    answers: pl.DataFrame = field(default_factory=pl.DataFrame)
    # Why there are no answers.
    not_run: str | None = None

    def measured(self, load: Callable[[], Extractor], logs: pl.DataFrame) -> "Entry":
        measurement = measure(load, logs)
        return replace(
            self,
            resources=self.resources | measurement.resources,
            logs_per_second=measurement.logs_per_second,
            answers=measurement.answers,
        )

    def by_case(self) -> Iterator[tuple[str, pl.DataFrame]]:
        """Each case's answers, with those on varied wording, which belong to no case."""
        for case in self.logs_per_second:
            yield case, self.answers.filter(pl.col("case").fill_null(case) == case)

    def save(self, folder: Path) -> None:
        description = {name: value for name, value in vars(self).items() if name != "answers"}
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=2), encoding="utf-8")
        self.answers.write_parquet(folder / ANSWERS)

    @classmethod
    def load(cls, folder: Path) -> "Entry":
        description = json.loads((folder / DESCRIPTION).read_bytes())
        return cls(**description, answers=pl.read_parquet(folder / ANSWERS))
