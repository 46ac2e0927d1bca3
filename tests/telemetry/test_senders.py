"""Folders, or tables of one file, that disagree about one name each give their own record."""

import json

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

from dertrust.synthetic.telemetry import solar_readings, wind_readings

q = pl.col
WEATHER = {"files": "weather*.csv", "column": "poa_wm2", "unit": "W/m2"}
EVENTS = {"files": "log.csv", "time": {"column": "start"}, "end": "end", "otherwise": "planned"}


def by_folder(rows, column="verdict", on=2):
    rows = rows.filter(q("period_start").dt.day() == on)
    return sorted(rows.select(q("source").str.extract(r"([^/]+)/[^/]+$"), column).rows())


@pytest.mark.parametrize("seconds_apart", [0, 7])
@pytest.mark.parametrize("site", [None, "farm"])
def test_a_dead_unit_is_not_merged_with_a_sound_one(farm, wind, seconds_apart, site):
    dead = wind.with_columns(q("time") + pl.duration(seconds=seconds_apart), power_kw=0.0)
    rows = farm.score(beside={"north/export.csv": wind, "south/export.csv": dead}, site=site)
    assert by_folder(rows) == [("north", "trusted"), ("south", "untrusted")]
    assert (rows.height, set(rows["site"])) == (6, {site})


def test_other_ders_and_days_give_one_record_as_if_from_one_folder(farm, rng, during, put):
    readings, peers = wind_readings(rng, 4), {"power_curve": None, "peers": True}
    is_first = q("turbine") == "T1"
    stopped = put(readings, during(0, 24), power_kw=0.0).filter(is_first, during(0, 24))
    files = {
        "north/export.csv": readings.filter(is_first, ~during(12, 24, on=3)),
        "south/export.csv": pl.concat([stopped, readings.filter(is_first, during(12, 24, on=3))]),
        "west/export.csv": readings.filter(~is_first),
    }
    rows, whole = farm.score(beside=files, **peers), farm.score(readings, **peers)
    is_disputed = (q("der_id") == "T1") & (q("period_start").dt.day() == 2)
    assert_frame_equal(*(each.filter(~is_disputed).drop("source") for each in (rows, whole)))
    made = whole.filter(is_disputed)["gaag"].item()
    assert by_folder(rows.filter(is_disputed), "gaag") == [("north", made), ("south", 0)]


def test_a_copy_in_another_folder_gives_no_second_record(farm, wind):
    assert farm.score(beside={"north/export.csv": wind, "south/export.csv": wind}).height == 3


@pytest.mark.parametrize("place", ["{}/weather.csv", "{}/mast/weather.csv"])
@pytest.mark.parametrize("name", ["INV1", "INV2"])
def test_each_folder_has_its_own_weather(park, sun, place, name):
    dim = sun.with_columns(q("power_w", "poa_wm2") / 2, inverter=pl.lit(name))
    files = {}
    for folder, rows in (("north", sun), ("south", dim)):
        files[f"{folder}/export.csv"] = rows.drop("poa_wm2")
        files[place.format(folder)] = rows.select("time", "poa_wm2")
    due = park.day(sun)["eg"]
    rows = park.score(beside=files, irradiance=WEATHER)
    assert by_folder(rows, "eg") == [("north", approx(due)), ("south", approx(due / 2, rel=1e-3))]


def test_weather_that_belongs_to_neither_holds_for_both(park, sun):
    files = {"north/export.csv": sun, "south/export.csv": sun.with_columns(power_w=0)}
    files["mast/weather.csv"] = weather = sun.select("time", "poa_wm2")
    rows = park.score(beside=files, irradiance=WEATHER)
    assert by_folder(rows) == [("north", "trusted"), ("south", "untrusted")]
    files["roof/weather.csv"] = weather.with_columns(q("poa_wm2") / 2)
    records, refusals = park.read(beside=files, irradiance=WEATHER)
    assert (records["eg"].null_count(), len(refusals)) == (6, 2)


def test_one_folders_log_does_not_excuse_the_others_unit(farm, wind, during, put):
    files = {
        "north/export.csv": put(wind, during(6, 18), power_kw=0.0),
        "south/export.csv": put(wind, during(6, 18) | during(1, 2, on=1), power_kw=0.0),
        "north/log.csv": "turbine,start,end\nT1,2026-06-02 06:00,2026-06-02 18:00\n",
    }
    rows = farm.score(beside=files, events=EVENTS)
    assert by_folder(rows, "foh") == [("north", 0), ("south", 12)]


@pytest.mark.parametrize(
    ("south", "hours"),
    [
        (["02 08:00", "02 20:00"], [1, 0, 12, 2]),
        (["03 15:00", "03 20:00"], [1, 0, 2, 5]),
        (["03 08:00", "03 10:00"], [1, 0, 2]),
        (["04 08:00", "04 11:00"], [1, 0, 2, 3]),
    ],
)
def test_logs_on_their_own_are_merged_only_where_they_follow_on(farm, south, hours):
    def log(*events):
        return "start,end\n" + "".join(f"2026-06-{a},2026-06-{b}\n" for a, b in events)

    north = log(["01 08:00", "01 09:00"], ["03 08:00", "03 10:00"])
    rows = farm.score(
        beside={"north/export.csv": north, "south/export.csv": log(south)},
        **dict.fromkeys(["power", "wind_speed", "power_curve"]),
        der_id="T1",
        time={"column": "start"},
        events={"end": "end", "otherwise": "forced"},
    )
    assert rows["foh"].to_list() == hours


def test_two_tables_of_one_file_are_merged_unless_they_disagree(park, sun):
    rows = sun.with_columns(q("time").dt.strftime("%F %T"))

    def score(north, south):
        return park.score(json.dumps({"North": north.to_dicts(), "South": south.to_dicts()}))

    assert score(rows[:200], rows[150:])["gaag"].equals(park.score(sun)["gaag"])
    both = score(rows, rows.with_columns(power_w=0))
    assert (
        both.select("part", "verdict").rows() == [("North", "trusted"), ("South", "untrusted")] * 3
    )


def test_many_folders_that_each_have_an_inv1(park, rng):
    sound = solar_readings(rng, 1, days=2)
    files = {f"plant{n}/export.csv": sound.with_columns(q("power_w") * (n != 7)) for n in range(20)}
    found = by_folder(park.score(beside=files))
    assert (len(found), [n for n, verdict in found if verdict != "trusted"]) == (20, ["plant7"])


@pytest.mark.parametrize("name", ["Süd\u202fA-1", "Su\u0308d A\u20111", "\u200bSüd A-1"])
def test_names_that_look_the_same_are_joined(park, sun, during, kwh, name):
    rows = sun.with_columns(
        inverter=pl.when(during(0, 12)).then(pl.lit(name)).otherwise(pl.lit("Süd A-1"))
    )
    days = park.score(rows, rated_kw={name: 250})
    assert days.select("der_id", "rated_kw").rows() == [("Süd A-1", 250)] * 3
    assert days["gaag"][1] == pytest.approx(kwh(sun))
