"""Score a range of days anew, after a change of model or fleet file.

examples:
  dertrust rescore --from 2026-06-01 --to 2026-06-30    in a project: its store, fleet and champion
  dertrust rescore store --from 2026-06-01 --fleet fleet.yaml --model models/new

Every record whose period overlaps the range is replaced. Telemetry is read from the store's own
copies. A record whose log has gone or changed is judged again from its stored quantities.
"""

import argparse
from datetime import date

from dertrust.cli.messages import tell
from dertrust.cli.score import add_model_arguments, scorer_of
from dertrust.core.escaping import printable
from dertrust.errors import UsageError

HELP = "score a range of stored days anew"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    day = date.fromisoformat
    add("store", nargs="?", metavar="STORE", help="a folder or s3:// URL (default: the project's)")
    add("--from", dest="first", type=day, required=True, metavar="DATE", help="the first day")
    add("--to", dest="last", type=day, default=date.max, metavar="DATE", help="the last, if any")
    add_model_arguments(parser)


def run(args: argparse.Namespace) -> int:
    if args.first > args.last:
        raise UsageError(f"--from {args.first} is after --to {args.last}")

    from dertrust.pipeline.rescore import rescore
    from dertrust.platform.project.layout import Project
    from dertrust.store import Store

    store = Store(args.store or Project.current().store)
    project = Project.find()
    args.fleet = args.fleet or (project.fleet if project else None)
    scorer = scorer_of(args)
    outcome = rescore(store, scorer, args.first, args.last)
    for refusal in outcome.refusals:
        tell(printable(f"refused {refusal}"))
    tell(
        f"Model {scorer.model_name}. Records read again: {outcome.read:,}. "
        f"Judged again from their stored quantities: {outcome.judged:,}."
    )
    return 1 if outcome.refusals else 0
