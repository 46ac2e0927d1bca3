"""What the steps of one run agree on. It is small, and passes between tasks as JSON."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from dertrust.bundle import open_bundle
from dertrust.fleet.file import Fleet, load_fleet
from dertrust.pipeline.fleet_memory import remembered_fleet
from dertrust.pipeline.scorer import Scorer
from dertrust.pipeline.storing.arrival import Run
from dertrust.store import Store


@dataclass(frozen=True)
class Night:
    run: str
    # ISO. The day on which the run is due, which need not be the day of its records.
    day: str
    store: str
    fleet_file: str | None
    # The folder of the bundle, so that a promotion in mid-run changes nothing.
    model: str
    retry_refused: bool = False
    shards: int = 0
    # How many files are still being written, the first of them, and whose they are.
    waiting_count: int = 0
    waiting: list[str] = field(default_factory=list)
    arriving_feeds: list[str] = field(default_factory=list)
    # Places in the drop folder that could not be searched, and damaged files of the store.
    problems: list[str] = field(default_factory=list)

    @property
    def as_run(self) -> Run:
        return Run(self.run, date.fromisoformat(self.day))

    @property
    def retry_before(self) -> str:
        return self.run if self.retry_refused else ""

    def fleet(self) -> Fleet | None:
        return (
            load_fleet(Path(self.fleet_file))
            if self.fleet_file
            else remembered_fleet(Store(self.store))
        )

    def scorer(self) -> Scorer:
        return Scorer(open_bundle(Path(self.model)), self.fleet())
