"""Which account of a record counts: corrections, and two sites' DERs of one name."""

import itertools
import os
import shutil
import time
import zipfile
from pathlib import Path

import polars as pl
import pytest

from dertrust.cli.main import main
from dertrust.files.folders import sender_of
from dertrust.store import Store
from dertrust.synthetic.telemetry import wind_readings, write_export

SITES = ("north", "south")


@pytest.fixture
def score(score_paths):
    def into_store(*paths, fleet=None):
        rows, refusals = score_paths(*paths, fleet=fleet, out="store")
        assert refusals == []
        return rows

    return into_store


@pytest.fixture
def dated(save):
    """Saves a file that was last changed so many hours from now."""

    def write(name, text, hours):
        path, when = save(name, text), time.time() + 3600 * hours
        os.utime(path, (when, when))
        return path

    return write


def assert_the_dead_one_counts(rows):
    (row,) = rows.iter_rows(named=True)
    assert (row["verdict"], row["gaag"]) == ("untrusted", 0)
    assert "the worse counts" in row["reason"] and "its site in the fleet file" in row["dispute"]
    assert all(site in row["dispute"] and site not in row["reason"] for site in SITES)
    accounts = Store("store").history()
    assert accounts["counts"].to_list() == [True, False]
    assert accounts["replaced"].null_count() == 2


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("drop", "drop/2026-06-02", True),
        ("north/2026/06/30", "north/2026/07/01", True),
        ("north/year=2026/month=6/day=1", "north/year=2026/month=6/day=2", True),
        ("north_20260601T0400", "north_20260602T0400", True),
        ("2026_06_01/north", "2026_06_02/north", True),
        ("north/14.06.2026", "north/15 June 2026", True),
        ("2026-W23", "2026-W24", True),
        ("night-1/north", "night-2/north", False),
        ("drop", "drop/corrected", False),
        ("north/2026-06-01", "south/2026-06-01", False),
        ("plants/1199", "plants/1283", False),
        ("plants/2019", "plants/2020", False),
        ("V90", "V112", False),
        ("1", "2", False),
        ("plant_20135001", "plant_20136001", False),
        ("plant-2001-47", "plant-2001-48", False),
        ("süd", "北", False),
    ],
)
def test_only_a_date_makes_two_folders_one_sender(one, other, alike):
    assert (sender_of(f"/{one}/") == sender_of(f"/{other}/")) == alike


@pytest.mark.parametrize("order", [[SITES], [SITES[:1], SITES[1:]], [SITES[1:], SITES[:1]]])
@pytest.mark.parametrize("kind", ["json", "csv"])
def test_of_two_folders_both_stay_and_the_worse_counts(
    save, log, table, score, stored, order, kind
):
    for site, output in zip(SITES, (0, 950), strict=True):
        save(
            f"{site}/a.{kind}",
            log("PV-0", GAAG=output) if kind == "json" else table(1, GAAG=output),
        )
    for folders in 2 * order:
        score(*folders)
    assert_the_dead_one_counts(stored())


def test_naming_the_sites_settles_it_and_lets_any_folder_correct(save, log, score, stored, capsys):
    save("drop/north/a.json", log("INV1"))
    save("drop/south/a.json", log("INV1", GAAG=0))
    assert main(["score", "drop", "--out", "store"]) == 0
    assert "two accounts of INV1 on 2026-06-01" in capsys.readouterr().err

    fleet = save("fleet.yaml", "sites: {north: north/*, south: south/*}")
    shutil.rmtree("drop/north")
    assert main(["rescore", "store", "--from", "2026-06-01", "--fleet", str(fleet)]) == 0
    assert stored().select("der_id", "gaag", "dispute").rows() == [
        ("north/INV1", 950, None),
        ("south/INV1", 0, None),
    ]
    assert "worse counts" not in stored()["reason"][1]
    score(save("late/north/a.json", log("INV1", GAAG=9)), fleet=fleet)
    assert stored()["gaag"].to_list() == [9, 0]


def test_so_does_declaring_the_deliveries_or_correcting_the_wrong_one(
    dated, save, log, score, stored
):
    score(dated("night-7/a.json", log(GAAG=0), -3), dated("corrected/a.json", log(), -2))
    assert stored()["gaag"].to_list() == [0]
    shutil.copytree("store", "disputed")

    fleet = save("fleet.yaml", "deliveries: [night-*, corrected]")
    assert main(["rescore", "store", "--from", "2026-06-01", "--fleet", str(fleet)]) == 0
    assert main(["score", str(save("night-7/b.json", log())), "--out", "disputed"]) == 0
    for store in ("store", "disputed"):
        assert stored(store).select("verdict", "dispute").rows() == [("trusted", None)]


def test_a_replaced_account_stays_readable_with_when_and_why(dated, log, score, capsys):
    score(dated("drop/a.json", log(GAAG=0), -3))
    dated("drop/2026-06-03/b.json", log(), -2)
    for _ in range(2):
        score("drop")
    new, old = Store("store").history().iter_rows(named=True)
    assert (new["verdict"], new["counts"], new["replaced"]) == ("trusted", True, None)
    assert (old["verdict"], old["why_replaced"]) == (
        "untrusted",
        "corrected by drop/2026-06-03/b.json",
    )
    assert abs(old["replaced"].timestamp() - time.time()) < 600
    assert main(["history", "store", "PV-1"]) == 0
    assert "corrected by drop/2026-06-03/b.json" in capsys.readouterr().out
    assert main(["history", "store", "PV-2"]) == 2


def test_rows_of_one_table_and_files_of_one_moment_do_not_replace_each_other(
    save, log, table, score, stored, monkeypatch
):
    monkeypatch.setattr("dertrust.pipeline.storing.documents.ROWS_A_COMMIT", 1)
    sound = table(10_001).splitlines()[:0:-1]
    score(save("a.csv", table(1, GAAG=0) + "\n".join(sound)))
    assert "a.csv, row 2" in stored().filter(der_id="PV-0", verdict="untrusted")["dispute"].item()
    for name, output in (("a.json", 0), ("b.json", 950)):
        os.utime(save(name, log("X", GAAG=output)), (1e9, 1e9))
        score(name)
    assert stored().filter(der_id="X")["gaag"].to_list() == [0]


@pytest.mark.parametrize("outputs", [(950, 0), (0, 950)])
@pytest.mark.parametrize("hours", [(8, -1), (-1, 8), (8, 3)])
def test_beside_a_date_in_the_future_the_later_arrival_corrects(
    dated, log, score, stored, outputs, hours
):
    for name, output, when in zip("ba", outputs, hours, strict=True):
        dated(f"drop/{name}.json", log(GAAG=output), when)
        score("drop")
    score("drop")
    assert stored().select("gaag", "dispute").rows() == [(outputs[1], None)]


def test_and_if_they_come_together_the_worse_counts(dated, log, score, stored):
    score(dated("a.json", log(), 8), dated("b.json", log(GAAG=0), -1))
    assert stored()["gaag"].to_list() == [0]


def test_the_order_of_reading_never_changes_what_counts(dated, log, score, stored, rng):
    for trial in range(3):
        folders = rng.choice(["north", "north/2026-06-02", "south"], 3).tolist()
        outputs = rng.permutation([0, 800, 950]).tolist()
        files = [
            dated(f"{trial}/{folder}/{number}.json", log(GAAG=output), number - 9)
            for number, (folder, output) in enumerate(zip(folders, outputs, strict=True))
        ]
        latest = {folder[:5]: output for folder, output in zip(folders, outputs, strict=True)}
        for order in itertools.permutations(files):
            shutil.rmtree("store", ignore_errors=True)
            for file in order:
                score(file)
            assert stored()["gaag"].to_list() == [min(latest.values())]
            assert Store("store").history().height == 3


def test_a_site_column_tells_two_ders_of_one_name_apart(save, score, stored):
    for site, output in zip(SITES, (0, 95), strict=True):
        score(
            save(
                f"{site}.csv", f"site,inverter,date,eg,gaag\n{site},INV1,2026-06-01,100,{output}\n"
            )
        )
    assert stored().select("der_id", "site").rows() == [(f"{s}/INV1", s) for s in SITES]


@pytest.fixture
def exports(rng):
    """Writes a dead T1 at the first path and a sound one at the second."""
    sound = wind_readings(rng, turbines=1, days=1)

    def write(first, second, seconds_apart=0):
        write_export(sound.with_columns(power_kw=0.0), Path(first))
        later = pl.col("time") + pl.duration(seconds=seconds_apart)
        write_export(sound.with_columns(later), Path(second))
        return first, second

    return write


@pytest.mark.parametrize("together", [True, False])
def test_two_folders_of_one_source_are_two_accounts(exports, fleet, score, stored, together):
    files = exports("north/2026-06-02/wind-1.csv", "south/2026-06-02/wind-1.csv", 7)
    for each in [files] if together else zip(files):
        score(*each, fleet=fleet)
    assert_the_dead_one_counts(stored())

    site = "type: wind\n    site: {path: '(north|south)/'}"
    fleet.write_text(fleet.read_text().replace("type: wind", site))
    assert main(["rescore", "store", "--from", "2026-06-01", "--fleet", str(fleet)]) == 0
    assert stored()["der_id"].to_list() == ["north/T1", "south/T1"]


@pytest.mark.parametrize("hours", [-3, 8])
def test_the_next_delivery_corrects_telemetry(exports, fleet, score, stored, hours):
    files = exports("north/2026-06-02/wind-1.csv", "north/2026-06-03/wind-1.csv")
    for file, when in zip(files, (hours, -1), strict=True):
        os.utime(file, (time.time() + 3600 * when,) * 2)
        score(file, fleet=fleet)
    assert Store("store").history()["verdict"].to_list() == ["trusted", "untrusted"]
    assert stored()["dispute"].to_list() == [None]


@pytest.mark.parametrize("together", [True, False])
def test_a_second_source_does_not_overwrite_the_first(exports, fleet, score, stored, together):
    entry = fleet.read_text().removeprefix("sources:\n").partition('  - files: "solar')[0]
    fleet.write_text("sources:\n" + "".join(entry.replace("wind-", f"{s}-") for s in SITES))
    files = exports("north-1.csv", "south-1.csv")
    for each in [files] if together else zip(files):
        score(*each, fleet=fleet)
    assert_the_dead_one_counts(stored())


def test_a_source_whose_pattern_was_edited_is_still_one_source(exports, fleet, score, stored):
    dead, sound = exports("wind-1.csv", "wind-2.csv")
    score(dead, fleet=fleet)
    fleet.write_text(fleet.read_text().replace("wind-*", "wind*"))
    score(sound, fleet=fleet)
    assert stored().select("gaag", "dispute").rows() == [
        (score(sound, fleet=fleet)["gaag"][0], None)
    ]
    assert stored()["gaag"][0] > 0


@pytest.mark.parametrize(("folder", "output"), [("south", 0), ("north/2026-06-03", 950)])
def test_the_folders_in_archives_tell_senders_apart(log, score, stored, folder, output):
    for name, member, figure in (("a.zip", "north", 0), ("b.zip", folder, 950)):
        with zipfile.ZipFile(name, "w") as archive:
            archive.writestr(f"{member}/day.json", log(GAAG=figure))
        score(name)
    assert stored()["gaag"].to_list() == [output]
