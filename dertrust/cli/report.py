"""Write the morning report: one HTML file that opens with no network.

examples:
  dertrust report store --html report.html
  dertrust report store --der WT-07 --html WT-07.html    one DER alone, to send to its owner

A store is filled by `dertrust score --out STORE` or by the nightly run.
"""

import argparse

from dertrust.cli.messages import tell
from dertrust.cli.score import scorer_of

HELP = "the morning report of a store, as one HTML file"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("store", metavar="STORE", help="a folder or an s3:// URL")
    add("--html", metavar="FILE", required=True, help="where to write; only a report is replaced")
    add(
        "--der",
        metavar="ID",
        help="a DER's name or alias: write its page, with nothing of the others",
    )
    add(
        "--fleet",
        metavar="FILE",
        help="the DERs to expect (default: the one that the store was last given)",
    )
    add("--model", metavar="REF", help="the model for standings and remedies, as for score")


def run(args: argparse.Namespace) -> int:
    from dertrust.pipeline.fleet_memory import with_remembered_fleet
    from dertrust.pipeline.standings import report_store
    from dertrust.store import Store

    store = Store(args.store)
    scorer = with_remembered_fleet(store, scorer_of(args))
    report_store(store, scorer, args.html, args.der)
    tell(f"Wrote {args.html}")
    return 0
