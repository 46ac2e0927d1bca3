import json

import numpy as np
import polars as pl
import pytest
import torch

from dertrust.core.metrics import METRIC_NAMES
from dertrust.errors import RefusedError, UsageError
from dertrust.papers import throughput
from dertrust.papers.recipes import RegressorSettings, training_logs
from dertrust.papers.regressor import WEIGHTS, Regressor, parse_written
from dertrust.papers.regressor_fit import train_regressor
from dertrust.papers.shortcuts import give_head_start
from dertrust.papers.transformer import LogTransformer, padded

CPU = torch.device("cpu")


@pytest.fixture(scope="module")
def trained(paper_logs, ranks, tmp_path_factory):
    folder = tmp_path_factory.mktemp("regressor")
    settings = RegressorSettings(
        case="wind-json",
        logs=240,
        validation_share=0.01,
        batch_size=8,
        learning_rate=0.002,
        dropout=0,
        shortcuts={"guide_weight": 0.1},
    )
    train_regressor(paper_logs, settings, folder / "model", folder / "checkpoint.pt")
    return folder / "model"


def test_the_2026_regressor_has_the_papers_size(trained):
    assert Regressor.load(trained).parameters == 16_157_701
    assert round((trained / WEIGHTS).stat().st_size / 1e6, 1) == 64.6


def test_a_short_training_beats_the_mean_on_unseen_logs(trained, paper_logs):
    unseen = training_logs(paper_logs, "wind-json", 400).tail(40)
    truth = unseen[METRIC_NAMES].to_numpy()
    error = Regressor.load(trained).predict(unseen["text"]) - truth
    assert (error**2).mean() < 0.5 * truth.var(axis=0).mean()


def test_a_log_beyond_the_context_is_refused_and_never_cut(trained):
    regressor, fits, too_long = Regressor.load(trained), " a" * 512, " a" * 513
    with pytest.raises(RefusedError, match="log 2 has 513 tokens"):
        regressor.predict([fits, too_long])
    answers = regressor.answer(pl.DataFrame({"text": [too_long, fits, ""]}))
    assert answers["stability"].is_nan().to_list() == [True, False, True]


@pytest.mark.parametrize("variant", ["2026", "2025", "attention-pooling"])
def test_padding_changes_no_prediction(variant):
    model, short = LogTransformer(variant).eval(), [5, 6, 7]
    together = model(*padded([short, list(range(20))], CPU))
    torch.testing.assert_close(together[:1], model(*padded([short], CPU)))


def test_the_shortcuts_in_the_forward_pass_are_exact(ranks):
    model, ids = LogTransformer("2026").eval(), torch.randint(1000, (2, 30))
    give_head_start(model)
    places = torch.tensor([[11], [29]])
    whole = model.states(ids)[torch.arange(2)[:, None], places]
    torch.testing.assert_close(model.states(ids, places, shallow=True), whole, atol=1e-4, rtol=0)


def test_the_text_head_trains_by_the_papers_recipe_and_writes(paper_logs, ranks, tmp_path):
    settings = RegressorSettings(case="solar-json", variant="text-head", logs=10, batch_size=4)
    progress = train_regressor(paper_logs, settings, tmp_path, tmp_path / "checkpoint.pt")
    assert progress.logs_seen == 8
    assert Regressor.load(tmp_path).predict(["EG: 1"]).shape == (1, 5)


def test_a_written_answer_is_five_numbers_or_nothing():
    assert parse_written(" 0.93 1.00 0.50 0.46 0.98").tolist() == [0.93, 1.0, 0.5, 0.46, 0.98]
    assert np.isnan([parse_written(" 0.93 1.00"), parse_written("a b c d e")]).all()


def test_too_few_logs_name_the_setting_to_raise(paper_logs):
    with pytest.raises(UsageError, match=r"units\.paper\.train"):
        training_logs(paper_logs, "solar-json", 401)


def test_the_throughput_command_answers_every_log(trained, paper_logs, tmp_path, capsys):
    paper_logs.head(3).select("text").write_ndjson(tmp_path / "logs.jsonl")
    throughput.main([str(tmp_path / "logs.jsonl"), "--model", str(trained)])
    rows = [json.loads(line) for line in capsys.readouterr().out.splitlines()]
    assert [tuple(row) for row in rows] == [METRIC_NAMES] * 3
