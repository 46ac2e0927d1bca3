"""Show a document with its figures marked, the formulas filled in, and what drove the verdict.

examples:
  dertrust explain report.eml
  dertrust explain logs.jsonl --row 17
  dertrust explain june.zip --part north/PV-7.log
  dertrust explain scada.csv --fleet fleet.yaml --der R80790 --day 2014-06-07
"""

import argparse

from dertrust.cli.messages import tell
from dertrust.cli.score import add_model_arguments, scorer_of
from dertrust.core.escaping import printable
from dertrust.errors import RefusedError

HELP = "show how one file's verdicts came about"

_MOST_RECORDS = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE")
    parser.add_argument("--part", help="only this sheet, attachment, member or array")
    parser.add_argument("--row", type=int, help="only this row of a table")
    parser.add_argument("--der", metavar="ID", help="only this DER")
    parser.add_argument("--day", metavar="YYYY-MM-DD", help="only periods that start on this day")
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> int:
    import polars as pl

    from dertrust.files.finding import named_file
    from dertrust.pipeline.scorer import all_rows
    from dertrust.readers.routing import document_texts
    from dertrust.report.explanation import explanation

    file, scorer = named_file(args.file), scorer_of(args)
    rows, refusals = all_rows(scorer.score_files([file]))
    wanted = {"part": args.part, "row": args.row, "der_id": args.der, "day": args.day}
    rows = rows.with_columns(day=pl.col("period_start").str.head(10)).filter(
        True, **{column: value for column, value in wanted.items() if value is not None}
    )
    for refusal in refusals[:_MOST_RECORDS]:
        tell(printable(f"refused {refusal}"))
    if rows.is_empty() and not refusals:
        raise RefusedError(f"{file.source} has no such record")
    is_read = rows["reader"].is_in(["lookup", "slm"]).any()
    texts = document_texts(file, scorer.labels) if is_read else {}
    network = scorer.network
    pages = (
        explanation(row, texts.get((row["part"], row["row"])), network.alpha, network.theta)
        for row in rows.head(_MOST_RECORDS).iter_rows(named=True)
    )
    print("\n\n\n".join("\n".join(map(printable, lines)) for lines in pages))
    if rows.height > _MOST_RECORDS:
        more = rows.height - _MOST_RECORDS
        tell(f"{more:,} more records: choose with --part, --row, --der or --day")
    return 1 if refusals else 0
