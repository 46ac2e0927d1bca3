"""Say what a stretch of time really was. Its records are judged again at once.

examples:
  dertrust annotate store PV-07 --from 2026-06-02 --to 2026-06-04 --as planned --note "new roof"
  dertrust annotate store PV-07 PV-08 --from 2026-06-09T10:30 --to 2026-06-09T14:00 \\
      --as external --note "grid outage"
  dertrust annotate store --list
  dertrust annotate store --withdraw A2

causes:
  forced, planned, maintenance   the shortfall is booked as that kind of outage
  external, curtailed            the shortfall is excused, and stays visible under its cause
  meter                          the readings are wrong, so the output is unknown
  accepted                       this level is the new normal

Where annotations overlap, the later one counts.
"""

import argparse
import getpass
from datetime import date, datetime, time, timedelta
from typing import TYPE_CHECKING, Any

from dertrust.cli.messages import show_progress, tell
from dertrust.cli.score import scorer_of
from dertrust.core.escaping import printable
from dertrust.errors import UsageError

if TYPE_CHECKING:
    import polars as pl

    from dertrust.fleet.file import Fleet

HELP = "say that a stretch was planned work, an outside cause, a bad meter..."

_NEEDED = {"ders": "DER", "start": "--from", "end": "--to", "cause": "--as", "note": "--note"}
_MOST_LINES = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("store", metavar="STORE", help="a folder or an s3:// URL")
    add("ders", nargs="*", type=_text, metavar="DER", help="a name or an alias")
    add("--from", dest="start", type=_start, metavar="WHEN", help="a local date or time")
    add("--to", dest="end", type=_end, metavar="WHEN", help="likewise; a date is included")
    add("--as", dest="cause", type=str.lower, metavar="CAUSE", help="one of the causes above")
    add("--note", type=_text, metavar="TEXT", help="why")
    add("--by", type=_text, metavar="NAME", help="who says so (default: the login name)")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--list", action="store_true", help="list the annotations, or those of the DERs")
    instead("--withdraw", type=_text, metavar="ID", help="take one back")
    add("--format", choices=("table", "jsonl", "csv"), default="table", help="for --list")
    add("--model", metavar="REF", help="as for `score`")
    parser.set_defaults(fleet=None)


def run(args: argparse.Namespace) -> int:
    _check_call(args)

    from dertrust.pipeline.annotating import annotate, ders_meant, withdraw
    from dertrust.pipeline.fleet_memory import remembered_fleet, with_remembered_fleet
    from dertrust.store import Store

    store = Store(args.store)
    if args.list:
        rows = store.annotations.read()
        if args.ders:
            ders = ders_meant(store, remembered_fleet(store), args.ders)
            rows = rows.filter(rows["der_id"].is_in(ders))
        _list(rows, args.format)
        return 0
    scorer, by = with_remembered_fleet(store, scorer_of(args)), args.by or _login_name()
    show_progress("Judging the records again")
    if args.withdraw:
        outcome = withdraw(store, scorer, args.withdraw, by)
    else:
        ders = ders_meant(store, scorer.fleet, args.ders)
        outcome = annotate(store, scorer, ders, (args.start, args.end), args.cause, args.note, by)
    show_progress("")
    _list(outcome.annotation, "table")
    for lines in (
        _verdict_lines(outcome.records, outcome.verdicts),
        _incident_lines(*outcome.incidents, scorer.fleet),
    ):
        more = [f"... and {len(lines) - _MOST_LINES:,} more"] if lines[_MOST_LINES:] else []
        for line in lines[:_MOST_LINES] + more:
            print(printable(line))
    return 0


def _check_call(args: argparse.Namespace) -> None:
    given = [option for name, option in _NEEDED.items() if getattr(args, name)]
    if args.list or args.withdraw:
        if extra := [option for option in given if not (args.list and option == "DER")]:
            raise UsageError(f"{'--list' if args.list else '--withdraw'} takes no {extra[0]}")
    elif missing := [option for option in _NEEDED.values() if option not in given]:
        raise UsageError(f"an annotation needs {', '.join(missing)}; or give --list or --withdraw")


def _text(written: str) -> str:
    """Bytes that are no UTF-8 reach Python as characters that cannot be stored."""
    return written.encode(errors="replace").decode().strip()


def _start(written: str) -> datetime:
    try:
        moment = datetime.fromisoformat(written)
    except ValueError:
        moment = None
    if moment is None or moment.tzinfo:
        raise argparse.ArgumentTypeError(
            f"{written!r} is no local date or time, such as 2026-06-09 or 2026-06-09T10:30"
        )
    return moment


def _end(written: str) -> datetime:
    try:
        day = date.fromisoformat(written)
    except ValueError:
        return _start(written)
    return datetime.combine(min(day, date.max - timedelta(1)) + timedelta(1), time())


def _login_name() -> str:
    try:
        return _text(getpass.getuser())
    except (KeyError, OSError) as error:
        raise UsageError("this user has no login name; give --by NAME") from error


def _list(rows: pl.DataFrame, row_format: str) -> None:
    import polars as pl

    from dertrust.cli.output import write_rows

    if row_format != "table":
        local, utc = pl.col("start", "end"), pl.col("made", "withdrawn")
        write_rows(
            [rows.with_columns(local.dt.strftime("%FT%T"), utc.dt.strftime("%FT%TZ"))], row_format
        )
        return
    if rows.is_empty():
        tell("There is no annotation.")
    grouped = rows.group_by(pl.exclude("der_id"), maintain_order=True).agg("der_id")
    for each in grouped.iter_rows(named=True):
        print(printable(_line(each)))


def _line(each: dict[str, Any]) -> str:
    start, end = each["start"], each["end"]
    when = f"{start:%Y-%m-%d %H:%M} to {end:%Y-%m-%d %H:%M}"
    if start.time() == end.time() == time():
        when = f"{start.date()} to {end.date() - timedelta(1)}"
    line = f'{each["id"]}  {", ".join(each["der_id"])}  {when}  {each["cause"]}  "{each["note"]}"'
    line += f"  by {each['by']}, {each['made']:%Y-%m-%d %H:%M} UTC"
    if each["withdrawn"]:
        line += f"; withdrawn by {each['withdrawn_by']}, {each['withdrawn']:%Y-%m-%d %H:%M} UTC"
    return line


def _verdict_lines(records: int, verdicts: pl.DataFrame) -> list[str]:
    lines = [
        f"{der_id}: {count:,} {was} → {now}, {first}" + (f" to {last}" if last > first else "")
        for der_id, was, now, count, first, last in verdicts.iter_rows()
    ]
    if not records:
        return ["No stored record lies in that stretch.", *lines]
    changed = f"{verdicts['count'].sum():,}" if lines else "none"
    return [f"Records in the stretch: {records:,}. Verdicts changed: {changed}.", *lines]


def _incident_lines(before: pl.DataFrame, after: pl.DataFrame, fleet: Fleet | None) -> list[str]:
    from dertrust.incidents.schema import IS_OPEN
    from dertrust.incidents.wording import line

    was_open, was_closed = before.filter(IS_OPEN), before.filter(~IS_OPEN)
    changes = {
        "closed": after.filter(~IS_OPEN).join(was_open, on="id", how="semi"),
        "removed": before.join(after, on="id", how="anti"),
        "open again": after.filter(IS_OPEN).join(was_closed, on="id", how="semi"),
        "raised": after.join(before, on="id", how="anti"),
    }
    return [
        f"Incident {change}: {each['id']}  {line(each, fleet.currency if fleet else None)}"
        for change, incidents in changes.items()
        for each in incidents.iter_rows(named=True)
    ]
