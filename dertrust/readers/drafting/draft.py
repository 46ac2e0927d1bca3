"""The entry of one layout while it is drafted, with what was seen and what is left to decide."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import Any

import polars as pl

from dertrust.files.finding import InputFile
from dertrust.files.table import Table
from dertrust.readers.drafting.samples import Layout, Sample
from dertrust.readers.drafting.values import Column

UNDECIDED = "DECIDE"


class Kind(Enum):
    READINGS = auto()
    EVENTS = auto()
    WEATHER = auto()
    # Times with other figures, or messages.
    OTHER = auto()
    # It is scored with no entry.
    REPORT = auto()


@dataclass(frozen=True)
class Given:
    """What no file can tell."""

    zone: str | None = None
    power_unit: str | None = None


@dataclass(eq=False)
class Draft:
    layouts: list[Layout]
    samples: list[Sample]
    # The samples as one table, and each row's `origin` among them, `wall` and `offset`.
    table: Table
    times: pl.DataFrame = field(default_factory=pl.DataFrame)
    kind: Kind = Kind.REPORT
    entry: dict[str, Any] = field(default_factory=dict)
    columns: list[Column] = field(default_factory=list)
    # By the DER's name in a wide file. Otherwise one column, under "".
    output: dict[str, Column] = field(default_factory=dict)
    # Sentences that begin with their key: what the files do not show, and what was concluded.
    undecided: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def files(self) -> dict[str, InputFile]:
        return {path: file for layout in self.layouts for path, file in layout.files.items()}

    @property
    def largest(self) -> Column:
        return max(self.output.values(), key=lambda column: column.size)


def listed(names: list[str], most: int = 6) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"'{name}'" for name in names[:most]) + more
