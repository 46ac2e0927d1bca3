from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dertrust.readers.telemetry.load.spans import days_affected, file_spans, is_needed_for
from dertrust.readers.telemetry.records import daily_records
from dertrust.synthetic.telemetry import solar_readings


def test_the_needed_files_alone_give_a_day_its_records(park, rng):
    readings = solar_readings(rng, 2, days=14).filter(pl.col("poa_wm2") > 0)
    readings = readings.sample(fraction=0.9, seed=1)
    by_day = readings.with_columns(day=pl.col("time").dt.day()).sort("day").partition_by("day")
    files = [park.save(f"export{n}.csv", rows) for n, rows in enumerate(by_day)]
    source, day = park.source(), date(2026, 6, 12)
    spans = zip(files, file_spans(source, files), strict=True)
    few = [file for file, (span, _) in spans if is_needed_for(source, span, day, day)]
    assert len(few) == 10
    of_the_day = pl.col("period_start").dt.date() == day
    assert_frame_equal(*(daily_records(source, f).records.filter(of_the_day) for f in (few, files)))


@pytest.mark.parametrize("changes", [{}, {"irradiance": None, "rated_kw": None}])
def test_no_day_depends_on_a_level_that_the_unit_had_long_before_or_after(park, rng, changes):
    day, energy = pl.col("time").dt.day(), pl.col("power_w") / 6000
    readings = solar_readings(rng, 1, days=24).sample(fraction=0.9, seed=2).sort("time")
    size = pl.when(day.is_between(5, 18)).then(1).otherwise(30)
    readings = readings.with_columns(total=(energy * size).cum_sum().round(1))
    changes = changes | {"power": None, "counter": {"column": "total", "unit": "kWh"}}
    whole, near = (
        park.read(rows, **changes)[0].filter(pl.col("period_start").dt.day() == 17)
        for rows in (readings, readings.filter(day.is_between(9, 18)))
    )
    assert_frame_equal(whole, near)


def test_an_event_log_bears_on_all_later_days(farm):
    events = {"files": "events.csv", "time": {"column": "start"}, "otherwise": "forced"}
    source = farm.source(events=events)
    [(span, _)] = file_spans(
        source, [farm.save("events.csv", "turbine,start\nT1,2026-06-02 08:00\n")]
    )
    assert days_affected(span) == (date(2026, 6, 1), date.max)
    assert is_needed_for(source, span, date(2027, 1, 1), date(2027, 1, 1))


def test_files_that_arrive_together_share_the_order_of_their_dates(farm):
    header = "turbine,time,power_kw,wind_ms\n"
    texts = (f"{header}T1,01/06/2026 08:00,5,5\n", f"{header}T1,13/06/2026 08:00,5,5\n", "no")
    (unclear, _), (clear, _), bad = file_spans(
        farm.source(), [farm.save(f"export{n}", text) for n, text in enumerate(texts)]
    )
    assert (unclear.first, clear.first, clear.ders) == (
        date(2026, 6, 1),
        date(2026, 6, 13),
        ("T1",),
    )
    assert unclear.date_order == clear.date_order == "day-first"
    assert bad.span is None
    assert "no column" in bad.refusals[0].cause


def test_files_that_were_read_earlier_settle_the_order_of_dates(farm):
    rows = "".join(f"T1,01/06/2026 0{hour}:00,5,5\n" for hour in range(3))
    file, source = farm.save("export.csv", f"turbine,time,power_kw,wind_ms\n{rows}"), farm.source()

    def month(orders):
        [(span, _)] = file_spans(source, [file], orders)
        read = daily_records(source, [file], None, orders)
        assert read.records["period_start"].dt.month().to_list() == (
            [span.first.month] if span else []
        )
        return span and span.first.month

    assert month({"old/export1.csv": "day-first", "weather.csv": "month-first"}) == 6
    assert month({"old/export1.csv": "day-first", "old/export2.csv": "month-first"}) is None
    assert month({"old/export1.csv": "day-first", file.source: "month-first"}) == 1
