"""Documents in, records out: by lookup where every label is known, else by the model."""

from collections import Counter
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal

import polars as pl

from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import as_records
from dertrust.parsing.periods import PERIOD_SCHEMA
from dertrust.readers.text.choosing import MENTION_SCHEMA, Calibration, candidates, decide
from dertrust.readers.text.identity import INVERTER, with_identity
from dertrust.readers.text.lexer import Lexer
from dertrust.readers.text.lookup import Lookup, without_units
from dertrust.readers.text.model import ReaderModel
from dertrust.readers.text.splitting import Anchor, number_records
from dertrust.readers.text.statements import with_statements
from dertrust.readers.text.tagging import Tagged, tag_document

Mode = Literal["auto", "slm"]
_DOCUMENTS_A_PASS = 128
_GIVEN_COLUMNS = ("source", "der_id", "der_type", "notes", *PERIOD_SCHEMA)
_WORKING_COLUMNS = ("record", "name", "who", "when", "text_type", "abstentions", "unusable", "note")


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
        given = as_records(documents).select(
            pl.selectors.by_name(_GIVEN_COLUMNS, require_all=False)
        )
        records, mentions = self.mentions(documents["text"].cast(pl.String).fill_null(""), mode)
        decided = decide(candidates(mentions), Calibration.load(self._folder))
        records = records.join(decided, on="record", how="left", maintain_order="left")
        records = with_identity(records.hstack(given[records["document"]]))
        records = _only_real(with_statements(records, mentions))
        notes = pl.concat_str("notes", "note", separator=" ", ignore_nulls=True).replace("", None)
        return as_records(records.with_columns(notes=notes).drop(_WORKING_COLUMNS))

    def mentions(self, texts: pl.Series, mode: Mode) -> tuple[pl.DataFrame, pl.DataFrame]:
        """Each possible record, and the places that may state something of it."""
        documents = texts.to_frame("text").with_row_index("document")
        known = self._lookup.read(documents if mode == "auto" else documents.clear())
        unknown = documents.join(known.select("document").unique(), on="document", how="anti")
        tagged = self._tagged(unknown, mode)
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
        marked = {document: found.names for document, found in tagged.items()}
        return number_records(documents, mentions, marked)

    def _tagged(self, documents: pl.DataFrame, mode: Mode) -> dict[int, Tagged]:
        if documents.is_empty():
            return {}
        model, lexer = self._model, Lexer(without_units(self._labels) if mode == "auto" else None)

        def tag(texts: list[str]) -> list[Tagged]:
            lexed = [lexer.lex(text) for text in texts]
            logits = model.logits(lexed, remember=mode == "auto")
            return [tag_document(*reading) for reading in zip(texts, lexed, logits, strict=True)]

        # The network runs outside the interpreter's lock, so lexing overlaps with it.
        with ThreadPoolExecutor(pl.thread_pool_size() + 1) as pool:
            batches = (
                batch["text"].to_list() for batch in documents.iter_slices(_DOCUMENTS_A_PASS)
            )
            tagged = chain.from_iterable(pool.map(tag, batches))
            return dict(zip(documents["document"], tagged, strict=True))


def _commonest(names: list[Anchor]) -> str | None:
    return Counter(name for _, name in names).most_common(1)[0][0] if names else None


def _only_real(records: pl.DataFrame) -> pl.DataFrame:
    """A record needs one of three things.

    - A clear figure of generation, or three figures of any kind.
    - Any clear figure or statement, in a text that names a DER, its type or an inverter. A
      server, too, has an availability and hours of downtime.
    - A `der_id`, or standard labels, so that a unit whose log has no figures does not vanish.
    """
    q = pl.col
    given = pl.sum_horizontal(q(QUANTITY_NAMES).is_not_null())
    generation = pl.coalesce("gaag", "eg", "bare_figure").is_not_null()
    says = (given + q("unusable").fill_null(0) > 0) | pl.any_horizontal(
        q("^stated_.*$").is_not_null()
    )
    is_plain = generation | (given + q("abstentions").fill_null(0) >= 3) & says
    return records.filter(
        is_plain
        | (says & pl.coalesce("der_id", "text_type").is_not_null())
        | (says & pl.when(~is_plain).then("who").str.contains(f"(?i){INVERTER}"))
        | (q("reader") == "lookup")
        | pl.when(~is_plain).then("who").str.contains(r"(?i)\bder_id[\"']? *[:=]")
    )
