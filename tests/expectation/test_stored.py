"""Baselines in the store: however the days arrive, the rows are those of scoring them at once."""

import os
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dertrust.bundle import open_bundle
from dertrust.cli.main import main
from dertrust.core.records import ROW_SCHEMA
from dertrust.expectation import records
from dertrust.pipeline.rescore import rescore
from dertrust.pipeline.scorer import open_scorer
from dertrust.store import Store

q = pl.col
DAY, DER = q("day"), q("der")


@pytest.fixture
def readings(solar):
    halved = pl.when((DER == "PV1") & (DAY >= 28)).then(0.5).otherwise(1.0)
    return solar(4, days=40).with_columns(q("kw") * halved)


@pytest.fixture
def deliver(export, score_paths):
    def into_store(readings, name):
        path, fleet = export(readings, name=f"meters-{name}.csv")
        return score_paths(path, fleet=fleet, out="store")[0]

    return into_store


def assert_same(one, other):
    one, other = (
        rows.select(*ROW_SCHEMA).drop("source", "^day$").sort("der_id", "period_start")
        for rows in (one, other)
    )
    assert_frame_equal(one, other)


def test_night_by_night_equals_all_at_once(readings, deliver, judged):
    told = [deliver(readings.filter(DAY < 26), "start")]
    told += [deliver(readings.filter(day=day), day) for day in range(26, 40)]
    at_once = judged(readings)
    assert_same(Store("store").rows(), at_once)
    assert_same(pl.concat(told), at_once)
    assert at_once.filter(verdict="untrusted").height == 12
    assert Store("store").history()["counts"].all()


def test_the_order_of_delivery_makes_no_difference(readings, deliver, judged, rng):
    pieces = readings.with_columns(piece=DAY // 14).partition_by("der", "piece")
    for number in rng.permutation(len(pieces)):
        deliver(pieces[number].drop("piece"), number)
    assert_same(Store("store").rows(), judged(readings))


def test_a_night_takes_only_the_last_days_again(readings, deliver, monkeypatch):
    deliver(readings.filter(DAY < 39), "start")
    days, advance = [], records.advance
    monkeypatch.setattr(records, "advance", lambda *a: days.append(a[1]) or advance(*a))
    deliver(readings.filter(day=39), "last")
    assert len(days) == 4
    assert len(Store("store").journal.names("baselines")) == 2


def test_a_correction_keeps_the_verdict_that_was_shown(readings, deliver):
    deliver(readings, "all")
    mended = readings.filter(day=39).with_columns(q("kw") * (1 + (DER == "PV1")))
    deliver(pl.concat([readings.filter(DAY < 39), mended]), "all_corrected")
    history = Store("store").history(date(2026, 4, 9), where=q("der_id") == "PV1")
    assert history.select("counts", "verdict").rows() == [(True, "trusted"), (False, "untrusted")]


def test_scoring_again_and_rescoring_change_nothing(readings, deliver):
    deliver(readings, "all")
    before = Store("store").history()
    deliver(readings, "all")
    rescore(Store("store"), open_scorer(open_bundle(), None), date(2026, 3, 1), date(2026, 4, 30))
    assert_frame_equal(Store("store").history(), before)


def test_the_next_run_finishes_what_a_killed_one_left(readings, deliver, judged, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(records, "advance", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            deliver(readings.filter(DAY < 39), "start")
    assert set(Store("store").rows()["verdict"]) == {"provisional"}
    deliver(readings.filter(day=39), "last")
    assert_same(Store("store").rows(), judged(readings))


def test_of_two_namesakes_the_weak_one_counts(readings, save, score_paths):
    totals = readings.group_by(der_id="der", date=q("time").dt.date()).agg(gaag=q("kw").sum())
    save("drop/north/a.csv", totals.write_csv())
    other = totals.filter(der_id="PV1", date=date(2026, 4, 9)).with_columns(q("gaag") * 2)
    save("drop/south/a.csv", other.write_csv())
    score_paths("drop", out="store")
    record = Store("store").rows(date(2026, 4, 9), where=q("der_id") == "PV1")
    assert record.select("verdict", q("dispute").is_not_null()).rows() == [("untrusted", True)]


def test_a_night_names_the_unit_that_turned(readings, export, capsys):
    for name, days in (("start", DAY < 28), ("last", DAY == 28)):
        path, fleet = export(readings.filter(days), name=f"meters-{name}.csv")
        os.utime(path, (1e9, 1e9))
        main(["nightly", "drop", "--out", "store", "--fleet", str(fleet)])
    turned = Store("store").summary()["newly_untrusted"]
    assert [each["der_id"] for each in turned] == ["PV1"]
    assert "PV1" in capsys.readouterr().out
