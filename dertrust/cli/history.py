"""List every account that a store has had of a DER, with when and why each was replaced.

examples:
  dertrust history store PV-07
  dertrust history store north/INV1 --from 2026-06-01 --to 2026-06-30 --format csv
"""

import argparse
from datetime import date

from dertrust.core.escaping import printable
from dertrust.errors import UsageError

HELP = "a DER's accounts, replaced ones too"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("store", metavar="STORE", help="a folder or an s3:// URL")
    add("der", metavar="DER", help="its name, as in `der_id`")
    add("--from", dest="first", type=date.fromisoformat, metavar="DATE", help="the first day")
    add("--to", dest="last", type=date.fromisoformat, metavar="DATE", help="the last day")
    add("--format", choices=("table", "jsonl", "csv"), default="table")


def run(args: argparse.Namespace) -> int:
    import polars as pl

    from dertrust.cli.output import write_rows
    from dertrust.store import Store

    accounts = Store(args.store).history(args.first, args.last, pl.col("der_id") == args.der)
    if accounts.is_empty():
        raise UsageError(f"the store has no account of '{args.der}' for those days")
    if args.format != "table":
        write_rows([accounts], args.format)
        return 0
    for each in accounts.iter_rows(named=True):
        if each["replaced"]:
            fate = f"replaced {each['replaced']:%Y-%m-%d %H:%M} UTC: {each['why_replaced']}"
        else:
            fate = "counts" if each["counts"] else "stands, but another counts"
        output = "?" if each["gaag"] is None else f"{each['gaag']:,.0f}"
        told = f"{each['day']}  {each['verdict']:<11} {output:>9} kWh  {each['source']}"
        print(printable(f"{told}  {fate}"))
    return 0
