import math

import polars as pl
import pytest

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.records import JUDGED_SCHEMA
from dertrust.synthetic.fleet import fleet_units
from dertrust.trust.verdict import judge

JUNE_DAY = {"period_start": "2024-06-03", "period_end": "2024-06-04", "period_hours": 24.0}
OCTOBER_DAY = {"period_start": "2024-10-27", "period_end": "2024-10-28", "period_hours": 24.0}


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"gaag": 800, "cexmsg": 143, "cuxmsg": 1},
        {"gaag": 1500},
        {"fug": 70, "foh": 1.4, "sh": 18.6, "gaag": 930, "cuxmsg": 1},
        {"sh": 20.1, **JUNE_DAY},
        {"sh": 21, **OCTOBER_DAY},
        {"sh": 400},  # no period is stated
        {"eprrh": 20},
        {"sh": 8, "ruh": 0, "der_type": "solar", **JUNE_DAY},  # only daylight is counted
        {"sh": 15, "ruh": 2, "pug": 150, "gaag": 850, "der_type": "wind", **JUNE_DAY},
        {"coverage": 0.8, "gap_hours": 0.5, "gap_kwh": 25.0},
    ],
)
def test_a_sound_day_is_trusted(day, changes):
    assert day(**changes)["verdict"] == "trusted"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"foh": -3}, "foh is negative (-3 h)"),
        ({"cuxmsg": -1}, "cuxmsg is negative (-1)"),
        ({"eprrh": 21}, "eprrh of 21 h is above the 20 h in service"),
        ({"sh": 21, **JUNE_DAY}, "add up to 25 h in a period of 24 h"),
        ({"sh": 22, **OCTOBER_DAY}, "add up to 26 h"),
        ({"period_hours": 720}, "only 24 h of the period's 720 h"),
        ({"period_hours": 168, "der_type": "solar"}, "only 24 h of the period's 168 h"),
        ({"period_hours": 48, "der_type": "wind"}, "only 24 h of the period's 48 h"),
        ({"gaag": 1501}, "over 1.5 times the 1000 kWh expected"),
        ({"eg": 0, "gaag": 0, "fug": 5}, "losses of 5 kWh exceed"),
        ({"eg": 0, "gaag": 0}, "No generation was expected"),
        ({"sh": 0, "ruh": 0}, "No hours were counted"),
        ({"cexmsg": 0}, "No messages were counted"),
        ({"mug": None}, "maintenance unavailable generation (mug)"),
        ({"gaag": math.nan}, "(gaag)"),
        ({"eg": math.inf}, "(eg)"),
        ({"foh": None, "abstained": '{"foh": "two values disagree"}'}, "foh: two values disagree"),
        ({"doubt": "the anemometer is frozen"}, "The anemometer is frozen."),
        ({"coverage": 0.799}, "covers only 79% of the day"),
        ({"gap_hours": 4.0, "gap_kwh": 700.0}, "4 h of missing or frozen readings"),
    ],
)
def test_a_doubtful_day_is_provisional_and_says_why(day, changes, words):
    row = day(**changes)
    assert row["verdict"] == "provisional"
    assert words in row["reason"]


@pytest.mark.parametrize(
    "fault",
    [
        {"gaag": 650},
        {"pug": 350, "gaag": 1000},
        {"foh": 30.0001, "sh": 69.9999, "ruh": 0},
        {"cexmsg": 130, "cuxmsg": 7},
    ],
)
@pytest.mark.parametrize("rest", [{}, {"mug": None, "eprrh": None}, {"coverage": 0.3}])
def test_one_metric_at_its_limit_is_untrusted(day, fault, rest):
    assert day(**{"gaag": 1000} | fault | rest)["verdict"] == "untrusted"


def test_several_moderate_faults_add_up(day):
    row = day(fug=250, gaag=720, foh=5, sh=15)
    assert min(row[name] for name in METRIC_NAMES if name != "stability") > 0.7
    assert row["verdict"] == "untrusted"


def test_low_resource_keeps_the_quantities_and_voids_the_energy_ratios(day):
    row = day(eg=12, gaag=0, fug=3, low_resource=True, der_type="wind")
    assert (row["eg"], row["reliability"], row["verdict"]) == (12, 1, "provisional")
    assert row["availability"] is row["productivity"] is row["stability"] is None
    assert "too little wind" in row["reason"]
    assert day(low_resource=True, foh=12, sh=8)["verdict"] == "untrusted"


def test_one_glitch_in_telemetry_never_fails_a_day(day):
    assert day(reader="telemetry", cexmsg=23, cuxmsg=1, gaag=760)["verdict"] == "trusted"
    assert day(reader="telemetry", cexmsg=11, cuxmsg=1)["verdict"] == "provisional"
    assert day(reader="telemetry", cexmsg=11, cuxmsg=2)["verdict"] == "untrusted"
    assert day(reader="table", cexmsg=11, cuxmsg=1)["verdict"] == "untrusted"


def test_a_record_that_bounds_nothing_is_unscored(only):
    row = only(der_id="T1", eg=500.0, sh=20.0)
    assert row["verdict"] == "unscored"
    assert {row[name] for name in JUDGED_SCHEMA.keys() - {"verdict", "reason"}} == {None}
    assert "gaag" in row["reason"]


def test_fleet_units_get_their_verdicts_in_order_with_their_own_columns(network, rng):
    units = fleet_units(3000, rng)
    rows = judge(units, network)
    assert rows["der_id"].equals(units["der_id"])
    expected = (
        pl.when(pl.col("condition") == "healthy")
        .then(pl.lit("trusted"))
        .otherwise(pl.lit("untrusted"))
    )
    assert rows.filter(pl.col("verdict") != expected).is_empty()
    assert judge(rows, network).equals(rows)


def test_no_records_give_no_rows_of_the_same_shape(network, rng):
    units = fleet_units(2, rng)
    assert judge(units.clear(), network).schema == judge(units, network).schema
