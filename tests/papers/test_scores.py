from functools import partial

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import mean_absolute_error, mean_squared_error, r2_score

from dertrust.core.metrics import METRIC_NAMES
from dertrust.papers.comparison import score_table
from dertrust.papers.extractors import ClassMean, Entry, RegexFormulas, SetSizes, held_out_logs
from dertrust.papers.recipes import CASES


@pytest.fixture(scope="module")
def logs(paper_logs):
    sizes = SetSizes(paper=50, large=100, daily=20, varied=5)
    return held_out_logs(paper_logs, paper_logs, sizes, CASES)


@pytest.fixture
def answers(logs, rng):
    truth = logs.filter(test_set="paper", case="wind-json")
    given = {f"given_{name}": truth[name] * rng.uniform(0.8, 1, 50) for name in METRIC_NAMES}
    return truth.with_columns(run=0, **given)


def figure(answers, condition="all", invalid="dropped", **chosen):
    table = score_table(answers).filter(pl.col("class") == condition, invalid=invalid, **chosen)
    return table.row(0, named=True)


def test_the_papers_sets_hold_25_logs_of_each_class_for_each_case(logs):
    counts = logs.filter(test_set="paper").group_by("case", "condition").len()
    assert counts["len"].to_list() == [25] * 8


@pytest.mark.parametrize(
    ("score", "reference"),
    [("mae", mean_absolute_error), ("mse", mean_squared_error), ("r2", r2_score)],
)
def test_scores_equal_scikit_learns_within_a_class(answers, score, reference):
    normal = answers.filter(condition="normal")
    row = figure(answers, "normal", metric="stability", score=score)
    assert row["value"] == pytest.approx(reference(normal["stability"], normal["given_stability"]))
    assert row["low"] < row["value"] < row["high"]


def test_invalid_values_are_dropped_or_counted_as_nought(answers):
    given = [1.2, None, *answers["reputation"][2:]]
    answers = answers.with_columns(given_reputation=pl.Series(given))
    assert figure(answers, metric="reputation", score="invalid_rate")["value"] == 2 / 50
    assert figure(answers, metric="reputation", score="mae")["value"] == 0
    counted = figure(answers, invalid="counted", metric="reputation", score="mae")
    assert counted["value"] == pytest.approx(answers["reputation"][:2].sum() / 50)


def test_an_extractor_with_no_valid_answer_has_no_error_rather_than_a_small_one(answers):
    answers = answers.with_columns(given_stability=pl.lit(None, pl.Float64))
    assert figure(answers, metric="all", score="mae")["value"] is None


def test_repeating_a_run_does_not_narrow_the_interval(answers):
    twice = answers[np.arange(50).repeat(2)].with_columns(run=pl.int_range(100) % 2)
    assert figure(twice, score="mae") == pytest.approx(figure(answers, score="mae"))


def test_the_regex_is_exact_on_the_papers_formats_at_any_scale(logs):
    assert RegexFormulas().answer(logs).equals(logs[METRIC_NAMES])


def test_peak_memory_is_the_extractors_own(logs, paper_logs):
    ballast = np.ones(600_000_000, np.uint8)
    measured = Entry("test", "floor").measured(
        partial(ClassMean, ClassMean.means_of(paper_logs)), logs
    )
    assert measured.resources["peak_memory_mb"] < ballast.nbytes / 1e6
    assert measured.answers["given_stability"].n_unique() == 8 + 1
