"""`dertrust annotate`: what each cause does to the records, and that it lasts until withdrawn."""

import json
import os
import shlex
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal, assert_series_equal

from dertrust.cli.main import main
from dertrust.core.records import ROW_SCHEMA
from dertrust.expectation import records
from dertrust.store import Store

q = pl.col
DAY, HOUR, PV1 = q("day"), q("hour"), q("der") == "PV1"
FIRST = date(2026, 3, 1)
GROSS = q("eg") + pl.sum_horizontal("external_kwh", "curtailed_kwh")
BOOKED_AS = {
    "forced": "fug",
    "planned": "pug",
    "maintenance": "mug",
    "external": "external_kwh",
    "curtailed": "curtailed_kwh",
}
FLEET = """\
sources:
  - files: "meters*.csv"
    der_type: solar
    der_id: {column: der}
    time: {column: time, zone: UTC}
    power: {column: kw, unit: kW}
"""
REPORTS = (
    "der_id,der_type,period_start,period_end,eg,gaag,pug,mug,fug,foh,sh,ruh,eprrh,cexmsg,cuxmsg\n"
)


def on(day):
    return FIRST + timedelta(day)


def left(share, where):
    return pl.when(where).then(share).otherwise(1.0)


@pytest.fixture
def readings(rng):
    """Hourly readings of arrays PV0, PV1... under one sky, of which `share` is left."""

    def made(share=1.0, days=30, count=4):
        hours = np.arange(24 * days)
        sun = np.sin(np.pi * (hours % 24 + 0.5 - 6) / 12).clip(0)
        light = sun * np.resize([1, 0.7, 1, 0.95, 0.5, 1, 0.8], days)[hours // 24]
        times = pl.datetime_range(FIRST, on(days), "1h", closed="left", eager=True)
        shared = {"time": times, "day": hours // 24, "hour": hours % 24}
        units = (
            pl.DataFrame(
                shared
                | {"der": f"PV{n}", "kw": 50 * (n + 1) * light * rng.normal(1, 0.01, len(sun))}
            )
            for n in range(count)
        )
        return pl.concat(units).with_columns((q("kw") * share).round(3))

    return made


@pytest.fixture
def deliver(save, score_paths):
    def into_store(readings, name="all", more="", out="store"):
        path = save(f"drop/meters-{name}.csv", readings.write_csv(datetime_format="%F %R"))
        return score_paths(path, fleet=save("fleet.yaml", FLEET + more), out=out)[0]

    return into_store


@pytest.fixture
def report(save, score_paths):
    """Stores table rows of a turbine that should make 2,400 kWh a day, at (day, gaag, fug, foh)."""

    def into_store(*rows, name="reports.csv", days=1, kind="wind"):
        lines = (
            f"WT1,{kind},{on(day)}T00:00,{on(day + days)}T00:00,{2400 * days},{gaag},0,0,{fug},"
            f"{foh},{24 * days - foh},0,0,500,0\n"
            for day, gaag, fug, foh in rows
        )
        return score_paths(save(f"drop/{name}", REPORTS + "".join(lines)), out="store")[0]

    return into_store


@pytest.fixture
def run(capsys):
    def command(line, status=0):
        capsys.readouterr()
        assert main(shlex.split(line)) == status
        told = capsys.readouterr()
        return told.err if status else told.out

    return command


@pytest.fixture
def annotate(run):
    def classed(cause, first, last=None, ders="PV1", store="store"):
        ends = [on(end) if isinstance(end, int) else end for end in (first, last or first)]
        return run(
            f"annotate {store} {ders} --from {ends[0]} --to {ends[1]} --as {cause} --note why"
        )

    return classed


def stored(der=None, first=0, last=999, store="store"):
    rows = Store(store).rows(on(first), on(last), where=q("der_id") == der if der else True)
    return rows.sort("der_id", "day").select(*ROW_SCHEMA)


def record(day, der="PV1"):
    return stored(der, day, day).row(0, named=True)


def incidents(run, which=""):
    return [
        json.loads(line) for line in run(f"incidents store {which} --format jsonl").splitlines()
    ]


@pytest.mark.parametrize(("cause", "column"), BOOKED_AS.items())
def test_the_shortfall_moves_to_its_cause(cause, column, readings, deliver, annotate, run):
    deliver(readings(left(0, PV1 & (DAY == 20)) * left(0.5, PV1 & (DAY == 21))))
    before, history = stored(), Store("store").history()
    assert history["counts"].all()
    annotate(cause, 20, 21)
    after = stored("PV1", 20, 21)
    assert after[column].to_list() == pytest.approx([764 * 0.8, 764 / 2], rel=0.02)
    others = [name for name in BOOKED_AS.values() if name != column]
    assert after.select(pl.sum_horizontal(others).sum()).item() == 0
    assert (after["foh"][0] > 0) == (cause == "forced")
    assert after["reason"].str.contains('An operator has classed this period as .*: "why"').all()
    assert_frame_equal(stored().select(GROSS, "gaag"), before.select(GROSS, "gaag"))
    assert bool(incidents(run, "--all")) == (cause == "forced")

    run("annotate store --withdraw A1")
    assert_frame_equal(stored(), before, check_exact=True)


def test_an_excused_day_is_no_longer_untrusted(readings, deliver, annotate):
    deliver(readings(left(0, PV1 & (DAY >= 28))))
    told = annotate("external", 28, 29)
    assert "PV1: 2 untrusted → provisional, 2026-03-29 to 2026-03-30" in told
    assert "Incident removed: 20260329-" in told
    assert record(29)["reason"].startswith("Nearly all that was expected is excused")
    history = Store("store").history(on(29), where=q("der_id") == "PV1")
    assert history.select("verdict", "why_replaced").rows() == [
        ("provisional", None),
        ("untrusted", "annotated as external"),
    ]


def test_a_time_of_day_takes_only_the_loss_of_its_hours(readings, deliver, annotate):
    sound = readings()
    stops = PV1 & (DAY == 21) & HOUR.is_in([8, 9, 12, 13, 14])
    deliver(sound.with_columns(q("kw") * left(0, stops)))
    annotate("external", f"{on(21)}T12:00", f"{on(21)}T15:00")
    lost = sound.filter(stops).group_by(HOUR >= 12).agg(q("kw").sum()).sort("hour")["kw"]
    after = record(21)
    assert [after["fug"], after["external_kwh"]] == pytest.approx(lost.to_list(), rel=0.03)
    assert after["foh"] == pytest.approx(2)
    assert "classed 12:00 to 15:00 as a loss from an outside cause" in after["reason"]


def test_a_stretch_with_no_loss_in_it_excuses_nothing(readings, deliver, annotate):
    deliver(readings(left(0.1, PV1 & (DAY == 21) & (HOUR < 13))))
    annotate("curtailed", f"{on(21)}T14:00", 21)
    assert (record(21)["curtailed_kwh"] or 0) < 5
    assert record(21)["verdict"] == "untrusted"


def test_a_stop_of_the_whole_fleet_keeps_its_expectation(readings, deliver, annotate):
    deliver(readings(left(0, (DAY == 21) & HOUR.is_between(10, 13))))
    before = stored(first=21, last=21)
    annotate("external", f"{on(21)}T10:00", f"{on(21)}T14:00", "PV0 PV1 PV2 PV3")
    after = stored(first=21, last=21)
    assert_frame_equal(after.select(GROSS), before.select(GROSS))
    assert_series_equal(after["external_kwh"], before["fug"], check_names=False, rel_tol=0.02)
    assert set(after["verdict"]) == {"trusted"}


def test_a_small_annotated_loss_is_not_learned_as_normal(readings, deliver, annotate):
    deliver(readings(left(0.95, PV1 & (DAY >= 15))))
    assert record(29)["gaag"] / record(29)["eg"] > 0.98
    annotate("curtailed", 15, 29)
    assert record(29)["curtailed_kwh"] / record(29)["gaag"] == pytest.approx(0.05, abs=0.015)


def test_the_later_annotation_wins_until_it_is_withdrawn(report, annotate, run):
    report(*((day, 0, 2400, 24) for day in range(3)))
    annotate("planned", 0, 2, "WT1")
    annotate("external", 1, 1, "WT1")
    assert stored().select("pug", "external_kwh").rows() == [(2400, None), (0, 2400), (2400, None)]
    run("annotate store --withdraw a2")
    assert stored()["pug"].to_list() == [2400] * 3


def test_with_no_hours_a_stop_lies_in_the_stretch_as_far_as_it_fits(report, annotate):
    report((0, 1200, 1200, 8), (1, 1200, 0, 0))
    annotate("maintenance", f"{on(0)}T08:00", f"{on(0)}T14:00", "WT1")
    annotate("curtailed", f"{on(1)}T08:00", f"{on(1)}T14:00", "WT1")
    assert stored().select("eg", "mug", "fug", "foh", "curtailed_kwh").rows() == [
        (2400, 900, 300, 2, None),
        (1800, 0, 0, 0, 600),
    ]


def test_the_night_of_a_solar_report_could_have_made_nothing(report, annotate):
    report((0, 1200, 600, 3), kind="solar")
    annotate("external", f"{on(0)}T00:00", f"{on(0)}T05:00", "WT1")
    assert stored().select("eg", "fug", "foh").row(0) == (2400, 600, 3)


def test_days_within_a_monthly_report(report, annotate):
    report((0, 2400 * 19, 0, 0), days=31)
    annotate("external", 10, 19, "WT1")
    assert stored().select("eg", "external_kwh").row(0) == pytest.approx((2400 * 21, 2400 * 10))
    assert stored()["verdict"].to_list() == ["trusted"]


def test_forced_takes_back_what_was_booked_as_planned(save, score_paths, annotate):
    row = f"WT1,wind,{on(0)}T00:00,{on(1)}T00:00,2400,1800,600,0,0,0,18,0,0,500,0\n"
    score_paths(save("reports.csv", REPORTS + row), out="store")
    annotate("forced", 0, 0, "WT1")
    assert stored().select("pug", "fug", "foh").row(0) == (0, 600, 6)


@pytest.mark.parametrize("wrong", [0, 40])
def test_wrong_readings_give_no_verdict_and_teach_nothing(wrong, readings, deliver, annotate, run):
    sound, stretch = readings(), PV1 & DAY.is_between(12, 23)
    deliver(sound.with_columns(q("kw") * left(wrong, stretch)))
    annotate("meter", 12, 23)
    after = stored("PV1", 12, 23)
    assert set(after["verdict"]) == {"unscored"}
    assert after["gaag"].count() == 0
    assert after["eg"].sum() == pytest.approx(sound.filter(stretch)["kw"].sum(), rel=0.02)
    assert set(stored("PV1", 24)["verdict"]) == {"trusted"}
    assert incidents(run, "--all") == []


def test_some_wrong_hours_are_a_gap_and_hide_no_stop_beside_them(readings, deliver, annotate):
    sound, wrong = readings(), PV1 & DAY.is_in([21, 23]) & HOUR.is_in([10, 11])
    deliver(sound.with_columns(q("kw") * left(0, wrong | (PV1 & (DAY == 23) & (HOUR > 11)))))
    before = record(21)
    for day in (21, 23):
        annotate("meter", f"{on(day)}T10:00", f"{on(day)}T12:00")
    after = record(21)
    assert (after["verdict"], after["fug"], after["foh"]) == ("provisional", 0, 0)
    assert after["gap_kwh"] == pytest.approx(sound.filter(wrong, day=21)["kw"].sum(), rel=0.03)
    assert after["eg"] + after["gap_kwh"] == pytest.approx(before["eg"], rel=0.02)
    assert record(23)["verdict"] == "untrusted"


RATINGS = "ders: {PV0: {rated_kw: 50}, PV1: {rated_kw: 100}, PV2: {rated_kw: 150}}\n"


@pytest.mark.parametrize(
    ("count", "ders", "day", "more"),
    [
        (4, "PV1", 20, ""),
        (4, "PV1", 38, ""),
        (4, "PV1", 38, RATINGS),
        (4, "PV1", 38, "    peers: true\n"),
        (1, "PV0", 38, ""),
        (1, "PV0", 23, ""),
        (3, "PV0 PV1 PV2", 38, ""),
    ],
    ids=["at once", "later", "rated", "peers", "alone", "alone, early", "the whole site"],
)
def test_an_accepted_level_is_the_new_normal(
    count, ders, day, more, readings, deliver, annotate, run
):
    theirs = q("der").is_in(ders.split())
    days = readings(left(0.5, theirs & (DAY >= 20)) * left(0, theirs & (DAY == 89)), 90, count)
    deliver(days.filter(DAY < 89), more=more)

    def has_incident():
        return any(ders.split()[0] in each["der_ids"] for each in incidents(run))

    assert has_incident()
    annotate("accepted", day, day, ders)
    verdicts = stored(ders.split()[0], day + 1)["verdict"]
    # With no other DER to show the weather, a dull day is provisional.
    assert set(verdicts) == ({"trusted"} if count > 1 else {"trusted", "provisional"})
    assert not has_incident()
    deliver(days.filter(day=89), "last", more)
    assert record(89, ders.split()[0])["verdict"] == "untrusted"


def test_a_slow_decline_can_be_accepted(readings, deliver, annotate, run):
    deliver(readings(left(1 - 0.005 * (DAY - 30).clip(0, 80), PV1), 150))
    assert record(149)["gaag"] < 0.8 * record(149)["eg"]
    annotate("accepted", 115)
    assert stored("PV1", 116).select((q("gaag") / q("eg")).min()).item() > 0.96
    assert incidents(run) == []


def test_an_accepted_level_lowers_a_stated_expectation(report, annotate, run):
    report(*((day, 2400 if day < 10 else 1200, 0, 0) for day in range(40)))
    assert "Incident closed: " in annotate("accepted", 20, 21, "WT1")
    told = report((40, 1200, 0, 0), (41, 2400, 0, 0), (42, 600, 0, 0), name="later.csv")
    assert told.select("eg", "verdict").rows() == [
        (1200, "trusted"),
        (2400, "trusted"),
        (1200, "untrusted"),
    ]
    assert set(stored("WT1", 20, 40)["verdict"]) == {"trusted"}
    run("annotate store --withdraw A1")
    assert set(stored()["eg"]) == {2400}
    assert Store("store").measured.read().is_empty()


def test_it_makes_no_difference_whether_the_readings_come_first(readings, deliver, annotate, run):
    days = readings(left(0.5, PV1 & (DAY >= 20)), 36)
    deliver(days, out="other")
    deliver(days.filter(DAY < 19), "start")
    for store in ("store", "other"):
        annotate("planned", f"{on(20)}T09:30", 23, store=store)
        annotate("meter", 25, store=store)
        annotate("accepted", 29, 32, store=store)
    told = [deliver(days.filter(DAY.is_between(day, day + 1)), day) for day in range(19, 36, 2)]
    expected = stored(first=19, store="other").drop("source")
    assert_frame_equal(stored(first=19).drop("source"), expected)
    assert_frame_equal(pl.concat(told).sort("der_id", "period_start").drop("source"), expected)

    history = Store("store").history()
    run(f"rescore store --from {FIRST}")
    assert_frame_equal(Store("store").history().drop("source"), history.drop("source"))


def test_a_corrected_report_stays_annotated(report, annotate, run):
    report((0, 0, 2400, 24))
    annotate("external", 0, 0, "WT1")
    assert report((0, 600, 1800, 18))["external_kwh"].to_list() == [1800]
    run(f"rescore store --from {FIRST}")
    assert stored().select("eg", "external_kwh", "verdict").row(0) == (600, 1800, "trusted")
    run("annotate store --withdraw A1")
    assert stored().select("eg", "fug", "annotation").row(0) == (2400, 1800, None)
    assert Store("store").history().select("gaag", "verdict", "why_replaced").rows() == [
        (600, "untrusted", None),
        (600, "trusted", "its annotation was withdrawn"),
        (0, "provisional", "its readings were changed or withdrawn"),
        (0, "untrusted", "annotated as external"),
    ]


def test_a_record_in_dispute_still_says_so(report, annotate):
    report((0, 0, 2400, 24), name="north/a.csv")
    report((0, 2400, 0, 0), name="south/a.csv")
    annotate("planned", 0, 0, "WT1")
    assert stored()["reason"][0].count("Two accounts of this period disagree") == 1


def test_a_renamed_der_keeps_its_annotations(report, annotate, run, save):
    report((0, 0, 2400, 24), (1, 0, 2400, 24))
    annotate("planned", 0, 0, "WT1")
    save("fleet.yaml", "ders: {North: {aliases: [WT1]}}")
    run(f"rescore store --from {FIRST} --fleet fleet.yaml")
    annotate("maintenance", 1, 1, "WT1")
    assert stored().select("der_id", "pug", "mug").rows() == [
        ("North", 2400, 0),
        ("North", 0, 2400),
    ]
    assert Store("store").annotations.read()["der_id"].to_list() == ["North", "North"]


def test_the_next_run_finishes_a_killed_annotation(readings, deliver, annotate, monkeypatch):
    days = readings(left(0, PV1 & (DAY == 20)))
    deliver(days.filter(DAY < 29))
    with monkeypatch.context() as patch:
        patch.setattr(records, "advance", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            annotate("planned", 20)
    deliver(days.filter(day=29), "last")
    assert record(20)["pug"] == pytest.approx(record(20)["eg"])


def test_who_when_and_why_are_listed_as_text(report, run, monkeypatch):
    monkeypatch.setenv("LOGNAME", "ana")
    report((0, 0, 2400, 24))
    note = "=1+1 {}\nsecond \x1b[2Jline"
    run(f"annotate store WT1 --from {FIRST} --to {FIRST} --as planned --note '{note}'")
    assert stored()["reason"][0].endswith(r'planned work: "=1+1 {}\nsecond \x1b[2Jline".')
    run("annotate store --withdraw A1 --by ben")
    (line,) = run("annotate store --list").splitlines()
    assert line.startswith("A1  WT1  2026-03-01 to 2026-03-01  planned")
    assert ",'=1+1" in run("annotate store --list --format csv")
    listed = json.loads(run("annotate store WT1 --list --format jsonl"))
    assert (listed["note"], listed["by"], listed["withdrawn_by"]) == (note, "ana", "ben")
    assert (listed["start"], listed["end"]) == ("2026-03-01T00:00:00", "2026-03-02T00:00:00")
    assert "was withdrawn" in run("annotate store --withdraw A1", 2)


@pytest.mark.parametrize(
    ("call", "told"),
    [
        ("wt-1 --from 2026-03-01 --to 2026-03-01 --as planned --note x", "the nearest is 'WT1'"),
        ("WT1 --from 2026-03-02 --to 2026-03-01 --as planned --note x", "--to must come after"),
        ("WT1 --from 2026-03-01 --to 2026-03-01 --as rain --note x", "choose one of forced"),
        ("WT1 --from 2026-03-01 --as planned --note ' '", "needs --to, --note"),
        ("--withdraw A7", "no annotation 'A7'"),
        ("WT1 --withdraw A1", "takes no DER"),
    ],
)
def test_a_wrong_call_changes_nothing(call, told, report, run):
    report((0, 0, 2400, 24))
    assert told in run(f"annotate store {call}", 2)
    assert Store("store").annotations.read().is_empty()


def test_no_mix_of_annotations_makes_or_loses_energy(report, annotate, rng):
    hours = rng.integers(0, 25, 6)
    report(*((day, (24 - h) * 70, h * 100, h) for day, h in enumerate(hours)))
    before = stored()
    for cause in rng.choice([*BOOKED_AS], 12):
        start, end = np.datetime64(FIRST) + np.sort(rng.choice(6 * 1440, 2, False)).astype("m8[m]")
        annotate(cause, start, end, "WT1")
        after = stored()
        assert_frame_equal(after.select(GROSS, "gaag"), before.select(GROSS, "gaag"))
        assert (
            after.select(q("eg") - pl.sum_horizontal("gaag", "pug", "mug", "fug"))["eg"].min()
            > -1e-6
        )
        assert not after["reason"].str.contains("impossible").any()


def test_a_night_applies_what_was_announced_before_it(readings, deliver, annotate, save):
    days = readings(left(0, PV1 & (DAY == 29)))
    deliver(days.filter(DAY < 29))
    assert "No stored record lies in that stretch" in annotate("external", 29, date.max)
    last = days.filter(day=29).write_csv(datetime_format="%F %R")
    os.utime(save("night/meters-last.csv", last), (1e9, 1e9))
    main(["nightly", "night", "--out", "store"])
    assert record(29)["external_kwh"] == pytest.approx(764 * 0.7, rel=0.02)
    assert Store("store").summary()["newly_untrusted"] == []
    assert Store("store").history()["counts"].all()
