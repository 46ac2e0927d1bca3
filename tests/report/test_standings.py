from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dertrust.fleet.file import load_fleet
from dertrust.pipeline import standings
from dertrust.pipeline.scorer import Scorer
from dertrust.pipeline.standings import current_standings, standings_for_report
from dertrust.store.journal import Journal
from dertrust.trust.standing import latest_day


@pytest.fixture
def lines_of(scorer):
    def lines(store, fleet=None):
        return standings_for_report(store, Scorer(scorer.bundle, fleet)).lines.filter(retired=False)

    return lines


def test_the_worst_come_first_and_nothing_unjudged_counts_as_healthy(lines_of, fleet_store):
    lines = lines_of(fleet_store)
    assert lines.select("der_id", "status", "needs_attention", "lost_a_day", "change").rows() == [
        ("tripped", "untrusted", True, 800, "trusted → untrusted"),
        ("soiled", "untrusted", True, 550, None),
        ("repaired", "failing", True, 30, "untrusted → trusted"),
        ("quiet", "silent", True, 30, "fell silent"),
        ("blank", "unscored", True, None, "trusted → unscored"),
        ("partial", "sound", False, 30, None),
        ("new", "unproven", False, 30, None),
        ("healthy", "trusted", False, 30, None),
        ("monthly", "trusted", False, 30, None),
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


def test_a_monthly_report_is_news_on_the_night_it_comes(store_of, records, scorer):
    store = store_of(
        records("M", "sound", "weak", length=30, ago=4), records("D", "sound", "sound")
    )
    generation = store.journal.manifest.generation
    tonight, tomorrow = (
        current_standings(store, scorer, date(2026, 6, 30), None, since).lines["change"][0]
        for since in (generation - 1, generation)
    )
    assert tonight.startswith("trusted → untrusted") and tomorrow is None


def test_a_der_stays_listed_however_long_it_is_silent_and_its_months_stay_shut(
    lines_of, store_of, records, report_of, monkeypatch
):
    old = records("here", *["sound"] * 400, ago=1)
    store = store_of(records("gone", "sound", ago=900), old)
    lines_of(store)
    store_of(records("here", "sound"), store=store)
    opened, read = set(), Journal.read
    monkeypatch.setattr(Journal, "read", lambda self, name: opened.add(name) or read(self, name))
    assert lines_of(store).select("der_id", "status").rows() == [
        ("gone", "silent"),
        ("here", "trusted"),
    ]
    months = {name[7:14] for name in opened if name.startswith("scores/2")}
    assert months == {"2026-04", "2026-05", "2026-06"}
    monkeypatch.setattr(standings, "assess", None)
    assert "gone" in report_of(store).read_text()


def test_night_by_night_and_in_shares_give_the_lines_of_all_at_once(
    lines_of, store_of, records, rng, monkeypatch
):
    conditions = ["sound"] * 6 + ["outage", "weak", "partial"]
    nights = [
        [
            record
            for der in "ABCDE"
            if rng.random() < 0.6 or der == "A"
            # Some reports come late.
            for record in records(der, rng.choice(conditions), ago=ago + 40 * (rng.random() < 0.1))
        ]
        for ago in (200, 199, 198, 100, 99, 5, 4, 3, 2, 1, 0)
    ]
    at_once, store = lines_of(store_of(*nights)), store_of()
    monkeypatch.setattr(standings, "ROWS_AT_ONCE", 15)
    for night in nights:
        lines = lines_of(store_of(night, store=store))
    assert_frame_equal(lines, at_once)


def test_the_fleet_file_adds_the_unheard_and_drops_the_retired(lines_of, store_of, records, save):
    fleet = load_fleet(save("fleet.yaml", "ders:\n  unheard: {}\n  old: {retired: true}\n"))
    store = store_of(records("old", "outage", ago=9), records("A", "sound", "sound"))
    lines = lines_of(store, fleet).filter(pl.col("needs_attention"))
    assert lines.select("der_id", "status", "change").rows() == [("unheard", "silent", None)]


LEARNED = {"eg_source": "history", "eg": 400, "gaag": 400, "eg_low": 400, "eg_high": 1000}
METERED = {"reader": "telemetry", "coverage": 1.0}


@pytest.mark.parametrize(
    ("condition", "columns", "status"),
    [
        ("sound", LEARNED | METERED, "sound"),
        ("output", LEARNED, "sound"),
        ("output", {"eg": 1000}, "sound"),
        ("output", {}, "unproven"),
        ("output", {"gaag": 0}, "unscored"),
        ("output", {"eg": 1250}, "provisional"),
        ("output", {"eg": 1000, "foh": 3}, "provisional"),
        ("output", {"eg": 100}, "provisional"),
        ("output", {"eg": 1000, "abstained": '{"foh": "it is ambiguous"}'}, "provisional"),
        ("partial", {"gaag": None}, "provisional"),
        ("sound", LEARNED | METERED | {"coverage": 0.6}, "provisional"),
        ("sound", LEARNED | METERED | {"eg": 900}, "failing"),
        ("sound", LEARNED | METERED | {"doubt": "x", "doubt_code": "unit_switch"}, "provisional"),
    ],
)
def test_only_what_a_der_reports_can_ask_for_attention(
    lines_of, store_of, records, condition, columns, status
):
    line = lines_of(store_of(records("A", *[condition] * 3, **columns))).row(0, named=True)
    assert (line["status"], line["needs_attention"]) == (
        status,
        status not in ("sound", "unproven"),
    )


def test_a_log_stamped_after_midnight_silences_nobody(lines_of, store_of, records):
    store = store_of(
        *(records(name, "sound", "sound") for name in "ABC"),
        records("late", "sound", "sound", ago=1),
        records("late", "outage", ago=-1),
    )
    assert store.last_day() == latest_day(store.rows()) == date(2026, 6, 30)
    lines = lines_of(store)
    assert not lines["silent"].any()
    assert lines.filter("needs_attention").select("der_id", "status").rows() == [
        ("late", "untrusted")
    ]


@pytest.mark.parametrize(
    ("ders", "days", "columns"), [("A", 1, METERED), ("AB", 1, {}), ("A", 2, {})]
)
def test_telemetry_half_the_fleet_or_a_second_day_moves_the_day_on(
    lines_of, store_of, records, ders, days, columns
):
    store = store_of(
        *(records(name, "sound", "sound") for name in "ABCD"),
        *(records(name, *["sound"] * days, ago=-days, **columns) for name in ders),
    )
    assert store.last_day() == latest_day(store.rows()) == date(2026, 7, days)
    assert set(lines_of(store).filter(silent=False)["der_id"]) == set(ders)


def test_a_der_that_never_reports_at_weekends_is_missed_on_monday(store_of, records, scorer):
    weeks = (records("A", *["sound"] * 5, ago=4 + 7 * week) for week in range(4))
    store = store_of(*weeks)
    sunday, monday = (
        current_standings(store, scorer, date(2026, 6, day), None).lines["silent"][0]
        for day in (28, 29)
    )
    assert (sunday, monday) == (False, True)


def test_lines_that_an_earlier_release_kept_are_made_again(lines_of, store_of, records):
    store = store_of(records("A", "sound", "weak"))
    lines = lines_of(store)
    with store.journal.transaction():
        store.journal.write_table("standing/lines.parquet", lines.drop("due"))
    assert_frame_equal(lines_of(store), lines)
