"""An extractor's errors, with bootstrap intervals, under names that are the same for every one.

A value is invalid if it is missing or outside [0, 1]. The 2026 paper drops those. Each figure is
also given with them counted as 0, since a unit with no valid metric earns no trust.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dertrust.core.metrics import METRIC_NAMES
from dertrust.papers.extractors import CLASSES, Entry
from dertrust.papers.trust_models import predict_normal, train_classifier

_classifier = cache(train_classifier)

RESAMPLES = 1000
INTERVAL = (2.5, 97.5)
# Stands for all classes together, and for the mean of the five metrics' figures.
ALL = "all"

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Result:
    """One extractor on one case."""

    entry: Entry
    case: str
    answers: pl.DataFrame
    scores: pl.DataFrame
    figures: dict[str, float]

    @property
    def name(self) -> str:
        return f"{self.entry.model} {self.case}"


def results_of(entry: Entry) -> list[Result]:
    results = []
    for case, answers in entry.by_case():
        scores = score_table(answers)
        figures = {
            **entry.resources,
            "logs_per_second": entry.logs_per_second[case],
            **_named_scores(scores),
            **_classifier_accuracy(answers, case),
        }
        results.append(Result(entry, case, answers, scores, figures))
    return results


def _named_scores(scores: pl.DataFrame) -> dict[str, float]:
    """`mae`, `mae_low`, `r2_stability`, `daily/mae_with_invalid`, `large/normal/r2`, and so on.

    A name with no test set is of the paper's set. The score table has the further combinations.
    """
    named = {}
    for row in scores.iter_rows(named=True):
        place = prefix_of(row["test_set"]) + ("" if row["class"] == ALL else f"{row['class']}/")
        name = place + row["score"]
        overall = row["metric"] == row["class"] == ALL
        if row["invalid"] == "counted":
            if overall and row["score"] != "invalid_rate":
                named[f"{name}_with_invalid"] = row["value"]
        elif overall:
            named |= {name: row["value"], f"{name}_low": row["low"], f"{name}_high": row["high"]}
            named[f"{place}logs"] = row["logs"]
        elif row["score"] != "invalid_rate":
            named[name if row["metric"] == ALL else f"{name}_{row['metric']}"] = row["value"]
    return {name: np.nan if value is None else value for name, value in named.items()}


def _classifier_accuracy(answers: pl.DataFrame, case: str) -> dict[str, float]:
    """How often the 2026 classifier, fed the extractor's metrics, names the log's class."""
    classifier = _classifier(case.partition("-")[0])
    accuracies = {}
    for (test_set,), part in answers.drop_nulls("condition").group_by("test_set"):
        given = given_metrics(part)
        valid = ~np.isnan(given).any(axis=1)
        right = predict_normal(classifier, given) == (part["condition"] == "normal").to_numpy()
        name = f"{prefix_of(test_set)}classifier_accuracy"
        accuracies[name] = float(right[valid].mean()) if valid.any() else np.nan
        accuracies[f"{name}_with_invalid"] = float((right & valid).mean())
    return accuracies


def prefix_of(test_set: str) -> str:
    """How the names of a test set's figures begin."""
    return "" if test_set == "paper" else f"{test_set}/"


def given_metrics(answers: pl.DataFrame) -> Floats:
    """The extractor's values (answers, 5), NaN where invalid."""
    given = pl.col(f"given_{name}" for name in METRIC_NAMES)
    return answers.select(pl.when(given.is_between(0, 1)).then(given)).to_numpy()


def score_table(answers: pl.DataFrame) -> pl.DataFrame:
    """A row for each test set, class, treatment of invalid values, metric and score."""
    rows = []
    for (test_set,), of_set in answers.group_by("test_set", maintain_order=True):
        classes = {ALL: of_set} | {name: of_set.filter(condition=name) for name in CLASSES}
        for condition, part in classes.items():
            if not part.is_empty():
                rows += [{"test_set": test_set, "class": condition} | row for row in _rows(part)]
    return pl.DataFrame(rows).fill_nan(None)


def mae_by_run(answers: pl.DataFrame) -> list[float]:
    """The error of each sampled run, with invalid values counted."""
    return [
        float(np.abs(np.nan_to_num(given_metrics(run)) - run[METRIC_NAMES].to_numpy()).mean())
        for run in answers.partition_by("run")
    ]


def _rows(answers: pl.DataFrame) -> Iterator[dict[str, Any]]:
    shape = (-1, answers["run"].n_unique(), len(METRIC_NAMES))
    given = given_metrics(answers).reshape(shape)
    truth = answers[METRIC_NAMES].to_numpy().reshape(shape)
    # How often each log is drawn: once in the first row, then as in each resample. A log's runs
    # are drawn together, since they are not independent.
    count = len(truth)
    resamples = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    draws = np.vstack([np.ones(count), resamples])

    for invalid, values in (("dropped", given), ("counted", np.nan_to_num(given))):
        scores = _scores(values, truth, draws)
        scores["invalid_rate"] = draws @ np.isnan(given).mean(axis=1) / count
        for score, figures in scores.items():
            with_mean = np.column_stack([figures, figures.mean(axis=1)])
            # A score with no valid value has no interval.
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                lows, highs = np.nanpercentile(with_mean[1:], INTERVAL, axis=0)
            for column, metric in enumerate((*METRIC_NAMES, ALL)):
                yield {
                    "invalid": invalid,
                    "metric": metric,
                    "score": score,
                    "value": with_mean[0, column],
                    "low": lows[column],
                    "high": highs[column],
                    "logs": count,
                }


def _scores(given: Floats, truth: Floats, draws: Floats) -> dict[str, Floats]:
    """Each score (draws, 5), from `given` and `truth` (logs, runs, 5); NaN where undefined."""
    valid = ~np.isnan(given)

    def mean(values: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            return np.asarray(draws @ (values * valid).sum(axis=1) / (draws @ valid.sum(axis=1)))

    error = np.nan_to_num(given) - truth
    mse, variance = mean(error**2), mean(truth**2) - mean(truth) ** 2
    r2 = 1 - mse / np.where(variance > 1e-12, variance, np.nan)
    return {"mae": mean(np.abs(error)), "mse": mse, "r2": r2}
