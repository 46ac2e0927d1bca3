"""List the documents that the reader was unsure of or found no record in, grouped by layout.

examples:
  dertrust review                  the project's store
  dertrust review store --layout 86fd98cf

Mend a layout by running `dertrust correct` on up to five of its documents.
"""

import argparse
import json
from collections import Counter

from dertrust.cli.messages import tell
from dertrust.core.escaping import printable

HELP = "list what the reader was unsure of, by layout"

_NO_RECORD = "no-record"
_SOURCES_SHOWN = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", nargs="?", metavar="STORE", help="default: the project's")
    parser.add_argument("--layout", metavar="ID", help="show this layout's documents in full")


def run(args: argparse.Namespace) -> int:
    import polars as pl

    from dertrust.platform.project.layout import Project
    from dertrust.store import Store

    unsure = Store(args.store or Project.current().store).unsure()
    in_part = pl.concat_str(
        "source", "'" + pl.col("part") + "'", separator=" --part ", ignore_nulls=True
    )
    unsure = unsure.with_columns(
        pl.col("layout").fill_null(_NO_RECORD),
        place=pl.concat_str(in_part, "row", separator=" --row ", ignore_nulls=True),
    )
    if args.layout:
        unsure = unsure.filter(layout=args.layout)
    for group in sorted(unsure.partition_by("layout"), key=len, reverse=True):
        reasons = [json.loads(abstained or "{}") for abstained in group["abstained"]]
        counts = Counter(name for reason in reasons for name in reason)
        doubts = ", ".join(f"{name} ({count})" for name, count in counts.most_common())
        lines = [f"layout {group['layout'][0]}, {group.height} kept: {doubts or 'no record found'}"]
        documents = zip(group["place"], group["text"], reasons, strict=True)
        for place, text, reason in list(documents)[: None if args.layout else _SOURCES_SHOWN]:
            lines.append(f"  {place}")
            if args.layout:
                lines += [f"    {n:>3}  {line}" for n, line in enumerate(text.split("\n"), 1)]
                lines += [f"    {name}: {why}" for name, why in reason.items()]
        print(*(printable(line.rstrip()) for line in lines), sep="\n")
    if unsure.is_empty():
        tell(f"No document has layout {args.layout}." if args.layout else "Nothing to review.")
    return 0
