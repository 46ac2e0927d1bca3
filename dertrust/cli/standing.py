"""Give each DER its standing: the verdict on the summed quantities of its last 30 days.

examples:
  dertrust standing store                           from the rows that a store holds
  dertrust standing exports/ --fleet fleet.yaml     from files, which are scored first
  dertrust standing store --as-of 2026-06-30        as it was at the end of that day

A DER that has stopped reporting is listed as silent. The exit status is as for `score`.
"""

import argparse
from datetime import date
from typing import TYPE_CHECKING, NamedTuple

from dertrust.cli.messages import tell
from dertrust.cli.score import scorer_of
from dertrust.core.escaping import printable
from dertrust.errors import UsageError

if TYPE_CHECKING:
    import polars as pl

    from dertrust.core.tuning import Tunings
    from dertrust.fleet.file import Fleet
    from dertrust.trust.network import TrustNetwork

HELP = "each DER's verdict over its last 30 days, and which are silent"


class History(NamedTuple):
    rows: pl.DataFrame
    network: TrustNetwork
    roster: pl.DataFrame
    exit_status: int
    fleet: Fleet | None
    tunings: Tunings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_history_arguments(parser)
    parser.add_argument(
        "--as-of",
        type=date.fromisoformat,
        metavar="DATE",
        help="the last day that should have been reported (default: the latest that was)",
    )


def add_history_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument("--days", type=int, default=30, help="how many days to judge (default: 30)")


def add_input_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="stores, files, folders or URLs")
    add("--fleet", metavar="FILE", help="how to read telemetry, and the fleet's names")
    add("--model", metavar="REF", help="a bundle's folder or an MLflow URI, as for score")
    add("--format", choices=("table", "jsonl", "csv"), default="table")


def run(args: argparse.Namespace) -> int:
    from dertrust.cli.output import write_rows
    from dertrust.trust.standing import standing

    history = read_history(args)
    rows = standing(history.rows, history.network, args.as_of, history.roster, args.days)
    rows = rows.join(history.roster.filter("retired"), on="der_id", how="anti").sort("der_id")
    write_rows([rows], args.format)
    for der, last_seen in rows.filter("silent").select("der_id", "last_seen").iter_rows():
        tell(printable(f"silent: {der}, last seen {last_seen or 'never'}"))
    for der in rows.filter("idle")["der_id"]:
        tell(printable(f"idle: {der} makes nothing all day, though it used to"))
    return history.exit_status


def read_history(args: argparse.Namespace) -> History:
    """The rows of the stores among the paths, and those that the other paths score to."""
    import polars as pl

    from dertrust.fleet.identity import ROSTER_SCHEMA
    from dertrust.pipeline.fleet_memory import with_remembered_fleet
    from dertrust.pipeline.score import score_inputs
    from dertrust.pipeline.scorer import all_rows
    from dertrust.store import Store, is_store
    from dertrust.store.learnt import remembered_tunings

    if getattr(args, "days", 1) < 1:
        raise UsageError("--days must be at least 1")
    scorer = scorer_of(args)
    stores = [path for path in args.paths if is_store(path)]
    tunings = {scorer.model_name: scorer.tuning}
    for url in stores:
        tunings |= remembered_tunings(Store(url))
        scorer = with_remembered_fleet(Store(url), scorer)
    others = [path for path in args.paths if path not in stores]
    rows, refusals = all_rows(score_inputs(others, scorer) if others else ())
    rows = pl.concat([rows, *(Store(url).rows().select(rows.columns) for url in stores)])
    for refusal in refusals:
        tell(printable(f"refused {refusal}"))
    if nameless := rows["der_id"].null_count():
        tell(f"Records left out because they name no DER: {nameless:,}")
    roster = scorer.fleet.roster if scorer.fleet else ROSTER_SCHEMA.to_frame()
    return History(rows, scorer.network, roster, 1 if refusals else 0, scorer.fleet, tunings)
