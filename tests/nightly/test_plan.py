import os
import threading
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dertrust.bundle import open_bundle
from dertrust.core.records import ROW_SCHEMA
from dertrust.files.finding import InputFile
from dertrust.pipeline.nightly.plan import plan_night
from dertrust.pipeline.nightly.shards import score_shard
from dertrust.pipeline.nightly.summary import summarise
from dertrust.store import Store
from dertrust.synthetic.telemetry import (
    ROOFTOP_SOURCE,
    rooftop_readings,
    wind_readings,
    write_export,
    write_fleet_file,
)


@pytest.fixture
def opened(monkeypatch):
    """The name of each input file, as often as it is opened."""
    names, real = [], InputFile.open_stored
    monkeypatch.setattr(InputFile, "open_stored", lambda f: names.append(f.name) or real(f))
    return names


def test_each_file_is_opened_once_and_never_changed(deliver, save, night, opened):
    first = deliver("A", 1)
    deliver("B", 1)
    save("drop/junk.txt", "nothing")
    before = first.stat().st_mtime_ns, first.read_bytes()
    night()
    deliver("C", 2)
    assert night(3)["records"] == 1
    assert sorted(opened) == ["A.json", "B.json", "C.json", "junk.txt"]
    assert (first.stat().st_mtime_ns, first.read_bytes()) == before


def test_a_file_that_is_only_touched_is_no_news(deliver, night, plan):
    path = deliver("A", 1)
    night()
    os.utime(path, (1e9, 1e9))
    assert night()["files"] == 0
    assert plan().shards == 0


def test_documents_go_in_batches_and_each_source_in_one_shard(deliver, plan, rng, monkeypatch):
    monkeypatch.setenv("DERTRUST_SHARD_FILES", "2")
    for name in "ABC":
        deliver(name, 1)
        write_export(wind_readings(rng, 1, 1), Path(f"drop/wind-{name}.csv"))
    assert plan(fleet=write_fleet_file(Path("drop"))).shards == 2 + 1


def test_a_file_that_is_being_written_waits(deliver, save, plan, night, monkeypatch):
    monkeypatch.setenv("DERTRUST_SETTLE_SECONDS", "1")
    deliver("A", 1)
    save("drop/upload.json.part", "{")
    growing = save("drop/growing.csv", "der_id,eg,gaag\nB,100,9")
    writer = threading.Timer(0.5, growing.write_text, ["der_id,eg,gaag\nB,100,90\n"])
    writer.start()
    summary = night()
    writer.join()
    assert [Path(path).name for path in summary["waiting"]] == ["growing.csv", "upload.json.part"]
    assert (summary["records"], summary["problems"]) == (1, [])
    night()
    assert Store("store").rows().sort("der_id")["gaag"].to_list() == [950, 90]


def test_so_does_one_that_changes_after_the_plan(deliver, plan, night):
    path = deliver("A", 1)
    planned = plan()
    path.write_text("{")
    score_shard(planned, 0)
    assert Store("store").refused().is_empty()


def test_a_shard_that_did_not_finish_fails_the_night_until_it_is_run(deliver, plan, monkeypatch):
    monkeypatch.setenv("DERTRUST_SHARD_FILES", "1")
    deliver("A", 1), deliver("B", 1)
    planned = plan()
    score_shard(planned, 1)
    assert summarise(planned)["problems"] == ["1 of 2 shards did not finish"]
    for number in (0, 0, 1):
        score_shard(planned, number)
    summary = summarise(planned)
    assert (summary["records"], summary["problems"]) == (2, [])


def test_two_plans_of_the_same_files_read_them_once(deliver, plan, opened):
    deliver("A", 1)
    for planned in (plan(), plan()):
        score_shard(planned, 0)
    assert opened == ["A.json"]


def test_refused_files_are_tried_again_on_request_and_forgotten_once_gone(save, night, plan):
    save("drop/a.csv", "der_id,Soll,Ist\nA,100,90\n")
    junk = save("drop/b.bin", b"\x00\x01\x02")
    assert night()["problems"] == ["2 of 2 files were refused"]
    fleet = save("fleet.yaml", "labels: {Soll: eg, Ist: gaag}")
    assert plan(fleet=fleet).shards == 0
    assert night(fleet=fleet, retry_refused=True)["records"] == 1
    assert Store("store").refused()["source"].to_list() == [str(junk)]
    junk.unlink()
    plan()
    assert Store("store").refused().is_empty()


def test_an_empty_drop_folder_is_no_fault_and_a_missing_one_is(night):
    assert night()["problems"] == []
    Path("drop").rmdir()
    assert "drop folder cannot be searched" in night()["problems"][0]


@pytest.fixture
def large_source(monkeypatch, rng):
    """Twenty rooftops in four cohorts, of which each day's file is planned as three shards."""
    monkeypatch.setenv("DERTRUST_SOURCE_SHARDS", "3")
    monkeypatch.setattr("dertrust.pipeline.nightly.plan._SHARE_BYTES", 1000)
    monkeypatch.setattr("dertrust.readers.telemetry.load.cohorts.COHORT", 6)
    Path("fleet.yaml").write_text(f"sources:\n{ROOFTOP_SOURCE}")
    readings = rooftop_readings(rng, 20, 2, minutes=60)
    lone = readings.tail(1).with_columns(meter=pl.lit("LONE"))
    for (day,), rows in pl.concat([readings, lone]).group_by(pl.col("time").dt.day()):
        write_export(rows, Path(f"drop/rooftops-{day}.csv"))
    return Path("fleet.yaml")


def test_shards_share_a_source_and_give_the_rows_of_one_process(large_source, plan, monkeypatch):
    alone = plan_night("drop", "alone", open_bundle(), large_source)
    score_shard(alone, 0)
    planned = plan(fleet=large_source, has_workers=True)
    assert (alone.shards, planned.shards) == (1, 3)
    monkeypatch.delattr("dertrust.pipeline.storing.telemetry.daily_records")
    for number in (2, 0):
        score_shard(planned, number)
    assert Store("store").rows().is_empty()
    score_shard(planned, 1)
    one, shared = (Store(url).rows().select(*ROW_SCHEMA) for url in ("alone", "store"))
    assert one.height >= 40
    assert_frame_equal(shared, one)
    assert Store("store").refused()["cause"].equals(Store("alone").refused()["cause"])
    assert [*Path("store/shards").iterdir()] == []
    assert len([*Path("store/telemetry").iterdir()]) == 2


def test_a_share_that_never_ran_loses_nothing(large_source, plan, night):
    planned = plan(fleet=large_source, has_workers=True)
    for number in (0, 1):
        score_shard(planned, number)
    assert "1 of 3 shards did not finish" in summarise(planned)["problems"]
    assert night(fleet=large_source)["records"] >= 40
