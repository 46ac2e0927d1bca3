import polars as pl
import pytest

from dertrust.core.metrics import METRIC_NAMES
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.trust.standing import standing

FAILING = [
    ({"stated_fault": "down all day"}, 'as "down all day"'),
    ({"stated_availability": 0.4}, "at 40% availability"),
    ({"stated_output": 0.45}, "at 45% of its budget"),
    ({"stated_outage_hours": 9.5}, "as stopped for 9.5 h"),
]
HARMLESS = [{"stated_availability": 0.99}, {"stated_output": 0.97}, {"stated_output": 1.4}]


@pytest.mark.parametrize(("stated", "words"), FAILING)
def test_a_statement_alone_fails_a_unit_and_fills_nothing(only, stated, words):
    row = only(**stated)
    assert row["verdict"] == "untrusted"
    assert row["reason"].startswith(f"It is reported {words}")
    assert all(row[name] is None for name in (*QUANTITY_NAMES, *METRIC_NAMES))


@pytest.mark.parametrize(("stated", "words"), FAILING)
def test_sound_figures_do_not_outweigh_it(day, stated, words):
    row = day(**stated)
    assert (row["verdict"], row["availability"], row["productivity"]) == ("untrusted", 1, 0.95)
    assert words in row["reason"] and "which its figures do not show" in row["reason"]


@pytest.mark.parametrize("stated", HARMLESS)
def test_a_sound_share_changes_nothing(day, only, stated):
    assert only(**stated)["verdict"] == "unscored"
    for changes in ({}, {"gaag": 100.0}, {"sh": None}):
        with_it, without = day(**changes, **stated), day(**changes)
        assert all(with_it[name] == without[name] for name in ("trust", "verdict", "reason"))


def test_a_mild_statement_holds_back_only_figures_that_it_contradicts(day):
    assert day(stated_availability=0.87)["verdict"] == "provisional"
    assert day(stated_outage_hours=1.5)["verdict"] == "provisional"
    assert day(stated_output=0.88, gaag=880.0)["verdict"] == "trusted"
    assert day(stated_outage_hours=1.0, foh=1.0, sh=19.0)["verdict"] == "trusted"


def test_failing_figures_keep_their_own_reason(day):
    reason = day(stated_fault="FAULT", gaag=100.0)["reason"]
    assert reason == f'It is reported as "FAULT". {day(gaag=100.0)["reason"]}'


def test_a_stop_is_weighed_against_the_hours_in_which_the_unit_could_work(only):
    assert only(stated_outage_hours=6.5, der_type="solar")["verdict"] == "untrusted"
    assert only(stated_outage_hours=3.0, der_type="wind")["verdict"] == "provisional"
    assert only(stated_outage_hours=6.5, period_hours=720.0)["verdict"] == "unscored"


@pytest.mark.parametrize(("bad_days", "verdict"), [(1, "trusted"), (15, "untrusted")])
def test_a_standing_counts_the_days_that_are_stated_to_be_down(network, day, bad_days, verdict):
    named = ({"der_id": "A", "period_start": f"2026-06-{n:02}"} for n in range(1, 31))
    rows = [day(**d, stated_fault="FAULT" if n < bad_days else None) for n, d in enumerate(named)]
    assert standing(pl.DataFrame(rows), network)["verdict"].item() == verdict
