"""An extractor is anything that turns logs into the five metrics. All are measured the same way."""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import polars as pl

from dertrust.core.metrics import METRIC_NAMES

MEGABYTE = 1e6


class Extractor(Protocol):
    @property
    def parameters(self) -> int: ...

    def answer(self, logs: pl.DataFrame) -> pl.DataFrame:
        """The metrics of each log in turn, null or NaN where it gives none.

        One that samples gives the same number of rows for every log, one for each run.
        """


@dataclass(frozen=True)
class Measurement:
    # The test logs' columns but `text`, then `run` and `given_<metric>`.
    answers: pl.DataFrame
    resources: dict[str, float]
    logs_per_second: dict[str, float]


def measure(load: Callable[[], Extractor], logs: pl.DataFrame) -> Measurement:
    """Answer the test `logs` in a new process, so that the peak memory is the extractor's."""
    # A spawned process would inherit its parent's peak. One forked from a small server does not.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(_measure, load, logs).result()


def disk_mb(*folders: Path) -> float:
    files = [path for folder in folders for path in folder.iterdir() if path.is_file()]
    return sum(path.stat().st_size for path in files) / MEGABYTE


def _measure(load: Callable[[], Extractor], logs: pl.DataFrame) -> Measurement:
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
    resources = {"parameters": extractor.parameters, **_peak_memory()}
    return Measurement(pl.concat(answers), resources, speeds)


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
    if torch and torch.cuda.is_available():
        peaks["peak_gpu_memory_mb"] = torch.cuda.max_memory_allocated() / MEGABYTE
    return peaks
