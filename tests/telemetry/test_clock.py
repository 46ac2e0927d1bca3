"""Timestamps, daylight saving and interval lengths."""

from datetime import date

import polars as pl
import pytest
from pytest import approx

from dertrust.readers.telemetry import clock
from dertrust.synthetic.telemetry import ZONE, wind_readings

SPRING, AUTUMN = date(2026, 3, 28), date(2026, 10, 24)


def written(readings, form):
    return readings.with_columns(pl.col("time").dt.strftime(form))


@pytest.mark.parametrize(("first_day", "hours"), [(SPRING, 23), (AUTUMN, 25)])
@pytest.mark.parametrize(
    ("form", "zone"),
    [("%F %T%:z", ZONE), ("%F %T%:z", None), ("%F %T", ZONE), ("%F %T %Z%z", ZONE)],
)
def test_days_of_23_and_25_hours(farm, rng, kwh, during, first_day, hours, form, zone):
    readings, on = wind_readings(rng, 2, first_day=first_day), first_day.day + 1
    day = farm.day(written(readings, form), on=on, time={"column": "time", "zone": zone})
    assert day["gaag"] == approx(kwh(readings.filter(turbine="T1"), during(0, 24, on)))
    assert day["period_hours"] == hours == approx(day["sh"] + day["ruh"])
    assert (day["coverage"], day["cuxmsg"], day["verdict"]) == (1, 0, "trusted")


def test_the_repeated_hour_split_or_doubled_over_files(farm, rng):
    readings = written(wind_readings(rng, 1, first_day=AUTUMN), "%F %T")
    second_pass = 144 + 18
    whole = farm.day(readings, on=25)
    for parts in ((readings[:second_pass], readings[second_pass:]), (readings, readings[100:])):
        day = farm.day(*parts, on=25)
        assert (day["gaag"], day["sh"], day["cuxmsg"]) == (whole["gaag"], 25, 0)


def test_a_false_duplicate_hour_counts_once(farm, rng, during, kwh):
    readings = wind_readings(rng, 1, first_day=SPRING)
    again = readings.filter(during(3, 4, on=29)).with_columns(pl.col("power_kw") + 200)
    day = farm.day(pl.concat([readings, again]), on=29)
    assert day["gaag"] == approx(kwh(readings, during(0, 24, on=29)))
    assert (day["sh"] + day["ruh"], day["verdict"]) == (23, "trusted")


def test_a_clock_that_ignores_daylight_saving(farm, rng):
    readings = wind_readings(rng, 1, first_day=SPRING)
    winter = written(
        readings.with_columns(pl.col("time").dt.convert_time_zone("Etc/GMT-1")), "%F %T"
    )
    assert "daylight saving skips: 6" in farm.day(winter, on=29)["notes"]
    told = farm.score(winter, time={"column": "time", "zone": ZONE, "written_in": "UTC+1"})
    assert told["gaag"].equals(farm.score(readings)["gaag"])


@pytest.mark.parametrize(
    ("form", "given"),
    [
        ("%d.%m.%Y %H:%M", None),
        ("%-m/%-d/%y %-I:%M %p", None),
        ("%d-%b-%Y %H:%M:%S%.3f", None),
        ("%b %d, %Y %H:%M", None),
        ("%Y/%m/%d %H:%M", None),
        ("%Y%m%d%H%M", None),
        ("%s", None),
        ("%d %m %Y %H:%M", "%d %m %Y %H:%M"),
        ("%d/%m/%Y %H:%M:%S%.6f %z", "%d/%m/%Y %H:%M:%S.%f %z"),
    ],
)
def test_ways_to_write_a_time(farm, rng, form, given):
    readings = wind_readings(rng, 1, first_day=date(2026, 6, 11))
    rows = farm.score(
        written(readings, form), time={"column": "time", "zone": ZONE, "format": given}
    )
    assert rows.drop("source").equals(farm.score(readings).drop("source"))


def test_utc_times_give_local_days(farm, wind, kwh):
    in_utc = wind.with_columns(pl.col("time").dt.convert_time_zone("UTC"))
    assert farm.day(written(in_utc, "%FT%TZ"))["gaag"] == approx(kwh(wind))


def test_date_and_time_in_two_columns_that_mark_the_end(farm, wind, kwh):
    end = pl.col("time") + pl.duration(minutes=10)
    clock = end.dt.strftime("%H:%M").replace("00:00", "24:00")
    split = wind.with_columns(date=pl.col("time").dt.date(), time=clock)
    day = farm.day(split, time={"column": ["date", "time"], "zone": ZONE, "marks": "end"})
    assert (day["gaag"], day["coverage"]) == (approx(kwh(wind)), 1)


@pytest.mark.parametrize("dash", [" - ", "-"])
def test_a_stamp_that_is_an_interval(farm, wind, kwh, dash):
    end = (pl.col("time") + pl.duration(minutes=10)).dt.strftime("%H:%M")
    day = farm.day(wind.with_columns(pl.col("time").dt.strftime("%F %H:%M") + dash + end))
    assert (day["gaag"], day["coverage"]) == (approx(kwh(wind)), 1)


def test_unix_time_under_a_format_that_is_only_a_name(farm, wind, kwh):
    stamped = wind.with_columns(pl.col("time").dt.epoch("ms"))
    day = farm.day(stamped, time={"column": "time", "zone": ZONE, "format": "epoch"})
    assert day["gaag"] == approx(kwh(wind))


def test_ambiguous_dates_are_asked_for_unless_another_file_shows_their_order(farm, wind, rng):
    unclear = written(wind, "%d/%m/%Y %H:%M")
    assert '"%d/%m/%Y %H:%M" or "%m/%d/%Y %H:%M"' in farm.refusal(unclear)
    later = written(wind_readings(rng, 1, first_day=date(2026, 6, 13)), "%d/%m/%Y %H:%M")
    assert farm.score(unclear, later)["period_start"][1].isoformat() == "2026-06-02T00:00:00"


def test_a_wrong_format_is_named(farm, wind):
    time = {"column": "time", "format": "%d/%m/%Y"}
    assert "does not fit time.format" in farm.refusal(written(wind, "%d.%m.%Y %H:%M"), time=time)


def test_offsets_in_only_some_files_need_a_zone(farm, wind):
    parts = wind[:200], written(wind[200:], "%F %T")
    assert "set time.zone" in farm.refusal(*parts, time={"column": "time"})


def test_a_logger_that_runs_seconds_late_or_changes_its_pace(farm, rng, kwh):
    readings = wind_readings(rng, 1, days=4)
    late = pl.duration(seconds=pl.Series(rng.integers(0, 20, readings.height)))
    day = farm.day(readings.with_columns(pl.col("time") + late))
    assert (day["gaag"], day["verdict"]) == (approx(kwh(readings), rel=0.005), "trusted")
    slower = readings.filter((pl.col("time").dt.day() < 3) | (pl.col("time").dt.minute() % 30 == 0))
    assert farm.score(slower)["coverage"].to_list() == [1, 1, 1, 1]


def test_every_other_row_missing_for_a_day_is_a_gap(farm, wind, during):
    thinned = wind.filter(~during(0, 24) | (pl.col("time").dt.minute() % 20 == 0))
    assert farm.day(thinned)["coverage"] == 0.5


@pytest.mark.parametrize("hour", ["01", "03"])
def test_a_logger_that_goes_to_summer_time_early_or_late(farm, rng, hour):
    readings = written(wind_readings(rng, 2, first_day=SPRING), "%F %T")
    moved = readings.with_columns(pl.col("time").str.replace(f"-29 {hour}:", "-29 02:"))
    assert farm.score(moved).equals(farm.score(readings))


@pytest.mark.parametrize("zone", ["Europe/Paris", "Australia/Lord_Howe", "Pacific/Chatham"])
def test_looking_a_zone_up_by_the_quarter_hour_changes_nothing(rng, zone):
    start = pl.Series("start", 1_767_225_600 + rng.integers(0, 365 * 86_400, 100_000))
    rows = clock.with_local_day(start.to_frame(), zone)
    assert (rows["offset"] == rows.select(clock.local_offset(pl.col("start"), zone))[:, 0]).all()
