import numpy as np
import polars as pl
import pytest

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.synthetic.fleet import fleet_units
from dertrust.trust.verdict import judge


def test_a_stopped_turbine(day):
    row = day(eg=5028.88, gaag=0, fug=4746.97, foh=15.5, sh=0, ruh=8.5)
    assert row["reason"] == (
        "Forced outage of 15.5 h lost 4747 kWh of the 5029 kWh expected (availability 0.06, "
        "reliability 0.35, productivity 0.00); find the fault that stopped the unit."
    )


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"gaag": 800}, "the lowest is productivity at 0.80"),
        ({"gaag": 400}, "Output was 400 kWh of the 1000 kWh expected (productivity 0.40)"),
        ({"mug": 500, "gaag": 490}, "Maintenance lost 500 kWh"),
        ({"fug": 300, "foh": 6, "sh": 14, "gaag": 500}, "and another 200 kWh is unexplained"),
        ({"cuxmsg": 40}, "40 of 184 messages were unexpected (reputation 0.26)"),
        ({"gaag": 0, "cuxmsg": 8}, "and 8 of 152 messages were unexpected"),
        ({"eg": None, "gaag": 100, "fug": 900}, "productivity at most 0.11"),
        ({"gaag": 100, "sh": None}, "missing for service hours (sh)"),
        ({"gaag": 100, "foh": 18, "sh": 2, "fug": None}, "Forced outage of 18 h"),
        ({"fug": 1200}, "losses of 1200 kWh exceed the 1000 kWh expected"),
    ],
)
def test_the_reason_gives_the_figures_that_drove_it(day, changes, words):
    assert words in day(**changes)["reason"]


@pytest.mark.parametrize(
    ("fault", "opening"),
    [
        ("outage", "^Forced outage"),
        ("dead", "^Forced outage"),
        ("soiling", "^Output was"),
        ("derating", "^Output was"),
        ("flood", r"^\d+ of \d+ messages"),
    ],
)
def test_the_reason_opens_with_the_true_fault(network, rng, fault, opening):
    rows = judge(fleet_units(500, rng, healthy_share=0, faults=(fault,)), network)
    assert rows["reason"].str.contains(opening).all(ignore_nulls=False)


def test_any_values_give_one_sentence_and_only_possible_ones_are_trusted(network, rng):
    values = [np.nan, np.inf, -5, 0, 0, 0, 0, 1e-9, 1, 1, 20, 1000, 1000, 1e300]
    table = rng.choice(values, (20_000, len(QUANTITY_NAMES)))
    rows = judge(pl.DataFrame(table, QUANTITY_NAMES), network)

    assert rows["verdict"].n_unique() == 4
    assert rows["reason"].str.contains(r"^[^a-z ;(](?:[^.\n]|\.\d)+\.$").all(ignore_nulls=False)
    trusted = rows.filter(verdict="trusted")
    assert (trusted.select(QUANTITY_NAMES).to_numpy() >= 0).all()
    assert trusted.filter(pl.col("eprrh") > pl.col("sh")).is_empty()
