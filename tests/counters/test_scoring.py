import zipfile
from datetime import date

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import dertrust
from dertrust.cli.main import main
from dertrust.pipeline.incidents import incidents_of_rows
from dertrust.store import Store

WEATHER = [1, 0.7, 0.95, 0.4, 0.9, 0.98, 0.6, 0.85, 0.97, 0.5, 0.92, 0.8, 0.99, 0.75]
SHARES = {5: 0, 9: 0.15, 12: 0.5, 16: 0.9, 21: 1}
SAME = ["der_id", "period_start", "gaag", "eg", "verdict", "reason", "notes", "source"]


@pytest.fixture
def drop(save, payload):
    """By day, a file for each hour. From day 10 on, PV0 is dead and PV1, which writes Wh with no
    unit, is at half its output."""

    def line(n, day, hour):
        kwh = (20 + 5 * n) * WEATHER[day] * SHARES[hour] * (n / 2 if day >= 10 and n < 2 else 1)
        return payload(day, hour, round(kwh * 1000 if n == 1 else kwh, 2), f"PV{n}", bare=n == 1)

    save("fleet.yaml", "ders: {PV1: {rated_kw: 4}}\n")
    return [
        [save(f"drop/{d}-{h}.jsonl", "".join(line(n, d, h) for n in range(5))) for h in SHARES]
        for d in range(len(WEATHER))
    ]


def test_whole_days_are_learned_trusted_and_raised(drop, score_paths):
    rows, refusals = score_paths("drop", fleet="fleet.yaml")
    assert (rows.height, refusals) == (5 * len(WEATHER), [])
    last = rows.filter(period_start="2026-06-14T00:00:00").sort("der_id")
    assert last["verdict"].to_list() == ["untrusted"] * 2 + ["trusted"] * 3
    found = incidents_of_rows(rows, None, date(2026, 6, 14), {}).episodes.sort("der_id")
    assert found.select("der_id", "kind", "since").rows() == [
        ("PV0", "outage", date(2026, 6, 11)),
        ("PV1", "low_output", date(2026, 6, 11)),
    ]


def test_a_store_gives_the_same_rows_in_any_order_and_no_dispute(drop, score_paths):
    whole = score_paths(drop[0][0].parent, fleet="fleet.yaml")[0].select(SAME).sort(SAME[:2])
    files = [path for day in drop for path in day]
    for batch in (files[52:58], files[:23], files[58:], files[23:52]):
        score_paths(*batch, fleet="fleet.yaml", out="store")
    again = score_paths(drop[0][0].parent, out="store")[0]
    store = Store("store")
    for rows in (store.rows(), again):
        assert_frame_equal(rows.select(SAME).sort(SAME[:2]), whole)
    assert store.rows()["dispute"].count() == 0
    assert not store.history()["why_replaced"].str.contains("corrected").any()


def test_this_mornings_reading_is_no_loss_and_hides_none(drop, monkeypatch, capsys):
    monkeypatch.setenv("DERTRUST_SETTLE_SECONDS", "0")
    for path in drop[-1][2:]:
        path.unlink()
    options = ["--out", "store", "--fleet", "fleet.yaml", "--night", "2026-06-14"]
    assert main(["nightly", "drop", *options]) == 0
    store = Store("store")
    assert store.summary()["as_of"] == "2026-06-13"
    assert [each["der_ids"] for each in store.summary()["incidents_new"]] == [["PV0"], ["PV1"]]
    today = store.rows(date(2026, 6, 14))
    assert today.select("verdict", "eg", "doubt_code").unique().rows() == [
        ("unscored", None, "part_of_day")
    ]
    lines = store.journal.read_table("standing/lines.parquet").sort("der_id")
    assert lines["needs_attention"].to_list() == [True, True, False, False, False]


def test_noon_is_not_set_against_a_stated_expectation(save, payload, score_paths):
    rows, _ = score_paths(save("a.log", payload(0, 11, 9, eg=30) + payload(1, 21, 9, eg=30)))
    assert rows["verdict"].to_list() == ["unscored", "untrusted"]


def test_one_file_gives_a_row_a_day_and_a_text_column_one_a_cell(save, payload, score_paths):
    texts = [payload(None, hour, kwh, None) for hour, kwh in ((9, 4), (12, 15), (21, 30))]
    for name in ("a.jsonl", "b.jsonl"):
        save(f"drop/{name}", "".join(texts))
    assert score_paths("drop")[0]["gaag"].to_list() == [30, 30]
    assert dertrust.score(pl.DataFrame({"text": texts}))["gaag"].to_list() == [4, 15, 30]


def test_a_members_name_gives_its_hour_and_no_site(payload, score_paths):
    with zipfile.ZipFile("day.zip", "w") as archive:
        for time, kwh in (("0930", 4), ("2045", 30)):
            archive.writestr(f"inv_2026-06-01_{time}.json", payload(0, None, kwh))
    rows, _ = score_paths("day.zip")
    assert rows.select("der_id", "gaag", "read_at", "doubt").rows() == [("A", 30, 20.75, None)]


@pytest.mark.parametrize("grows", [True, False])
def test_a_file_may_grow_or_be_written_anew(save, payload, score_paths, grows):
    text = ""
    for kwh in (4, 15, 30, 0):
        text = text * grows + payload(0, None, kwh)
        score_paths(save("drop/now.jsonl", text), out="store")
    history = Store("store").history()
    assert history.select("gaag", "doubt", "notes").rows() == [
        (30, None, "From 4 readings of its day counter.")
    ]


def test_a_rescore_joins_aliases_whose_files_have_gone(save, payload, score_paths):
    path = save("drop/a.jsonl", payload(0, 12, 7000, bare=True) + payload(0, 21, 14200, "B", True))
    score_paths(path, out="store")
    path.unlink()
    save("fleet.yaml", "ders: {Roof: {aliases: [A, B], rated_kw: 5}}\n")
    assert main(["rescore", "store", "--from", "2026-06-01", "--fleet", "fleet.yaml"]) == 0
    assert Store("store").rows().select("der_id", "gaag").rows() == [("Roof", 14.2)]


@pytest.mark.parametrize("out", [None, "store"])
def test_a_report_shows_the_unit_of_a_later_counter(save, payload, score_paths, out):
    score = [save("drop/a.csv", "DER,date,eg,gaag\nA,2026-06-01,15,14\n")]
    rows, _ = score_paths(*score, save("drop/b.json", payload(1, 21, 13100, bare=True)), out=out)
    assert rows["gaag"].to_list() == [14, 13.1]


@pytest.mark.parametrize("more", [{"hour": 23, "figure": 0}, {"hour": 21, "figure": 14200}])
def test_a_counter_that_can_never_be_judged_is_raised(save, payload, score_paths, more):
    text = "".join(payload(d, more["hour"], more["figure"] * (d + 1), bare=True) for d in range(3))
    found = incidents_of_rows(score_paths(save("a.jsonl", text))[0], None, date(2026, 6, 3), {})
    assert found.incidents["kind"].to_list() == ["bad_data"]
