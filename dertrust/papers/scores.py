"""An extractor's errors, by metric and class, with bootstrap intervals.

A value is invalid if it is missing or outside [0, 1]. The 2026 paper drops those. Each figure is
also given with them counted as 0, since a unit with no valid metric earns no trust.
"""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dertrust.core.metrics import METRIC_NAMES
from dertrust.papers.held_out import CLASSES

RESAMPLES = 1000
INTERVAL = (2.5, 97.5)
# Stands for all classes together, and for the mean of the five metrics' figures.
ALL = "all"

Floats = NDArray[np.float64]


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
