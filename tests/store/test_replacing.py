"""What is no correction: a repeat, a namesake's file, and an account that says too little."""

import gzip
import os
import shutil
import time
from datetime import date
from pathlib import Path

import polars as pl
import pytest
import xlsxwriter

from dertrust.cli.main import main
from dertrust.files.folders import series_of
from dertrust.store import Store

DEAD, SOUND = 0, 950
HEADER = "der_id,date,eg,gaag\n"


def rows(*outputs):
    """INV1's days from 14 June on."""
    return HEADER + "".join(f"INV1,2026-06-{14 + n},1000,{kwh}\n" for n, kwh in enumerate(outputs))


@pytest.fixture
def put(save):
    """Saves a file in the drop folder, by default an hour later than the one before."""
    clock = [time.time() - 100 * 3600]

    def write(name, content, seconds=3600):
        clock[0] += seconds
        path = save(f"drop/{name}", content)
        os.utime(path, (clock[0], clock[0]))
        return path

    return write


@pytest.fixture(params=["score", "nightly"])
def run(request, monkeypatch, capsys):
    """Gives the output that counts on 14 June, and whether it is in dispute."""
    monkeypatch.setenv("DERTRUST_SETTLE_SECONDS", "0")

    def once():
        main([request.param, "drop", "--out", "store"])
        day = date(2026, 6, 14)
        (row,) = Store("store").rows(day, day).iter_rows(named=True)
        return row["gaag"], row["dispute"] is not None

    return once


@pytest.mark.parametrize(("wrong", "right"), [(SOUND, DEAD), (DEAD, SOUND)])
def test_saying_it_again_does_not_undo_a_correction(put, run, wrong, right):
    put("june.csv", rows(wrong)), run()
    put("june_corrected.csv", rows(right)), run()
    repeats = {
        "june.csv": rows(wrong, 900),
        "june (1).csv": rows(wrong),
        "june.csv.gz": gzip.compress(rows(wrong).encode()),
        "2026-06-17/june.csv": rows(wrong, 900, 910),
    }
    for name, content in repeats.items():
        put(name, content)
        assert run() == (right, False)
    assert Store("store").history()["gaag"].to_list() == [right, wrong, 900, 910]


def test_nor_does_it_among_files_that_are_first_read_together(put, run):
    put("a.csv", rows(SOUND)), put("a_v2.csv", rows(DEAD)), put("a (1).csv", rows(SOUND))
    assert run() == run() == (DEAD, False)


def test_nor_when_a_rescore_renames_the_der(put, run, save, stored):
    put("june.csv", rows(SOUND)), run()
    put("june_corrected.csv", rows(DEAD)), run()
    put("june.csv", rows(SOUND, 900)), run()
    fleet = save("fleet.yaml", "sites: {north: drop/*}")
    assert main(["rescore", "store", "--from", "2026-06-01", "--fleet", str(fleet)]) == 0
    assert stored().select("der_id", "gaag").rows() == [("north/INV1", 0), ("north/INV1", 900)]


@pytest.mark.parametrize("names", [["a.csv"] * 4, ["a.csv", "a_v2.csv", "a_v3.csv", "a_v4.csv"]])
def test_a_deliberate_return_counts(put, run, names):
    for name, output in zip(names, (SOUND, DEAD, SOUND, DEAD), strict=True):
        put(name, rows(output))
        assert run() == (output, False)
    put(names[-1], rows(DEAD, 900))
    assert run() == (DEAD, False)


@pytest.mark.parametrize("moved_first", [True, False])
def test_a_file_that_is_moved_away_stays_corrected(put, run, moved_first):
    put("a.csv", rows(DEAD)), run()
    put("a.csv", rows(DEAD, 900)), run()
    steps = [
        lambda: put("a_corrected.csv", rows(SOUND)),
        lambda: os.renames("drop/a.csv", "drop/processed/a.csv"),
    ]
    for step in steps[:: -1 if moved_first else 1]:
        step(), run()
    assert run() == (SOUND, False)


def test_but_another_sites_file_with_the_same_bytes_does_not(put, run):
    put("north/a.csv", rows(DEAD)), run()
    put("north/a.csv", rows(SOUND)), run()
    put("south/a.csv", rows(DEAD))
    assert run() == (DEAD, True)


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("daily_2026-06-14.csv", "daily_15 June 2026.xlsx", True),
        ("june.csv", "Corrected_June (2).csv.gz", True),
        ("export-7.csv", "export-7_v2.csv", True),
        ("plant1.csv", "plant2.csv", False),
        ("north.csv", "south.csv", False),
        ("a.zip/north.csv", "a.zip/south.csv", False),
        ("北.csv", "南.csv", False),
    ],
)
def test_which_names_are_of_one_series(one, other, alike):
    assert (series_of(one) == series_of(other)) == alike


def test_namesakes_that_come_together_in_one_folder_both_stand(put, run):
    put("north.csv", rows(DEAD)), put("south.csv", rows(SOUND), seconds=2)
    assert run() == (DEAD, True)
    put("south.csv", rows(SOUND, 900))
    assert run() == (DEAD, True)
    put("north_corrected.csv", rows(SOUND))
    assert run() == (SOUND, False)


@pytest.mark.parametrize(("name", "seconds"), [("north_v2.csv", 2), ("mended.csv", 3600)])
def test_a_revision_or_a_clearly_later_file_corrects_in_one_run(put, run, name, seconds):
    put("north.csv", rows(DEAD)), put(name, rows(SOUND), seconds)
    assert run() == (SOUND, False)


@pytest.mark.parametrize(
    ("author", "hour", "counts"),
    [("south", 9, (DEAD, True)), ("north", 9, (SOUND, False)), ("north", 7, (DEAD, False))],
)
def test_emails_go_by_their_own_sender_and_date(put, run, author, hour, counts):
    for number, (who, when, kwh) in enumerate([("north", 8, DEAD), (author, hour, SOUND)]):
        head = f"From: Plant <{who}@example.org>\nDate: Mon, 15 Jun 2026 0{when}:00:00 +0000\n"
        body = f"der_id: INV1\nperiod: 2026-06-14\nEG: 1000 kWh\nGAAG: {kwh} kWh\n"
        put(f"{number}.eml", f"{head}Subject: Report\n\n{body}", seconds=1)
    assert run() == counts


@pytest.mark.parametrize(
    "later",
    [
        "cexmsg,cuxmsg\nINV1,2026-06-14,144,0",
        "gaag,foh,sh,ruh,eprrh\nINV1,2026-06-14,100,0,14,10,0",
    ],
)
def test_an_account_that_says_too_little_clears_no_failure(put, run, later):
    put("a.csv", rows(100)), run()
    put("a_v2.csv", f"der_id,date,{later}\n")
    assert run() == (100, True)
    put("a_v3.csv", rows(SOUND))
    assert run() == (SOUND, False)


def test_but_it_need_not_repeat_what_was_sound(put, run, table):
    put("a.csv", table(1, ["2026-06-14"], GAAG=0).replace("PV-0", "INV1")), run()
    put("a_v2.csv", rows(SOUND))
    assert run() == (SOUND, False)


def test_the_summary_names_a_failure_that_was_corrected_away(put, monkeypatch, capsys):
    monkeypatch.setenv("DERTRUST_SETTLE_SECONDS", "0")
    told = []
    for name, content in [("north", rows(DEAD)), ("south", rows(SOUND)), ("north", rows(DEAD, 9))]:
        put(f"{name}.csv", content)
        main(["nightly", "drop", "--out", "store"])
        told.append([line for line in capsys.readouterr().out.splitlines() if " is now " in line])
    first, (line,), last = told
    assert first == last == []
    assert all(word in line for word in ("INV1 on 2026-06-14", "north.csv", "south.csv"))


def test_an_alias_does_not_let_another_folder_correct(put, save, stored):
    put("north/a.csv", rows(DEAD)), put("south/a.csv", rows(SOUND))
    fleet = save("fleet.yaml", "ders: {INV1: {aliases: [SN-1]}}")
    main(["score", "drop", "--out", "store", "--fleet", str(fleet)])
    assert stored()["gaag"].to_list() == [DEAD]


def test_listed_names_are_spelt_as_read_ones_are(put, save, capsys):
    put("a.csv", rows(SOUND).replace("INV1", "INV 1"))
    fleet = save("fleet.yaml", 'ders: ["INV\\u00a01"]')
    main(["standing", "drop", "--fleet", str(fleet), "--format", "csv"])
    assert pl.read_csv(capsys.readouterr().out.encode())["der_id"].to_list() == ["INV 1"]


@pytest.mark.parametrize("fleet_file", ["kept", "deleted"])
def test_the_store_remembers_its_fleet_file(put, save, stored, monkeypatch, fleet_file):
    monkeypatch.setenv("DERTRUST_SETTLE_SECONDS", "0")
    put("north/a.csv", rows(DEAD)), put("south/a.csv", rows(SOUND))
    fleet = save("fleet.yaml", "sites: {north: north/*, south: south/*}\nders: [north/INV9]")
    main(["score", "drop", "--out", "store", "--fleet", str(fleet)])
    if fleet_file == "deleted":
        fleet.unlink()
    assert main(["rescore", "store", "--from", "2026-06-01"]) == 0
    put("north/a.csv", rows(DEAD, 1)), main(["score", "drop", "--out", "store"])
    put("south/a.csv", rows(SOUND, 900)), main(["nightly", "drop", "--out", "store"])
    assert stored()["der_id"].to_list() == 2 * ["north/INV1"] + 2 * ["south/INV1"]
    assert [der["der_id"] for der in Store("store").summary()["silent"]] == ["north/INV9"]


def test_a_sheet_that_comes_alone_keeps_its_site(put, stored):
    def send(name, day, **sheets):
        with xlsxwriter.Workbook("book.xlsx") as book:
            for site, output in sheets.items():
                sheet = book.add_worksheet(site)
                sheet.write_row(0, 0, HEADER.strip().split(","))
                sheet.write_row(1, 0, ["INV1", f"2026-06-{day}", 1000, output])
        path = put(name, Path("book.xlsx").read_bytes())
        main(["score", str(path), "--out", "store"])

    send("report.xlsx", 14, North=SOUND, South=SOUND)
    send("resent.xlsx", 14, North=DEAD)
    send("next.xlsx", 15, North=1)
    assert stored().select("der_id", "gaag").rows() == [
        ("North/INV1", DEAD),
        ("North/INV1", 1),
        ("South/INV1", SOUND),
    ]


def test_after_damage_is_given_up_the_next_night_reads_the_files_again(put, run):
    put("a.csv", rows(DEAD)), run()
    shutil.rmtree("store/scores")
    assert main(["verify", "store", "--forget"]) == 0
    assert run() == (DEAD, False)


@pytest.mark.parametrize("content", ["", HEADER + "INV1,2026-06-14,1,2,3,4\n"])
def test_a_night_whose_only_file_gives_nothing_fails(put, monkeypatch, content):
    monkeypatch.setenv("DERTRUST_SETTLE_SECONDS", "0")
    put("a.csv", content)
    assert main(["nightly", "drop", "--out", "store"]) == 1
