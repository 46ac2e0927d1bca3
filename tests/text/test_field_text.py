"""What devices and people write: one or two figures among many other numbers, or only a remark."""

import json

import pytest

import dertrust
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.readers.text.counters import stamps, unwritten_unit

SOUND = (
    "Expected generation: 820 kWh\nActual generation: 805 kWh\nPlanned losses: 0 kWh\n"
    "Maintenance losses: 0 kWh\nForced losses: 0 kWh\nForced outage hours: 0 h\n"
    "Service hours: 12 h\nResource unavailable hours: 12 h\nCurtailment hours: 0 h\n"
    "Expected messages: 144\nUnexpected messages: 0\n"
)


def given(record):
    return {name: record[name] for name in QUANTITY_NAMES if record[name] is not None}


@pytest.fixture
def verdicts(tmp_path):
    def of(text):
        (tmp_path / "report.txt").write_text(text)
        rows = dertrust.score(tmp_path / "report.txt")
        return dict(zip(rows["der_id"], rows["verdict"], strict=True))

    return of


@pytest.mark.parametrize(
    ("text", "kwh"),
    [
        ('{"wattHoursToday": 8412, "wattHoursSevenDays": 90210, "wattsNow": 1210}', 8.412),
        ('{"pac": {"value": 812, "unit": "W"}, "e_today": {"value": 6.2, "unit": "kWh"}}', 6.2),
        ("solar/roof/power 1840 W\nsolar/roof/yield_today 7310 Wh\nsolar/roof/total 902 kWh", 7.31),
        ("Leistung: 1.210 W\nTagesertrag: 14,6 kWh\nGesamtertrag: 20.118,2 kWh", 14.6),
        ("Our 4 kWp roof generated 388 kWh in May, up from 301 kWh in April.", 388),
        ("Im Mai hat die PV-Anlage auf dem Dach mit 9 kWp genau 1.250 kWh erzeugt.", 1250),
        ("En mars, le parc éolien a produit 1,2 million kWh pour 95 000 € de recettes.", 1.2e6),
    ],
)
def test_one_clear_figure_makes_a_record(read, text, kwh):
    (record,) = read(text)
    assert given(record) == {"gaag": pytest.approx(kwh)}


def test_the_parent_of_a_key_says_which_flow_it_is(read):
    block = {f"voltage{n}": 230 for n in range(120)}
    payload = {"consumption": block | {"whToday": 9000}, "production": block | {"whToday": 4000}}
    assert [record["gaag"] for record in read(json.dumps(payload))] == [4]


@pytest.mark.parametrize(
    "text",
    [
        '{"charger": "wallbox", "session_energy_kwh": 11.2, "charged_today_kwh": 18.4}',
        "The mail server was down all day on Monday, so availability for May is 96.1%.",
        "Your electricity bill: you used 412 kWh in March, at 28p per kWh.",
    ],
)
def test_a_look_alike_holds_no_record(read, text):
    assert read(text) == []


def test_a_day_counter_with_no_unit_is_not_taken_for_kwh(read):
    (record,) = read('{"pv_power": 1210, "pv_energy_today": 8412, "pv_energy_total": 902114}')
    assert (record["gaag"], record["bare_figure"], record["running"]) == (None, 8412, True)
    assert "unit" in json.loads(record["abstained"])["gaag"]


@pytest.mark.parametrize(
    ("text", "factor"),
    [
        ('{"P_PV": 10, "E_Day": 35.5', 0.001),
        ('{"YEAR_ENERGY": 1, "DAY_ENERGY": {"Values": {"1": 8412', 0.001),
        ('{"pvpowerout": 10, "pvenergytoday": 84', 0.1),
        ('{"made_today": 9.470000267', 1),
        ('{"made_today": 35.518273', None),
        ('{"made_today": 412.5', None),
        ('{"made_today": 12', None),
        ('{"DAY_ENERGY": 8412', None),
    ],
)
def test_only_a_makers_key_or_a_fine_figure_shows_an_unwritten_unit(text, factor):
    start = text.rindex(" ") + 1
    shown = unwritten_unit(text, start, float(text[start:]))
    assert (shown and shown[0]) == factor


def test_each_timed_reading_of_a_counter_is_a_snapshot(read):
    lines = [("14 09:00", 1.2), ("14 20:30", 17.5), ("15 09:15", 0.8)]
    text = "\n".join(f"2026-06-{at}:00 INV-2 yield_today={kwh} kWh pac=900 W" for at, kwh in lines)
    assert [(r["period_start"].day, r["read_at"], r["gaag"]) for r in read(text)] == [
        *((14, 9, 1.2), (14, 20.5, 17.5), (15, 9.25, 0.8))
    ]


def test_only_local_times_of_reading_give_an_hour():
    text = "sunset: 21:10\n2026-06-14 2:30 PM\n15:45\n2026-06-15T19:00:00Z\n1781550000"
    assert [stamp[1:] for stamp in stamps(text)] == [
        *(("2026-06-14", 14.5), ("2026-06-14", 15.75), ("2026-06-15", None), ("2026-06-15", None))
    ]


@pytest.mark.parametrize(
    ("text", "column", "stated"),
    [
        ("WTG-3 had an availability of 61.5% in May.", "stated_availability", 0.615),
        ("Output of the solar farm was 12% below budget in May.", "stated_output", 0.88),
        ("PV-4 tripped and was offline from 08:10 to 14:40.", "stated_outage_hours", 6.5),
        ("PV-4 tripped and was offline from 19:00 to 07:00.", "stated_outage_hours", 2),
        ("PV-4 status: FAULT", "stated_fault", "FAULT"),
    ],
)
def test_a_statement_is_read_and_fills_no_quantity(read, text, column, stated):
    (record,) = read(text)
    assert (record[column], given(record)) == (pytest.approx(stated), {})


@pytest.mark.parametrize(
    "text",
    [
        "PV-4 was 40% down on April.",
        "PV-4 generation was 40% below May last year.",
        "The turbine's budget was 163,000 kWh and she did 181,450, so 11% up. availabilty 99%.",
    ],
)
def test_a_comparison_is_no_shortfall(read, text):
    stated = [r[name] for r in read(text) for name in ("stated_output", "stated_availability")]
    assert min(filter(None, stated), default=1) > 0.9


def test_figures_in_thousands_of_kwh(read):
    (record,) = read("Figures in thousands of kWh. The solar farm produced 612 in June.")
    assert record["gaag"] == 612_000


def test_an_expectation_that_may_be_a_budget_is_read(read):
    (record,) = read("Turbine WT-3 managed 45 kWh; we had hoped for 900 kWh.")
    assert given(record) == {"gaag": 45, "eg": 900}


@pytest.mark.parametrize(("remark", "kwh"), [("all fine", [144.5]), ("forecast", [None])])
def test_standard_keys_are_read_beside_an_unknown_one(read, remark, kwh):
    found = read(json.dumps({"der_id": "A", "type": remark, "EG": 1000, "GAAG": 144.5, "FOH": 2}))
    assert [record["gaag"] for record in found] == kwh


def test_a_forecast_in_short_labels_is_not_measured(read):
    found = read("Forecast for tomorrow\nEG: 1000\nGAAG: 900\nFOH: 0")
    assert not any(map(given, found))


def test_three_figures_between_slashes_are_not_guessed_at(read):
    (record,) = read("der_id: PV-3\nmsgs total/exp/unexp 201/144/57")
    assert given(record) == {}
    assert "slashes" in record["abstained"]


def test_a_budget_stands_in_only_for_a_missing_expectation(read):
    text = "PV-4, May\nBudget: 900 kWh\nActual generation: 850 kWh\n"
    (alone,), (beside,) = read(text), read(text + "Expected generation: 870 kWh")
    assert (alone["eg"], beside["eg"]) == (900, 870)
    assert ("budget" in alone["notes"], beside["notes"]) == (True, None)


def test_a_months_yield_is_not_that_of_a_day_that_is_mentioned(read):
    (record,) = read("The turbine made 310 MWh last month. It was serviced on 14 May 2026.")
    assert (record["gaag"], record["period_start"]) == (310_000, None)


@pytest.mark.parametrize("kwh", [700, 30, 1])
def test_how_little_was_made_does_not_change_the_reading(read, kwh):
    (record,) = read(f"WT-3 produced {kwh} kWh against an expected 1,400 kWh.")
    assert given(record) == {"gaag": kwh, "eg": 1400}


@pytest.mark.parametrize(
    "above",
    [
        "The plant was offline all day.\nYesterday:\n",
        "Today: 0 kWh (inverter failure)\nYTD:\n",
        "Status: tripped\nLast good day (2 May 2026):\n",
        "Availability: 35%\n",
    ],
)
def test_sound_figures_do_not_outweigh_the_news_above_them(verdicts, above):
    title = "Daily report PV-5, 9 June 2026\n"
    assert verdicts(title + SOUND) == {"PV-5": "trusted"}
    assert verdicts(title + above + SOUND) == {"PV-5": "untrusted"}


def test_a_second_unit_that_is_reported_down_has_its_own_row(verdicts):
    found = verdicts(f"Daily report 9 June 2026\n\nPV-5\n{SOUND}\nPV-6\nOffline all day.\n")
    assert (found["PV-5"] != "untrusted", found["PV-6"]) == (True, "untrusted")


@pytest.mark.parametrize("section", ["Generation: 0 kWh", "See the ticket."])
def test_a_second_unit_with_a_section_has_a_row_or_is_refused(save, score_paths, section):
    rows, refusals = score_paths(save("report.txt", f"PV-5\n{SOUND}\nPV-6\n{section}\n"))
    assert "PV-6" in [
        *rows["der_id"],
        *(word.strip(",") for r in refusals for word in r.cause.split()),
    ]


def test_counters_with_and_without_a_unit_are_scored_over_several_months(
    save, score_paths, tmp_path
):
    save("PV-1_2026-05-03.json", '{"wattHoursToday": 8412, "wattsNow": 0}')
    save("PV-2_2026-06-03.json", '{"P_PV": 0, "E_Day": 7200, "E_Year": 902114}')
    assert score_paths(tmp_path)[0]["gaag"].to_list() == [8.412, 7.2]


def test_a_yield_for_each_kwp_is_no_generation(read):
    records = read("PV-3 solar report for May\nActual generation: 171 kWh/kWp")
    assert [given(record) for record in records] in ([], [{}])


def test_a_raw_register_is_no_rival_to_its_scaled_figure(read):
    lines = (
        "pv power raw=206 2.06 kW",
        "generation today raw=1163 11.63 kWh",
        "grid raw=2384 238.4 V",
    )
    assert [given(record) for record in read("\n".join(lines))] == [{"gaag": 11.63}]


def test_a_unit_that_a_key_spells_out_counts(read):
    text = (
        'pv_ac_power_watts{inverter="loft"} 1873\npv_energy_today_watthours{inverter="loft"} 7420'
    )
    assert [given(record) for record in read(text)] == [{"gaag": 7.42}]


def test_two_quarters_side_by_side_are_no_two_ders(read):
    rows = ("Item | Q2 | Q1", "Expected generation (MWh) | 900 | 700", "Actual (MWh) | 880 | 650")
    table = "\n".join(f"| {row} |" for row in (*rows, "Forced outage hours | 3 | 40"))
    (record,) = read(f"Wind farm statement, Q2 2026\n\n{table}")
    assert given(record) == {"eg": 900_000, "gaag": 880_000, "foh": 3}


def test_two_months_side_by_side_are_no_two_ders(read):
    rows = ("Item | Mar-26 | Feb-26", "Expected (MWh) | 900 | 700", "Actual (MWh) | 880 | 650")
    (record,) = read("Solar farm statement\n\n" + "\n".join(f"| {row} |" for row in rows))
    assert given(record) == {"eg": 900_000, "gaag": 880_000}


def test_a_unit_with_a_multiplier_scales_its_own_figure(read):
    points = [
        {"name": "pv_power", "unit": "W", "value": 1840},
        {"name": "pv_yield_today", "unit": "0.1kWh", "value": 163},
        {"name": "pv_yield_total", "unit": "kWh", "value": 9120},
    ]
    assert [given(record) for record in read(json.dumps({"points": points}))] == [{"gaag": 16.3}]


def test_lists_side_by_side_are_a_table(read):
    lists = {
        "names": ["grid_voltage", "pv_power", "yield_total", "load_today", "yield_today", "temp"],
        "units": ["V", "W", "kWh", "kWh", "Wh", "C"],
        "values": [231.2, 1840, 9120.4, 6.1, 7310, 41.5],
    }
    assert [given(record) for record in read(json.dumps(lists))] == [{"gaag": 7.31}]


def test_a_dead_inverter_with_no_name_has_a_record(verdicts):
    text = "Warranty claim\nThe 60 kW string inverter failed again and is currently dead."
    assert list(verdicts(text).values()) == ["untrusted"]


def test_a_figure_under_a_label_per_size_is_no_energy(read):
    (record,) = read("Solar farm, May\nEG: 910 kWh\nGAAG (kWh/kWp): 142.5\nFOH: 3 h\nSH: 400 h")
    assert (record["eg"], record["gaag"]) == (910, None)
