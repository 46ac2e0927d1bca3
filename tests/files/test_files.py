import gzip
import os
import pickle

import fsspec
import pytest

from dertrust.errors import RefusedError
from dertrust.files import limits, text
from dertrust.files.finding import InputFile, find_files, input_file
from dertrust.files.tables import read_table


def test_folders_are_searched_in_order_without_clutter(save, tmp_path):
    for name in ("b.log", "a/c.log", ".hidden", ".git/x", "~$book.xlsx", "b.log~", "Thumbs.db"):
        save(name, "x")
    files, refusals = find_files([tmp_path, tmp_path / "b.log"])
    assert [file.name for file in files] == ["c.log", "b.log"]
    assert not refusals
    assert input_file(tmp_path / ".hidden").size == 1


def test_loops_dead_links_and_pipes_do_not_stop_the_search(save, tmp_path):
    save("a.log", "x")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "dead").symlink_to(tmp_path / "gone")
    os.mkfifo(tmp_path / "pipe")
    files, refusals = find_files([tmp_path])
    assert [file.name for file in files] == ["a.log"]
    assert [refusal.cause[:7] for refusal in refusals] == ["no such", "a pipe,"]


def test_gzip_is_known_by_its_content(save):
    file = input_file(save("day.LOG.gz", gzip.compress(b"EG 5")))
    assert (file.name, file.suffix, file.read()) == ("day.LOG", ".log", b"EG 5")
    assert input_file(save("unpacked.gz", "EG 5")).read() == b"EG 5"


def test_urls_are_listed_and_read(tmp_path):
    root = f"memory://{tmp_path.name}"
    memory = fsspec.filesystem("memory")
    memory.pipe({f"{root}/in/a.gz": gzip.compress(b"EG 5"), f"{root}/.part/b": b"x"})
    (file,), (refusal,) = find_files([root, f"{root}/absent"])
    assert pickle.loads(pickle.dumps(file)).read() == b"EG 5"
    assert file.modified > 0
    assert input_file(file.source) == file
    assert "no such file" in refusal.cause


def test_oversized_input_is_refused(save, monkeypatch):
    with pytest.raises(RefusedError, match="size is over the limit of 4,096 MB"):
        InputFile("huge.log", limits.MAX_FILE_BYTES + 1, 0).read()
    monkeypatch.setattr(limits, "UNPACKED_ALLOWANCE_BYTES", limits.MEGABYTE)
    with pytest.raises(RefusedError, match="unpacked size"):
        input_file(save("bomb.gz", gzip.compress(b"0" * 3 * limits.MEGABYTE))).read()
    monkeypatch.setattr(text, "BLOCK_BYTES", 100)
    monkeypatch.setattr(limits, "MAX_LINE_BYTES", 100)
    with pytest.raises(RefusedError, match="length of a line"):
        read_table(input_file(save("long.csv", "a,b\n" + "1" * 500)))
