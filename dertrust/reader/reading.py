"""Documents in, records out: by lookup where every label is known, else by the model."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Literal

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import as_records
from dertrust.reader import identity
from dertrust.reader.choosing import Calibration, candidates, decide
from dertrust.reader.lexer import Lexer
from dertrust.reader.lookup import Lookup, standard_labels_in, without_units
from dertrust.reader.mentions import MENTION_SCHEMA
from dertrust.reader.model import ReaderModel
from dertrust.reader.parts import Anchor, Stated, split_document
from dertrust.reader.periods import PERIOD_COLUMNS, period_in_file_name, periods
from dertrust.reader.tagging import Tagged, Tagger

Mode = Literal["auto", "slm"]
_DOCUMENTS_A_PASS = 512
_GIVEN_COLUMNS = ("der_id", "der_type", *PERIOD_COLUMNS)


class Reader:
    def __init__(self, folder: Path, labels: Mapping[str, str] | None = None) -> None:
        """`labels` maps a fleet's own labels to quantities."""
        self._folder, self._labels = folder, dict(labels or {})
        self._lookup = Lookup(self._labels)

    @cached_property
    def _model(self) -> ReaderModel:
        return ReaderModel(self._folder)

    def read(self, documents: pl.DataFrame, mode: Mode = "auto") -> pl.DataFrame:
        """None, one or several records a document, each with its row number as `document`.

        `documents` has `text` and `source`. Its `der_id`, `der_type` and period, if it has them,
        win over the text's.
        """
        given = as_records(
            documents.select(pl.col(c) for c in documents.columns if c != "document")
        )
        given = given.select(
            "source", *_GIVEN_COLUMNS, pl.col("text").cast(pl.String).fill_null("")
        )
        parts, found = self.candidates(given["text"], mode)
        records = parts.join(
            decide(found, Calibration.load(self._folder)),
            on="record",
            how="left",
            maintain_order="left",
        )
        records = with_identity(records.hstack(given.drop("text")[records["document"]]))
        return as_records(_only_real(records).drop("record", "name", "who", "when", "text_type"))

    def candidates(self, texts: pl.Series, mode: Mode) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Each possible record, and its likeliest figures before any abstention."""
        documents = texts.to_frame("text").with_row_index("document")
        known = self._lookup.read(documents if mode == "auto" else documents.clear())
        unknown = documents.join(known.select("document").unique(), on="document", how="anti")
        tagged = dict(self._tagged(unknown, mode))
        rows = [(document, *row) for document, found in tagged.items() for row in found.mentions]
        mentions = pl.concat([known, pl.DataFrame(rows, schema=MENTION_SCHEMA, orient="row")])
        notes = pl.DataFrame(
            [
                (document, _commonest(found.names), found.layout)
                for document, found in tagged.items()
            ],
            schema={"document": pl.UInt32, "marked": pl.String, "layout": pl.String},
            orient="row",
        )
        documents = documents.join(
            notes, on="document", how="left", maintain_order="left"
        ).with_columns(
            reader=pl.when(pl.col("layout").is_null())
            .then(pl.lit("lookup"))
            .otherwise(pl.lit("slm")),
            layout=pl.col("layout").fill_null("standard"),
        )
        parts, mentions = _split(documents, mentions, tagged)
        return parts, candidates(mentions)

    def _tagged(self, documents: pl.DataFrame, mode: Mode) -> Iterator[tuple[int, Tagged]]:
        for batch in documents.iter_slices(_DOCUMENTS_A_PASS):
            lexer = Lexer(without_units(self._labels) if mode == "auto" else None)
            texts = batch["text"].to_list()
            lexed = [lexer.lex(text) for text in texts]
            logits = self._model.logits(lexed, remember=mode == "auto")
            for document, *reading in zip(batch["document"], texts, lexed, logits, strict=True):
                yield document, Tagger(*reading).tagged()


def _commonest(names: list[Anchor]) -> str | None:
    return Counter(name for _, name in names).most_common(1)[0][0] if names else None


def _split(
    documents: pl.DataFrame, mentions: pl.DataFrame, tagged: dict[int, Tagged]
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Number the records, and give each mention its `record`."""
    likely = mentions.filter(pl.col("logit") > 0)
    repeats = likely.group_by("document").agg(pl.len() - pl.col("quantity").n_unique())
    tags = pl.col("text").str.extract_all(rf"(?-u:\b){identity.TAG}").list.n_unique()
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
            starts += [(document, stated[member].start, number) for member in part.members]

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
    part = pl.col("part").fill_null(0) if owners.height else pl.lit(0, pl.UInt32)
    mentions = mentions.with_columns(part=part).join(records.select("record", *key), on=list(key))
    return records.drop("part"), mentions.drop("part")


def with_identity(records: pl.DataFrame) -> pl.DataFrame:
    """Fill what was not given from the text, and then from the file's name."""
    who = pl.col("who")
    named = identity.der_id(who, pl.col("marked"), pl.col("reader") == "lookup")
    records = records.with_columns(der_id=pl.coalesce("der_id", "name", named)).with_columns(
        text_type=identity.der_type(who, pl.col("der_id"))
    )
    hours = records.select(pl.sum_horizontal("sh", "foh", "ruh")).to_series()
    records = _with_period(records, periods(records["when"], hours))
    typed = records.with_columns(der_type=pl.coalesce("der_type", "text_type"))
    return with_file_identity(typed.drop("marked"))


def with_file_identity(records: pl.DataFrame) -> pl.DataFrame:
    """Take what a record lacks of its DER, type and period from the name of its `source`."""
    lacking = pl.any_horizontal(pl.col("der_id", "der_type", "period_start").is_null())
    source = pl.when(lacking).then(pl.col("source"))
    stems = records.select(identity.file_stem(source)).to_series()
    period = period_in_file_name(stems)
    hours = records.select(pl.sum_horizontal("sh", "foh", "ruh")).to_series()
    # A month's report in a file named for its day of arrival does not cover that day.
    fits = pl.lit(hours) <= pl.col("period_hours") + 1
    period = period.select(pl.when(fits).then(pl.col(PERIOD_COLUMNS[:2])), period_hours=None)
    return _with_period(records, period).with_columns(
        der_id=pl.coalesce("der_id", identity.der_id_in_file_name(source)),
        der_type=pl.coalesce("der_type", identity.der_type(pl.lit(stems), pl.col("der_id"))),
    )


def _with_period(records: pl.DataFrame, fallback: pl.DataFrame) -> pl.DataFrame:
    missing = pl.col("period_start").is_null()
    return records.with_columns(
        pl.when(missing).then(pl.lit(fallback[name])).otherwise(name).alias(name)
        for name in PERIOD_COLUMNS
    )


def _only_real(records: pl.DataFrame) -> pl.DataFrame:
    """One stray figure makes no record, unless the text is plainly about a DER."""
    given = pl.sum_horizontal(pl.col(QUANTITY_NAMES).is_not_null())
    noticed = given + pl.col("abstained").str.count_matches('":"', literal=True).fill_null(0)
    who = pl.when(given < 3).then("who")
    return records.filter(
        (given >= 3)
        | (noticed >= 5)
        | (pl.col("reader") == "lookup")
        | ((given >= 1) & pl.col("text_type").is_not_null())
        | (given + standard_labels_in(who) >= 2)
        | who.str.contains(r"(?i)\bder_id[\"']? *[:=]")
    )
