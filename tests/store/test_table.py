import polars as pl
import pytest

from dertrust.store import table as tables
from dertrust.store.folder import LocalFolder
from dertrust.store.journal import MANIFEST, Journal
from dertrust.store.table import KeyedTable

SCHEMA = pl.Schema({"key": pl.String, "value": pl.Int64})


class Watched(LocalFolder):
    """Checks after every single move that an outside reader sees no key in two files."""

    def __init__(self, url):
        super().__init__(url)
        self.written = []

    def move(self, draft, name, version):
        super().move(draft, name, version)
        if name != MANIFEST:
            self.written.append(name)
            rows = pl.read_parquet(self.url_of("rows"), include_file_paths="file")
            assert rows.unique(["key", "file"])["key"].is_unique().all()
        return True


@pytest.fixture
def keyed(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MOST_ROWS_A_FILE", 8)
    first_digit = pl.col("key").str.head(1)
    return KeyedTable(Journal(Watched(str(tmp_path))), "rows", SCHEMA, first_digit, top_up_rows=4)


def frame(rows):
    return pl.DataFrame(rows, SCHEMA, orient="row")


def test_it_behaves_like_a_dictionary_of_lists_and_is_sound_after_every_write(keyed, rng):
    model = []
    for step in range(10):
        keys, gone = (rng.integers(180, 220, count).astype(str).tolist() for count in (25, 5))
        rows = [(key, 100 * step + place) for place, key in enumerate(keys)]
        model = [row for row in model if row[0] not in keys + gone] + rows
        keyed.replace(frame(rows), keyed.keys_of(frame([(key, 0) for key in keys + gone])))
        assert sorted(keyed.read().rows()) == sorted(model)
        assert sorted(keyed.find(keyed.keys_of(frame(rows))).rows()) == sorted(rows)


def test_new_keys_and_equal_rows_leave_full_files_alone(keyed):
    old = [(f"1{number:02d}", 0) for number in range(24)]
    keyed.replace(frame(old))
    keyed.journal.folder.written.clear()
    keyed.replace(frame([*old, ("199", 0)]))
    assert keyed.journal.folder.written == ["rows/1_00003-2.parquet"]
