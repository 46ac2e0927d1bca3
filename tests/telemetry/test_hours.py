"""What a record hands on to the step that learns its expected generation."""

import numpy as np
import polars as pl
import pytest

from dertrust.core.hourly import HOURLY, HOURS, Hourly


def second_day(site, *exports, **changes):
    return site.read(*exports, **changes)[0].row(1, named=True)


def hours_of(record):
    return np.array(record["hourly"]).reshape(len(Hourly), HOURS)


@pytest.mark.parametrize(
    ("changes", "eg_source", "has_hours"),
    [
        ({}, "sensor", True),
        ({"rated_kw": None}, None, True),
        ({"expected_power": {"column": "power_w", "unit": "W"}}, "stated", False),
    ],
)
def test_a_record_says_where_its_expectation_is_from(park, sun, changes, eg_source, has_hours):
    records = park.read(sun, latitude=48.5, longitude=5.6, **changes)[0]
    assert (records.columns[-2:], records.schema["hourly"]) == (["hourly", "latitude"], HOURLY)
    assert records["eg_source"].to_list() == [eg_source] * 3
    assert records["hourly"].count() == records["latitude"].count() == 3 * has_hours


def test_the_hours_add_up_to_the_day(park, sun, during):
    record = second_day(park, sun.filter(~during(9, 10.5)))
    hours = hours_of(record)
    assert hours[Hourly.KWH].sum() == pytest.approx(record["gaag"])
    assert np.nansum(hours[Hourly.SENSOR]) == pytest.approx(record["eg"])
    assert hours[Hourly.READ, 8:12] == pytest.approx([1, 0, 0.5, 1])
    assert np.isnan(hours[Hourly.SENSOR, 9])


def test_a_stop_is_idle_unless_the_log_explains_it(farm, wind, during, put):
    log = "Start,End,IEC\n2026-06-02 10:30,2026-06-02 12:00,Scheduled Maintenance\n"
    events = {"files": "log.csv", "time": {"column": "Start"}, "end": "End", "category": "IEC"}
    stopped = put(wind, during(10, 12), power_kw=0)
    hours = hours_of(
        second_day(farm, stopped, beside={"log.csv": log}, events=events, power_curve=None)
    )
    assert hours[Hourly.IDLE, 10:12] == pytest.approx([0.5, 0])
    assert hours[Hourly.PLANNED, 10:12] == pytest.approx([0.5, 1])
    assert 0 < hours[Hourly.SENSOR].max() <= 1


def test_rows_over_an_hour_apart_give_energy_but_no_hours(park, sun):
    sparse = sun.filter(pl.col("time").dt.minute() == 0, pl.col("time").dt.hour() % 2 == 0)
    record = second_day(park, sparse, irradiance=None)
    hours = hours_of(record)
    assert hours[Hourly.KWH].sum() == pytest.approx(record["gaag"])
    assert np.isnan(hours[Hourly.SENSOR :]).all()
