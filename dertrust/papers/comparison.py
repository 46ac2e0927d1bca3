"""Turns an entry's answers into figures, under names that are the same for every extractor."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl

from dertrust.papers.entries import Entry
from dertrust.papers.scores import ALL, given_metrics, score_table
from dertrust.papers.trust_classifier import predict_normal, train_classifier

_classifier = cache(train_classifier)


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
