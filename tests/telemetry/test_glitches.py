"""False readings, frozen sensors, gaps, and outages that hide in them."""

import polars as pl
import pytest
from pytest import approx

from dertrust.synthetic.telemetry import solar_readings, wind_readings

NOTHING_EXPECTED = {"irradiance": None, "rated_kw": None}


@pytest.mark.parametrize("value", [65535, -9999, 9999, 1e9, -1500])
@pytest.mark.parametrize("hours", [0.1, 1])
def test_a_run_of_false_readings_is_one_message(farm, wind, during, put, kwh, value, hours):
    rows = during(10, 10 + hours)
    day = farm.day(put(wind, rows, power_kw=value))
    assert day["gaag"] == approx(kwh(wind) - kwh(wind, rows))
    assert (day["cuxmsg"], day["foh"], day["verdict"]) == (1, 0, "trusted")


def test_a_spike_where_no_rating_is_known(park, sun, during, put, kwh):
    day = park.day(put(sun, during(12, 12.1), power_w=4e7), **NOTHING_EXPECTED)
    assert (day["gaag"], day["cuxmsg"]) == (approx(kwh(sun), rel=0.03), 1)


def test_an_impossible_wind_speed(farm, wind, during, put):
    day = farm.day(put(wind, during(10, 11), wind_ms=999))
    assert (day["cuxmsg"], day["verdict"]) == (1, "trusted")


def test_one_glitch_among_few_rows_is_not_untrusted(park, sun, during, put):
    hourly = sun.filter(pl.col("time").dt.minute() == 0, pl.col("poa_wm2") > 0)
    assert park.day(put(hourly, during(12, 13), power_w=65535))["verdict"] != "untrusted"


def test_a_flood_of_glitches_is_untrusted(farm, wind, put):
    day = farm.day(put(wind, pl.col("time").dt.minute() == 0, power_kw=-9999))
    assert (day["cuxmsg"], day["verdict"]) == (24, "untrusted")


def test_idle_draw_at_night_is_no_message(park, sun, put, kwh):
    day = park.day(put(sun, pl.col("power_w") == 0, power_w=-40, poa_wm2=-2))
    assert (day["gaag"], day["cuxmsg"], day["verdict"]) == (approx(kwh(sun)), 0, "trusted")


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_a_switch_between_watts_and_kilowatts(park, sun, during, put, kwh, factor):
    switched = put(sun, during(13, 24) | during(0, 24, on=3), power_w=pl.col("power_w") * factor)
    rows = park.score(switched)
    assert rows["gaag"].to_list() == approx(park.score(sun)["gaag"].to_list())
    assert rows["verdict"].to_list() == ["trusted", "provisional", "provisional"]
    for day in (rows.row(2, named=True), park.day(switched, on=3, **NOTHING_EXPECTED)):
        assert "between W and kW" in day["reason"]


def test_a_rating_that_is_too_low_is_named(park, sun, kwh):
    day = park.day(sun, rated_kw=60)
    assert (day["gaag"], day["verdict"]) == (approx(kwh(sun)), "provisional")
    assert "rated_kw" in day["doubt"]


@pytest.mark.parametrize(
    "frozen", [{"power_kw": 90}, {"wind_ms": 14.2}, {"power_kw": 850, "wind_ms": 8}]
)
def test_a_frozen_sensor_is_neither_trusted_nor_an_outage(farm, wind, during, put, frozen):
    day = farm.day(put(wind, during(6, 18), **frozen))
    assert (day["foh"], day["verdict"]) == (0, "provisional")
    assert "frozen for 12 h" in day["notes"]


def test_an_inverter_at_its_limit_is_not_frozen(park, sun):
    day = park.day(sun.with_columns(pl.col("power_w").clip(0, 150_000)))
    assert (day["coverage"], day["gap_hours"], day["verdict"]) == (1, 0, "trusted")


def test_a_short_gap_lowers_coverage_and_is_no_outage(farm, wind, during):
    day = farm.day(wind.filter(~during(10, 11)))
    assert (day["foh"], day["coverage"], day["verdict"]) == (0, approx(23 / 24), "trusted")


@pytest.mark.parametrize("hours", [4.5, 12])
def test_an_outage_hidden_by_dropping_its_rows(farm, wind, during, hours):
    day = farm.day(wind.filter(~during(6, 6 + hours)))
    assert (day["foh"], day["gap_hours"], day["verdict"]) == (0, hours, "provisional")


def test_solar_coverage_is_of_daylight(park, sun, during):
    by_day = sun.filter(pl.col("poa_wm2") > 0)
    assert park.score(by_day)["coverage"].to_list() == [1, 1, 1]
    assert park.day(by_day.filter(~during(13, 24)))["coverage"] == approx(0.5, abs=0.02)
    assert park.day(by_day.filter(during(0, 13)))["verdict"] == "provisional"


@pytest.mark.parametrize("hours", [6, 24])
def test_an_outage_hidden_as_a_calm_that_the_neighbours_do_not_have(farm, rng, during, put, hours):
    hidden = during(0, hours) & (pl.col("turbine") == "T1")
    readings = put(wind_readings(rng), hidden, power_kw=0, wind_ms=pl.col("wind_ms") / 5)
    day = farm.day(readings)
    assert day["verdict"] == "provisional"
    assert "while its neighbours generated" in day["reason"]
    assert farm.day(readings, der="T2")["verdict"] == "trusted"


def test_nor_does_a_trickle_of_output_hide_it(farm, rng, during, put):
    hidden = during(0, 14) & (pl.col("turbine") == "T1")
    trickle = {"power_kw": pl.col("power_kw") / 500, "wind_ms": 3 + pl.col("wind_ms") / 100}
    assert farm.day(put(wind_readings(rng), hidden, **trickle))["verdict"] == "provisional"


def test_an_outage_hidden_by_a_sensor_stuck_at_dusk(park, sun, during, put):
    assert park.day(put(sun, during(9, 17), power_w=0, poa_wm2=12))["verdict"] == "provisional"


def test_an_outage_hidden_as_a_sudden_dead_calm(farm, wind, during, put):
    assert farm.day(put(wind, during(6, 16), power_kw=0, wind_ms=0))["verdict"] == "provisional"


@pytest.mark.parametrize("inverters", [1, 3])
def test_an_outage_hidden_as_darkness_at_noon(park, rng, during, put, inverters):
    hidden = during(10, 16) & (pl.col("inverter") == "INV1")
    day = park.day(put(solar_readings(rng, inverters), hidden, power_w=0, poa_wm2=0))
    assert day["verdict"] == "provisional"


def test_a_meter_that_counts_generation_as_negative(farm, wind, kwh):
    reversed_sign = wind.with_columns(-pl.col("power_kw"))
    assert "scale: -1" in farm.refusal(reversed_sign)
    day = farm.day(reversed_sign, power={"column": "power_kw", "scale": -1})
    assert day["gaag"] == approx(kwh(wind))


@pytest.mark.parametrize("factor", [1000, 0.001])
def test_irradiance_in_another_unit_is_named(park, sun, factor):
    day = park.day(sun.with_columns(pl.col("poa_wm2") * factor))
    assert day["verdict"] == "provisional"
    assert "unit" in day["doubt"]


def test_a_sentinel_all_night_is_one_message_a_day(park, sun, put):
    day = park.day(put(sun, pl.col("power_w") == 0, power_w=65535))
    assert (day["cuxmsg"], day["coverage"], day["verdict"]) == (1, 1, "trusted")


def test_a_header_in_mw_is_never_guessed(park, sun):
    milliwatts = sun.with_columns((pl.col("power_w") * 1000).alias("P (mW)"))
    assert "milli or mega" in park.refusal(milliwatts, power={"column": "P (mW)"})
    day = park.day(milliwatts, power={"column": "P (mW)", "unit": "W", "scale": 0.001})
    assert day["gaag"] == pytest.approx(park.day(sun)["gaag"])
