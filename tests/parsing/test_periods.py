"""Whether a range's last day counts, in texts and in tables."""

from datetime import date, datetime

import polars as pl
import pytest

from dertrust.parsing.dates import seconds_of_day
from dertrust.parsing.periods import find_stamps, parse_period
from dertrust.parsing.timestamps import parse_times

HEADER = "der_id,start,end,eg,gaag,sh,ruh\n"


def figures(hours):
    return f"EG: 90 kWh\nGAAG: 80 kWh\nSH: 10 h\nRUH: {hours - 10} h\n"


@pytest.fixture
def hours_of(save, score_paths):
    return lambda name, content: score_paths(save(name, content))[0]["period_hours"].to_list()


@pytest.mark.parametrize(
    ("start", "end", "accounted", "hours"),
    [
        ("2026-06-01", "2026-06-02", 12, 48),
        ("2026-06-01", "2026-06-08", 12, 192),
        ("2026-06-01", "2026-06-09", 12, 216),
        ("2026-06-01", "2026-07-01", 744, 744),
        ("2026-06-01", "2026-07-01", 720, 720),
        ("2026-06-14", "2026-06-15", 24, 24),
        ("2026-03-01", "2026-04-01", 743, 744),
        ("2026-06-01", "2026-06-09", 192, 192),
        ("01/06/2026", "30/06/2026", 720, 720),
        ("2026-06-01T00:00:00", "2026-06-09T00:00:00", 12, 192),
        ("2026-03-29T00:00+01:00", "2026-03-30T00:00+02:00", 23, 23),
    ],
)
def test_an_end_date_counts_unless_the_hours_fit_only_without_it(
    hours_of, start, end, accounted, hours
):
    text = f"der_id: A\nperiod: {start} to {end}\n{figures(accounted)}"
    beside = f'der_id,period_start,period_end,text\nA,{start},{end},"{figures(accounted)}"\n'
    assert hours_of("a.txt", text) == [hours]
    assert hours_of("b.csv", f"{HEADER}A,{start},{end},90,80,10,{accounted - 10}\n") == [hours]
    assert hours_of("c.csv", beside) == [hours]


@pytest.mark.parametrize(("second", "hours"), [("A", [168, 192]), ("B", [192, 216])])
def test_only_the_same_ders_rows_chain(hours_of, second, hours):
    rows = f"A,2026-06-01,2026-06-08,9,8,,\n{second},2026-06-08,2026-06-16,9,8,,\n"
    assert hours_of("a.csv", HEADER + rows) == hours


@pytest.mark.parametrize(("end", "short"), [("2026-07-01", 100), ("2026-06-30", 696)])
def test_a_unit_with_missing_hours_has_the_period_of_its_neighbours(hours_of, end, short):
    rows = f"A,2026-06-01,{end},9,8,720,0\nB,2026-06-01,{end},9,8,{short},0\n"
    assert hours_of("a.csv", HEADER + rows) == [720, 720]


@pytest.mark.parametrize(
    ("start", "end", "hours"),
    [
        (date(2026, 6, 1), date(2026, 6, 8), 192),
        (datetime(2026, 6, 1), datetime(2026, 6, 8), 192),
        (datetime(2026, 6, 7, 16), datetime(2026, 6, 8), 8),
        (46174, 46181, 192),
    ],
)
def test_a_stored_midnight_is_a_date(hours_of, tmp_path, start, end, hours):
    frame = pl.DataFrame({"der_id": ["A"], "start": start, "end": end, "eg": 9, "gaag": 8})
    frame.write_excel(tmp_path / "a.xlsx")
    frame.write_parquet(tmp_path / "a.parquet")
    for name in ("a.xlsx", "a.parquet"):
        assert hours_of(name, (tmp_path / name).read_bytes()) == [hours]


@pytest.mark.parametrize("cell", ["1970-01-01", "31/06/2026", "yesterday", "01.06.-30.06.2026"])
@pytest.mark.parametrize(("names", "rest"), [("eg,gaag", "9,8"), ("text", f'"{figures(24)}"')])
def test_a_row_whose_date_is_unusable_says_so(save, score_paths, cell, names, rest):
    content = f"der_id,period,{names}\nA,2026-06-14,{rest}\nB,{cell},{rest}\n"
    rows, _ = score_paths(save("a.csv", content))
    assert rows["period_start"].to_list() == ["2026-06-14T00:00:00", None]
    assert rows["notes"][0] is None
    assert cell in rows["notes"][1]


@pytest.mark.parametrize(
    ("text", "start", "end"),
    [
        ("1 June 2026 06:15 to 30 June 2026 06:15", "2026-06-01 06:15", "2026-06-30 06:15"),
        ("1 June 2026 06:30 - 2 June 2026 06:30", "2026-06-01 06:30", "2026-06-02 06:30"),
        ("28 Dec - 3 Jan 2027", "2026-12-28 00:00", "2027-01-04 00:00"),
    ],
)
def test_a_short_range_starts_on_a_day_of_the_right_year(text, start, end):
    assert [f"{each:%F %R}" for each in parse_period(find_stamps(text))[:2]] == [start, end]


@pytest.mark.parametrize(
    "written",
    [
        ["2026060108", "2026060109", "2026060110"],
        ["2026-06-01 08:00-09:00", "2026-06-01 09:00-10:00", "2026-06-01 10:00-11:00"],
        ["2026-06-01 8.0", "2026-06-01 9.0", "2026-06-01 10.0"],
    ],
)
def test_hours_are_not_taken_for_unix_time_or_offsets(written):
    times, _ = parse_times(pl.Series(written), None)
    assert pl.from_epoch(times["wall"]).dt.strftime("%F %H").to_list() == [
        f"2026-06-01 {hour}" for hour in ("08", "09", "10")
    ]
    assert times["offset"].count() == 0


def test_a_decimal_hour():
    assert [seconds_of_day(text) / 3600 for text in ("10.5", "10.30")] == [10.5, 10.5]
