"""A large site is read in cohorts, and gives the records that it would give whole."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dertrust.readers.telemetry.load import cohorts
from dertrust.synthetic import telemetry

q = pl.col


@pytest.fixture
def both_ways(monkeypatch):
    def read(site, *exports, **changes):
        whole, refusals = site.read(*exports, **changes)
        monkeypatch.setattr(cohorts, "COHORT", 6)
        dealt, dealt_refusals = site.read(*exports, **changes)
        assert_frame_equal(dealt, whole)
        assert dealt_refusals == refusals
        return site.judge(dealt), refusals

    return read


def test_every_cohort_has_the_weather_station(park, rng, put, during, both_ways):
    readings = telemetry.solar_readings(rng, inverters=20)
    weather = readings.filter(inverter="INV1").select("time", "poa_wm2", inverter=pl.lit("MET"))
    readings = put(readings, (q("inverter") == "INV7") & during(0, 24), power_w=0.0)
    rows, refusals = both_ways(
        park,
        readings.drop("poa_wm2"),
        beside={"weather.csv": weather},
        irradiance={"files": "weather.csv", "column": "poa_wm2", "unit": "W/m2"},
    )
    assert (rows["eg"].count(), refusals) == (60, [])
    assert rows.filter(verdict="untrusted")["der_id"].to_list() == ["INV7"]


def test_peers_are_the_whole_site(park, rng, both_ways):
    readings = telemetry.solar_readings(rng, inverters=20).drop("poa_wm2")
    rows, _ = both_ways(park, readings, irradiance=None, peers=True)
    assert rows["verdict"].unique().to_list() == ["trusted"]


def test_each_der_is_in_one_cohort(park, rng, monkeypatch):
    monkeypatch.setattr(cohorts, "COHORT", 6)
    dealt = []

    def noting(*site):
        dealt.extend(cohorts.cohorts(*site))
        return dealt

    monkeypatch.setattr("dertrust.readers.telemetry.records.cohorts", noting)
    records, _ = park.read(telemetry.solar_readings(rng, inverters=20))
    sizes = [frame["der"].n_unique() for rows in dealt for frame in rows.values()]
    assert (len(sizes), sum(sizes), records.height) == (4, 20, 60)
