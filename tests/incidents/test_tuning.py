"""A bundle that was fitted to a fleet, as scoring uses it."""

import json
from pathlib import Path

import polars as pl
import pytest

from dertrust.bundle import open_bundle, write_bundle
from dertrust.cli.main import main
from dertrust.core.tuning import Tuning
from dertrust.errors import UsageError

q = pl.col


def tuned(**settings):
    shipped, folder = open_bundle(), Path("tuned")
    Tuning(**settings).save(folder / "fleet")
    return write_bundle(folder, shipped.reader_folder, shipped.trust_folder, {})


@pytest.fixture
def told(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main([*map(str, arguments), "--format", "jsonl"]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


def test_the_tuning_is_part_of_the_version_and_a_bundle_without_one_has_the_defaults():
    assert Tuning.load(open_bundle().fleet_folder) == Tuning()
    bundle = tuned(raising=7)
    assert bundle.version != open_bundle().version
    Tuning(raising=9).save(bundle.fleet_folder)
    with pytest.raises(UsageError, match="damaged"):
        open_bundle(bundle.folder)


@pytest.mark.parametrize("settings", [{"neighbours": 1}, {"memory": 4}])
def test_it_moves_the_expectation(settings, solar, export, told):
    path, fleet = export(solar(4, days=12))
    usual, fitted = (
        told("score", path, "--fleet", fleet, *model)[-1]["eg"]
        for model in ((), ("--model", tuned(**settings).folder))
    )
    assert fitted != usual
    assert fitted == pytest.approx(usual, rel=0.05)


def test_a_record_is_followed_with_the_thresholds_of_its_model(solar, export, told):
    is_weak = (q("der") == "PV1") & (q("day") >= 25)
    path, fleet = export(solar(4, days=45).with_columns(q("kw") * (1 - 0.15 * is_weak)))
    strict = ("--model", tuned(raising=9).folder)
    [usual] = told("incidents", path, "--fleet", fleet)
    [late] = told("incidents", path, "--fleet", fleet, *strict)
    assert late["raised"] > usual["raised"]

    told("score", path, "--fleet", fleet, "--out", "store")
    assert told("incidents", "store", *strict) == [usual]
    assert main(["rescore", "store", "--from", "2026-03-01", *map(str, strict)]) == 0
    assert told("incidents", "store") == [late]
