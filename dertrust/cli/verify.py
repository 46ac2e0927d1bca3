"""Read every file of a store, and name those that are missing or damaged.

examples:
  dertrust verify store
  dertrust verify store --forget    with no backup: give up those files, so that runs can go on

After --forget, the next night reads again those of their input files that are still in the drop
folder. Add any others with `dertrust score PATH --out STORE`.
"""

import argparse

from dertrust.cli.messages import tell

HELP = "check a store's files against their checksums"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", help="a folder or an s3:// URL")
    parser.add_argument("--forget", action="store_true", help="give up the damaged files")


def run(args: argparse.Namespace) -> int:
    from dertrust.store import Store

    store = Store(args.store)
    faults = store.damage(thorough=True)
    tell("\n".join(faults.values()) or "Every file is intact.")
    if faults and args.forget:
        store.forget(list(faults))
        faults = store.damage()
        tell("\n".join(["The store has given up what was damaged.", *faults.values()]))
    return 1 if faults else 0
