"""A correction on disk: one JSON file with the document and where each of its figures stands."""

import hashlib
import json
from pathlib import Path
from typing import Literal, Self

from pydantic import NonNegativeInt, ValidationError, model_validator

from dertrust.core.quantities import QUANTITIES, UNIT_FACTORS
from dertrust.errors import UsageError
from dertrust.settings import Settings


class Figure(Settings):
    start: NonNegativeInt
    end: NonNegativeInt
    unit: str
    # In kWh, hours or messages.
    value: float


class Correction(Settings):
    format: Literal[1] = 1
    source: str
    text: str
    # A quantity that is not here is not stated.
    figures: dict[str, Figure]

    @model_validator(mode="after")
    def _figures_fit(self) -> Self:
        for name, figure in self.figures.items():
            if name not in QUANTITIES:
                raise ValueError(f"'{name}' is no quantity")
            if figure.unit not in UNIT_FACTORS[QUANTITIES[name].dimension]:
                raise ValueError(f"{name} cannot be in {figure.unit}")
            if not figure.start < figure.end <= len(self.text):
                raise ValueError(f"{name} lies outside the text")
        return self

    @property
    def digest(self) -> str:
        """Changes with what the correction teaches, and not with the name of its source."""
        figures = sorted((name, *dict(figure).values()) for name, figure in self.figures.items())
        return hashlib.sha256(json.dumps([self.text, figures]).encode()).hexdigest()[:16]

    def save(self, folder: Path) -> Path:
        """Named for its text, so that correcting a document again replaces its correction."""
        path = folder / f"{hashlib.sha256(self.text.encode()).hexdigest()[:16]}.json"
        folder.mkdir(parents=True, exist_ok=True)
        unfinished = path.with_name(f".{path.name}.part")
        unfinished.write_bytes(self.model_dump_json(indent=2).encode() + b"\n")
        return unfinished.replace(path)


def load_corrections(folder: Path) -> list[Correction]:
    corrections = []
    for path in sorted(folder.glob("[!.]*.json")):
        try:
            corrections.append(Correction.model_validate_json(path.read_bytes()))
        except ValidationError as error:
            cause = error.errors()[0]["msg"].removeprefix("Value error, ")
            raise UsageError(
                f"{path}: {cause}; delete it, or run dertrust correct again"
            ) from error
    return corrections
