"""Meters that do not read 0 while their unit stands still."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

from dertrust.core.hourly import HOURS, Hourly
from dertrust.synthetic.telemetry import solar_readings, wind_readings

WATTS, DAY = pl.col("power_w"), pl.col("time").dt.day()
LONE = {"rated_kw": None, "irradiance": None}


def hours(records, row):
    return records["hourly"].to_numpy().reshape(records.height, -1, HOURS)[:, row].sum(axis=1)


@pytest.mark.parametrize("sensor", [{}, LONE])
@pytest.mark.parametrize(("offset", "noise"), [(10, 0), (300, 20), (-80, 0), (-80, 10), (0, 30)])
def test_a_dead_unit_is_idle_for_as_long_as_it_lasts(park, rng, put, sensor, offset, noise):
    rows = solar_readings(rng, 1, 14)
    at_rest = (DAY > 2) | (WATTS == 0)
    rows = put(rows, at_rest, power_w=pl.Series(rng.normal(offset, noise, rows.height)).round())
    days = park.read(rows, **sensor)[0]
    assert days["sh"].to_list() == approx([14] * 2 + [0] * 12, abs=0.4)
    assert hours(days, Hourly.IDLE)[2:] == approx(np.full(12, 24), abs=0.4)
    assert days["gaag"][2:].max() < 0.5
    assert days["coverage"].min() == 1


@pytest.mark.parametrize("kw", [0.2, -3])
def test_a_dead_turbine_with_no_anemometer(farm, rng, put, kw):
    rows = put(wind_readings(rng, 1, 14), DAY > 2, power_kw=kw)
    # One stray reading is then the peak of its week.
    rows = put(rows, pl.int_range(pl.len()) == 1600, power_kw=0.2)
    days = farm.read(rows, power_curve=None, wind_speed=None)[0]
    assert hours(days, Hourly.IDLE)[2:] == approx(np.full(12, 24), abs=0.2)


def test_an_offset_changes_no_energy_of_a_sound_day(park, sun, kwh):
    rows = sun.with_columns(WATTS + 150)
    assert park.day(rows, **LONE)["gaag"] == approx(kwh(rows))


def test_a_small_roofs_daily_energy_is_no_offset(park, sun):
    daily = sun.gather_every(144).with_columns(kwh=6.0)
    days = park.read(daily, power=None, energy={"column": "kwh", "unit": "kWh"}, **LONE)[0]
    assert days["gaag"].to_list() == [6] * 3


def test_a_meter_that_is_stuck_day_and_night_is_a_gap(park, sun, put):
    day = park.day(put(sun, DAY == 2, power_w=90_000), **LONE)
    assert (day["gaag"], day["coverage"]) == (None, 0)
