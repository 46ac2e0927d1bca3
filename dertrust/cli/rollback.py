"""Restore the previous champion. The next scoring run uses it.

Examples:
  dertrust rollback
  dertrust rollback --list
  dertrust rollback --to 2
"""

import argparse

from dertrust.cli.messages import tell

HELP = "restore the previous champion"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--to", type=int, metavar="VERSION", help="an earlier champion to restore")
    choice.add_argument("--list", action="store_true", help="only list the registered versions")


def run(args: argparse.Namespace) -> int:
    from dertrust.platform.project.extras import require_pipeline
    from dertrust.platform.project.layout import Project

    project = Project.current()
    require_pipeline("rollback")

    from dertrust.platform.project.scaffold import upgrade_project
    from dertrust.platform.registry.client import BUNDLE, DECISION, Registry
    from dertrust.platform.registry.promotion import roll_back

    if not args.list:
        for line in upgrade_project(project):
            tell(line)
        old, new = roll_back(project, args.to)
        print(f"The champion is now version {new.version} ({new.tags[BUNDLE]}).")
        print(f"Rows of version {old.version} stay in the store until `dertrust rescore`.")
        return 0
    registry = Registry(project)
    champion = registry.champion()
    print("version  model         decision")
    for version in registry.versions():
        mark = "  <- champion" if champion and champion.version == version.version else ""
        bundle, decision = version.tags.get(BUNDLE, "-"), version.tags.get(DECISION, "undecided")
        print(f"{version.version:>7}  {bundle:<12}  {decision}{mark}")
    return 0
