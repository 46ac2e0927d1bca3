"""Power, a meter and the resource, where they tell different stories."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from dertrust.synthetic.telemetry import solar_readings, wind_readings

WATTS, TOTAL = pl.col("power_w"), pl.col("total")
SENSORS = {
    "rated": {},
    "unrated": {"rated_kw": None},
    "lone": {"rated_kw": None, "irradiance": None},
}
METERS = {
    "energy": {"power": None, "energy": {"column": "kwh", "unit": "kWh"}},
    "counter": {"power": None, "counter": {"column": "total", "unit": "kWh"}},
}
BOTH = {"counter": METERS["counter"]["counter"]}
any_sensor = pytest.mark.parametrize("sensor", SENSORS.values(), ids=SENSORS)
any_meter = pytest.mark.parametrize("meter", METERS.values(), ids=METERS)


def metered(readings, withheld=None):
    """Adds `kwh` and `total`. The energy of withheld rows comes with the next one."""
    made = (WATTS / 6000).cum_sum()
    if withheld is not None:
        made = pl.when(~withheld).then(made).forward_fill().fill_null(0)
    before = made.shift(fill_value=0)
    return readings.with_columns(kwh=(made - before).round(3), total=(80_000 + before).round(3))


@any_sensor
@any_meter
@pytest.mark.parametrize("hours", [(10, 14), (7, 17), (12, 12.3)])
@pytest.mark.parametrize("has_rows", [True, False])
def test_energy_that_arrives_late(park, sun, during, kwh, sensor, meter, hours, has_rows):
    late = metered(sun, during(*hours))
    day = park.day(late if has_rows else late.filter(~during(*hours)), **sensor, **meter)
    assert (day["gaag"], day["foh"] or 0) == (approx(kwh(sun), rel=1e-3), 0)


@any_sensor
@any_meter
@pytest.mark.parametrize("has_nights", [True, False])
def test_a_stall_until_the_next_morning(park, sun, during, sensor, meter, has_nights):
    late = metered(sun, during(13, 24) | during(0, 6.1, on=3))
    if not has_nights:
        late = late.filter(pl.col("time").dt.hour().is_between(5, 20))
    rows = park.score(late, **sensor, **meter)
    assert rows["gaag"].to_list() == approx(park.score(sun)["gaag"].to_list(), rel=0.02)


@any_meter
@pytest.mark.parametrize("hours", [(10, 11), (9, 15)])
def test_a_weak_units_late_energy(park, sun, during, put, kwh, meter, hours):
    weak = put(sun, during(0, 24), power_w=WATTS * 0.3)
    day = park.day(metered(weak, during(*hours)), **meter)
    assert (day["gaag"], day["foh"]) == (approx(kwh(weak), rel=1e-3), 0)


@any_meter
def test_a_good_day_does_not_make_up_for_a_dead_one(park, rng, meter):
    made = pl.Series([900.0, 800, 850, 0, 1000, 900])
    daily = solar_readings(rng, 1, 6).gather_every(144)
    daily = daily.with_columns(kwh=made, total=8e4 + made.cum_sum() - made)
    days = park.read(daily, **SENSORS["lone"], **meter)[0]
    assert days["gaag"][:5].to_list() == made[:5].to_list()


@any_meter
@pytest.mark.parametrize("lump", [0, 60, 1e6])
def test_a_lump_that_does_not_fit_excuses_no_stop(park, sun, during, put, meter, lump):
    stopped = put(sun, during(9, 15), power_w=0)
    rows = metered(put(stopped, during(15, 15.1), power_w=WATTS + 6000 * lump))
    day = park.day(rows, **meter)
    assert (day["foh"], day["verdict"]) == (6, "untrusted")


@any_sensor
def test_no_detour_of_a_counter_changes_the_energy(park, sun, rng, put, sensor):
    rows, index = metered(sun), pl.int_range(pl.len())
    falsehoods = (pl.lit(0), pl.lit(0.005), pl.lit(12), TOTAL + 1500, TOTAL - 900, TOTAL * 10)
    for false in falsehoods * 2:
        first, length = rng.integers(144, 250), rng.integers(1, 60)
        detour = put(rows, index.is_between(first, first + length), total=false)
        days = park.score(detour, **sensor, **METERS["counter"])
        assert days["gaag"].sum() == approx(rows["kwh"].sum()), (false, first, length)
        assert days["foh"].sum() == 0


@any_sensor
@pytest.mark.parametrize("size", [6553.6, 10_000])
def test_a_counter_that_wraps(park, sun, during, kwh, sensor, size):
    rows = metered(sun)
    wrapped = rows.with_columns((TOTAL - rows.filter(during(12, 13))["total"][0] + 9) % size)
    assert park.day(wrapped, **sensor, **METERS["counter"])["gaag"] == approx(kwh(sun))


@any_sensor
@pytest.mark.parametrize("left", [0.1, 0.4, 0.8])
def test_a_daily_total_that_falls_at_dusk(park, sun, during, put, kwh, sensor, left):
    rows = metered(sun).with_columns(TOTAL - TOTAL.first().over(pl.col("time").dt.date()))
    fallen = put(rows, during(19.9, 24), total=TOTAL * left)
    day = park.day(fallen, **sensor, **METERS["counter"])
    assert day["gaag"] == approx(kwh(sun), rel=0.002)


@any_sensor
def test_a_daily_total_that_shows_yesterdays_at_dawn(park, sun, during, put, kwh, sensor):
    rows = metered(sun).with_columns(TOTAL - TOTAL.first().over(pl.col("time").dt.date()))
    day = park.day(put(rows, during(6, 6.3), total=1400), **sensor, **METERS["counter"])
    assert day["gaag"] == approx(kwh(sun))


@any_meter
@pytest.mark.parametrize("sensor", [{}, SENSORS["unrated"]])
def test_a_meter_that_reports_only_once_an_hour(park, sun, kwh, meter, sensor):
    day = park.day(metered(sun, pl.col("time").dt.minute() != 50), **meter, **sensor)
    assert (day["gaag"], day["foh"]) == (approx(kwh(sun)), 0)


def test_an_hourly_counter_does_not_smooth_over_a_short_stop(park, sun, during, put):
    rows = metered(put(sun, during(12, 12.1), power_w=0))
    hourly = rows.filter(pl.col("time").dt.minute() == 0).select("inverter", "time", "total")
    counter = BOTH["counter"] | {"files": "meter.csv"}
    assert park.day(rows, beside={"meter.csv": hourly}, counter=counter)["foh"] == 0.166667


def test_power_that_the_counter_does_not_bear_out(park, sun, during, put):
    rows = metered(put(sun, during(0, 24), power_w=0)).with_columns(sun["power_w"])
    assert "more than its counter" in park.day(rows, **BOTH)["reason"]


@any_sensor
@pytest.mark.parametrize("hours", [0.1, 0.3])
def test_tenfold_readings(park, sun, during, put, kwh, sensor, hours):
    dull = put(sun, during(0, 24), power_w=WATTS / 4, poa_wm2=pl.col("poa_wm2") / 4)
    day = park.day(put(dull, during(12, 12 + hours), power_w=WATTS * 10), **sensor)
    assert (day["gaag"], day["verdict"]) == (approx(kwh(dull)), "provisional")


@any_sensor
@pytest.mark.parametrize("output", [1, 0.5])
@pytest.mark.parametrize("hours", [(9, 12), (11, 17)])
def test_hours_of_tenfold_readings(park, sun, during, put, kwh, sensor, output, hours):
    true = put(sun, during(0, 24), power_w=WATTS * output)
    day = park.day(put(true, during(*hours), power_w=WATTS * 10), **sensor)
    assert (day["gaag"], day["doubt_code"]) == (approx(kwh(true)), "bad_readings")


def test_the_first_clear_day_is_not_tenfold(park, sun, during, put, kwh):
    hourly = put(sun, during(0, 24, on=1), power_w=WATTS / 8).gather_every(6)
    hourly = put(hourly, during(7, 8) | during(19, 20), power_w=WATTS / 4)
    day = park.day(hourly, **SENSORS["lone"])
    assert (day["gaag"], day["doubt"]) == (approx(6 * kwh(hourly)), None)


def test_an_anemometer_that_sinks_takes_no_output_away(farm, wind, during, put, kwh):
    day = farm.day(put(wind, during(6, 9), wind_ms=5 + pl.col("wind_ms") / 100))
    assert day["gaag"] == approx(kwh(wind))


def test_a_turbine_that_idles_in_a_calm_is_not_tenfold(farm, wind):
    calm = range(200, 204)
    rows = wind.with_columns(
        wind["power_kw"].scatter(calm, [0.6, 4.5, -7.4, -1.5]),
        wind["wind_ms"].scatter(calm, [1.9, 2.4, 2.9, 2.5]),
    )
    assert farm.day(rows)["doubt"] is None


def test_sun_that_breaks_through_is_not_tenfold(park, sun, during, put, kwh):
    clouds = during(0, 12) | during(12.1, 24)
    dull = put(sun, clouds, power_w=WATTS / 10, poa_wm2=pl.col("poa_wm2") / 10)
    for sensor in SENSORS.values():
        day = park.day(dull, **sensor)
        assert (day["gaag"], day["doubt"]) == (approx(kwh(dull)), None)


@any_sensor
@pytest.mark.parametrize("value", [6553.5, 32_767, 327_670, 655.35])
def test_a_scaled_sentinel_at_night(park, sun, during, put, kwh, sensor, value):
    day = park.day(put(sun, during(3, 4), power_w=value), **sensor)
    assert day["gaag"] == approx(kwh(sun))


def test_power_that_passes_through_a_scaled_sentinel(park, sun, during, put):
    small = sun.with_columns(WATTS * 6500 / WATTS.filter(during(12, 12.1)).first())
    assert park.day(put(small, during(12, 12.1), power_w=6553.5), **SENSORS["lone"])["cuxmsg"] == 0


@pytest.mark.parametrize("witness", [{}, SENSORS["unrated"], SENSORS["lone"] | BOTH])
@pytest.mark.parametrize(("kw", "lowest"), [(120, 0), (60, -32768)])
def test_power_that_overflows_its_register(park, sun, kwh, witness, kw, lowest):
    rows = metered(sun.with_columns((WATTS * kw / 250).round()))
    wrapped = rows.with_columns((WATTS - lowest) % 65536 + lowest)
    day = park.day(wrapped, **{"rated_kw": kw} | witness)
    assert (day["gaag"], day["doubt_code"]) == (approx(kwh(rows)), "bad_readings")


def test_an_overflow_with_no_witness_is_a_gap(park, sun):
    hour = pl.col("time").dt.hour() + pl.col("time").dt.minute() / 60
    clear = sun.with_columns(power_w=(95_000 * (np.pi * (hour - 6) / 14).sin()).clip(0).round())
    day = park.day(clear.with_columns(WATTS % 65536), **SENSORS["lone"])
    assert (day["gap_hours"], day["verdict"]) == (approx(7.2, abs=0.2), "provisional")


def test_a_register_that_has_mostly_overflowed_is_no_reversed_meter(farm, wind, kwh):
    rows = metered(wind.with_columns(power_w=(33_000 + 8 * pl.col("power_kw") - 4000).round()))
    wrapped = rows.with_columns((WATTS + 32768) % 65536 - 32768)
    lone = {"power_curve": None, "wind_speed": None, "rated_kw": 50}
    day = farm.day(wrapped, power={"column": "power_w", "unit": "W"}, **lone, **BOTH)
    assert day["gaag"] == approx(kwh(rows.drop("power_kw")))


def test_half_output_that_happens_to_lack_a_registers_size_stays_low(park, sun, during, put, kwh):
    sound = sun.with_columns(WATTS * 125_000 / WATTS.filter(during(0, 24)).max())
    weak = put(sound, during(0, 24), power_w=WATTS / 2)
    day = park.day(weak, rated_kw=170)
    assert (day["gaag"], day["verdict"]) == (approx(kwh(weak)), "untrusted")


def test_a_counter_and_the_sun_outvote_power_that_reads_nothing(park, sun, during, put, kwh):
    day = park.day(put(metered(sun), during(10, 14), power_w=0), **BOTH)
    assert (day["gaag"], day["foh"]) == (approx(kwh(sun)), 0)


@any_sensor
@pytest.mark.parametrize("output", [1, 0.3])
def test_a_portal_that_writes_large_figures_in_kilowatts(park, sun, put, kwh, sensor, output):
    small = sun.with_columns(WATTS / 40 * output)
    written = put(small, WATTS >= 1000, power_w=WATTS / 1000)
    day = park.day(written, **{"rated_kw": 6.25} | sensor)
    assert day["gaag"] == approx(kwh(small))
    assert day["verdict"] != "trusted"


@any_sensor
def test_such_a_portal_where_only_dawn_and_dusk_are_in_watts(park, sun, put, kwh, sensor):
    small = sun.with_columns(WATTS / 10)
    day = park.day(put(small, WATTS >= 1000, power_w=WATTS / 1000), **{"rated_kw": 25} | sensor)
    assert (day["gaag"], day["doubt_code"]) == (approx(kwh(small), rel=1e-3), "unit_switch")


@any_sensor
def test_a_counter_confirms_a_switch_to_kilowatts(park, sun, during, put, kwh, sensor):
    day = park.day(put(metered(sun), during(11, 24), power_w=WATTS / 1000), **sensor, **BOTH)
    assert (day["gaag"], day["doubt_code"]) == (approx(kwh(sun), rel=1e-3), "unit_switch")


def test_power_and_a_counter_that_disagree_with_no_third_witness(park, sun, during, put):
    day = park.day(put(metered(sun), during(10, 16), power_w=0), **SENSORS["lone"], **BOTH)
    assert "its counter shows" in day["doubt"]


def test_a_trickle_is_not_rescaled(park, sun, during, put):
    assert set(park.score(sun.with_columns(WATTS / 1000))["verdict"]) == {"untrusted"}
    fallen = metered(put(sun, during(0, 24), power_w=WATTS / 1000))
    assert park.day(fallen, **BOTH)["verdict"] == "untrusted"


@pytest.mark.parametrize("filled", [["power_kw"], ["power_kw", "wind_ms"]])
@pytest.mark.parametrize("changes", [{}, {"power_curve": None, "wind_speed": None}])
def test_a_gap_that_was_filled_with_a_line(farm, wind, during, filled, changes):
    line = wind.with_columns(pl.when(~during(6, 16)).then(pl.col(filled)).interpolate().round(1))
    day = farm.day(line, **changes)
    assert (day["gap_hours"], day["verdict"]) == (approx(10, abs=0.5), "provisional")


@pytest.mark.parametrize("signal", [{}, *METERS.values()])
def test_a_stray_row_off_the_grid(park, sun, during, kwh, signal):
    rows = metered(sun)
    stray = rows.filter(during(12, 12.1)).with_columns(
        pl.col("time") + pl.duration(seconds=97), power_w=0.0, kwh=30.0, total=7.7e7
    )
    day = park.day(pl.concat([rows, stray]), **signal)
    assert (day["gaag"], day["foh"], day["cuxmsg"]) == (approx(kwh(sun), rel=1e-4), 0, 1)


@pytest.mark.parametrize("meter", [{}, METERS["counter"]])
def test_the_pace_may_change_at_any_time(park, sun, rng, meter):
    index, rows = pl.int_range(pl.len()), metered(sun)
    for _ in range(10):
        change, every = rng.integers(30, 400), rng.choice([2, 3, 6])
        is_fast = index < change if rng.random() < 0.5 else index >= change
        days = park.score(rows.filter(is_fast | (index % every == 0)), **meter)
        assert days["coverage"].min() > 0.93, (change, every)
        assert days["gaag"].sum() == approx(rows["kwh"].sum(), rel=0.02), (change, every)


def test_a_short_gap_beside_loggers_with_their_own_clocks(park, rng, during):
    rows = solar_readings(rng)
    drift = pl.int_range(pl.len()).over("inverter") * pl.col("inverter").rank("dense") * 2
    rows = rows.with_columns(pl.col("time") + pl.duration(seconds=drift))
    day = park.day(rows.filter(~during(7, 7.3) | (pl.col("inverter") != "INV1")))
    assert (day["gap_kwh"] < 50, day["verdict"]) == (True, "trusted")


@pytest.mark.parametrize("hour", [11, 14])
def test_darkness_at_the_same_hour_every_day_is_no_night(park, rng, put, hour):
    dark = put(solar_readings(rng, 1, 12), pl.col("time").dt.hour() >= hour, power_w=0, poa_wm2=0)
    assert "trusted" not in park.score(dark)["verdict"]


def test_the_sun_overrules_peers_that_all_stand_still(park, rng, during, put):
    dead = put(solar_readings(rng, 4), during(0, 24), power_w=0)
    assert park.day(dead, peers=True, rated_kw=None)["verdict"] == "untrusted"


@pytest.mark.parametrize(("gust", "then", "foh"), [(26, 23, 0), (24, 23, 6), (26, 17, 5)])
def test_waiting_after_a_storm(farm, rng, during, put, gust, then, foh):
    wind = wind_readings(rng, 1)
    speed = pl.when(during(6, 7)).then(gust).otherwise(then) + rng.normal(0, 0.1, wind.height)
    assert farm.day(put(wind, during(6, 12), power_kw=0, wind_ms=speed))["foh"] == foh


@pytest.mark.parametrize(
    ("signal", "header", "value"),
    [
        ("temperature", "T (°C)", 50),
        ("temperature", "T [°F]", 122),
        ("temperature", "T (K)", 323.15),
    ],
)
def test_hot_modules_are_expected_to_make_less(park, sun, signal, header, value):
    hot = park.day(sun.with_columns(pl.lit(value).alias(header)), **{signal: {"column": header}})
    assert hot["eg"] == approx(0.9 * park.day(sun)["eg"])


def test_modules_are_warmer_than_the_air(park, sun, during):
    rows = sun.with_columns(air=25)
    day = park.read(rows, air_temperature={"column": "air", "unit": "C"})[0].row(1, named=True)
    light = rows.filter(during(0, 24))["poa_wm2"]
    assert day["eg"] == approx((light * (1 - light / 8000)).sum() / 24)
    assert np.sum(day["hourly"][24:48]) == approx(day["eg"])
