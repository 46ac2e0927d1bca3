"""Print a fleet file to start from, with an entry for each layout, and what it could not decide.

example:
  dertrust inspect export.csv > fleet.yaml
"""

import argparse

from dertrust.cli.messages import tell
from dertrust.core.escaping import printable
from dertrust.errors import RefusedError

HELP = "draft a fleet file for telemetry or an event log"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="+", metavar="FILE", help="an export, or a folder of them")


def run(args: argparse.Namespace) -> int:
    from dertrust.files.finding import Refusal, find_files
    from dertrust.fleet.drafting import Draft, draft_entry, joined

    files, refusals = find_files(args.paths)
    drafts: dict[str, Draft] = {}
    for file in files:
        try:
            draft = draft_entry(file)
            drafts.setdefault(draft.entry["files"], draft)
        except RefusedError as error:
            refusals.append(Refusal(file.source, str(error)))
    if drafts:
        print("sources:")
    for draft in joined(list(drafts.values())):
        print(draft.as_yaml(), end="")
        if draft.undecided:
            tell(f"To decide for {printable(draft.entry['files'])}:")
        for question in map(printable, draft.undecided):
            print(f"    # To decide: {question}")
            tell(f"  {question}")
    for refusal in refusals:
        tell(f"refused {printable(str(refusal))}")
    return 1 if refusals else 0
