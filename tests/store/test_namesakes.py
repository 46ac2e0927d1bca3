"""Two sites' DERs of one name, with no sites in the fleet file."""

import shutil
from pathlib import Path

import polars as pl
import pytest

from dertrust.bundle import open_bundle
from dertrust.cli.main import main
from dertrust.files.folders import place_of
from dertrust.pipeline.score import score_inputs
from dertrust.pipeline.scorer import all_rows, open_scorer
from dertrust.store import Store
from dertrust.synthetic.telemetry import wind_readings, write_export

SITES = ("north", "south")


def score(*paths, fleet=None, out="store"):
    rows, refusals = all_rows(score_inputs(paths, open_scorer(open_bundle(), fleet), out))
    return rows, "\n".join(map(str, refusals))


def assert_names_both(refused, remedy):
    assert all(f"{site}/" in refused or f"{site}-" in refused for site in SITES)
    assert remedy in refused


@pytest.mark.parametrize(
    ("one", "other", "alike"),
    [
        ("drop", "drop/2026-06-02", True),
        ("north/2026/06/01", "north/2026/06/02", True),
        ("north_20260601T0400", "north_20260602T0400", True),
        ("night-1/north", "night-2/north", True),
        ("drop/7", "drop/corrected", True),
        ("north/2026-06-01", "south/2026-06-01", False),
        ("site1", "site2", False),
        ("plant_20135001", "plant_20136001", False),
        ("4135001", "4136001", False),
        ("sites/1", "sites/2", False),
        ("süd", "北", False),
    ],
)
def test_deliveries_share_a_place_and_sites_do_not(one, other, alike):
    assert (place_of(f"{one}/a.csv") == place_of(f"{other}/b.csv")) == alike


@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize("kind", ["json", "csv"])
def test_a_dead_units_record_is_not_overwritten(save, log, table, stored, together, kind):
    for site, output in zip(SITES, (0, 950), strict=True):
        text = log("PV-0", GAAG=output) if kind == "json" else table(1, GAAG=output)
        save(f"drop/{site}/a.{kind}", text)
    if not together:
        score("drop/north")
    assert_names_both(score("drop" if together else "drop/south")[1], "`sites`")
    assert stored()["verdict"].to_list() == ["untrusted"]
    assert Store("store").refused().height == 1


def test_with_no_store_both_are_shown_and_sites_make_two_ders(save, log, stored):
    save("drop/north/a.json", log("INV1"))
    save("drop/south/a.json", log("INV1", GAAG=0))
    assert score("drop", out=None)[0]["gaag"].to_list() == [950, 0]
    assert main(["score", "drop", "--out", "store"]) == 1
    assert stored()["gaag"].to_list() == [0]
    fleet = save("fleet.yaml", "sites: {north: north/*, south: south/*}")
    assert not score("drop", fleet=fleet)[1]
    assert stored()["der_id"].to_list() == ["north/INV1", "south/INV1"]
    assert Store("store").refused().is_empty()
    assert not score(save("late/north/a.json", log("INV1", GAAG=9)), fleet=fleet)[1]
    assert stored()["gaag"].to_list() == [9, 0]


def test_corrections_replace_and_a_copy_neither_doubles_nor_takes_over(save, log, stored):
    score(save("north/1/a.json", log()))
    assert not score(shutil.copytree("north", "backup"))[1]
    for output, path in enumerate(["1/a.json", "1/b.json", "2/a.json", "2026-06-03/a.json"]):
        assert not score(save(f"north/{path}", log(GAAG=output)))[1]
        assert stored()["gaag"].to_list() == [output]


def test_nor_is_it_overwritten_by_a_later_row_of_its_table(save, table, stored):
    rows = [table(1, GAAG=output).splitlines()[1] for output in (950, 0)]
    refused = score(save("a.csv", table(1, GAAG=0) + "\n".join(rows)))[1]
    assert refused.startswith(f"{Path('a.csv').absolute()}, row 3:") and "row 4" not in refused
    assert stored()["gaag"].to_list() == [0]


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


@pytest.mark.parametrize(("out", "seconds_apart"), [(None, 0), ("store", 7)])
def test_one_source_does_not_merge_two_folders(exports, fleet, out, seconds_apart):
    files = exports("north/wind-1.csv", "south/wind-1.csv", seconds_apart)
    rows, refused = score(*files, fleet=fleet, out=out)
    assert rows.is_empty()
    assert_names_both(refused, "site: {path: '([^/]+)/[^/]+$'}")
    site = "type: wind\n    site: {path: '([^/]+)/[^/]+$'}"
    fleet.write_text(fleet.read_text().replace("type: wind", site))
    rows = score(*files, fleet=fleet, out=out)[0].select("der_id", "verdict").rows()
    assert rows == [("north/T1", "untrusted"), ("south/T1", "trusted")]


def test_nor_on_different_nights_though_a_copy_or_a_correction_is_taken(exports, fleet, stored):
    dead, sound = exports("north/2026-06-02/wind-1.csv", "south/2026-06-02/wind-1.csv")
    score(dead, fleet=fleet)
    assert_names_both(score(sound, fleet=fleet)[1], "`site`")
    assert stored()["verdict"].to_list() == ["untrusted"]
    assert not score(
        shutil.copytree("south/2026-06-02", "north/2026-06-03", copy_function=shutil.copy),
        fleet=fleet,
    )[1]
    assert stored()["verdict"].to_list() == ["trusted"]
    assert not score(sound, fleet=fleet)[1]
    assert stored().height == 1


@pytest.mark.parametrize("together", [True, False])
def test_a_second_source_does_not_overwrite_the_first(exports, fleet, stored, together):
    entry = fleet.read_text().removeprefix("sources:\n").partition('  - files: "solar')[0]
    fleet.write_text("sources:\n" + "".join(entry.replace("wind-", f"{s}-") for s in SITES))
    files = exports("north-1.csv", "south-1.csv")
    if not together:
        score(files[0], fleet=fleet)
    assert_names_both(score(*files[not together :], fleet=fleet)[1], "`site`")
    assert stored()["verdict"].to_list() == ["untrusted"]
    assert score(*files, fleet=fleet, out=None)[0]["verdict"].to_list() == ["untrusted", "trusted"]


def test_a_source_whose_pattern_was_edited_is_not_its_own_rival(exports, fleet, stored):
    dead, sound = exports("wind-1.csv", "wind-2.csv")
    score(dead, fleet=fleet)
    fleet.write_text(fleet.read_text().replace("wind-*", "wind*"))
    assert not score(sound, fleet=fleet)[1]
    assert stored()["verdict"].to_list() == ["trusted"]


@pytest.fixture
def event_log(save):
    """Scores a log of T1 with no readings. Each outage is (start, end), as `DD hh:mm` in June."""
    entry = (
        "files: events.csv, der_type: wind, der_id: T1, time: {column: start}, "
        "events: {end: end, otherwise: forced}"
    )
    fleet = save("events.yaml", f"sources: [{{{entry}}}]")

    def refusals(folder, *outages):
        rows = (f"2026-06-{start},{end and f'2026-06-{end}'}\n" for start, end in outages)
        return score(save(f"{folder}/events.csv", "start,end\n" + "".join(rows)), fleet=fleet)[1]

    return refusals


NORTHERN_OUTAGES = [("01 08:00", "01 09:00"), ("03 08:00", "03 10:00")]


@pytest.mark.parametrize(
    "outage", [("02 08:00", "02 20:00"), ("03 08:00", "03 20:00"), ("03 15:00", "03 20:00")]
)
def test_nor_are_two_folders_of_events_merged(event_log, stored, outage):
    assert not event_log("north", *NORTHERN_OUTAGES)
    assert_names_both(event_log("south", outage), "`site`")
    assert stored()["foh"].sum() == 3


def test_events_that_are_copied_or_follow_on_are_taken(event_log, stored):
    assert not event_log("archive", NORTHERN_OUTAGES[0], ("03 08:00", ""))
    assert not event_log("current", NORTHERN_OUTAGES[1], ("03 15:00", "03 19:00"))
    assert stored()["foh"].sum() == 7
