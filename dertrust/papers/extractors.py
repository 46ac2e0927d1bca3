"""An extractor is anything that turns logs into the five metrics. All are measured the same way.

Two are here, as floors that any model should clear: the class mean, and a regex with the formulas.
"""

import json
import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeInt

from dertrust.core.metrics import METRIC_NAMES, metric_expressions, with_metrics
from dertrust.core.quantities import QUANTITIES
from dertrust.papers.recipes import CASE, Case
from dertrust.settings import Settings
from dertrust.synthetic.logs import LOG_FORMATS, with_logs
from dertrust.synthetic.paper import scaled_to_one_day

MEGABYTE = 1e6

DESCRIPTION, ANSWERS = "entry.json", "answers.parquet"

_CLASS = ("case", "condition")

TEST_SETS = ("paper", "large", "daily", "varied")
CLASSES = ("normal", "anomalous")


class SetSizes(Settings):
    """Logs for each case, half of them normal; `varied` belongs to no case and has no classes."""

    paper: int = Field(default=50, ge=2)
    large: NonNegativeInt
    daily: NonNegativeInt
    varied: NonNegativeInt


def held_out_logs(
    paper: pl.DataFrame, varied: pl.DataFrame, sizes: SetSizes, cases: tuple[Case, ...]
) -> pl.DataFrame:
    """The test logs that every extractor answers. A smaller set is the start of a larger one.

    Columns: `test_set`, `case`, `condition`, `text` and the true metrics.
    """
    units = scaled_to_one_day(paper)
    rng = np.random.default_rng(0)
    daily = pl.concat(with_logs(units.filter(format=name), name, rng) for name in LOG_FORMATS)

    def balanced(logs: pl.DataFrame, count: int) -> pl.DataFrame:
        place = pl.int_range(pl.len()).over("case", "condition")
        return logs.with_columns(CASE).filter(pl.col("case").is_in(cases), place < count // 2)

    complete = with_metrics(varied).drop_nulls(METRIC_NAMES).head(sizes.varied)
    nothing = pl.lit(None, pl.String)
    sets = {
        "paper": balanced(paper, sizes.paper),
        "large": balanced(paper, sizes.large),
        "daily": balanced(with_metrics(daily), sizes.daily),
        "varied": complete.with_columns(case=nothing, condition=nothing),
    }
    return pl.concat(
        logs.select(pl.lit(name).alias("test_set"), "case", "condition", "text", *METRIC_NAMES)
        for name, logs in sets.items()
    )


class Extractor(Protocol):
    @property
    def parameters(self) -> int: ...

    def answer(self, logs: pl.DataFrame) -> pl.DataFrame:
        """The metrics of each log in turn, null or NaN where it gives none.

        One that samples gives the same number of rows for every log, one for each run.
        """


@dataclass(frozen=True)
class Entry:
    """One extractor in the comparison: what it is, and what was measured of it."""

    # The same for every case that the model is trained or tested on.
    model: str
    family: str
    settings: dict[str, Any] = field(default_factory=dict)
    # Size, memory and training budget.
    resources: dict[str, float] = field(default_factory=dict)
    logs_per_second: dict[str, float] = field(default_factory=dict)
    # The test logs' columns but `text`, then `run` and `given_<metric>`.
    answers: pl.DataFrame = field(default_factory=pl.DataFrame)
    # Why there are no answers.
    not_run: str | None = None
    device: str = "cpu"

    def measured(self, load: Callable[[], Extractor], logs: pl.DataFrame) -> Entry:
        """This entry with its answers to `logs`, given in a process of its own."""
        # A spawned process would inherit its parent's peak memory. One from a fork server does not.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
            return process.submit(_measure, self, load, logs).result()

    def by_case(self) -> Iterator[tuple[str, pl.DataFrame]]:
        """Each case's answers, with those on varied wording, which belong to no case."""
        for case in self.logs_per_second:
            yield case, self.answers.filter(pl.col("case").fill_null(case) == case)

    def save(self, folder: Path) -> None:
        description = {name: value for name, value in vars(self).items() if name != "answers"}
        (folder / DESCRIPTION).write_text(json.dumps(description, indent=2), encoding="utf-8")
        self.answers.write_parquet(folder / ANSWERS)

    @classmethod
    def load(cls, folder: Path) -> Entry:
        description = json.loads((folder / DESCRIPTION).read_bytes())
        return cls(**description, answers=pl.read_parquet(folder / ANSWERS))


def disk_mb(*folders: Path) -> float:
    files = [path for folder in folders for path in folder.iterdir() if path.is_file()]
    return sum(path.stat().st_size for path in files) / MEGABYTE


def _measure(entry: Entry, load: Callable[[], Extractor], logs: pl.DataFrame) -> Entry:
    extractor = load()
    answers, speeds = [], dict[str, float]()
    for (_, case), group in logs.group_by("test_set", "case", maintain_order=True):
        started = time.perf_counter()
        given = extractor.answer(group)
        speed = len(group) / (time.perf_counter() - started)
        # The best of a case's test sets leaves out what the first call spends on loading.
        if case is not None:
            speeds[case] = max(speed, speeds.get(case, 0.0))
        answers.append(_beside_truth(given, group))
    resources = entry.resources | {"parameters": extractor.parameters, **_peak_memory()}
    return replace(entry, resources=resources, logs_per_second=speeds, answers=pl.concat(answers))


def _beside_truth(given: pl.DataFrame, logs: pl.DataFrame) -> pl.DataFrame:
    runs = len(given) // len(logs)
    truth = logs.drop("text")[[row // runs for row in range(len(given))]]
    metrics = pl.col(METRIC_NAMES).cast(pl.Float64).fill_nan(None).name.prefix("given_")
    return truth.hstack(
        given.select(metrics, pl.exclude(METRIC_NAMES), run=pl.int_range(pl.len()) % runs)
    )


def _peak_memory() -> dict[str, float]:
    unit = 1 if sys.platform == "darwin" else 1024
    peaks = {"peak_memory_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / MEGABYTE}
    torch = sys.modules.get("torch")
    if torch and torch.cuda.is_initialized():
        peaks["peak_gpu_memory_mb"] = torch.cuda.max_memory_allocated() / MEGABYTE
    return peaks


class ClassMean:
    """Reads no number. It is told each log's case and class, and gives their training mean."""

    def __init__(self, means: pl.DataFrame) -> None:
        self.means = means
        self.parameters = len(means) * len(METRIC_NAMES)

    @staticmethod
    def means_of(train: pl.DataFrame) -> pl.DataFrame:
        return train.group_by(CASE, "condition").agg(pl.mean(*METRIC_NAMES))

    def answer(self, logs: pl.DataFrame) -> pl.DataFrame:
        known = logs.select(_CLASS).join(self.means, _CLASS, "left", maintain_order="left")
        # A log with no class gets the mean of all.
        return known.select(pl.col(m).fill_null(self.means[m].mean()) for m in METRIC_NAMES)


class RegexFormulas:
    """Takes the number after each standard label, whatever its unit, and applies the formulas."""

    parameters = 0

    def answer(self, logs: pl.DataFrame) -> pl.DataFrame:
        quantities = logs.select(
            pl.col("text").str.extract(figure_pattern(name)).cast(pl.Float64).alias(name)
            for name in QUANTITIES
        )
        return quantities.select(**metric_expressions())


def figure_pattern(name: str) -> str:
    """Matches a standard label of the quantity and, as group 1, the number after it."""
    labels = "|".join(label.replace(" ", "[ _]") for label in QUANTITIES[name].labels)
    return rf"""(?i)\b(?:{labels})["']?\s*[:=]\s*([0-9]+(?:\.[0-9]+)?)"""
