import polars as pl
import pytest

from dertrust.store import table as tables
from dertrust.store.folder import LocalFolder
from dertrust.store.table import KeyedTable, Sweep

SCHEMA = pl.Schema({"key": pl.String, "rank": pl.Int64, "value": pl.Int64})


class Watched(LocalFolder):
    """Checks after every single write that no key stands twice."""

    def __init__(self, url):
        super().__init__(url)
        self.written = []

    def write(self, name, data):
        super().write(name, data)
        self.written.append(name)
        assert pl.read_parquet(self.url_of("rows"))["key"].is_unique().all()


@pytest.fixture
def keyed(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_MOST_ROWS_A_FILE", 8)
    first_digit = pl.col("key").str.head(1)
    return KeyedTable(
        Watched(str(tmp_path)), "rows", SCHEMA, first_digit, [pl.col("rank")], top_up_rows=4
    )


def frame(rows):
    return pl.DataFrame(rows, SCHEMA, orient="row")


def test_it_behaves_like_a_dictionary_and_is_sound_after_every_write(keyed, rng):
    model = {}
    for step in range(10):
        keys = rng.integers(100, 300, 25).astype(str).tolist()
        rows = [(key, int(rng.integers(3)), 100 * step + place) for place, key in enumerate(keys)]
        sweeps = step % 5 == 4
        if sweeps:
            model = {key: row for key, row in model.items() if row[2] % 3 or key[0] != "1"}
        for row in rows:
            if row[0] not in model or row[1] >= model[row[0]][1]:
                model[row[0]] = row
        sweep = Sweep(frozenset("1"), pl.col("value") % 3 == 0)
        keyed.upsert(frame(rows), sweep if sweeps else None)
        assert sorted(keyed.read().rows()) == sorted(model.values())


def test_new_keys_and_equal_rows_leave_full_files_alone(keyed):
    old = [(f"1{number:02d}", 0, 0) for number in range(24)]
    keyed.upsert(frame(old))
    keyed.folder.written.clear()
    keyed.upsert(frame([*old, ("199", 0, 0)]))
    assert keyed.folder.written == ["rows/1_00003.parquet"]


def test_a_swept_row_and_its_successor_change_places_in_one_write(keyed):
    keyed.upsert(frame([(f"1{number:02d}", 0, number) for number in range(24)]))
    keyed.folder.written.clear()
    keyed.upsert(frame([("1new", 0, 99)]), Sweep(frozenset("1"), pl.col("value") == 9))
    assert keyed.folder.written == ["rows/1_00001.parquet"]
