from datetime import date

import polars as pl
import pytest

from dertrust.fleet.file import load_fleet
from dertrust.report import history
from dertrust.report.survey import survey_fleet


@pytest.fixture
def lines_of(scorer):
    def lines(store, fleet=None, last_run=None):
        rows, as_of = history.FleetHistory(store, fleet), history.day_of_report(store)
        return survey_fleet(rows, scorer.network, as_of, fleet, last_run).worst

    return lines


def test_the_worst_come_first_and_nothing_unjudged_counts_as_healthy(lines_of, fleet_store):
    lines = lines_of(fleet_store)
    assert lines.select("der_id", "status", "needs_attention", "lost", "change").rows() == [
        ("tripped", "untrusted", True, 800, "trusted → untrusted"),
        ("soiled", "untrusted", True, 550, None),
        ("repaired", "failing", True, 30, "untrusted → trusted"),
        ("quiet", "silent", True, 30, "fell silent"),
        ("blank", "unscored", True, None, "trusted → unscored"),
        ("partial", "provisional", True, 30, "trusted → provisional"),
        ("new", "unproven", False, 30, None),
        ("monthly", "trusted", False, 900, None),
        ("healthy", "trusted", False, 30, None),
    ]


def test_a_doubt_on_the_standing_alone_needs_attention(lines_of, store_of, records):
    line = lines_of(store_of(records("boastful", *["sound"] * 5, gaag=1300))).row(0, named=True)
    assert (line["verdict"], line["status"], line["by_standing"]) == (
        "trusted",
        "provisional",
        True,
    )


def test_a_row_past_midnight_hides_no_outage_and_silences_nobody(lines_of, store_of, records):
    store = store_of(
        records("A", "sound", "outage", reader="telemetry", coverage=1.0),
        records("A", "partial", ago=-1, reader="telemetry", coverage=0.01),
        records("B", "sound", "sound"),
    )
    assert lines_of(store).select("der_id", "verdict", "day", "silent").rows() == [
        ("A", "untrusted", date(2026, 6, 30), False),
        ("B", "trusted", date(2026, 6, 30), False),
    ]


def test_of_two_accounts_of_today_the_worse_is_shown(lines_of, store_of, records):
    store = store_of(records("A", "sound", reader="telemetry"), records("A", "weak", length=30))
    assert lines_of(store)["verdict"].to_list() == ["untrusted"]


def test_a_monthly_report_is_news_on_the_night_it_comes(lines_of, store_of, records):
    monthly = records("M", "sound", "weak", length=30, ago=4)
    store = store_of(monthly, records("D", "sound", "sound"), run="tonight")
    assert lines_of(store, last_run="tonight")["change"][0].startswith("trusted → untrusted")
    assert lines_of(store, last_run="tomorrow")["change"][0] is None


def test_a_der_stays_listed_however_long_it_is_silent(lines_of, store_of, records, monkeypatch):
    monkeypatch.setattr(history, "MOST_POINTS", 1)
    store = store_of(records("gone", "sound", ago=900), records("here", *["sound"] * 40))
    assert lines_of(store).select("der_id", "status").rows() == [
        ("gone", "silent"),
        ("here", "trusted"),
    ]
    assert history.FleetHistory(store, None).to_draw(pl.Series(["der=here"])).height == 32


def test_the_fleet_file_adds_the_unheard_and_drops_the_retired(lines_of, store_of, records, save):
    fleet = load_fleet(save("fleet.yaml", "ders:\n  unheard: {}\n  old: {retired: true}\n"))
    store = store_of(records("old", "outage", ago=9), records("A", "sound", "sound"))
    lines = lines_of(store, fleet).filter(pl.col("needs_attention"))
    assert lines.select("der_id", "status", "change").rows() == [("unheard", "silent", None)]
