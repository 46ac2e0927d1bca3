"""Print a fleet file for some exports, with an entry for each layout and a preview of its days.

examples:
  dertrust inspect exports/ --zone Europe/Paris > fleet.yaml
  dertrust inspect scada.csv --zone Europe/Paris --power-unit kW > fleet.yaml

It never guesses a unit or the order of day and month. What the files leave open goes to standard
error, with the option or key that settles it.
"""

import argparse

from dertrust.cli.messages import tell
from dertrust.core.escaping import printable
from dertrust.errors import UsageError

HELP = "draft a fleet file for telemetry or an event log"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="exports, or folders or archives of them")
    add("--zone", help="where the DERs stand, which sets their days: Europe/Paris, or UTC+1")
    add(
        "--power-unit",
        metavar="UNIT",
        help="W, kW or MW, for output that names no unit. A column of energy is then in Wh, kWh "
        "or MWh, which may also be given",
    )


def run(args: argparse.Namespace) -> int:
    from dertrust.files.finding import Refusal, find_files
    from dertrust.fleet.layout import zone_name
    from dertrust.parsing.units import ENERGY, POWER, find_unit
    from dertrust.readers.drafting.draft import Given
    from dertrust.readers.drafting.fleet import draft_fleet
    from dertrust.readers.drafting.text import fleet_text

    unit = args.power_unit and find_unit(args.power_unit, POWER | ENERGY)
    if args.power_unit and not unit:
        raise UsageError(f"--power-unit '{args.power_unit}' is none of {', '.join(POWER | ENERGY)}")
    try:
        if args.zone:
            zone_name(args.zone)
    except ValueError as error:
        raise UsageError(f"--zone: {error}") from None
    files, refusals = find_files(args.paths)
    if not (files or refusals):
        refusals = [Refusal(path, "the folder holds no files") for path in args.paths]
    fleet = draft_fleet(files, Given(args.zone, unit))
    if fleet.sources:
        print("\n".join(fleet_text(fleet)))
    for source in (source for source in fleet.sources if source.undecided):
        tell(printable(f"To decide for {source.entry['files']}:"))
        for question in source.undecided:
            tell(printable(f"  {question}"))
    for refusal in (refusals := refusals + fleet.refusals):
        tell(printable(f"refused {refusal}"))
    return 1 if refusals else 0
