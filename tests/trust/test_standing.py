import json
from datetime import date, datetime, time, timedelta

import polars as pl
import pytest
from pytest import approx

from dertrust.bundle import SHIPPED_BUNDLE
from dertrust.cli.main import main
from dertrust.core.records import RECORD_SCHEMA
from dertrust.fleet.file import Fleet
from dertrust.synthetic.telemetry import write_sample
from dertrust.trust.network import TrustNetwork
from dertrust.trust.standing import admission, standing

NETWORK = TrustNetwork(SHIPPED_BUNDLE / "trust")
HEALTHY = {"eg": 100, "gaag": 95, "pug": 0, "mug": 0, "fug": 0, "foh": 0, "sh": 20, "ruh": 4}
HEALTHY |= {"eprrh": 0, "cexmsg": 144, "cuxmsg": 0}
DEAD = {"gaag": 0, "fug": 100, "foh": 20, "sh": 0}


def record(first, length=1, der="A", **changes):
    """A record that starts on that day of June 2026, with a day's figures times its length."""
    start = date(2026, 6, 1) + timedelta(first - 1)
    figures = {
        name: value * length if name in HEALTHY and value is not None else value
        for name, value in (HEALTHY | changes).items()
    }
    period = {
        "period_start": datetime.combine(start, time()),
        "period_end": datetime.combine(start + timedelta(length), time()),
    }
    return {"der_id": der, "reader": "telemetry" if length == 1 else "lookup", **period, **figures}


def days(first, last, **changes):
    return [record(day, **changes) for day in range(first, last + 1)]


def frame(records):
    return pl.DataFrame(records, schema=RECORD_SCHEMA)


def judged(records, **options):
    return standing(frame(records), NETWORK, **options).row(0, named=True)


def test_quantities_are_summed_and_ratios_are_not_averaged():
    row = judged(days(1, 25, eg=10, gaag=10) + days(26, 30, eg=1000, gaag=400))
    assert (row["eg"], row["productivity"]) == (5250, approx(2250 / 5250))
    assert row["verdict"] == "untrusted"


def test_only_the_last_30_days_count():
    history = days(-20, 0, **DEAD) + days(1, 30)
    row = judged(history)
    assert (row["verdict"], row["days"], row["eg"]) == ("trusted", 30, 3000)
    assert (row["period_start"], row["last_seen"]) == ("2026-06-01T00:00:00", "2026-06-30")
    assert judged(history, as_of="2026-06-05")["verdict"] == "untrusted"


def test_a_missing_value_is_not_a_zero():
    row = judged(days(1, 20) + days(21, 30, gaag=None))
    assert (row["productivity"], row["verdict"]) == (approx(0.95), "provisional")
    row = judged(days(1, 15, pug=10) + days(16, 30, pug=None))
    assert row["availability"] == approx(0.9)
    assert judged(days(1, 30, cuxmsg=None))["cuxmsg"] is None


def test_leaving_out_the_bad_days_earns_no_trust():
    assert judged(days(1, 10) + days(21, 30))["verdict"] == "provisional"
    assert judged(days(1, 15) + days(16, 30, cuxmsg=None))["verdict"] == "provisional"
    assert judged(days(1, 10) + days(12, 30))["verdict"] == "trusted"


@pytest.mark.parametrize("daily", [0, 12, 30])
def test_a_monthly_report_and_daily_telemetry_count_once(daily):
    row = judged([record(1, 30), *days(1, daily), *days(1, daily)])
    assert (row["eg"], row["sh"], row["days"]) == approx((3000, 600, 30))
    assert row["verdict"] == "trusted"


def test_a_good_report_does_not_hide_bad_telemetry_nor_the_other_way_round():
    assert judged([record(1, 30), *days(1, 30, **DEAD)])["verdict"] == "untrusted"
    assert judged([record(1, 30, **DEAD), *days(1, 30)])["verdict"] == "provisional"


@pytest.mark.parametrize(
    ("records", "words"),
    [
        (days(1, 13), "13 days"),
        (days(1, 10) + days(11, 20, doubt="the sensor lies"), "the sensor lies"),
        ([record(1, 30, sh=0.5, ruh=0.3, period_hours=720)], "0 days"),
        (days(1, 30, gaag=125), "above 1.2 times"),
        (days(1, 30, rated_kw=4), "above its rating"),
        (days(1, 29) + days(30, 30, fug=-50), "impossible"),
        ([record(1, 30) | {"period_start": None, "period_end": None}], "0 days"),
    ],
)
def test_provisional(records, words):
    row = judged(records)
    assert row["verdict"] == "provisional"
    assert words in row["reason"]


def test_days_with_no_hours_do_not_put_a_der_above_its_rating():
    records = days(1, 29, rated_kw=20, sh=None, foh=None, ruh=None) + days(30, 30, rated_kw=20)
    assert "rating" not in judged(records)["reason"]


def test_14_days_are_enough():
    assert judged(days(1, 14))["verdict"] == "trusted"


def test_silent_ders():
    fleet = Fleet.model_validate({"ders": {"new": None}})
    history = days(1, 30) + days(1, 28, der="stopped")
    history += [record(-30, 31, der="monthly"), record(-120, 30, der="overdue")]
    rows = standing(frame(history), NETWORK, roster=fleet.roster)
    assert rows.select("der_id", "silent", "verdict").rows() == [
        ("A", False, "trusted"),
        ("monthly", False, "trusted"),
        ("new", True, "unscored"),
        ("overdue", True, "provisional"),
        ("stopped", True, "provisional"),
    ]
    assert "not reported since 2026-06-28" in rows["reason"][-1]
    assert judged(days(1, 30), as_of=date(2026, 7, 2))["silent"]


def test_a_der_with_no_expectation_that_stays_dead_is_idle():
    unknown = dict.fromkeys(("eg", "fug", "foh", "ruh"))
    assert judged(days(-40, -10, **unknown) + days(-9, 30, gaag=0, sh=0, **unknown))["idle"]
    assert not judged(days(1, 30, **unknown))["idle"]


def test_no_rows_give_no_standing():
    assert standing(frame([]), NETWORK).is_empty()


def test_admission_is_the_same_judgement_however_old_the_history():
    history = days(-99, -70, der="old") + days(1, 30, der="bad", **DEAD) + days(1, 5, der="brief")
    rows = admission(frame(history), NETWORK)
    assert rows.select("der_id", "admitted").rows() == [
        ("bad", False),
        ("brief", False),
        ("old", True),
    ]


@pytest.mark.parametrize("command", ["standing", "admit"])
def test_the_commands(tmp_path, rng, capsys, command):
    fleet = write_sample(tmp_path, rng)
    assert main([command, str(tmp_path), "--fleet", str(fleet), "--format", "jsonl"]) == 0
    rows = map(json.loads, capsys.readouterr().out.splitlines())
    assert [row["der_id"] for row in rows if row["verdict"] != "trusted"] == ["INV3"]


def test_standing_from_a_store_lists_the_silent(tmp_path, rng, capsys):
    drop, store = tmp_path / "drop", str(tmp_path / "store")
    main(["score", str(drop), "--fleet", str(write_sample(drop, rng, days=2)), "--out", store])
    capsys.readouterr()
    assert main(["standing", store, "--as-of", "2026-06-04"]) == 0
    assert "silent: T1, last seen 2026-06-02" in capsys.readouterr().err
    (fleet := tmp_path / "retired.yaml").write_text("ders: {T1: {retired: true}}")
    assert main(["standing", store, "--fleet", str(fleet)]) == 0
    assert [line[:2] for line in capsys.readouterr().out.splitlines()].count("T1") == 0


def test_a_mistyped_year_silences_nobody():
    rows = standing(frame([*days(1, 30), *days(1, 30, der="B"), record(40_000)]), NETWORK)
    assert rows.select("silent", "verdict").rows() == [(False, "trusted")] * 2
