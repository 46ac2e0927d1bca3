import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from dertrust.bundle import SHIPPED_BUNDLE, write_bundle
from dertrust.cli.main import main
from dertrust.store import Store
from dertrust.synthetic.telemetry import wind_readings, write_export

DAYS = ["2026-06-01", "2026-06-02", "2026-06-03"]


@pytest.fixture
def strict_model(tmp_path):
    trust = shutil.copytree(SHIPPED_BUNDLE / "trust", tmp_path / "trust")
    settings = json.loads((trust / "trust.json").read_text())
    (trust / "trust.json").write_text(json.dumps(settings | {"theta": 1.01}))
    return write_bundle(tmp_path / "model", SHIPPED_BUNDLE / "reader", trust, {})


@pytest.fixture
def filled(save, log, table, rng, fleet, score_out):
    """Nine records, of which one table and the export have since left the drop folder."""
    save("drop/kept.csv", table(1, DAYS))
    save("drop/gone.csv", table(1, DAYS, first=1))
    write_export(wind_readings(rng, turbines=1), Path("drop/wind-1.csv"))
    rows = score_out("drop", fleet=fleet)
    Path("drop/gone.csv").unlink()
    Path("drop/wind-1.csv").unlink()
    return rows


def rescore(*arguments):
    return main(["rescore", "store", *map(str, arguments)])


def test_a_new_model_changes_the_range_and_nothing_else(
    filled, strict_model, fleet, stored, capsys
):
    day = ("--from", DAYS[1], "--to", DAYS[1])
    assert rescore(*day, "--fleet", fleet, "--model", strict_model.folder) == 0
    inside = pl.col("period_start").str.starts_with(DAYS[1])
    rows = stored()
    assert rows.filter(inside).select("model", "verdict").rows() == 3 * [
        (strict_model.version, "untrusted")
    ]
    assert rows.filter(~inside).equals(filled.filter(~inside))
    earlier = Store("store").history().drop_nulls("replaced")
    assert earlier.select("verdict", "why_replaced").rows() == 3 * [
        ("trusted", f"scored again with the model {strict_model.version}")
    ]
    assert "again: 2. Judged again from their stored quantities: 1" in capsys.readouterr().err


def test_new_names_replace_the_old_ones(filled, fleet, stored):
    aliases = "ders: {A: {aliases: [PV-0]}, B: {aliases: [PV-1]}, C: {aliases: [T1]}}\n"
    fleet.write_text(fleet.read_text() + aliases)
    assert rescore("--from", DAYS[0], "--fleet", fleet) == 0
    assert stored()["der_id"].to_list() == [*"AAABBBCCC"]


def test_a_source_that_was_renamed_and_mended_is_computed_anew(filled, fleet, stored):
    fleet.write_text(fleet.read_text().replace("type: wind", "type: wind\n    site: Hill"))
    curve = fleet.with_name("power_curve.csv")
    pl.read_csv(curve).with_columns(pl.col("power_kw") * 2).write_csv(curve)
    assert rescore("--from", DAYS[0], "--fleet", fleet) == 0
    before, after = (rows.filter(kind="telemetry") for rows in (filled, stored()))
    assert after["der_id"].to_list() == 3 * ["Hill/T1"]
    assert after["eg"].sum() == pytest.approx(2 * before["eg"].sum())


def test_a_fleet_file_that_reads_nothing_loses_nothing(filled, fleet, stored, capsys):
    fleet.write_text(fleet.read_text().replace("power_kw", "mistyped"))
    assert rescore("--from", DAYS[0], "--fleet", fleet) == 1
    assert "mistyped" in capsys.readouterr().err
    assert stored()["gaag"].equals(filled["gaag"])


def test_a_range_that_runs_backwards_is_a_wrong_call():
    assert rescore("--from", DAYS[1], "--to", DAYS[0]) == 2
