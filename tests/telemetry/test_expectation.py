"""Expected generation from a column, peers or a fitted curve, and orders to make less."""

import polars as pl
from pytest import approx

from dertrust.synthetic.telemetry import SOLAR_KW, solar_readings, wind_readings

PEERS = {"irradiance": None, "rated_kw": None, "peers": True}
FITTED = {"file": "curves/fitted.csv", "fit": ["2026-06-01", "2026-06-06"]}


def test_expected_power_from_a_column(park, sun, during, put):
    readings = put(sun.with_columns(due=pl.col("poa_wm2") / 4), during(10, 12), power_w=0)
    day = park.day(
        readings, irradiance=None, rated_kw=None, expected_power={"column": "due", "unit": "kW"}
    )
    by_rating = park.day(readings)
    assert [day[name] for name in ("eg", "fug", "foh")] == [by_rating["eg"], by_rating["fug"], 2]


def test_peers_show_a_dead_and_a_weak_inverter(park, rng):
    health = pl.col("inverter").replace_strict(
        {"INV1": 0.0, "INV2": 0.5}, default=1, return_dtype=pl.Float64
    )
    rows = park.score(solar_readings(rng, 5, 1).with_columns(pl.col("power_w") * health), **PEERS)
    assert rows["verdict"].to_list() == ["untrusted"] * 2 + ["trusted"] * 3
    assert rows["productivity"][1] == approx(0.5, abs=0.01)


def test_peers_of_different_sizes(park, rng, put):
    readings = put(
        solar_readings(rng, 4, 1), pl.col("inverter") == "INV1", power_w=pl.col("power_w") / 5
    )
    ratings = {"INV1": 50, "INV2": 250, "INV3": 250, "INV4": 250}
    assert set(park.score(readings, **PEERS | {"rated_kw": ratings})["verdict"]) == {"trusted"}
    outsider = park.day(readings, on=1, **PEERS | {"peers": ["INV2", "INV3", "INV4"]})
    assert (outsider["eg"], outsider["foh"], outsider["verdict"]) == (None, 0, "provisional")


def test_too_few_peers_prove_nothing(park, rng):
    for inverters in (1, 2):
        assert park.day(solar_readings(rng, inverters), **PEERS)["verdict"] == "provisional"


def test_a_fitted_curve_is_saved_so_that_a_slow_decline_shows(farm, rng):
    readings = wind_readings(rng, 1, 24)
    wear = 1 - (pl.col("time").dt.day() - 6).clip(0) / 40
    readings = readings.with_columns(pl.col("power_kw") * wear)
    rows = farm.score(readings, power_curve=FITTED)
    assert rows["productivity"][2] == approx(1, abs=0.02)
    assert (rows["productivity"][-1], rows["verdict"][-1]) == (approx(0.55, abs=0.03), "untrusted")
    saved = (farm.folder / FITTED["file"]).read_text()
    assert farm.day(readings.tail(288), on=24, power_curve=FITTED)["eg"] == rows["eg"][-1]
    assert (farm.folder / FITTED["file"]).read_text() == saved


def test_no_curve_is_fitted_to_a_part_of_its_period(farm, wind):
    day = farm.day(wind, power_curve=FITTED)
    assert "reference period" in day["reason"]
    assert not (farm.folder / FITTED["file"]).exists()


def test_a_power_limit_is_taken_out_of_what_is_expected(park, sun, during, put, kwh):
    limit = pl.when(during(8, 18)).then(30).otherwise(100)
    capped = pl.min_horizontal("power_w", pl.col("limit") * SOLAR_KW * 10)
    readings = sun.with_columns(limit=limit).with_columns(power_w=capped)
    assert park.day(readings)["verdict"] != "trusted"
    day = park.day(readings, power_limit={"column": "limit", "unit": "%"})
    assert (day["productivity"], day["verdict"]) == (approx(1, abs=0.02), "trusted")
    assert 0 < day["eprrh"] < day["sh"]
    listed = {"fleet": {"ders": {day["der_id"]: {"rated_kw": SOLAR_KW}}}, "rated_kw": None}
    assert park.day(readings, power_limit={"column": "limit", "unit": "%"}, **listed) == day

    orders = "at,kw\n2026-06-02 08:00,75\n2026-06-02 18:00,250\n"
    signal = {"files": "orders.csv", "time": {"column": "at"}, "column": "kw", "unit": "kW"}
    ordered = park.day(readings, beside={"orders.csv": orders}, power_limit=signal)
    assert (ordered["eg"], ordered["eprrh"]) == approx((day["eg"], day["eprrh"]))


def test_a_limit_does_not_excuse_a_stop(park, sun, during, put):
    readings = put(sun.with_columns(limit=150), during(8, 18), power_w=0)
    day = park.day(readings, power_limit={"column": "limit", "unit": "kW"})
    assert (day["foh"], day["verdict"]) == (10, "untrusted")
