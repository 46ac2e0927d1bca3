import json
from datetime import date
from pathlib import Path

import polars as pl
import pyarrow.dataset
import pytest

from dertrust.core.records import ROW_SCHEMA
from dertrust.errors import UsageError
from dertrust.store import Store
from dertrust.store.folder import StoreError
from dertrust.store.unsure import MOST_A_LAYOUT, MOST_DOCUMENTS, sample


def test_every_reader_takes_the_data_set_as_it_lies(save, log, table, score_out):
    save("drop/a.json", log())
    save("drop/b.json", log(None, None))
    save("drop/c.csv", table(3, ["2025-01-05", "2026-06-02"]))
    assert score_out("drop").height == 8
    assert pyarrow.dataset.dataset("store/scores").count_rows() == 8
    assert pl.read_parquet("store/scores").columns[: len(ROW_SCHEMA)] == list(ROW_SCHEMA)


def test_an_empty_store_is_a_data_set_too(stored):
    store = Store("store", create=True)
    assert stored().height == pl.read_parquet("store/scores").height == store.rows().height == 0
    assert (store.last_day(), store.summary()) == (None, None)
    assert store.refused().is_empty() and store.unsure().is_empty()


def test_a_range_opens_only_its_months_and_a_damaged_file_is_named(save, table, score_out):
    score_out(save("a.csv", table(2, ["2025-01-05", "2026-06-02", "2026-06-03", "2099-01-01"])))
    next(Path("store/scores").glob("2025-01_*")).write_bytes(b"PAR1")
    store = Store("store")
    assert store.rows(date(2026, 6, 3), date(2026, 6, 30)).height == 2
    assert store.last_day() == date(2026, 6, 3)
    with pytest.raises(StoreError, match=r"2025-01_.*\.parquet is damaged"):
        store.rows()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("store/store.json", json.dumps({"format": 3}), "store format 3"),
        ("store/store.json", "{", "damaged"),
        ("store/scores/theirs.parquet", "", "no store.json"),
        ("store", "a file", "is a file"),
    ],
)
def test_what_is_not_this_kind_of_store_is_left_alone(save, name, content, message):
    path = save(name, content)
    with pytest.raises(UsageError, match=message):
        Store("store", create=True)
    assert path.read_text() == content


def test_reading_makes_no_store():
    with pytest.raises(UsageError, match="is no store"):
        Store("mistyped")
    assert not Path("mistyped").exists()


def test_the_text_of_an_unread_document_is_kept_for_review(save, log, score_out):
    save("drop/good.json", log())
    save("drop/note.txt", "Dear all, the canteen is closed.")
    with pytest.warns(match="note.txt"):
        score_out("drop")
    assert Store("store").unsure()["text"].to_list() == ["Dear all, the canteen is closed."]


def test_the_review_sample_is_bounded_and_a_flood_hides_no_rare_layout():
    layouts = ["rare", *(f"common {number % 150}" for number in range(6000))]
    documents = pl.DataFrame({"layout": layouts}).with_columns(
        source=pl.lit("a"), row=None, abstained=None, text=pl.int_range(pl.len()).cast(pl.String)
    )
    kept = sample(documents)
    assert kept.height == MOST_DOCUMENTS
    assert kept["layout"].value_counts()["count"].max() <= MOST_A_LAYOUT
    assert {"0", "6000"} <= set(kept["text"])
