import gzip
import os
import shutil

import pytest
from polars.testing import assert_frame_equal

from dertrust.cli.main import main
from dertrust.pipeline.storing import documents
from dertrust.store import Store


def test_a_rerun_changes_nothing_however_the_path_is_spelt(save, log, score_out, tmp_path):
    save("drop/a.json", log())
    save("drop/no-period.json", log(period=None))
    save("drop/no-der.json", log(der_id=None))
    save("drop/neither.csv", "eg,gaag\n100,90\n100,90\n")
    (tmp_path / "link").symlink_to("drop")
    first = score_out("drop")
    assert first.height == 5
    os.utime("drop/no-period.json")
    for spelling in ("./drop/", tmp_path / "drop", "link"):
        assert_frame_equal(score_out(spelling), first)


def test_a_record_sent_again_under_another_name_or_read_by_the_model_is_one(save, log, score_out):
    score_out(save("a.json", log()))
    assert score_out(save("again.json.gz", gzip.compress(log().encode()))).height == 1
    assert score_out("a.json", reader="slm").height == 1


def test_a_table_and_a_log_of_one_day_are_two_records(save, log, table, score_out):
    rows = score_out(save("a.json", log("PV-0")), save("b.csv", table(1)))
    assert sorted(rows["kind"]) == ["document", "table"]


def test_identical_files_from_two_ders_stay_two_records(save, log, score_out):
    for period in (None, "2026-06-01"):
        for unit in ("north", "south"):
            save(f"drop/{unit}/{'dated' if period else 'status'}.json", log(None, period))
    assert score_out("drop").height == 4


def test_tonights_export_does_not_erase_yesterdays(save, table, score_out):
    score_out(save("export.csv", table(2, ["2026-06-01"])))
    assert score_out(save("export.csv", table(2, ["2026-06-02"]))).height == 4


def test_nor_does_it_when_the_rows_have_no_date(save, log, score_out):
    score_out(save("export.csv", "der_id,eg,gaag\nA,100,90\n"), save("a.json", log(period=None)))
    save("export.csv", "der_id,eg,gaag\nA,120,95\n")
    save("a.json", log(period=None, GAAG=900))
    assert sorted(score_out("export.csv", "a.json")["gaag"]) == [90, 95, 900, 950]


def test_a_growing_table_with_no_dates_adds_only_its_new_rows(save, score_out):
    score_out(save("export.csv", "eg,gaag\n100,90\n"))
    rows = score_out(save("export.csv", "eg,gaag\n50,40\n100,90\n100,90\n"))
    assert rows["gaag"].to_list() == [40, 90, 90]


def test_a_log_that_was_read_half_written_is_replaced(save, score_out):
    start = "der_id: PV-1\nEG: 1000 kWh\nGAAG: 950 kWh\nFUG: 0 kWh\n"
    score_out(save("a.log", start))
    rows = score_out(save("a.log", start + "FOH: 2 h\nperiod: 2026-06-01\n"))
    assert rows.select("foh", "period_start").rows() == [(2, "2026-06-01T00:00:00")]


def test_a_correction_wins_in_whatever_order_the_files_are_read(save, log, score_out):
    original, correction = save("z.json", log()), save("a.json", log(GAAG=100))
    os.utime(original, (1e9, 1e9))
    for order in ([correction, original], [original]):
        assert score_out(*order)["gaag"].to_list() == [100]


def test_a_correction_in_place_wins_even_with_an_older_date(save, log, score_out):
    score_out(save("a.json", log()))
    os.utime(save("a.json", log(GAAG=100)), (1e9, 1e9))
    assert score_out("a.json")["gaag"].to_list() == [100]


def test_alike_rows_are_told_apart_across_batches_and_commits(save, score_out, monkeypatch):
    monkeypatch.setattr(documents, "ROWS_A_COMMIT", 1)
    save("big.csv", "eg,gaag\n" + "100,90\n" * 10_050)
    assert score_out("big.csv").height == score_out("big.csv").height == 10_050


def test_refused_files_and_rows_are_listed_until_they_are_mended(save, log, score_out):
    save("drop/empty.json", "")
    save("drop/rows.jsonl", log() + "\n{broken\n")
    with pytest.warns(match="empty.json"):
        score_out("drop")
    refused = Store("store").refused()
    assert refused["row"].to_list() == [None, 2]
    assert "empty" in refused["cause"][0]
    save("drop/empty.json", log("PV-2"))
    save("drop/rows.jsonl", log() + "\n" + log("PV-3") + "\n")
    assert score_out("drop").height == 3
    assert Store("store").refused().is_empty()


def test_odd_names_and_a_store_among_the_input(save, log, score_out):
    save(os.fsdecode(b"caf\xe9 [1]*.json"), log(period=None))
    assert score_out(".").height == score_out(".").height == 1


def test_a_moved_store_still_knows_its_records(save, log, score_out):
    score_out(save("a.json", log(None, None)))
    shutil.move("store", "backup")
    shutil.copytree("backup", "store")
    assert score_out("a.json").height == 1


@pytest.mark.parametrize("store", ["store", "workspace/store"])
@pytest.mark.parametrize("moved", ["new", "elsewhere/deeper/new"])
def test_a_moved_project_doubles_nothing_and_takes_corrections(save, log, stored, store, moved):
    save("old/drop/a.json", log(GAAG=0)), save("old/drop/b.json", log(None, None))
    outside = save("inbox/c.json", log("PV-2", None))
    save("old/drop/junk.txt", "")
    main(["score", "old/drop", str(outside), "--out", f"old/{store}"])
    os.renames("old", moved)
    save(f"{moved}/drop/2026-06-03/a.json", log())
    main(["score", f"{moved}/drop", str(outside), "--out", f"{moved}/{store}"])
    assert stored(f"{moved}/{store}")["gaag"].to_list() == [950] * 3
    assert Store(f"{moved}/{store}").refused()["source"].item().endswith("new/drop/junk.txt")


def test_so_does_a_store_that_was_moved_alone(save, log, score_out, stored):
    score_out(save("drop/a.json", log(None, None)))
    os.renames("store", "archive/store")
    assert main(["score", "drop", "--out", "archive/store"]) == 0
    assert stored("archive/store").height == 1
