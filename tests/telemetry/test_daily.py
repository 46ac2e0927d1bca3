"""The defaults of the fleet file, and results that do not depend on how rows are filed."""

import gzip
import io

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

from dertrust.errors import UsageError
from dertrust.synthetic.telemetry import solar_readings, wind_readings


def assert_same(left, right):
    assert_frame_equal(left.drop("source"), right.drop("source"))


def test_worked_day(farm):
    rows = ["turbine,time,power_kw,wind_ms"]
    readings = [(800, 8), (300, 6), (0, 6), (-2, 4), (20, 3.5), ("", "")]
    rows += [f"T1,2026-06-02 0{h}:00,{power},{wind}" for h, (power, wind) in enumerate(readings)]
    day = farm.day("\n".join(rows))
    expected = {"eg": 860 + 310 + 310 + 40 + 20, "gaag": 1120, "fug": 310, "pug": 0, "mug": 0}
    expected |= {"sh": 3, "foh": 1, "ruh": 1, "eprrh": 0, "cexmsg": 5, "cuxmsg": 0}
    assert {name: day[name] for name in expected} == expected
    assert (day["period_start"].isoformat(), day["period_end"].isoformat()) == (
        "2026-06-02T00:00:00",
        "2026-06-03T00:00:00",
    )
    assert (day["coverage"], day["gap_hours"]) == approx((5 / 24, 19), abs=1e-5)
    assert "no event log" in day["notes"]
    assert "stand in for messages" in day["notes"]


def test_healthy_days_are_trusted(farm, park, wind, sun):
    assert set(farm.score(wind)["verdict"]) == set(park.score(sun)["verdict"]) == {"trusted"}


def test_a_stop_in_wind_is_forced(farm, wind, during, put):
    day = farm.day(put(wind, during(6, 18), power_kw=-1.5))
    assert (day["foh"], day["verdict"]) == (12, "untrusted")


def test_a_calm_day_keeps_its_quantities_and_is_not_untrusted(farm, wind, during, put):
    breeze = pl.col("wind_ms") / 3
    day = farm.day(put(wind, during(0, 24), wind_ms=breeze, power_kw=-1.5))
    assert (day["verdict"], day["ruh"], day["productivity"]) == ("provisional", 24, None)
    assert 0 < day["eg"] < 0.02 * 24 * 2000


def test_a_storm_shutdown_is_no_outage(farm, wind, during, put):
    day = farm.day(put(wind, during(6, 12), wind_ms=pl.col("wind_ms") + 22, power_kw=0))
    assert (day["foh"], day["ruh"], day["verdict"]) == (0, 6, "trusted")


def test_rows_repeated_shuffled_split_or_overlapping(farm, rng):
    readings = wind_readings(rng)
    clean = farm.score(readings)
    assert_same(farm.score(pl.concat([readings, readings[100:400]])), clean)
    assert_same(farm.score(readings.sample(fraction=1, shuffle=True, seed=1)), clean)
    for first, second in rng.integers(1, readings.height, (3, 2)):
        parts = readings[: max(first, second)], readings[min(first, second) :]
        assert_same(farm.score(parts[1], parts[0]), clean)
        assert_same(farm.score(readings[:first], readings[first:]), clean)


def test_of_conflicting_rows_the_first_counts_and_the_run_is_one_message(farm, wind, during, kwh):
    other = wind.filter(during(10, 11)).with_columns(power_kw=5.0)
    day = farm.day(wind, other)
    assert (day["gaag"], day["cuxmsg"], day["verdict"]) == (approx(kwh(wind)), 1, "trusted")


def test_two_ders_under_one_name_are_doubted(farm, rng):
    day = farm.day(wind_readings(rng, 2), der_id="T1")
    assert day["verdict"] == "provisional"
    assert "two DERs" in day["reason"]


def _workbook(readings):
    buffer = io.BytesIO()
    readings.write_excel(buffer)
    return buffer.getvalue()


SAVED = {
    "title rows": lambda r: "Wind farm export\nCreated 4 June\n\n" + r.write_csv(),
    "unit row": lambda r: r.write_csv().replace("\n", "\n,,kW,m/s\n", 1),
    "sep=": lambda r: "sep=;\n" + r.write_csv(separator=";"),
    "decimal commas": lambda r: r.write_csv(separator=";", decimal_comma=True),
    "tabs": lambda r: r.write_csv(separator="\t"),
    "latin-1": lambda r: r.with_columns(**{"°C": 3}).write_csv().encode("latin-1"),
    "utf-16": lambda r: r.write_csv(separator="\t").encode("utf-16"),
    "bom and crlf": lambda r: r.write_csv(include_bom=True, line_terminator="\r\n"),
    "empty rows": lambda r: r.write_csv().replace("\n", "\n\n,,,\n", 40),
    "upper case": lambda r: r.rename(str.upper).write_csv(),
    "total row": lambda r: r.write_csv() + "Total,,123456,\n",
    "gzip": lambda r: gzip.compress(r.write_csv().encode()),
    "xlsx": _workbook,
    "json lines": lambda r: r.write_ndjson(),
}


@pytest.mark.parametrize("way", SAVED)
def test_files_as_people_save_them(farm, wind, way):
    local = wind.with_columns(pl.col("time").dt.replace_time_zone(None))
    assert_same(farm.score(SAVED[way](local)), farm.score(wind))


def test_a_bad_file_is_refused_and_the_rest_scored(farm, wind):
    records, refusals = farm.read(wind, wind.rename({"power_kw": "power"}), b"\x00\x01\x02" * 50)
    assert records.height == 3
    assert [refusal.source[-11:] for refusal in refusals] == ["export1.csv", "export2.csv"]
    assert "no column 'power_kw'" in refusals[0].cause


def test_energy_per_interval_equals_power(park, sun):
    metered = sun.select("inverter", "time", "poa_wm2", wh=pl.col("power_w") / 6)
    assert_same(
        park.score(metered, power=None, energy={"column": "wh", "unit": "Wh"}), park.score(sun)
    )


def test_a_unit_is_read_from_the_header_or_asked_for(farm, wind, kwh):
    assert farm.day(wind, power={"column": "power_kw"})["gaag"] == approx(kwh(wind))
    assert "set power.unit" in farm.refusal(wind.rename({"power_kw": "p"}), power={"column": "p"})


def test_a_unit_in_the_cell_wins_and_a_padded_name_is_the_same(farm, wind, during, put, kwh):
    power = pl.col("power_kw")
    in_watts = pl.format("{}W", (power * 1000).round().cast(pl.Int64))
    cells = put(wind, during(8, 12), power_kw=in_watts, turbine=pl.lit("T1\u00a0\0"))
    assert farm.day(cells)["gaag"] == approx(kwh(wind))


def test_a_unit_of_energy_for_power_names_the_key_that_takes_it(farm):
    with pytest.raises(UsageError, match="interval's total, call it energy"):
        farm.source(power={"column": "power_kw", "unit": "kWh"})


def test_a_wide_file_has_a_column_for_each_der(park, rng):
    long = solar_readings(rng)
    wide = long.with_columns(pl.col("inverter") + " AC").pivot(
        "inverter", index=["time", "poa_wm2"], values="power_w"
    )
    by_name = {f"INV{n}": f"INV{n} AC" for n in (1, 2, 3)}
    for columns in ("{der} AC", by_name):
        rows = park.score(wide, der_id=None, power={"columns": columns, "unit": "W"})
        assert_same(rows, park.score(long))


def test_a_long_file_has_a_row_for_each_signal(farm, wind):
    long = wind.unpivot(index=["turbine", "time"], variable_name="tag")
    signals = {
        "power": {"column": "value", "unit": "kW", "where": {"tag": "power_kw"}},
        "wind_speed": {"column": "value", "unit": "m/s", "where": {"tag": "wind_ms"}},
    }
    assert_same(farm.score(long, **signals), farm.score(wind))


WEATHER = {"files": "weather*.csv", "time": {"column": "at"}, "column": "poa_wm2", "unit": "W/m²"}


@pytest.mark.parametrize("every", ["10m", "1h"])
def test_a_signal_joined_from_another_file(park, rng, every):
    readings = solar_readings(rng)
    weather = readings.group_by(at=pl.col("time").dt.truncate(every)).agg(pl.mean("poa_wm2"))
    joined = park.score(
        readings.drop("poa_wm2"), beside={"weather.csv": weather}, files="*.csv", irradiance=WEATHER
    )
    assert joined["eg"].to_list() == approx(park.score(readings)["eg"].to_list())
    assert set(joined["verdict"]) == {"trusted"}


def test_a_joined_file_or_its_readings_may_be_absent(park, sun):
    day = park.day(sun, irradiance=WEATHER)
    assert (day["eg"], day["verdict"]) == (None, "provisional")
    assert "irradiance" in day["reason"]
    weather = {"weather.csv": sun.rename({"time": "at"})}
    assert "joined to readings" in park.refusal(beside=weather, irradiance=WEATHER)


def test_one_row_a_day_gives_energy_and_no_hours(park):
    text = "day,made,due\n" + "".join(f"2026-06-0{n},{40 + n},100\n" for n in range(1, 6))
    energy = {
        name: {"column": column, "unit": "kWh"}
        for name, column in (("energy", "made"), ("expected_energy", "due"))
    }
    day = park.day(
        text,
        der_id="A",
        time={"column": "day"},
        power=None,
        irradiance=None,
        rated_kw=None,
        **energy,
    )
    assert (day["gaag"], day["eg"], day["sh"], day["verdict"]) == (42, 100, None, "untrusted")


def test_a_der_with_no_expectation_that_makes_nothing_is_flagged(park, sun, during, put):
    rows = park.score(put(sun, during(0, 24, on=3), power_w=0), irradiance=None, rated_kw=None)
    assert rows["doubt"].is_not_null().to_list() == [False, False, True]
    assert "made nothing all day" in rows["reason"][2]
    assert rows["eg"].null_count() == 3


def test_a_weather_station_in_the_column_that_names_the_ders(park, rng):
    readings = solar_readings(rng)
    weather = readings.filter(inverter="INV1").select(
        inverter=pl.lit("MAST"), at="time", poa_wm2="poa_wm2"
    )
    joined = park.score(readings, beside={"weather.csv": weather}, irradiance=WEATHER)
    assert_same(joined, park.score(readings))


def test_irradiation_per_interval_equals_irradiance(park, sun):
    summed = sun.with_columns(sun_kwh=pl.col("poa_wm2") / 6000)
    day = park.day(summed, irradiance=None, irradiation={"column": "sun_kwh", "unit": "kWh/m2"})
    assert day["eg"] == approx(park.day(sun)["eg"])


def test_a_row_with_too_many_cells_is_named(farm, wind):
    lines = wind.write_csv().splitlines()
    lines[300] += ",7"
    records, refusals = farm.read("\n".join(lines))
    assert (records.height, [refusal.row for refusal in refusals]) == (3, [301])


@pytest.mark.parametrize(("unit", "size"), [("kW", 1), ("W", 1000)])
def test_a_column_is_found_without_its_unit_and_read_in_it(farm, wind, kwh, unit, size):
    export = wind.with_columns(pl.col("power_kw") * size).rename({"power_kw": f"P [{unit}]"})
    for power in ({"column": "P"}, {"column": "P", "unit": "MW"}):
        assert farm.day(export, power=power)["gaag"] == pytest.approx(kwh(wind), rel=1e-3)
