"""Score every extractor, ours and the floors too, as one MLflow run for each model and case."""

import logging
import math
import re
import time
from functools import partial

import mlflow
import onnx
import polars as pl

from dertrust.bundle import open_bundle
from dertrust.core.metrics import METRIC_NAMES
from dertrust.papers.comparison import Result, mae_by_run, prefix_of, results_of
from dertrust.papers.extractors import MEGABYTE, ClassMean, Entry, RegexFormulas, SetSizes, disk_mb
from dertrust.papers.figures import comparison_figures, scatter
from dertrust.papers.served import ServedReader
from dertrust.platform.stages.papers.plan import (
    ANSWERED,
    PAPERS_EXPERIMENT,
    TEST_FILES,
    read_test_logs,
)
from dertrust.platform.stages.tracking import log_curves, supersede, tracked_run
from dertrust.platform.stages.workspace import (
    MODELS,
    RESULTS,
    emptied,
    read_split,
    section,
    write_json,
)
from dertrust.readers.text.model import NETWORK_FILE

logger = logging.getLogger(__name__)

EXPERIMENT = "extraction"
OUT_FOLDER = RESULTS / "papers"
HEADLINES = (
    *("logs", "mae", "r2", "invalid_rate", "mae_with_invalid"),
    *("daily/mae", "varied/mae", "varied/invalid_rate", "classifier_accuracy_with_invalid"),
    *("parameters", "disk_mb", "peak_memory_mb", "logs_per_second"),
)
# The figures that a run has as metrics, besides the headlines and its resources.
_METRICS = re.compile(
    rf"(mae|mse|r2)(_({'|'.join(METRIC_NAMES)}))?|mae_(low|high)|classifier_accuracy"
    r"|(normal|anomalous)/(mae|r2)|(large|daily|varied)/(mae|r2|invalid_rate|logs)"
)


def run() -> None:
    started = int(time.time() * 1000)
    logs = read_test_logs(section("papers_logs", SetSizes))
    entries = [*_served(logs), *map(Entry.load, sorted(ANSWERED.iterdir())), *_floors(logs)]
    results = [result for entry in entries for result in results_of(entry)]
    for result in results:
        _log_result(result, logs)
    not_run = [entry for entry in entries if entry.not_run]
    for entry in not_run:
        tags = {"family": entry.family, "status": "not run", "reason": str(entry.not_run)}
        name, about = f"(not run) {entry.model}", f"Not run: {entry.not_run}"
        with tracked_run(EXPERIMENT, name, entry.settings, (), tags, about, entry.device):
            logger.info("%s: not run", entry.model)
    # This also marks a model that has left the profile, or whose run now has another name.
    supersede(EXPERIMENT, started)

    _write_summary(results, not_run)
    about = "Every extractor side by side. Among the artifacts, `summary.csv` has the headlines."
    with tracked_run(PAPERS_EXPERIMENT, "comparison", data=TEST_FILES, description=about):
        mlflow.log_artifacts(str(OUT_FOLDER))


def _served(logs: pl.DataFrame) -> list[Entry]:
    bundle = open_bundle(MODELS / "bundle")
    folder = bundle.reader_folder
    tensors = onnx.load(folder / NETWORK_FILE).graph.initializer
    parameters = sum(math.prod(tensor.dims) for tensor in tensors)
    settings, resources = {"bundle": bundle.version}, {"disk_mb": disk_mb(folder)}
    return [
        Entry(f"dertrust-{mode}", "dertrust", settings, resources).measured(
            partial(ServedReader, folder, mode, parameters), logs
        )
        for mode in ("auto", "slm")
    ]


def _floors(logs: pl.DataFrame) -> list[Entry]:
    means = ClassMean.means_of(read_split("paper", "train"))
    class_mean = Entry("class-mean", "floor", {}, {"disk_mb": means.estimated_size() / MEGABYTE})
    regex = Entry("regex", "floor", {}, {"disk_mb": 0.0})
    return [
        class_mean.measured(partial(ClassMean, means), logs),
        regex.measured(RegexFormulas, logs),
    ]


def _log_result(result: Result, all_logs: pl.DataFrame) -> None:
    entry, figures = result.entry, result.figures
    headline = "MAE {mae:.4f}, R² {r2:.3f}, {invalid_rate:.0%} invalid".format_map(figures)
    about = f"{headline}, on {figures['logs']} {result.case} logs."
    name, shortfalls = result.name, _shortfalls(result, all_logs)
    if shortfalls:
        counts = ", ".join(f"{test_set} {count}" for test_set, count in shortfalls.items())
        about += f" It was given fewer test logs than the others: {counts}."
    if "paper" in shortfalls:
        # The mark comes first, since the interface cuts long names short.
        name = f"({shortfalls['paper']} logs) {name}"
    metrics = {
        key: value
        for key, value in figures.items()
        if key in HEADLINES or key in entry.resources or _METRICS.fullmatch(key)
    }
    # `case` alone is a keyword in the UI's filter.
    params = entry.settings | {"extractor": entry.model, "test_case": result.case}
    tags = {"family": entry.family, "status": "measured"}
    tags["test_logs"] = "fewer" if "paper" in shortfalls else "all"
    with tracked_run(EXPERIMENT, name, params, TEST_FILES, tags, about, entry.device):
        mlflow.log_metrics(metrics)
        mlflow.log_table({"name": [*figures], "value": [*figures.values()]}, "figures.json")
        errors = mae_by_run(result.answers.filter(test_set="paper"))
        log_curves({"mae_by_run": dict(enumerate(errors))})
        mlflow.log_text(result.scores.write_csv(float_precision=6), "scores.csv")
        mlflow.log_text(result.answers.write_csv(float_precision=6), "answers.csv")
        mlflow.log_figure(scatter(result), "scatter.png")
    logger.info("%s: %s", name, headline)


def _shortfalls(result: Result, all_logs: pl.DataFrame) -> dict[str, str]:
    """The like of "2 of 50", for each test set of which the extractor was given only a part."""
    of_case = all_logs.filter(pl.col("case").fill_null(result.case) == result.case)
    counts = of_case.group_by("test_set", maintain_order=True).len()
    return {
        test_set: f"{given} of {whole}"
        for test_set, whole in counts.iter_rows()
        if (given := result.figures.get(f"{prefix_of(test_set)}logs", 0)) < whole
    }


def _write_summary(results: list[Result], not_run: list[Entry]) -> None:
    folder = emptied(OUT_FOLDER)
    summary = pl.DataFrame(
        {"run": result.name} | {name: float(result.figures.get(name, "nan")) for name in HEADLINES}
        for result in results
    ).fill_nan(None)
    summary.write_csv(folder / "summary.csv")
    headlines = summary.rows_by_key("run", named=True, unique=True)
    write_json(folder / "metrics.json", headlines | {"not_run": {e.model: True for e in not_run}})
    pl.concat(
        result.scores.select(pl.lit(result.name).alias("run"), pl.all()) for result in results
    ).write_csv(folder / "scores.csv", float_precision=6)
    for name, figure in comparison_figures(results).items():
        figure.savefig(folder / f"{name}.png", dpi=100)
