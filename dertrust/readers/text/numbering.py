"""Gives each record in a batch of documents a number, and each mention its record."""

import polars as pl

from dertrust.readers.text.identity import TAG
from dertrust.readers.text.parts import Stated, split_document
from dertrust.readers.text.tagging import Tagged


def number_records(
    documents: pl.DataFrame, mentions: pl.DataFrame, tagged: dict[int, Tagged]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """A row a record, with the texts `who` and `when`; and the mentions with their `record`."""
    likely = mentions.filter(pl.col("logit") > 0)
    repeats = likely.group_by("document").agg(pl.len() - pl.col("quantity").n_unique())
    tags = pl.col("text").str.extract_all(rf"(?-u:\b){TAG}").list.n_unique()
    several = documents.filter(
        pl.col("document").is_in(repeats.filter(pl.col("len") > 1)["document"].implode())
        | (tags > 1)
    )
    figures = likely.join(several, on="document", how="semi").sort("document", "start")
    grouped = figures.group_by("document", maintain_order=True).agg("start", "quantity", "value")
    parts, starts = [], []
    for document, *columns in grouped.iter_rows():
        stated = [Stated(*figure) for figure in zip(*columns, strict=True)]
        names = tagged[document].names if document in tagged else []
        found = split_document(documents["text"][document], stated, names, document not in tagged)
        for number, part in enumerate(found if len(found) > 1 else ()):
            parts.append((document, number, part.name, part.who, part.when))
            starts += [(document, figure.start, number) for figure in part.figures]

    key = {"document": pl.UInt32, "part": pl.UInt32}
    texts = dict.fromkeys(("name", "who", "when"), pl.String)
    records = (
        documents.join(pl.DataFrame(parts, key | texts, orient="row"), on="document", how="left")
        .with_columns(pl.col("who", "when").fill_null(pl.col("text")), pl.col("part").fill_null(0))
        .sort("document", "part")
        .drop("text")
        .with_row_index("record")
    )
    owners = pl.DataFrame(
        starts, {"document": pl.UInt32, "start": pl.Int64, "part": pl.UInt32}, orient="row"
    )
    if owners.height:
        # Faint mentions go with their nearest likely neighbour.
        mentions = mentions.sort("start").join_asof(
            owners.sort("start"),
            on="start",
            by="document",
            strategy="nearest",
            check_sortedness=False,
        )
    part_number = pl.col("part").fill_null(0) if owners.height else pl.lit(0, pl.UInt32)
    mentions = mentions.with_columns(part=part_number).join(
        records.select("record", *key), on=list(key)
    )
    return records.drop("part"), mentions.drop("part")
