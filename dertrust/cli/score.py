"""Give each record in logs, emails, tables and telemetry its trust metrics and a verdict.

examples:
  dertrust score drop/                                  every file in a folder, worst first
  dertrust score june.xlsx --format csv > verdicts.csv
  dertrust score scada.csv --fleet fleet.yaml           interval readings, a row per DER and day
  dertrust score s3://logs/june/ --out store            also keep the rows, for dertrust report

Rows go to standard output and all else to standard error. The exit status is 0 if every input
was read, whatever the verdicts, 1 if some was refused (the rest is scored), 2 for a wrong call.
"""

import argparse
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from dertrust.cli.messages import show_progress, tell
from dertrust.core.escaping import printable

if TYPE_CHECKING:
    import polars as pl

    from dertrust.pipeline.scorer import Batch, Scorer

HELP = "score logs, emails, tables and telemetry"

_ROW_REFUSALS_SHOWN = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "paths", nargs="+", metavar="PATH", help="files, folders or URLs; zip and gzip are unpacked"
    )
    add_model_arguments(parser)
    add(
        "--format",
        choices=("table", "jsonl", "csv"),
        default="table",
        help="jsonl and csv hold every column, in input order (default: table)",
    )
    add("--out", metavar="STORE", help="also add the rows to this store, each only once")


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--fleet", metavar="FILE", help="how to read telemetry, and the fleet's names and labels")
    add(
        "--model",
        metavar="REF",
        help="a bundle's folder or an MLflow URI (default: the project's champion, else the "
        "shipped model)",
    )
    add(
        "--reader",
        choices=("auto", "slm"),
        default="auto",
        help="slm runs the model on every document, with no lookup and no cache (default: auto)",
    )


def scorer_of(args: argparse.Namespace) -> Scorer:
    """From the options `--model`, `--fleet` and, if the command has it, `--reader`."""
    from dertrust.pipeline.scorer import open_scorer
    from dertrust.platform.registry.resolve import resolve_model

    return open_scorer(resolve_model(args.model), args.fleet, getattr(args, "reader", "auto"))


def run(args: argparse.Namespace) -> int:
    from dertrust.cli.output import write_rows
    from dertrust.pipeline.score import score_inputs

    tally = _Tally()
    show_progress("Looking for files")
    batches = score_inputs(args.paths, scorer_of(args), args.out)
    write_rows(tally.watch(batches), args.format)
    if args.format == "table" or tally.refused:
        tell(tally.summary())
    return 1 if tally.refused else 0


class _Tally:
    """Reports refusals and progress as the batches pass."""

    def __init__(self) -> None:
        self.verdicts: Counter[str] = Counter()
        self.refused: Counter[str] = Counter()

    def watch(self, batches: Iterable[Batch]) -> Iterator[pl.DataFrame]:
        for batch in batches:
            rows, refusals = batch.rows, batch.refusals
            if batch.disputes is not None:
                _tell_of_disputes(batch.disputes)
            self.verdicts.update(rows["verdict"])
            rows_refused: Counter[str] = Counter()
            for refusal in refusals:
                is_row = refusal.row is not None
                self.refused["row" if is_row else "part" if refusal.part else "file"] += 1
                rows_refused[refusal.source] += is_row
                if not is_row or rows_refused[refusal.source] <= _ROW_REFUSALS_SHOWN:
                    tell(printable(f"refused {refusal}"))
            for source, count in rows_refused.items():
                if count > _ROW_REFUSALS_SHOWN:
                    tell(printable(f"refused {source}: {count - _ROW_REFUSALS_SHOWN:,} more rows"))
            yield rows
            show_progress(f"Scored {self.verdicts.total():,} records so far")
        show_progress("")

    def summary(self) -> str:
        verdicts = ", ".join(f"{count:,} {name}" for name, count in self.verdicts.most_common())
        refused = " and ".join(_counted(count, noun) for noun, count in self.refused.items())
        return (
            _counted(self.verdicts.total(), "record")
            + (f": {verdicts}" if verdicts else "")
            + (f"; {refused} refused" if refused else "")
        )


def _tell_of_disputes(records: pl.DataFrame) -> None:
    """Once for each DER."""
    disputes = records.select("der_id", "day", "dispute").unique("der_id", maintain_order=True)
    for der, day, dispute in disputes.head(_ROW_REFUSALS_SHOWN).iter_rows():
        tell(printable(f"two accounts of {der} on {day}, and the worse counts: {dispute}"))
    if disputes.height > _ROW_REFUSALS_SHOWN:
        tell(f"Accounts disagree on {disputes.height - _ROW_REFUSALS_SHOWN:,} more DERs.")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
