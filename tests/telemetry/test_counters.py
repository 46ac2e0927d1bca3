import polars as pl
import pytest
from pytest import approx

COUNTER = {"power": None, "counter": {"column": "total", "unit": "kWh"}}
TOTAL = pl.col("total")


def with_counter(readings, since=0, start=5e6):
    """Each reading holds what was made before its timestamp, since the last change of `since`."""
    power = pl.col("power_kw") if "power_kw" in readings.columns else pl.col("power_w") / 1000
    energy = power.clip(0) / 6
    return readings.with_columns(total=start + (energy.cum_sum() - energy).over(since).round(3))


@pytest.fixture
def metered(wind):
    return with_counter(wind, since="turbine")


def test_a_lifetime_counter_equals_power(farm, metered):
    by_counter, by_power = farm.day(metered, **COUNTER), farm.day(metered)
    for name in ("gaag", "eg", "sh", "foh", "ruh", "coverage", "verdict"):
        assert by_counter[name] == approx(by_power[name])


@pytest.mark.parametrize("hours", [0.1, 1])
@pytest.mark.parametrize("false_reading", [0, 65535, -9999])
def test_a_counter_that_drops_out(farm, metered, during, put, kwh, hours, false_reading):
    day = farm.day(put(metered, during(10, 10 + hours), total=false_reading), **COUNTER)
    assert (day["gaag"], day["foh"]) == (approx(kwh(metered)), 0)
    assert (day["cuxmsg"], day["verdict"]) == (1, "trusted")


@pytest.mark.parametrize(
    ("factor", "hours"), [(0.3, 0.1), (0.9999, 0.1), (50, 0.1), (50, 0.5), (0.9999, 0.5)]
)
def test_stray_readings(farm, metered, during, put, kwh, factor, hours):
    day = farm.day(put(metered, during(10, 10 + hours), total=TOTAL * factor), **COUNTER)
    assert (day["gaag"], day["foh"]) == (approx(kwh(metered)), 0)


@pytest.mark.parametrize("hours", [0.5, 2])
@pytest.mark.parametrize("low", [pl.lit(0), pl.lit(7), TOTAL * 0.3, TOTAL * 0.9999, TOTAL - 1000])
def test_a_counter_that_dips_and_resumes_loses_nothing(farm, metered, during, put, kwh, low, hours):
    day = farm.day(put(metered, during(10, 10 + hours), total=low), **COUNTER)
    assert (day["gaag"], day["foh"]) == (approx(kwh(metered)), 0)
    assert (day["cuxmsg"], day["verdict"]) == (1, "trusted")


@pytest.mark.parametrize("declared", ["counter", "energy"])
def test_power_declared_as_something_else_is_refused(farm, park, wind, sun, declared):
    for site, rows, column, unit in ((farm, wind, "power_kw", "kWh"), (park, sun, "power_w", "Wh")):
        cause = site.refusal(rows, power=None, **{declared: {"column": column, "unit": unit}})
        assert f"its `{declared}`" in cause and "declare the column as `power`" in cause


@pytest.mark.parametrize("new_start", [0, 40_000, 9e7])
def test_a_counter_that_restarts(farm, metered, during, put, kwh, new_start):
    noon = metered.filter(during(12, 12.1)).row(0, named=True)
    restarted = put(
        metered, pl.col("time") >= noon["time"], total=TOTAL - noon["total"] + new_start
    )
    day = farm.day(restarted, **COUNTER)
    assert (day["gaag"], day["foh"]) == (approx(kwh(metered), rel=0.015), 0)
    assert day["verdict"] == "trusted"


@pytest.mark.parametrize("reset_hour", [0, 1, 6])
def test_a_daily_counter(park, sun, kwh, reset_hour):
    since = (pl.col("time") - pl.duration(hours=reset_hour)).dt.date()
    readings = with_counter(sun, since, start=0)
    for rows in (readings, readings.filter(pl.col("time").dt.hour().is_between(6, 20))):
        day = park.day(rows, **COUNTER)
        assert (day["gaag"], day["cuxmsg"]) == (approx(kwh(sun), rel=1e-4), 0)
        assert (day["foh"], day["verdict"]) == (0, "trusted")


def test_a_daily_counter_reset_in_the_wind_is_no_outage(farm, wind, kwh):
    day = farm.day(with_counter(wind, pl.col("time").dt.date(), start=0), **COUNTER)
    assert (day["gaag"], day["foh"]) == (approx(kwh(wind), rel=0.015), 0)


@pytest.mark.parametrize("changes", [COUNTER, {"counter": COUNTER["counter"]}])
def test_a_gap_in_which_the_counter_went_on(farm, metered, during, kwh, changes):
    day = farm.day(metered.filter(~during(8, 12)), **changes)
    assert (day["gaag"], day["foh"], day["verdict"]) == (approx(kwh(metered)), 0, "trusted")
    assert day["coverage"] == approx(20 / 24, abs=0.01)


def test_a_gap_in_which_the_counter_stood_still(farm, wind, during, put):
    stopped = with_counter(put(wind, during(8, 12.5), power_kw=0), "turbine")
    day = farm.day(stopped.filter(~during(8, 12.5)), **COUNTER)
    assert (day["foh"], day["verdict"]) == (0, "provisional")


def test_a_gap_across_midnight_is_shared_out(farm, metered, during, kwh):
    rows = farm.score(metered.filter(~during(22, 24, on=1) & ~during(0, 2)), **COUNTER)
    assert rows["gaag"].sum() == approx(metered["total"][-1] - metered["total"][0])
    assert rows["gaag"][1] == approx(kwh(metered), rel=0.05)


def test_a_counter_that_stalls_and_catches_up(farm, metered, during, put, kwh):
    stale = metered.filter(during(8, 12))["total"][0]
    day = farm.day(put(metered, during(8, 12), total=stale), **COUNTER)
    assert (day["gaag"], day["foh"]) == (approx(kwh(metered)), 0)


def test_a_real_stop_shows_in_the_counter(farm, wind, during, put):
    day = farm.day(with_counter(put(wind, during(6, 18), power_kw=0), "turbine"), **COUNTER)
    assert (day["foh"], day["verdict"]) == (12, "untrusted")


def test_a_counter_in_whole_kilowatt_hours_on_a_small_array(park, sun):
    small = with_counter(sun.with_columns(pl.col("power_w") / 50), "inverter")
    day = park.day(small.with_columns(TOTAL.floor()), rated_kw=5, **COUNTER)
    assert (day["foh"], day["verdict"]) == (0, "trusted")
