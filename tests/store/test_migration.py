"""format_1.tar.gz is a project folder as release 0.1.0 left it, made in another place.

It had one night, and then a `score --out` of a second version of drop/North/export.csv.
"""

import json
import os
import tarfile
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from dertrust.cli.main import main
from dertrust.store import Store
from dertrust.store.folder import LocalFolder

OPTIONS = ["--out", "store", "--fleet", "fleet.yaml"]


@pytest.fixture(autouse=True)
def released(outside_any_project, monkeypatch):
    """Unpacks the project, and gives its rows."""
    monkeypatch.setenv("DERTRUST_SETTLE_SECONDS", "0")
    with tarfile.open(Path(__file__).with_name("format_1.tar.gz")) as archive:
        archive.extractall(filter="data")
    return pl.read_parquet("store/scores").drop("place").sort("key")


def test_it_opens_whole(released):
    summary = json.loads(next(Path("store/summaries").iterdir()).read_text())
    store = Store("store")
    assert released.height == 9
    assert_frame_equal(store.rows().select(released.columns).sort("key"), released)
    assert len(pd.read_parquet("store/scores")) == 9
    assert store.summary() == summary
    assert store.refused()["source"].to_list() == [str(Path("drop/note.txt").absolute())]
    assert store.unsure()["text"].to_list() == ["Dear all, the canteen is closed."]
    assert store.damage(thorough=True) == {}
    assert main(["report", "store", "--html", "report.html"]) == 0


def test_the_same_drop_again_doubles_nothing_and_neither_does_a_rescore(released, stored):
    main(["score", "drop", *OPTIONS])
    Path("drop/wind-1.csv").unlink()
    assert main(["rescore", "store", "--from", "2026-01-01", "--fleet", "fleet.yaml"]) == 0
    figures = ["key", "gaag", "verdict"]
    assert_frame_equal(stored().select(figures).sort("key"), released.select(figures))
    assert Store("store").history().height == 9


def test_the_next_night_reads_nothing_again_and_tells_the_untold_news(capsys):
    assert main(["nightly", "drop", *OPTIONS, "--night", "2026-06-03"]) == 0
    summary = Store("store").summary()
    assert [turn["der_id"] for turn in summary["newly_untrusted"]] == ["PV-1", "PV-2"]
    assert (summary["files"], summary["records"]) == (1, 2)


def test_a_row_from_an_overwritten_file_is_corrected_from_its_folder(save, table, stored):
    save("drop/North/late.csv", table(1, first=1, GAAG=990))
    assert main(["score", "drop/North/late.csv", *OPTIONS]) == 0
    assert stored().filter(der_id="PV-1").select("gaag", "dispute").row(0) == (990, None)


def test_a_file_that_was_dated_in_the_future_can_be_corrected(save, table, stored):
    name = "store/ledger/documents_00000.parquet"
    pl.read_parquet(name).with_columns(pl.col("modified") + 8 * 3600).write_parquet(name)
    os.utime(save("drop/North/late.csv", table(1, ["2026-06-02"], first=2, GAAG=990)), (1e9, 1e9))
    assert main(["score", "drop/North/late.csv", *OPTIONS]) == 0
    assert stored().filter(der_id="PV-2").select("gaag", "dispute").row(1) == (990, None)


def test_a_row_that_now_has_a_site_takes_the_place_of_the_one_without(save, stored):
    save("drop/North/export.csv", "site,der_id,date,eg,gaag\nN,PV-2,2026-06-01,1000,0\n")
    assert main(["score", "drop/North/export.csv", *OPTIONS]) == 0
    rows = stored().filter(pl.col("der_id").str.ends_with("PV-2"))
    assert rows.select("der_id", pl.col("day").dt.day()).rows() == [("N/PV-2", 1), ("PV-2", 2)]


@pytest.mark.parametrize("left", ["none", "2026-06_00001.parquet"])
def test_a_file_that_was_lost_before_the_migration_is_named(capsys, left):
    lost = Path("store/scores/2026-06_00000.parquet")
    lost.unlink() if left == "none" else lost.rename(lost.with_name(left))
    assert main(["verify", "store"]) == 1
    assert f"{lost} is missing" in capsys.readouterr().err
    assert main(["verify", "store", "--forget"]) == 0


@pytest.mark.parametrize("moves", [0, 1, 3])
def test_a_migration_that_is_cut_off_is_finished_by_the_next_opening(released, monkeypatch, moves):
    left, move = [True] * moves, LocalFolder.move
    with monkeypatch.context() as patch, pytest.raises(IndexError):
        patch.setattr(LocalFolder, "move", lambda *given: left.pop() and move(*given))
        Store("store")
    store = Store("store")
    assert_frame_equal(store.rows().select(released.columns).sort("key"), released)
    assert store.damage(thorough=True) == {}
