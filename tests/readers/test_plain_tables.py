import polars as pl
import pytest


def days(header, cells):
    rows = (f"2026-06-{n:02},{der},{cell}" for n, cell in enumerate(cells, 1) for der in "AB")
    return "\n".join((f"date,DER,{header}", *rows, ""))


@pytest.mark.parametrize(
    ("header", "kwh"),
    [("kWh", 1), ("energy_kwh", 1), ("Generation (kWh)", 1), ("Daily yield [Wh]", 1e-3)],
)
def test_daily_energy_needs_no_fleet_entry(scored, header, kwh):
    made = [50, 20, 45, 51, 30, 48, 47, 49]
    rows, refusals = scored("a.csv", days(header, made))
    assert not refusals
    assert rows.filter(der_id="A")["gaag"].to_list() == pytest.approx([n * kwh for n in made])
    assert rows["eg"][-1] == pytest.approx(49 * kwh, rel=0.02)
    assert "trusted" not in rows["verdict"]


@pytest.mark.parametrize(
    "content",
    [
        days("energy_kwh", range(9000, 9400, 50)),
        days("Energy", [50, 20, 45, 51, 30]),
        days("Total yield (kWh)", [50, 20, 45, 51, 30]),
        "time,DER,kWh\n" + "".join(f"2026-06-01 {hour:02}:00,A,{hour % 5}\n" for hour in range(24)),
    ],
)
def test_a_counter_an_unknown_unit_or_intervals_are_still_telemetry(scored, content):
    rows, (refusal,) = scored("a.csv", content)
    assert rows.is_empty()
    assert "dertrust inspect" in refusal.cause


def test_a_budget_stands_in_only_where_nothing_is_expected(scored):
    rows, _ = scored("a.csv", "DER,kWh,Expected (kWh),Budget (MWh)\nA,900,950,2\nB,900,,2\n")
    assert rows.select("eg", pl.col("notes").str.contains("budget")).rows() == [
        (950, None),
        (2000, True),
    ]


@pytest.mark.parametrize(
    ("header", "cells", "column", "values"),
    [
        ("Availability (%)", [40, 99.5], "stated_availability", [0.4, 0.995]),
        ("uptime", [0.4, 1], "stated_availability", [0.4, 1]),
        ("Availability", ["1%", "n/a"], "stated_availability", [0.01, None]),
        ("% of budget", [45, 103], "stated_output", [0.45, 1.03]),
        ("vs budget (%)", [-55, 3], "stated_output", [0.45, 1.03]),
        ("vs budget (%)", [45, 103], "stated_output", [0.45, 1.03]),
        ("State", ["GRID_FAULT", "OK"], "stated_fault", ["GRID_FAULT", None]),
    ],
)
def test_a_row_with_only_a_statement_is_a_record(scored, header, cells, column, values):
    rows, refusals = scored("a.csv", days(header, cells))
    rows = rows.filter(der_id="A")
    assert not refusals
    assert rows[column].to_list() == pytest.approx(values)
    assert rows["verdict"].to_list() == ["untrusted", "unscored"]


def test_rest_is_no_fault(scored):
    resting = ["Standby", "Night", "Offline (night)", "No fault", "Fault cleared", "Running", "TX"]
    broken = ["Offline", "Störung", "Fault - no output", "Trip not cleared"]
    broken += ["Down since last night", "Fault: no string voltage", "non-scheduled outage"]
    rows, _ = scored("a.csv", days("Status", resting + broken))
    assert rows.filter(der_id="A")["stated_fault"].drop_nulls().to_list() == broken


def test_scored_statements_can_be_scored_again(scored):
    first, _ = scored("a.csv", "DER,eg,gaag,Availability %,Status\nA,9,8,40,FAULT\nB,9,8,99,OK\n")
    second, _ = scored("b.csv", first.write_csv())
    assert second["reason"].equals(first["reason"])
