"""Week after week: the fleet's real stages, on a real store, with the real registry and gate."""

import json
from pathlib import Path

import mlflow
import polars as pl
import pytest

from dertrust.bundle import open_bundle
from dertrust.cli.main import main
from dertrust.core.tuning import Tuning
from dertrust.platform.registry.promotion import EXPERIMENT, challenge_tuning, ensure_champion
from dertrust.platform.registry.resolve import resolve_model
from dertrust.platform.stages.__main__ import main as run_stage
from dertrust.platform.stages.fleet.files import SNAPSHOT
from dertrust.platform.stages.tracking import data_hash, tracked_run
from dertrust.platform.stages.workspace import BACKTEST_FILE
from dertrust.store import Store
from dertrust.store.learnt import read_noticed

STORE = "workspace/store"

q = pl.col


@pytest.fixture
def deliver(project, export):
    # A small fleet's few months can show only a generous rate to be kept.
    Path("params.yaml").write_text(
        "profile: quick\nquick: {}\nfleet: {trials: 3, false_incidents: 2}"
    )

    def into_store(readings, name):
        path, fleet = export(readings, name=f"meters-{name}.csv")
        assert main(["score", str(path), "--fleet", str(fleet), "--out", STORE]) == 0

    return into_store


def weekly_run():
    for stage in ("snapshot", "validate", "fit", "backtest"):
        assert run_stage(f"fleet.{stage}") == 0
    return json.loads(BACKTEST_FILE.read_bytes())


def snapshot():
    assert run_stage("fleet.snapshot") == 0
    return data_hash([SNAPSHOT])


def test_a_second_week_on_a_grown_store_logs_a_new_backtest_and_a_reasoned_decision(
    project, deliver, solar
):
    is_stopped = (q("der") == "PV1") & q("day").is_between(150, 154)
    readings = solar(8, days=245).with_columns(q("kw") * ~is_stopped)
    deliver(readings.filter(q("day") < 50), "spring")
    first = weekly_run()
    assert first["outcome"] == "stays the champion"
    assert first["reasons"][0].startswith("nothing was fitted")

    deliver(readings.filter(q("day") >= 50), "summer")
    stop = ("--from", "2026-07-29", "--to", "2026-08-02", "--as", "forced", "--note", "A fuse.")
    assert main(["annotate", STORE, "PV1", *stop]) == 0
    second = weekly_run()
    assert second["outcome"] == "promoted", second["summary"]
    assert second["reasons"][-1].startswith("the share of losses under 20% noticed is")
    champion = resolve_model()
    assert champion.models_version == open_bundle().version
    assert Tuning.load(champion.fleet_folder).sought_loss < Tuning().sought_loss
    assert champion.provenance["fleet"]["judged_from"] == "2026-07-01"

    assert (
        "losses of known size" in mlflow.get_experiment_by_name("fleet").tags["mlflow.note.content"]
    )
    later, earlier = mlflow.search_runs(
        experiment_names=["fleet"], filter_string="tags.kind = 'backtest'", output_format="list"
    )
    assert later.data.tags["data_hash"] != earlier.data.tags["data_hash"]
    assert second["reasons"][0] in later.data.tags["mlflow.note.content"]
    figures = later.data.metrics
    assert figures["backtest/noticed_05"] > figures["versus/backtest/noticed_05"]
    assert figures["backtest/noticed_50"] == figures["backtest/annotated_losses_found"] == 1
    assert figures["versus/backtest/unexplained_incidents"] == 0
    assert 0 < figures["versus/backtest/eg_error_median"] < 0.02
    noticed = read_noticed(Store(STORE))
    assert noticed.height >= 7  # The stop may leave PV1 too little room for its trials.
    assert noticed["smallest_loss"].median() == 0.1

    # Neither the new champion's verdicts nor the figures in the store are news to learn from.
    before = data_hash([SNAPSHOT])
    assert main(["rescore", "--from", "2026-10-20"]) == 0
    assert snapshot() == before


def test_an_empty_store_gives_the_same_sample_each_time_and_is_not_created(deliver):
    assert snapshot() == snapshot()
    assert run_stage("fleet.validate") == 0
    assert not Path(STORE).exists()


def test_a_store_of_one_day_is_no_failure(deliver, solar):
    deliver(solar(2, days=1), "first")
    assert weekly_run()["outcome"] == "stays the champion"
    assert read_noticed(Store(STORE)).is_empty()


def test_a_bad_history_is_named(deliver, solar, capsys):
    deliver(solar(2, days=3), "first")
    snapshot()
    [file] = SNAPSHOT.glob("group-*/*")
    pl.read_parquet(file.read_bytes()).with_columns(-q("gaag")).write_parquet(file)
    assert run_stage("fleet.validate") == 1
    assert "expect_column_values_to_be_between on gaag" in capsys.readouterr().err


def test_models_and_tuning_are_promoted_and_rolled_back_apart(
    project, deliver, put_forward, bundle_with
):
    def put_tuning(tuning, objections=()):
        champion = ensure_champion(project)
        with tracked_run(EXPERIMENT, "tuning"):
            verdict = ["it is better"], list(objections)
            return challenge_tuning(project, champion, tuning, {}, *verdict, ({}, {})).outcome

    def champion():
        return resolve_model().models_version, Tuning.load(resolve_model().fleet_folder)

    keen, keener, models = Tuning(raising=4), Tuning(raising=3), bundle_with(theta=0.7001)
    assert put_tuning(keen, ["it is too loud"]) == "rejected"
    assert put_tuning(keen) == put_forward(models).outcome == "promoted"
    assert champion() == (models.version, keen)

    assert main(["rollback"]) == 0
    assert put_tuning(keener) == "promoted"
    assert put_forward(models).outcome == "was rolled back, and stays so"
    assert main(["rollback"]) == 0
    assert put_tuning(keener) == "was rolled back, and stays so"
    assert champion() == (open_bundle().version, keen)
