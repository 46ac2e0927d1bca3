"""What the command line asks of a section."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dertrust.platform.project.layout import Project


@dataclass(frozen=True)
class Options:
    scale: float
    seed: int
    documents: Path | None = None
    field_texts: Path | None = None
    export: Path | None = None
    fleet: Path | None = None
    microgrid: Path | None = None
    tools_python: Path | None = None
    picture: Path | None = None
    project: Project | None = None  # the one in which the command was given

    def scaled(self, full_size: int, least: int = 1) -> int:
        return max(least, round(full_size * self.scale))

    def rng(self) -> np.random.Generator:
        """A new one for each section, so that a seed gives it the same input alone or not."""
        return np.random.default_rng(self.seed)
