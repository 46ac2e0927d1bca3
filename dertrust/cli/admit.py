"""Judge a candidate DER on the history that it submits, as a member is judged for its standing.

example:
  dertrust admit candidate/ --fleet candidate.yaml

A candidate is admitted if the last 30 days of its history are `trusted`, which takes at least 14
days of evidence. Nothing is stored. The exit status is as for `score`, whatever the decision.
"""

import argparse

from dertrust.cli.messages import tell
from dertrust.cli.standing import add_history_arguments, read_history
from dertrust.core.escaping import printable

HELP = "judge a candidate DER on the history that it submits"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_history_arguments(parser)


def run(args: argparse.Namespace) -> int:
    from dertrust.cli.output import write_rows
    from dertrust.trust.standing import admission

    history = read_history(args)
    rows = admission(history.rows, history.network, history.roster, args.days)
    write_rows([rows], args.format)
    for der, admitted in rows.select("der_id", "admitted").iter_rows():
        tell(printable(f"{der}: {'admitted' if admitted else 'not admitted'}"))
    return history.exit_status
