import polars as pl
import pytest

from dertrust.bundle import open_bundle
from dertrust.readers.text.reading import Reader


@pytest.fixture(scope="session")
def reader():
    return Reader(open_bundle().reader_folder)


@pytest.fixture
def read(reader):
    """The records of one text."""

    def records(text, mode="auto", source="log.txt"):
        return reader.read(pl.DataFrame({"text": [text], "source": source}), mode).to_dicts()

    return records
