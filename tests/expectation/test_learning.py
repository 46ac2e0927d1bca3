"""What is learned from meters alone, and that a loss never is."""

from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pytest import approx

from dertrust.bundle import open_bundle
from dertrust.trust.network import TrustNetwork
from dertrust.trust.standing import standing

q = pl.col
DAY, DER = q("day"), q("der")
SENSOR = "    irradiance: {column: resource, unit: W/m2}\n"


def during(where, share):
    return pl.when(where).then(share).otherwise(1.0)


def share_of(rows, verdict):
    assert rows.height
    return (rows["verdict"] == verdict).mean()


def daily_totals(readings):
    return readings.group_by("der", "day").agg(q("time").min(), kwh=q("kw").sum()).sort("time")


@pytest.fixture(scope="module")
def network():
    return TrustNetwork(open_bundle().trust_folder)


def test_sound_arrays_are_trusted_by_their_neighbours(solar, judged, network):
    rows = judged(solar())
    later = rows.filter(DAY >= 7)
    assert share_of(later, "trusted") == 1
    assert later.select((q("eg") / q("gaag") - 1).abs().median()).item() < 0.01
    assert later.select((q("eg_low") < q("eg")) & (q("eg") < q("eg_high"))).to_series().all()
    assert set(later["eg_source"]) == {"neighbours"}
    assert "learned from the DERs" in later["reason"][0]
    assert set(rows.filter(day=0)["verdict"]) == {"provisional"}
    assert set(standing(rows, network)["verdict"]) == {"trusted"}


def test_no_day_depends_on_a_later_one(solar, judged):
    readings = solar(days=60)
    lost = during((DER == "PV2") & (DAY > 25), 0.5)
    earlier = judged(readings.filter(DAY < 35), lost)
    assert_frame_equal(judged(readings, lost).filter(DAY < 35), earlier)


def test_a_long_loss_is_held_until_its_repair(solar, judged):
    rows = judged(solar(days=430), during((DER == "PV1") & DAY.is_between(20, 399), 0.5))
    weak = rows.filter(der_id="PV1")
    assert share_of(weak.filter(DAY.is_between(20, 399)), "untrusted") == 1
    assert weak.filter(DAY > 350, DAY < 400).select(
        q("gaag").sum() / q("eg").sum()
    ).item() == approx(0.5, abs=0.04)
    assert share_of(weak.filter(DAY >= 400), "trusted") == 1
    assert share_of(rows.filter(q("der_id") != "PV1", DAY > 7), "trusted") > 0.98
    assert share_of(rows.filter(q("der_id") != "PV1"), "untrusted") == 0


def test_a_loss_that_theta_lets_pass_is_not_trusted(solar, judged):
    rows = judged(solar(), during((DER == "PV1") & (DAY >= 30), 0.76))
    assert share_of(rows.filter(DAY >= 30, der_id="PV1"), "provisional") == 1


@pytest.mark.parametrize("declining", [1, 4])
def test_a_slow_decline_is_not_followed(solar, judged, declining):
    names = [f"PV{n}" for n in range(declining)]
    rows = judged(solar(days=250), during(DER.is_in(names), 1 - DAY / 450))
    assert share_of(rows.filter(DAY > 220, q("der_id").is_in(names)), "untrusted") > 0.9
    assert share_of(rows.filter(DAY > 220, der_id="PV5"), "untrusted") == 0


@pytest.mark.parametrize(("weak", "share", "found_on"), [(6, 0.0, 0), (6, 0.5, 14), (4, 0.5, 4)])
def test_units_that_fail_together_do_not_excuse_each_other(solar, judged, weak, share, found_on):
    names = [f"PV{n}" for n in range(weak)]
    rows = judged(solar(days=130), during(DER.is_in(names) & DAY.is_between(40, 109), share))
    failing = rows.filter(q("der_id").is_in(names))
    assert share_of(failing.filter(DAY.is_between(40 + found_on, 109)), "untrusted") > 0.95
    assert share_of(rows.filter(DAY > 118), "trusted") > 0.95


@pytest.mark.parametrize(("count", "stopping"), [(6, 1), (6, 6), (1, 1)])
def test_a_stop_at_the_same_hour_each_day_stays_an_outage(solar, judged, count, stopping):
    names = [f"PV{n}" for n in range(stopping)]
    stops = DER.is_in(names) & (DAY >= 20) & q("hour").is_between(11, 13)
    rows = judged(solar(count, days=120), during(stops, 0.0)).filter(DAY > 90, der_id="PV0")
    assert rows["foh"].median() == 3
    assert (rows["fug"] / rows["eg"]).median() == approx(0.33, abs=0.06)
    assert share_of(rows, "trusted") < 0.2


@pytest.mark.parametrize("count", [2, 6])
def test_more_panels_are_learned_and_blame_no_one(solar, judged, count):
    rows = judged(solar(count), during((DER == "PV1") & (DAY >= 40), 1.7))
    later = rows.filter(DAY > 60)
    assert share_of(later, "trusted") == 1
    assert (later["gaag"] / later["eg"]).to_list() == approx([1] * later.height, abs=0.05)


def test_a_unit_that_returns_weak_after_months_of_silence_shows(solar, judged):
    readings = solar(days=160).filter(~((DER == "PV1") & DAY.is_between(30, 139)))
    rows = judged(readings, during((DER == "PV1") & (DAY >= 140), 0.5))
    assert share_of(rows.filter(DAY >= 140, der_id="PV1"), "untrusted") == 1


def test_a_rating_shows_a_unit_that_was_always_weak(solar, judged):
    ratings = "ders:\n" + "".join(f"  PV{n}: {{rated_kw: {10 + 15 * n}}}\n" for n in range(6))
    rows = judged(solar(days=30), during(DER == "PV3", 0.45), ratings).filter(DAY > 3)
    assert share_of(rows.filter(der_id="PV3"), "untrusted") == 1
    assert share_of(rows.filter(q("der_id") != "PV3"), "trusted") > 0.95


@pytest.mark.parametrize("count", [1, 4])
def test_an_array_that_has_never_run_is_untrusted(solar, judged, count):
    readings = solar(count, days=12).with_columns(kw=pl.when(DER == "PV0").then(0).otherwise("kw"))
    rows = judged(readings).filter(DAY > 0, der_id="PV0")
    assert share_of(rows, "untrusted") > 0.8
    assert rows["eg"].null_count() == rows.height


def test_a_lone_array_is_not_blamed_for_clouds(solar, judged, network):
    rows = judged(solar(1, days=400))
    assert share_of(rows, "untrusted") == 0
    assert set(rows.filter(DAY > 7)["eg_source"]) == {"history"}
    dull = rows.filter(DAY > 7, q("gaag") < 0.5 * q("gaag").rolling_max(7))
    assert share_of(dull, "provisional") == 1
    assert share_of(rows, "trusted") > 0.4
    assert standing(rows, network)["verdict"].item() != "untrusted"


@pytest.mark.parametrize(("share", "found_on"), [(0.0, 0), (0.5, 14)])
def test_a_lone_array_that_stops_or_halves_is_found(solar, judged, share, found_on):
    rows = judged(solar(1, days=200), during(DAY.is_between(30, 169), share))
    assert share_of(rows.filter(DAY.is_between(30 + found_on, 169)), "untrusted") > 0.95
    assert share_of(rows.filter(DAY.is_between(30, 169)), "trusted") == 0
    assert share_of(rows.filter(DAY > 177), "untrusted") == 0


def test_a_sensor_is_scaled_to_the_plant_but_not_to_its_loss(solar, judged):
    rows = judged(solar(1, days=120), during(DAY >= 30, 0.6), SENSOR + "    rated_kw: 10\n")
    sound = rows.filter(DAY.is_between(7, 29))
    assert set(rows["eg_source"]) == {"sensor"}
    assert (sound["gaag"] / sound["eg"]).median() == approx(1, abs=0.01)
    assert share_of(sound, "trusted") == 1
    assert share_of(rows.filter(DAY >= 30), "untrusted") == 1


def test_a_sensor_needs_no_rating(solar, judged):
    rows = judged(solar(1, days=40), during(DAY >= 30, 0.5), SENSOR)
    assert share_of(rows.filter(DAY.is_between(7, 29)), "trusted") == 1
    assert share_of(rows.filter(DAY >= 30), "untrusted") == 1


def test_peers_that_mostly_weaken_are_no_measure(solar, judged):
    alike = solar(1, days=50)
    alike = pl.concat(alike.with_columns(der=pl.lit(f"PV{n}")) for n in range(4))
    rows = judged(alike, during((DER != "PV3") & (DAY >= 20), 0.3), "    peers: true\n")
    assert rows.filter(DAY < 20)["eg_low"].null_count() == 80
    assert share_of(rows.filter(DAY >= 25, q("der_id") != "PV3"), "untrusted") == 1


def test_a_turbines_stop_comes_out_in_hours(wind, judged):
    readings = wind()
    windiest = readings.filter(DAY > 30).group_by("day").agg(q("kw").min()).sort("kw")["day"][-1]
    stops = (DER == "WT1") & (windiest == DAY) & (q("hour") >= 10)
    rows = judged(readings, during(stops, 0.0))
    day = rows.row(by_predicate=(q("der_id") == "WT1") & (windiest == DAY), named=True)
    assert (day["verdict"], day["foh"]) == ("untrusted", 14)
    assert day["fug"] == approx(readings.filter(stops)["kw"].sum(), rel=0.06)
    assert share_of(rows.filter(DAY > 7), "trusted") > 0.9


def test_a_lone_turbine_is_stopped_only_after_a_long_calm(wind, judged):
    rows = judged(wind(1, days=50), during(DAY >= 40, 0.0))
    assert share_of(rows.filter(DAY < 42), "untrusted") == 0
    assert share_of(rows.filter(DAY >= 42), "untrusted") == 1


def test_daily_totals_are_trusted_from_nine_tenths(solar, judged, network):
    share = during(DER == "PV1", DAY.replace_strict({30: 0.93, 32: 0.85, 34: 0.4}, default=1.0))
    rows = judged(daily_totals(solar(days=40).with_columns(q("kw") * share)))
    verdicts = dict(rows.filter(der_id="PV1").select("day", "verdict").iter_rows())
    assert [verdicts[day] for day in (30, 32, 34)] == ["trusted", "provisional", "untrusted"]
    assert set(standing(rows, network)["verdict"]) == {"trusted"}


@pytest.mark.parametrize("form", ["table", "logs"])
def test_a_report_with_no_eg_gets_one_but_no_trust(solar, save, score_paths, network, form):
    readings = solar(days=30).with_columns(q("kw") * during((DER == "PV1") & (DAY > 24), 0.4))
    stated = dict.fromkeys(("pug", "mug", "fug", "foh", "eprrh", "cuxmsg"), 0)
    table = daily_totals(readings).select(
        der_id="der",
        date=q("time").dt.date(),
        gaag=q("kwh").round(1),
        sh=12,
        ruh=12,
        cexmsg=96,
        **stated,
    )
    path = (
        save("a.csv", table.write_csv())
        if form == "table"
        else save("a.jsonl", table.write_ndjson())
    )
    rows, _ = score_paths(path)
    assert rows["gaag"].equals(table["gaag"])
    assert rows.filter(verdict="untrusted")["der_id"].to_list() == ["PV1"] * 5
    assert set(rows.tail(60)["eg_source"]) == {"neighbours"}
    assert "trusted" not in {*rows["verdict"], *standing(rows, network)["verdict"]}


def test_monthly_reports_are_set_against_each_other(solar, save, score_paths):
    readings = solar(days=275).with_columns(q("kw") * during((DER == "PV1") & (DAY >= 214), 0.4))
    month = q("time").dt.strftime("%Y-%m").alias("period")
    table = readings.group_by(month, der_id="der").agg(gaag=q("kw").sum()).sort("period")
    rows, _ = score_paths(save("months.csv", table.write_csv()))
    failed = rows.filter(verdict="untrusted").select("der_id", q("period_start").str.head(7))
    assert failed.rows() == [("PV1", "2026-10"), ("PV1", "2026-11")]


def test_rows_keep_their_order_among_those_that_wait(save, score_paths, monkeypatch, rng):
    monkeypatch.setattr("dertrust.pipeline.expecting._ROWS_IN_MEMORY", 0)
    lines = [
        f"PV{n},2026-06-{day:02},{100 + day},{'' if rng.random() < 0.7 else 130}\n"
        for day in range(1, 20)
        for n in range(4)
    ]
    rows, _ = score_paths(save("a.csv", "der_id,date,gaag,eg\n" + "".join(lines)))
    assert rows["row"].is_sorted()
    assert (rows["eg_source"] == "stated").fill_null(False).to_list() == [
        line.endswith(",130\n") for line in lines
    ]


@pytest.mark.parametrize(("count", "share"), [(2, 0.5), (5, 0.5), (5, 0.8), (1, 0.5)])
def test_longer_days_do_not_pass_for_a_repair(solar, judged, count, share):
    readings = solar(count, days=120, first=date(2026, 2, 1))
    weak = readings.with_columns(q("kw") * during((DER == "PV0") & (DAY >= 50), share))
    rows = judged(daily_totals(weak)).filter(DAY >= 50, der_id="PV0")
    assert share_of(rows, "trusted") == 0


def test_neighbours_stand_in_for_a_dead_sensor(solar, judged):
    readings = solar(3, days=60).with_columns(q("resource") * during(DAY >= 20, 0.0))
    ratings = "ders:\n" + "".join(f"  PV{n}: {{rated_kw: {10 + 15 * n}}}\n" for n in range(3))
    rows = judged(readings, during((DER == "PV0") & (DAY >= 50), 0.4), SENSOR + ratings)
    assert rows.filter(verdict="untrusted")["der_id"].to_list() == ["PV0"] * 10
    assert share_of(rows.filter(DAY.is_between(20, 49)), "trusted") > 0.9


def test_days_with_their_best_hours_missing_are_no_loss(solar, judged):
    readings = solar(1, days=80).filter((DAY < 30) | ~q("hour").is_between(9, 15))
    assert share_of(judged(readings), "untrusted") == 0


def test_a_wide_file_may_name_its_columns_by_the_der_alone(solar, save, score_paths):
    wide = solar(2, days=3).pivot("der", index="time", values="kw")
    source = (
        "{files: a.csv, der_type: solar, time: {column: time}, power: {columns: '{der}', unit: kW}}"
    )
    fleet = save("fleet.yaml", f"sources: [{source}]")
    rows, refusals = score_paths(save("a.csv", wide.write_csv()), fleet=fleet)
    assert (set(rows["der_id"]), refusals) == ({"PV0", "PV1"}, [])
