"""From readings to incidents, through the command."""

import json
import os
from datetime import date, timedelta

import polars as pl
import pytest
from pytest import approx

from dertrust.cli.main import main
from dertrust.pipeline import incidents as stored
from dertrust.store import Store

q = pl.col
DAY, DER = q("day"), q("der")
PV1 = DER == "PV1"


def on(day):
    return str(date(2026, 3, 1) + timedelta(day))


def during(where, share):
    return pl.when(where).then(share).otherwise(1.0)


@pytest.fixture
def listed(capsys):
    def run(*arguments):
        capsys.readouterr()
        assert main(["incidents", *map(str, arguments), "--format", "jsonl"]) == 0
        return [json.loads(line) for line in capsys.readouterr().out.splitlines()]

    return run


@pytest.fixture
def found(export, listed):
    def incidents(readings, share=1.0, more="", options=("--all",)):
        path, fleet = export(readings.with_columns(q("kw") * share), more)
        return sorted(listed(path, "--fleet", fleet, *options), key=lambda each: each["since"])

    return incidents


def test_a_sound_fleet_has_none(solar, wind, found):
    assert found(solar(days=200)) == found(wind()) == found(solar(1, days=200)) == []


def test_a_halving_is_dated_priced_and_closed(solar, found):
    readings, is_weak = solar(), PV1 & DAY.is_between(30, 59)
    tariffs = "tariff: 0.1\nders:\n  PV1: {tariff: 0.25}\n"
    [incident] = found(readings, during(is_weak, 0.5), tariffs)
    assert (incident["der_ids"], incident["kind"]) == (["PV1"], "low_output")
    assert (incident["since"], incident["until"]) == (on(30), on(60))
    assert incident["raised"] <= on(32)
    assert incident["lost_kwh"] == approx(readings.filter(is_weak)["kw"].sum() / 2, rel=0.03)
    assert incident["cost"] == approx(incident["lost_kwh"] / 4, abs=0.01)
    assert incident["reason"].startswith("Half its output from 31 March 2026, as if one of two")
    assert found(readings, during(is_weak, 0.5), options=()) == []

    [then] = found(readings, during(is_weak, 0.5), options=("--as-of", on(40)))
    assert (then["id"], then["until"], then["cost"]) == (incident["id"], None, None)


@pytest.mark.parametrize(("share", "words"), [(0, "No output"), (0.04, "Almost no output")])
def test_a_trickle_is_not_called_nothing(solar, found, share, words):
    [incident] = found(solar(), during(PV1 & (DAY >= 40), share))
    assert incident["reason"].startswith(f"{words} since 10 April 2026")


@pytest.mark.parametrize(("share", "within"), [(0.8, 7), (0.9, 14)])
def test_a_small_loss_is_found(solar, found, share, within):
    [incident] = found(solar(), during(PV1 & (DAY >= 40), share))
    assert on(39) <= incident["since"] <= on(41)
    assert incident["raised"] < on(40 + within)


def test_a_decline_is_called_one(solar, found):
    [incident] = found(
        solar(days=540, first=date(2024, 3, 1)), during(PV1 & (DAY > 380), 1 - (DAY - 380) / 700)
    )
    assert incident["raised"] < str(date(2024, 3, 1) + timedelta(380 + 140))
    assert incident["reason"].startswith("Declining about 1% a week")


def test_a_further_drop_is_a_new_incident_and_no_kwh_counts_twice(solar, found):
    readings = solar()
    share = during(PV1 & (DAY >= 30), 0.5) * during(PV1 & DAY.is_between(50, 59), 0.0)
    half, dead = found(readings, share)
    assert (half["kind"], half["since"], half["until"]) == ("low_output", on(30), None)
    assert (dead["kind"], dead["since"], dead["until"]) == ("outage", on(50), on(60))
    lost = readings.select((q("kw") * (1 - share)).sum()).item()
    assert half["lost_kwh"] + dead["lost_kwh"] == approx(lost, rel=0.03)


def test_a_gap_in_an_outage_is_part_of_it(solar, found):
    readings = solar()
    with_gap = readings.filter(~(PV1 & DAY.is_between(45, 54)))
    [incident] = found(with_gap, during(PV1 & DAY.is_between(30, 69), 0.0))
    assert (incident["since"], incident["until"]) == (on(30), on(70))
    [then] = found(with_gap, during(PV1 & (DAY >= 30), 0.0), options=("--as-of", on(50)))
    assert then["reason"] == "No output since 31 March 2026. No data since 15 April 2026."
    whole = readings.filter(PV1, DAY.is_between(30, 69))["kw"].sum()
    assert incident["lost_kwh"] == approx(whole, rel=0.1)


def test_a_daily_stop_is_named_by_its_hour(solar, found):
    [incident] = found(solar(), during(PV1 & (DAY >= 40) & (q("hour") == 11), 0.0))
    assert (incident["kind"], incident["since"]) == ("outage", on(40))
    assert incident["reason"].startswith("Stops at about 11:00 each day")


def test_units_that_stop_or_fall_silent_together_are_one_incident(solar, found):
    readings = solar(9, days=60).filter(~(DER.is_in(["PV7", "PV8"]) & (DAY >= 50)))
    stops = DER.is_in(["PV0", "PV1", "PV2"]) & (DAY >= 40) & ~(PV1 & (DAY >= 45))
    outage, silence = found(readings, during(stops, 0.0))
    assert (outage["der_ids"], outage["until"]) == (["PV0", "PV1", "PV2"], None)
    assert outage["reason"] == "3 DERs stopped together on 10 April 2026; 1 back since."
    assert (silence["kind"], silence["der_ids"]) == ("silent", ["PV7", "PV8"])
    assert (silence["since"], silence["lost_kwh"]) == (on(50), None)


def test_a_retired_unit_is_not_missed(solar, found):
    readings = solar(days=30).filter(~(PV1 & (DAY >= 20)))
    assert found(readings, more="ders:\n  PV1: {retired: true}\n") == []


def test_a_lone_arrays_halving_is_dated_back(solar, found):
    [incident] = found(solar(1, days=120), during(DAY.is_between(40, 99), 0.5))
    assert on(36) <= incident["since"] <= on(40)
    assert on(100) <= incident["until"] <= on(104)


def test_reports_give_incidents_too(save, listed):
    def rows(name, gaag, unexpected=lambda _: 0):
        return "".join(f"{name},{on(n)},1000,{gaag(n)},100,{unexpected(n)}\n" for n in range(40))

    table = rows("NOMINAL", lambda _: 880) + rows("SHORT", lambda _: 740)
    table += rows("STRING", lambda n: 950 if n < 20 else 840)
    table += rows("NOISY", lambda _: 950, lambda n: 50 * (n >= 35))
    table += "MONTHLY,2026-02,28000,27000,100,0\n"
    incidents = listed(save("a.csv", "der_id,period,eg,gaag,cexmsg,cuxmsg\n" + table))
    assert {each["der_ids"][0]: (each["kind"], each["since"]) for each in incidents} == {
        "SHORT": ("low_output", on(0)),
        "STRING": ("low_output", on(20)),
        "NOISY": ("bad_data", on(35)),
        "MONTHLY": ("silent", on(0)),
    }


@pytest.fixture
def night(export, capsys):
    def run(readings, name):
        path, fleet = export(readings, name=f"meters-{name}.csv")
        os.utime(path, (1e9, 1e9))
        main(["nightly", "drop", "--out", "store", "--fleet", str(fleet)])
        return Store("store").summary(), capsys.readouterr().out

    return run


def test_night_by_night_each_is_raised_once(solar, night, found, listed, monkeypatch):
    share = during(PV1 & DAY.is_between(58, 63), 0.4) * during((DER == "PV2") & (DAY >= 62), 0.0)
    share *= during((DER == "PV3") & DAY.is_between(20, 25), 0.0)
    readings = solar(5, days=66).with_columns(q("kw") * share)
    told = [night(readings.filter(DAY < 58), "start")]
    told += [night(readings.filter(day=day), day) for day in range(58, 66)]
    old, weak, dead = at_once = found(readings)
    assert sorted(listed("store", "--all"), key=lambda each: each["since"]) == at_once

    def ids(section):
        return [each["id"] for summary, _ in told for each in summary[section]]

    assert ids("incidents_new") == [weak["id"], dead["id"]]
    assert ids("incidents_repaired") == [weak["id"]]
    assert old["id"] not in ids("incidents_open")
    assert "PV3" not in told[0][1]
    assert "0 new incidents, 1 still open" in told[-1][1]
    assert "PV2: No output since 2 May 2026. Lost" in told[-1][1]

    followed, follow = [], stored.follow
    monkeypatch.setattr(stored, "follow", lambda *a: followed.append(len(a[0])) or follow(*a))
    listed("store")
    assert followed == [5 * 5]


def test_a_correction_in_an_earlier_month_takes_its_incident_away(
    solar, export, score_paths, listed
):
    readings = solar(4, days=70)
    dead = readings.with_columns(q("kw") * during(PV1 & DAY.is_between(20, 25), 0.0))
    for name, each, count in (("meters.csv", dead, 1), ("meters_corrected.csv", readings, 0)):
        path, fleet = export(each, name=name)
        score_paths(path, fleet=fleet, out="store")
        assert len(listed("store", "--all")) == count


def test_a_failed_nights_headline_says_why(save, capsys):
    os.utime(save("drop/a.pdf", b"%PDF-1.4"), (1e9, 1e9))
    assert main(["nightly", "drop", "--out", "store"]) == 1
    headline = capsys.readouterr().out.splitlines()[0]
    assert "FAILED" in headline
    assert "refused" in headline


def test_an_excuse_within_a_loss_is_no_repair(solar, export, score_paths, listed):
    path, fleet = export(solar(4, days=70).with_columns(q("kw") * during(PV1 & (DAY >= 30), 0.5)))
    score_paths(path, fleet=fleet, out="store")
    [before] = listed("store", "--all")
    stretch = ("--from", on(45), "--to", on(48), "--as", "curtailed", "--note", "an order")
    assert main(["annotate", "store", "PV1", *stretch]) == 0
    [after] = listed("store", "--all")
    assert (after["id"], after["until"]) == (before["id"], None)
    assert after["lost_kwh"] < before["lost_kwh"]


@pytest.mark.parametrize("hour", [10, 14, 15])
def test_units_that_stop_within_a_day_are_one_incident(solar, found, hour):
    stops = (DER != "PV5") & (DER != "PV4") & (24 * DAY + q("hour") >= 24 * 40 + hour)
    [incident] = found(solar(days=50), during(stops, 0.0))
    assert (len(incident["der_ids"]), incident["since"]) == (4, on(40))


def test_a_der_is_silent_only_by_its_own_rhythm(save, listed):
    days = [date(2026, 3, 2) + timedelta(n) for n in range(42)]
    rows = [f"DAILY,{day},100,95\n" for day in days]
    rows += [f"WEEKDAYS,{day},100,95\n" for day in days if day.weekday() < 5]
    assert listed(save("a.csv", "der_id,date,eg,gaag\n" + "".join(rows))) == []


def test_with_no_expectation_any_output_ends_an_outage(save, listed):
    shifts = "".join(
        f"PV1,solar,{on(n)}T06:00,{on(n)}T20:00,{kwh},{hours}\n"
        for n, (kwh, hours) in enumerate([(50, 12), (0, 0), (0, 0), (40, 12)])
    )
    header = "der_id,der_type,period_start,period_end,gaag,sh\n"
    [incident] = listed(save("a.csv", header + shifts), "--all")
    assert (incident["since"], incident["until"]) == (on(1), on(3))


@pytest.mark.parametrize("dead_on", [10, 11])
def test_reports_from_morning_to_morning_are_all_followed(save, listed, dead_on):
    lines = ["der_id,der_type,period_start,period_end,eg,gaag,fug,foh,sh,ruh"]
    for day in range(20):
        figures = "0,1000,20,0" if day == dead_on else "990,0,0,20"
        lines.append(f"T1,wind,{on(day)}T06:00,{on(day + 1)}T06:00,1000,{figures},4")
    [incident] = listed(save("days.csv", "\n".join(lines)), "--all")
    assert (incident["kind"], incident["since"]) == ("outage", on(dead_on + 1))
