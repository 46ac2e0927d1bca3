"""A month's statement for an owner: expected and actual energy, each lost kWh, and availability.

examples:
  dertrust statement store --month 2026-06
  dertrust statement store --month 2026-06 --format csv
  dertrust statement store --month 2026-06 --site north --xlsx june.xlsx --html june.html

There is a row for each DER, and a last one with the totals. A file is overwritten only if it is
a statement.
"""

import argparse
import re
from datetime import date

from dertrust.cli.messages import tell
from dertrust.core.escaping import printable
from dertrust.errors import UsageError

HELP = "a month's energy, losses by cause and availability, for an owner"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("store", metavar="STORE", help="a folder or an s3:// URL")
    add("--month", type=_month, metavar="YYYY-MM", required=True, help="on each DER's own clock")
    add("--site", metavar="NAME", help="only this site, with nothing of the others")
    add("--format", choices=("table", "jsonl", "csv"), default="table", help="default: table")
    add("--xlsx", metavar="FILE", help="also write it as a workbook")
    add("--html", metavar="FILE", help="also write it as a page to print")
    add(
        "--fleet",
        metavar="FILE",
        help="the tariffs, and the DERs to expect (default: the one that the store was last given)",
    )


def run(args: argparse.Namespace) -> int:
    from dertrust.cli.output import write_rows
    from dertrust.fleet.file import load_fleet
    from dertrust.incidents.statement import last_of_month, monthly_statement
    from dertrust.pipeline.fleet_memory import remembered_fleet
    from dertrust.pipeline.incidents import stored_incidents
    from dertrust.pipeline.standings import last_day_due
    from dertrust.report.statement.files import write_statement
    from dertrust.report.statement.wording import plain_table, remarks
    from dertrust.store import Store

    store = Store(args.store)
    fleet = load_fleet(args.fleet) if args.fleet else remembered_fleet(store)
    latest = last_day_due(store)
    if latest is None or latest < args.month:
        ends = f"its data ends on {latest}" if latest else "it is empty"
        raise UsageError(f"the store has nothing of {args.month:%Y-%m}: {ends}")
    last = min(latest, last_of_month(args.month))
    found = stored_incidents(store, fleet, last)
    statement = monthly_statement(store, fleet, found, args.month, last, args.site)
    write_statement(statement, html=args.html, xlsx=args.xlsx)
    if args.format == "table":
        print(plain_table(statement))
        for remark in remarks(statement):
            tell(printable(remark))
    else:
        write_rows([statement.rows], args.format)
    for path in filter(None, (args.xlsx, args.html)):
        tell(f"Wrote {path}")
    return 0


def _month(text: str) -> date:
    if not re.fullmatch(r"[12]\d{3}-(0[1-9]|1[0-2])", text):
        raise argparse.ArgumentTypeError(f"'{text}' is no month; write one as 2026-06")
    return date.fromisoformat(f"{text}-01")
