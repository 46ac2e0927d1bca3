"""Judges each field that the default reader gives for labelled documents, and each verdict."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from benchmarks.markdown_table import header, row
from benchmarks.options import Options
from dertrust.bundle import open_bundle
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.errors import UsageError
from dertrust.pipeline.scorer import Scorer
from dertrust.readers.text.accuracy import judged_fields
from dertrust.synthetic.documents import varied_documents

DOCUMENTS = 1000
OUTCOMES = ("right", "wrong", "missed")

_TRUTH = pl.Struct(dict.fromkeys(QUANTITY_NAMES, pl.Float64()))
_SCHEMA = pl.Schema({"text": pl.String(), "kind": pl.String(), "truth": _TRUTH})


def measure(options: Options) -> Iterator[str]:
    if options.documents:
        documents, origin = _labelled(options.documents), options.documents.name
    else:
        documents = varied_documents(options.scaled(DOCUMENTS), options.rng(), "test")
        origin = "generated from wording kept out of training"
    scorer = Scorer(open_bundle())
    rows = scorer.score_documents(documents.select("text"))
    fields = judged_fields(rows.with_columns(document=pl.col("row").cast(pl.UInt32)), documents)
    fields = fields.with_columns(documents["kind"].gather(fields["document"]))

    yield (
        f"\n{len(documents):,} documents ({origin}), with the default reader. The targets are "
        "≥ 93% right (SCADA and structured text: ≥ 97%) and ≤ 1% wrong."
    )
    yield header("Fields", "Count", *map(str.capitalize, OUTCOMES), "Right by reading nothing")
    yield _shares("All", fields)
    yield _shares("Non-zero truths", fields.filter(pl.col("truth") != 0))
    for kind in documents["kind"].unique().sort():
        yield _shares(kind, fields.filter(kind=kind))

    untrusted = scorer.score_records(documents.select(QUANTITY_NAMES))["verdict"] == "untrusted"
    trusted = rows.filter(verdict="trusted")["row"].unique()
    yield (
        "\nDocuments that came out trusted, of those whose true figures are untrusted: "
        f"{untrusted.gather(trusted).sum():,} of {untrusted.sum():,}. The target is none."
    )


def _labelled(path: Path) -> pl.DataFrame:
    needs = f"{path}: each line needs text, kind and a truth object of numbers"
    try:
        documents = pl.read_ndjson(path, schema=_SCHEMA)
    except pl.exceptions.PolarsError as error:
        raise UsageError(f"{needs} ({error})") from error
    if documents.is_empty() or any(column.has_nulls() for column in documents):
        raise UsageError(needs)
    return documents.unnest("truth")


def _shares(what: str, fields: pl.DataFrame) -> str:
    counts = [(fields["outcome"] == outcome).sum() for outcome in OUTCOMES]
    shares = (f"{n / max(1, len(fields)):.2%}" for n in (*counts, fields["truth"].null_count()))
    return row(what, f"{len(fields):,}", *shares)
