"""A bounded sample of the documents that the reader was unsure of, kept for review."""

import polars as pl

from dertrust.store.journal import Journal

MOST_A_LAYOUT = 20
MOST_DOCUMENTS = 2_000
# A longer document is left out, since a cut one would teach the reader something false.
MOST_CHARACTERS = 20_000

_FILE = "review/unsure.parquet"
_SCHEMA = pl.Schema(
    {
        "source": pl.String(),
        "part": pl.String(),
        "row": pl.Int64(),
        "layout": pl.String(),
        "abstained": pl.String(),
        "text": pl.String(),
    }
)


def read_unsure(journal: Journal) -> pl.DataFrame:
    kept = [journal.read_table(_FILE)] if _FILE in journal.manifest.files else []
    return pl.concat([_SCHEMA.to_frame(), *kept], how="diagonal")


def sample(*documents: pl.DataFrame) -> pl.DataFrame:
    """The last few documents of each layout. If they are too many, the layouts that have most
    lose their oldest."""
    place = pl.int_range(pl.len())
    return (
        pl.concat([_SCHEMA.to_frame(), *documents], how="diagonal_relaxed")
        .filter(pl.col("text").str.len_chars().is_between(1, MOST_CHARACTERS))
        .unique("text", keep="last", maintain_order=True)
        .with_columns(place=place, age=place.reverse().over("layout"))
        .filter(pl.col("age") < MOST_A_LAYOUT)
        .top_k(MOST_DOCUMENTS, by=["age", "place"], reverse=[True, False])
        .sort("place")
        .select(*_SCHEMA)
    )


def keep_unsure(journal: Journal, documents: pl.DataFrame, read_again: list[str]) -> None:
    """Adds `documents`, in place of those kept from the files that have been `read_again`."""
    if documents.height or read_again:
        with journal.transaction():
            kept = read_unsure(journal).filter(~pl.col("source").is_in(read_again))
            journal.write_table(_FILE, sample(kept, documents))
