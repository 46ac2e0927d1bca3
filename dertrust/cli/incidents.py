"""List the open incidents: what is broken, since when, and what it has cost.

examples:
  dertrust incidents store
  dertrust incidents store --all --format csv       the repaired ones too
  dertrust incidents store --as-of 2026-06-30       as they stood at the end of that day
  dertrust incidents exports/ --fleet fleet.yaml    from files, which are scored first

The largest daily loss comes first. The exit status is as for `score`.
"""

import argparse
from datetime import date
from typing import TYPE_CHECKING, Any

from dertrust.cli.messages import tell
from dertrust.cli.score import scorer_of
from dertrust.cli.standing import add_input_arguments, read_history
from dertrust.core.escaping import printable

if TYPE_CHECKING:
    from dertrust.fleet.file import Fleet
    from dertrust.incidents.schema import Incidents

HELP = "what is broken, since when, and what it costs"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_input_arguments(parser)
    parser.add_argument(
        "--as-of",
        type=date.fromisoformat,
        metavar="DATE",
        help="use no later day (default: the latest that was reported)",
    )
    parser.add_argument("--all", action="store_true", help="list the closed ones too")


def run(args: argparse.Namespace) -> int:
    import polars as pl

    from dertrust.cli.output import write_rows
    from dertrust.incidents.schema import IS_OPEN
    from dertrust.incidents.wording import line

    found, fleet, as_of, status = _incidents(args)
    incidents = found.incidents.filter(IS_OPEN | args.all)
    if args.format == "table":
        currency = fleet.currency if fleet else None
        for incident in incidents.iter_rows(named=True):
            print(printable(f"{incident['id']}  {line(incident, currency)}"))
        count = f"{incidents.height:,}" if incidents.height else "No"
        kind = ("" if args.all else "open ") + ("incident" if count == "1" else "incidents")
        tell(
            f"{count} {kind}, by the data up to {as_of}." if as_of else "There is no dated record."
        )
    else:
        ders = pl.col("der_ids")
        write_rows(
            [incidents.with_columns(ders.list.join("; ") if args.format == "csv" else ders)],
            args.format,
        )
    return status


def _incidents(args: argparse.Namespace) -> tuple[Incidents, Fleet | None, Any, int]:
    from dertrust.pipeline.fleet_memory import with_remembered_fleet
    from dertrust.pipeline.incidents import incidents_of_rows, stored_incidents
    from dertrust.pipeline.standings import last_day_due
    from dertrust.store import Store, is_store
    from dertrust.trust.standing import latest_day

    if len(args.paths) == 1 and is_store(args.paths[0]):
        store = Store(args.paths[0])
        fleet = with_remembered_fleet(store, scorer_of(args)).fleet
        as_of = args.as_of or last_day_due(store)
        return stored_incidents(store, fleet, as_of), fleet, as_of, 0
    history = read_history(args)
    as_of = args.as_of or latest_day(history.rows)
    found = incidents_of_rows(history.rows, history.fleet, as_of or date.min, history.tunings)
    return found, history.fleet, as_of, history.exit_status
