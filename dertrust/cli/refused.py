"""List the files and rows that a store has refused, with their causes.

examples:
  dertrust refused
  dertrust refused store

A file that changes is read again by itself. `dertrust nightly --retry-refused` tries the others.
"""

import argparse

from dertrust.cli.messages import tell
from dertrust.core.escaping import printable

HELP = "list the refused files and their causes"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "store", nargs="?", metavar="STORE", help="a folder or s3:// URL (default: the project's)"
    )


def run(args: argparse.Namespace) -> int:
    from dertrust.files.finding import Refusal
    from dertrust.platform.project.layout import Project
    from dertrust.store import Store

    refused = Store(args.store or Project.current().store).refused()
    for refusal in refused.iter_rows(named=True):
        print(printable(str(Refusal(**refusal))))
    if refused.is_empty():
        tell("Nothing stands refused.")
    return 0
