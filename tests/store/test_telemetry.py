import gzip
import os
import shutil
import zipfile
from datetime import datetime
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dertrust
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.store import Store, copies
from dertrust.synthetic.telemetry import wind_readings, write_export

FIGURES = ["der_id", "period_start", *QUANTITY_NAMES, "coverage", "verdict"]
LOCAL = pl.col("time").dt.replace_time_zone(None)


def june(day, hour=0):
    return datetime(2026, 6, day, hour)


@pytest.fixture
def readings(rng):
    return wind_readings(rng, turbines=2, days=3)


@pytest.fixture
def send(score_out, fleet):
    return lambda rows, name: score_out(write_export(rows, Path(name)), fleet=fleet)


@pytest.fixture
def assert_as_if_whole(fleet):
    def check(rows, readings):
        whole = dertrust.score(write_export(readings, Path("whole/wind-all.csv")), fleet=fleet)
        assert_frame_equal(rows.select(FIGURES), pl.from_pandas(whole[FIGURES]).sort(FIGURES[:2]))

    return check


def test_a_day_split_over_two_exports_of_one_name_is_whole(readings, send, assert_as_if_whole):
    send(readings.filter(LOCAL.lt(june(2, 12))), "wind-export.csv")
    rows = send(readings.filter(LOCAL.ge(june(2, 12))), "wind-export.csv")
    assert_as_if_whole(rows, readings)


def test_one_name_may_serve_two_turbines_in_turn(readings, send, assert_as_if_whole):
    send(readings.filter(turbine="T1"), "wind-export.csv")
    assert_as_if_whole(send(readings.filter(turbine="T2"), "wind-export.csv"), readings)


def test_a_late_file_fills_the_gap_that_it_left(readings, send, assert_as_if_whole):
    late = LOCAL.is_between(june(2, 6), june(2, 20))
    assert "provisional" in send(readings.filter(~late), "wind-1.csv")["verdict"]
    assert_as_if_whole(send(readings.filter(late), "wind-late.csv"), readings)


def test_a_corrected_file_takes_the_place_of_the_wrong_one(readings, send, assert_as_if_whole):
    wrong = readings.with_columns(pl.col("power_kw") * 0.3)
    assert "untrusted" in send(wrong, "wind-1.csv")["verdict"]
    assert_as_if_whole(send(readings, "wind-1.csv"), readings)


def test_a_version_that_adds_nothing_is_not_kept(readings, send, assert_as_if_whole):
    for name, newest_first in (("wind-1.csv", False), ("wind-1.csv", True)):
        for day in (1, 2, 3):
            rows = readings.filter(LOCAL.dt.day() <= day).sort("time", descending=newest_first)
            stored = send(rows, name)
        assert_as_if_whole(stored, readings)
        assert len(list(Path("store/telemetry").iterdir())) == 1
        shutil.rmtree("store")


@pytest.mark.parametrize("name", ["wind-1.csv", "wind-1_v2.csv"])
@pytest.mark.parametrize("blank", [True, False])
def test_a_day_that_a_version_lacks_comes_from_the_old_one(readings, send, name, blank):
    is_second = LOCAL.dt.day() == 2
    dead = readings.with_columns(pl.col("power_kw") * ~is_second)
    before = send(dead, "wind-1.csv")
    assert before["verdict"].to_list().count("untrusted") == 2
    blanks = dead.with_columns(pl.when(~is_second).then("power_kw"))
    after = send(blanks if blank else dead.filter(~is_second), name)
    assert_frame_equal(after.select(FIGURES), before.select(FIGURES))


@pytest.mark.filterwarnings("ignore::dertrust.api.RefusedInputWarning")
def test_so_does_every_day_if_the_version_is_blank(readings, send):
    send(readings.with_columns(power_kw=0.0), "wind-1.csv")
    rows = send(readings.with_columns(power_kw=None), "wind-1_v2.csv")
    assert rows["verdict"].to_list() == ["untrusted"] * 6


def test_other_readings_under_a_versions_name_destroy_no_copy(readings, send):
    send(readings.with_columns(power_kw=0.0), "wind-1.csv")
    send(readings, "wind-1 (1).csv")
    assert Store("store").copies.table.read().height == 2


@pytest.mark.parametrize(("wrong", "right"), [(1.0, 0.0), (0.0, 1.0)])
def test_old_readings_that_come_again_undo_no_correction(
    readings, send, score_out, fleet, assert_as_if_whole, wrong, right
):
    def scaled(factor):
        return readings.with_columns(
            pl.col("power_kw") * pl.when(LOCAL.dt.day() == 1).then(factor).otherwise(1.0)
        ).sort("time")

    early = LOCAL.dt.day() < 3
    send(scaled(wrong).filter(early), "drop/wind-1.csv")
    old = Path("drop/wind-1.csv").read_bytes()
    send(scaled(right).filter(early), "drop/wind-1_corrected.csv")
    for name in ("wind-1 (1).csv", "wind-1.csv.gz", "2026-06-09/wind-1.csv"):
        Path("drop", name).parent.mkdir(exist_ok=True)
        Path("drop", name).write_bytes(gzip.compress(old) if name.endswith(".gz") else old)
        assert_as_if_whole(score_out(f"drop/{name}", fleet=fleet), scaled(right).filter(early))
    assert_as_if_whole(send(scaled(wrong), "drop/wind-1.csv"), scaled(right))
    assert_as_if_whole(score_out("drop", fleet=fleet), scaled(right))


def test_nor_does_moving_the_wrong_file_away(readings, send, score_out, fleet, assert_as_if_whole):
    send(readings.with_columns(power_kw=0.0), "drop/wind-1.csv")
    send(readings, "drop/wind-1_corrected.csv")
    os.renames("drop/wind-1.csv", "drop/processed/wind-1.csv")
    assert_as_if_whole(score_out("drop", fleet=fleet), readings)


def test_a_file_may_be_edited_back_to_what_it_said(readings, send, assert_as_if_whole):
    for rows in 2 * (readings, readings.with_columns(power_kw=0.0)):
        assert_as_if_whole(send(rows, "wind-1.csv"), rows)


def test_the_store_keeps_the_curve_of_its_fleet_file(readings, send, score_out, fleet):
    before = send(readings.filter(LOCAL.dt.day() < 3), "wind-1.csv")
    shutil.rmtree(fleet.parent)
    after = score_out(write_export(readings, Path("wind-1.csv")))
    assert after.height == 6
    assert after.filter(pl.col("day").dt.day() < 3)["eg"].to_list() == before["eg"].to_list()


def test_so_does_one_that_is_named_as_a_revision(readings, send, assert_as_if_whole):
    send(readings.with_columns(pl.col("power_kw") * 0.3), "wind-1.csv")
    assert_as_if_whole(send(readings, "wind-1_v2.csv"), readings)


def test_a_broken_version_of_a_file_loses_no_day(readings, send, score_out, fleet, save):
    before = send(readings, "wind-1.csv")
    with pytest.warns(match="wind-1.csv"):
        after = score_out(save("wind-1.csv", "<html>Bad gateway</html>"), fleet=fleet)
    assert_frame_equal(after, before)
    assert Store("store").refused().height == 1


def test_a_night_reads_its_neighbours_and_not_the_whole_history(rng, send, fleet, monkeypatch):
    readings = wind_readings(rng, turbines=1, days=18)
    for day in range(1, 18):
        write_export(readings.filter(LOCAL.dt.day() == day), Path(f"drop/wind-{day}.csv"))
    dertrust.score("drop", fleet=fleet, out="store")
    used, file = [], copies.Copies.open
    monkeypatch.setattr(copies.Copies, "open", lambda *args: used.append(args) or file(*args))
    rows = send(readings.filter(LOCAL.dt.day() == 18), "drop/wind-18.csv")
    assert rows.height == 18
    assert len(used) <= 12


def test_files_that_come_together_settle_each_others_date_order(rng, score_out, fleet):
    readings = wind_readings(rng, turbines=1, days=2, first_day=june(12).date())
    for day in (12, 13):
        rows = readings.filter(LOCAL.dt.day() == day)
        rows = rows.with_columns(LOCAL.dt.strftime("%d/%m/%Y %H:%M"))
        write_export(rows, Path(f"drop/wind-{day}.csv"))
    assert score_out("drop", fleet=fleet)["day"].dt.day().to_list() == [12, 13]


def test_the_order_that_one_night_settled_holds_the_next(rng, send):
    readings = wind_readings(rng, turbines=1, days=2, first_day=datetime(2026, 6, 30).date())
    for month in (6, 7):
        rows = readings.filter(LOCAL.dt.month() == month)
        stored = send(rows.with_columns(LOCAL.dt.strftime("%m/%d/%Y %H:%M")), "wind-export.csv")
    assert stored["day"].cast(pl.String).to_list() == ["2026-06-30", "2026-07-01"]


def test_telemetry_in_an_archive_is_stored_and_its_refusals_are_listed_once(
    readings, score_out, fleet, assert_as_if_whole
):
    with zipfile.ZipFile("june.zip", "w") as archive:
        archive.write(write_export(readings, Path("wind-1.csv")), "farm/wind-1.csv")
        archive.writestr("farm/wind-2.csv", "<html>Bad gateway</html>")
    for _ in range(2):
        with pytest.warns(match="wind-2.csv"):
            assert_as_if_whole(score_out("june.zip", fleet=fleet), readings)
    assert Store("store").refused()["part"].to_list() == ["farm/wind-2.csv"]
