from datetime import datetime

import pytest

from dertrust.parsing.periods import find_stamps, parse_period

FIGURES = "EG: 100 kWh\nGAAG: 90 kWh\nSH: 10 h\nRUH: 14 h\n"


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2025-03-04", "2025-03-04", "2025-03-05"),
        ("March 2025", "2025-03-01", "2025-04-01"),
        ("2025-W02", "2025-01-06", "2025-01-13"),
        ("2025-03-01 to 2025-03-31", "2025-03-01", "2025-04-01"),
        ("2025-03-01/2025-04-01T00:00", "2025-03-01", "2025-04-01"),
        ("2025-03-01T00:00:00 - 2025-03-01T23:59:59", "2025-03-01", "2025-03-02"),
        ("25/03/2025", "2025-03-25", "2025-03-26"),
    ],
)
def test_periods_end_exclusively(text, start, end):
    assert [str(moment.date()) for moment in parse_period(find_stamps(text))[:2]] == [start, end]


@pytest.mark.parametrize("text", ["03/04/2025", "2025-02-30", "soon"])
def test_an_ambiguous_or_impossible_date_is_no_period(text):
    assert parse_period(find_stamps(text)) is None


def test_the_text_wins_over_the_file_name(read):
    text = f"der_id: WTG-04\ndate: 2025-03-04\n{FIGURES}"
    (record,) = read(text, source="PV-07_2024-01-01.log")
    assert (record["der_id"], record["der_type"]) == ("WTG-04", "wind")
    assert (record["period_start"], record["period_hours"]) == (datetime(2025, 3, 4), 24)


def test_the_file_name_fills_in(read):
    (record,) = read(FIGURES, source="drop/PV-07_daily_2025-03-04.log")
    assert (record["der_id"], record["der_type"]) == ("PV-07", "solar")
    assert (record["period_start"], record["period_hours"]) == (datetime(2025, 3, 4), None)


@pytest.mark.parametrize("source", ["export.log", "log_0012.txt", "2025-03-04.txt"])
def test_a_generic_file_name_names_no_der(read, source):
    assert read(FIGURES, source=source)[0]["der_id"] is None


def test_the_day_on_which_a_month_is_reported_is_not_its_period(read):
    (record,) = read("2025-04-01 00:02:00 PV-1 SH: 400 h\n2025-04-01 00:02:01 PV-1 RUH: 344 h")
    assert record["period_start"] is None


@pytest.mark.parametrize("days", ["8–14 June 2026", "June 8 to June 14, 2026", "June 8-14, 2026"])
def test_a_range_may_name_its_month_once(read, days):
    (record,) = read(f"Weekly figures, {days}\n{FIGURES}")
    assert (str(record["period_start"].date()), record["period_hours"]) == ("2026-06-08", 168)


def test_the_day_on_which_an_email_was_sent_is_not_its_period(read):
    (record,) = read(f"Date: Mon, 15 Jun 2026 08:14:00 +0200\nSubject: PV-12\n\n{FIGURES}")
    assert (record["der_id"], record["period_start"]) == ("PV-12", None)


@pytest.mark.parametrize(
    "text",
    [
        '[{"eg": 920, "gaag": 874, "der": "WT-01"}, {"eg": 940, "gaag": 310, "der": "WT-02"}]',
        "| | WT-01 | WT-02 |\n|--|--|--|\n| EG (kWh) | 920 | 940 |\n| GAAG (kWh) | 874 | 310 |",
        "| DER | EG (kWh) | GAAG (kWh) |\n|-|-|-|\n| WT-01 | 920 | 874 |\n| WT-02 | 940 | 310 |",
        "WT-01\nEG: 920\nGAAG: 874\n\nWT-02\nEG: 940\nGAAG: 310",
        "WT-01 generated 874 kWh of 920 kWh expected. WT-02 generated 310 kWh of 940 kWh expected.",
    ],
    ids=["name last", "a column each", "a row each", "sections", "one paragraph"],
)
def test_each_der_keeps_its_own_figures(read, text):
    found = [(record["der_id"], record["eg"], record["gaag"]) for record in read(text)]
    assert found == [("WT-01", 920, 874), ("WT-02", 940, 310)]
