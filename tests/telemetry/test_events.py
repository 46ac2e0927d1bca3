import polars as pl
import pytest
from pytest import approx

from dertrust.synthetic.telemetry import wind_readings

EVENTS = {"files": "events*.csv", "time": {"column": "start"}, "end": "end", "category": "category"}
LOG_ALONE = {"files": "events*.csv", "power": None, "wind_speed": None, "power_curve": None}


def log(*events, name="events.csv"):
    """Each event is (start, end, category), with times as `DD hh:mm` in June."""
    rows = (
        f"T1,2026-06-{start},{end and f'2026-06-{end}'},{category}\n"
        for start, end, category in events
    )
    return {name: "turbine,start,end,category\n" + "".join(rows)}


@pytest.fixture
def stopped(wind, during, put):
    return put(wind, during(8, 14), power_kw=-1.5)


@pytest.fixture
def lost(farm, stopped):
    return farm.day(stopped)["fug"]


@pytest.mark.parametrize(
    ("category", "quantity", "foh"),
    [
        ("Scheduled Maintenance", "pug", 0),
        ("Planned Corrective Action", "mug", 0),
        ("FORCED OUTAGE", "fug", 6),
    ],
)
def test_each_kind_of_outage_takes_its_energy(farm, stopped, lost, category, quantity, foh):
    day = farm.day(stopped, beside=log(("02 08:00", "02 14:00", category)), events=EVENTS)
    assert {name: day[name] for name in ("pug", "mug", "fug") if day[name]} == {
        quantity: approx(lost)
    }
    assert (day["foh"], day["sh"], day["coverage"]) == (foh, 18, 1)


@pytest.mark.parametrize(
    "category",
    ["Requested Shutdown", "Out of Electrical Specification", "Out of Environmental Specification"],
)
def test_a_stop_from_outside_is_taken_out_of_what_is_expected(farm, stopped, lost, category):
    day = farm.day(stopped, beside=log(("02 08:00", "02 14:00", category)), events=EVENTS)
    assert day["eg"] == approx(farm.day(stopped)["eg"] - lost)
    assert (day["foh"], day["fug"], day["verdict"]) == (0, 0, "trusted")
    assert day["ruh"] == (6 if "Environmental" in category else 0)


def test_overlapping_events_count_once_and_the_worst_wins(farm, stopped, lost):
    events = log(
        ("02 08:00", "02 14:00", "Scheduled Maintenance"),
        ("02 09:05", "02 10:35", "Forced outage"),
        ("02 10:00", "02 11:05", "Forced outage"),
        ("02 11:05", "02 11:35", "Suspended"),
    )
    day = farm.day(stopped, beside=events, events=EVENTS)
    assert (day["foh"], day["pug"] + day["fug"]) == approx((2.5, lost))


def lasting(header, cell):
    rows = f"turbine,start,{header},category\nT1,2026-06-02 08:00,{cell},Scheduled Maintenance\n"
    return {"beside": {"events.csv": rows}, "events": EVENTS | {"end": None, "duration": header}}


@pytest.mark.parametrize(
    ("header", "cell", "foh"),
    [("Duration", "02:30:00", 3.5), ("Duration (min)", "90", 4.5), ("secs", "", 0)],
)
def test_an_event_may_have_a_duration_in_place_of_its_end(farm, stopped, header, cell, foh):
    assert farm.day(stopped, **lasting(header, cell))["foh"] == approx(foh)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("90", "names no unit"), ("02:30", "or minutes:seconds"), ("2:3x", "neither")],
)
def test_a_duration_is_never_guessed(farm, stopped, cell, cause):
    assert cause in farm.refusal(stopped, **lasting("Duration", cell))


def test_a_stop_that_the_log_leaves_out_is_forced(farm, stopped):
    partly = log(("02 08:00", "02 10:00", "Scheduled Maintenance"))
    assert farm.day(stopped, beside=partly, events=EVENTS)["foh"] == 4
    assert farm.day(stopped, beside=log(), events=EVENTS)["foh"] == 6


def test_an_event_stays_open_until_a_later_drop_ends_it(farm, wind, during, put):
    readings = put(wind, during(20, 24, on=1) | during(0, 5), power_kw=0)
    tonight = log(("01 20:00", "", "Scheduled Maintenance"))
    tomorrow = log(("01 20:00", "02 04:00", "Scheduled Maintenance"), name="events2.csv")
    still_open = farm.score(readings, beside=tonight, events=EVENTS)
    assert still_open["foh"].to_list() == [0, 0, 0]
    assert still_open["sh"].to_list() == [20, 19, 24]
    closed = farm.score(readings, beside=tonight | tomorrow, events=EVENTS)
    assert closed["foh"].to_list() == [0, 1, 0]
    assert closed["cexmsg"][0] == 144 + 1


def test_an_outage_in_the_log_counts_where_rows_are_missing(farm, wind, during):
    events = log(("01 23:00", "03 00:00", "Forced outage"))
    day = farm.day(wind.filter(~during(0, 24)), beside=events, events=EVENTS)
    assert (day["foh"], day["gaag"], day["verdict"]) == (24, None, "untrusted")


def test_an_array_curtailed_by_40_percent_on_request(park, sun, during, put):
    readings = put(sun, during(0, 24), power_w=pl.col("power_w") * 0.6)
    assert park.day(readings)["verdict"] == "untrusted"
    # The log names no inverter, so it holds for the whole site.
    events = log(("02 06:00", "02 20:00", "Grid order"))
    day = park.day(
        readings, beside=events, events=EVENTS | {"categories": {"grid order": "curtailed"}}
    )
    assert (day["productivity"], day["verdict"]) == (approx(1), "trusted")
    assert day["eprrh"] == approx(0.43 * day["sh"], rel=0.02)


def test_a_category_with_no_meaning_is_named(farm, wind):
    day = farm.day(wind, beside=log(("02 08:00", "02 09:00", "Störung")), events=EVENTS)
    assert "'Störung' has no meaning" in day["reason"]


def test_a_log_of_stops_alone_gives_hours_across_midnight(farm):
    events = log(("01 22:00", "03 03:00", "Forced outage"), ("03 12:00", "", "Requested Shutdown"))
    rows = farm.score(beside=events, events=EVENTS, **LOG_ALONE)
    assert rows.select("foh", "sh").rows() == [(2, 22), (24, 0), (3, 9)]
    assert rows["verdict"].to_list() == ["provisional", "untrusted", "provisional"]


@pytest.mark.parametrize("order", [1, -1])
def test_state_changes_by_code(farm, order):
    changes = ["01 00:00,1", "01 06:00,1", "01 06:00,7", "01 09:00,1", "02 20:00,3", "02 23:00,99"]
    text = "turbine,start,code\n" + "".join(f"T1,2026-06-{row}\n" for row in changes[::order])
    events = {"time": {"column": "start"}, "code": "code", "unexpected": {"code": 99}}
    events["codes"] = {1: "service", 3: "resource", 7: "forced"}
    rows = farm.score(beside={"events.csv": text}, events=events, **LOG_ALONE)
    assert rows.select("sh", "foh", "ruh", "cexmsg", "cuxmsg").rows() == [
        (21, 3, 0, 4, 0),
        (20, 0, 3, 1, 1),
    ]


def test_codes_that_start_a_state_among_other_rows(farm):
    text = """# Turbine: North 1
start,end,status,code,category
2026-06-01 00:00,-,Informational,210,Full Performance
2026-06-01 04:00,2026-06-01 04:01,Informational,10,Out of Environmental Specification
2026-06-01 04:01,-,Informational,0,Full Performance
2026-06-01 07:00,-,Informational,210,Full Performance
2026-06-01 12:00,2026-06-01 14:00,Stop,4510,Forced outage
2026-06-01 14:00,-,Informational,0,Full Performance
2026-06-01 14:30,-,Informational,210,Full Performance
"""
    events = EVENTS | {"code": "code", "starts": {210: "service", 10: "resource"}}
    events["stops"] = {"status": "Stop"}
    day = farm.day(
        beside={"events.csv": text},
        on=1,
        der_id={"title": "Turbine: (.+)"},
        events=events,
        **LOG_ALONE,
    )
    assert [day[name] for name in ("der_id", "sh", "foh", "ruh")] == ["North 1", 18.5, 2, 3]


def test_a_status_column_in_the_readings(farm, stopped, lost, during):
    readings = stopped.with_columns(status=pl.when(during(8, 14)).then(5).otherwise(1))
    day = farm.day(readings, events={"code": "status", "codes": {5: "planned"}})
    assert (day["pug"], day["foh"], day["cexmsg"]) == (approx(lost), 0, 144)


def test_force_majeure_outranks_the_alarms_that_it_causes(farm, stopped):
    events = log(
        ("02 08:00", "02 13:00", "Force Majeure"), ("02 08:00", "02 14:00", "Forced Outage")
    )
    assert farm.day(stopped, beside=events, events=EVENTS)["foh"] == 1


@pytest.mark.parametrize(
    ("category", "quantity"),
    [
        ("Calm Winds", "ruh"),
        ("Out of Environmental Specification - Other Environmental", "ruh"),
        ("Retrofit", "mug"),
        ("Forced outage / Failure repair", "foh"),
    ],
)
def test_sub_categories(farm, stopped, lost, category, quantity):
    day = farm.day(stopped, beside=log(("02 08:00", "02 14:00", category)), events=EVENTS)
    assert (day[quantity], day["doubt"]) == (approx(lost if quantity == "mug" else 6), None)


@pytest.mark.parametrize("end", ["", "09 00:00"])
@pytest.mark.parametrize(("category", "output"), [("Derated", 0.2), ("Requested Shutdown", 0)])
def test_one_event_does_not_excuse_a_unit_for_long(farm, rng, put, end, category, output):
    later = pl.col("time").dt.day() > 1
    readings = put(wind_readings(rng, 1, 6), later, power_kw=pl.col("power_kw") * output)
    rows = farm.score(readings, beside=log(("02 00:00", end, category)), events=EVENTS)
    assert rows["doubt_code"].to_list() == [None] * 3 + ["long_excuse"] * 3


@pytest.mark.parametrize("end", ["2026-06-31 25:00", "########", "soon"])
def test_an_event_with_an_unreadable_end_excuses_nothing(farm, stopped, end):
    events = log(("01 02:00", "01 02:10", "Full Performance"))
    events["events.csv"] += f"T1,2026-06-02 08:00,{end},Requested Shutdown\n"
    records, [refusal] = farm.read(stopped, beside=events, events=EVENTS)
    assert (records["foh"][1], refusal.row) == (6, 3)
    assert end in refusal.cause
