"""Whole processes. Those of dertrust include verdicts, explanations and JSON Lines output.

The 2026 regressor runs on the first of the same logs and gives only the five metrics. Its start-up
weighs more on so few logs, so the stricter ratio is the one to its speed once loaded.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from benchmarks import plain_regex
from benchmarks.generated import as_files, as_jsonl, paper_logs
from benchmarks.markdown_table import header, row, times
from benchmarks.options import Options
from benchmarks.timing import DERTRUST, PYTHON, SCORE, Timing, timed
from dertrust.bundle import SHIPPED_BUNDLE
from dertrust.errors import DertrustError
from dertrust.synthetic.documents import varied_documents

LOGS, SLM_LOGS, DOCUMENTS = 100_000, 20_000, 3000
REGRESSOR_SECONDS, REGRESSOR_TRIAL_LOGS, ONE_BATCH = 25, 128, 32
COLD_STARTS = 5
SLM = ("--reader", "slm")

_ONCE_LOADED = re.compile(r"(\d+) a second once loaded, in torch\.(\w+)")


@dataclass(frozen=True)
class Baseline:
    """The regressor's run, and its logs a second once loaded."""

    logs: int
    timing: Timing
    once_loaded: float
    precision: str

    def own_row(self, what: str) -> str:
        name = f"2026 regressor in {self.precision}, {what}"
        loaded = f"{self.once_loaded:,.0f} logs/s once loaded"
        return row(name, *_cells(self.logs, self.timing), "", loaded, "the baseline")

    def beside(self, what: str, logs: int, timing: Timing, target: str = "") -> str:
        rate = logs / timing.seconds
        ratios = times(rate * self.timing.seconds / self.logs), times(rate / self.once_loaded)
        return row(what, *_cells(logs, timing), *ratios, target)


def measure(options: Options) -> Iterator[str]:
    yield header(
        *("Process", "Logs", "Time", "Peak memory", "Logs/s"),
        *("To the regressor with its start-up", "To the regressor once loaded", "Target"),
    )
    yield from _scada(options)
    yield from _json(options)
    yield from _varied(options)
    yield header("From a cold start", "Time", "Peak memory", "Target")
    yield from _cold(options)
    size = sum(file.stat().st_size for file in SHIPPED_BUNDLE.rglob("*") if file.is_file())
    yield f"\nThe bundle is {size / 1e6:.2f} MB: the limit is 8 MB, the paper's model 64.6 MB."


def _scada(options: Options) -> Iterator[str]:
    logs = paper_logs(options.scaled(LOGS), "scada", options.rng())
    count, jsonl = len(logs), as_jsonl(logs, "scada.jsonl")
    baseline = _baseline(logs, options)
    yield baseline.own_row("SCADA")
    limit = timed(PYTHON, "-I", plain_regex.__file__, jsonl)
    yield baseline.beside("A plain regex, SCADA", count, limit, "the limit")
    yield baseline.beside("Default, SCADA in one file", count, timed(*SCORE, jsonl), "≥ 50×")
    folder = as_files(logs, Path("scada"), ".log")
    yield baseline.beside("Default, SCADA, a file each", count, timed(*SCORE, folder), "≥ 50×")
    fewer = logs.head(options.scaled(SLM_LOGS))
    model = timed(*SCORE, *SLM, as_jsonl(fewer, "fewer.jsonl"))
    yield baseline.beside("`--reader slm`, SCADA", len(fewer), model, "≥ 10×")


def _json(options: Options) -> Iterator[str]:
    logs = paper_logs(options.scaled(SLM_LOGS), "json", options.rng())
    jsonl = as_jsonl(logs, "json.jsonl")
    baseline = _baseline(logs, options)
    yield baseline.own_row("JSON")
    yield baseline.beside("Default, JSON", len(logs), timed(*SCORE, jsonl))
    yield baseline.beside("`--reader slm`, JSON", len(logs), timed(*SCORE, *SLM, jsonl), "≥ 5×")


def _varied(options: Options) -> Iterator[str]:
    documents = varied_documents(options.scaled(DOCUMENTS), options.rng(), "test")
    timing = timed(*SCORE, as_jsonl(documents, "varied.jsonl"), may_refuse=True)
    cells = _cells(len(documents), timing)
    yield row("Default, varied documents", *cells, "", "", "the regressor cannot read them")


def _cold(options: Options) -> Iterator[str]:
    log = as_files(paper_logs(1, "scada", options.rng()), Path("one"), ".log")
    commands: dict[str, tuple[tuple[str | Path, ...], str]] = {
        "Importing Polars and ONNX Runtime": (
            (PYTHON, "-c", "import polars, onnxruntime"),
            "the floor",
        ),
        "One log": ((DERTRUST, "score", log), "≤ 1 s, ≤ 200 MB"),
        "One log, `--reader slm`": ((DERTRUST, "score", log, *SLM), "≤ 1 s, ≤ 200 MB"),
        "Python alone": ((PYTHON, "-c", "pass"), "the floor"),
        "`dertrust --help`": ((DERTRUST, "--help"), "≤ 0.3 s"),
    }
    for what, (command, target) in commands.items():
        yield row(what, *timed(*command, repeats=options.scaled(COLD_STARTS)).cells, target)


def _baseline(logs: pl.DataFrame, options: Options) -> Baseline:
    """The regressor on as many logs as a short trial says that it reads in its time."""
    trial = _regressor(logs.head(options.scaled(REGRESSOR_TRIAL_LOGS, least=ONE_BATCH)))
    count = options.scaled(round(REGRESSOR_SECONDS * trial.once_loaded), least=ONE_BATCH)
    return _regressor(logs.head(count))


def _regressor(logs: pl.DataFrame) -> Baseline:
    command = (PYTHON, "-m", "dertrust.papers.throughput", as_jsonl(logs, "regressor.jsonl"))
    timing = timed(*command, environment=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    stated = _ONCE_LOADED.search(timing.messages)
    if stated is None:
        raise DertrustError(f"the regressor did not state its speed: {timing.messages}")
    return Baseline(len(logs), timing, float(stated[1]), stated[2])


def _cells(logs: int, timing: Timing) -> tuple[str, ...]:
    return f"{logs:,}", *timing.cells, f"{logs / timing.seconds:,.0f}"
