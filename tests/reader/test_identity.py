import pytest

from dertrust.reader.periods import period_of

FIGURES = "EG: 100 kWh\nGAAG: 90 kWh\nSH: 10 h\nRUH: 14 h\n"


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("2025-03-04", "2025-03-04", "2025-03-05"),
        ("March 2025", "2025-03-01", "2025-04-01"),
        ("2025-W02", "2025-01-06", "2025-01-13"),
        ("2025-03-01 to 2025-03-31", "2025-03-01", "2025-04-01"),
        ("2025-03-01/2025-04-01", "2025-03-01", "2025-04-01"),
        ("2025-03-01T00:00:00 - 2025-03-01T23:59:59", "2025-03-01", "2025-03-02"),
        ("25/03/2025", "2025-03-25", "2025-03-26"),
    ],
)
def test_periods_end_exclusively(text, start, end):
    assert period_of(text)[:2] == (f"{start}T00:00:00", f"{end}T00:00:00")


@pytest.mark.parametrize("text", ["03/04/2025", "2025-02-30", "soon"])
def test_an_ambiguous_or_impossible_date_is_no_period(text):
    assert period_of(text) is None


def test_the_text_wins_over_the_file_name(read):
    text = f"der_id: WTG-04\ndate: 2025-03-04\n{FIGURES}"
    (record,) = read(text, source="PV-07_2024-01-01.log")
    assert (record["der_id"], record["der_type"]) == ("WTG-04", "wind")
    assert (record["period_start"], record["period_hours"]) == ("2025-03-04T00:00:00", 24)


def test_the_file_name_fills_in(read):
    (record,) = read(FIGURES, source="drop/PV-07_daily_2025-03-04.log")
    assert (record["der_id"], record["der_type"]) == ("PV-07", "solar")
    assert (record["period_start"], record["period_hours"]) == ("2025-03-04T00:00:00", None)


@pytest.mark.parametrize("source", ["export.log", "log_0012.txt", "2025-03-04.txt"])
def test_a_generic_file_name_names_no_der(read, source):
    assert read(FIGURES, source=source)[0]["der_id"] is None


def test_the_day_on_which_a_month_is_reported_is_not_its_period(read):
    (record,) = read("2025-04-01 00:02:00 PV-1 SH: 400 h\n2025-04-01 00:02:01 PV-1 RUH: 344 h")
    assert record["period_start"] is None
