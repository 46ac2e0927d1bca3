"""Measures the shipped model on freshly generated input, and prints Markdown as it goes.

examples:
  python -m benchmarks                               every section
  python -m benchmarks speed interfaces --scale 0.1
  python -m benchmarks accuracy --documents labelled.jsonl
  python -m benchmarks telemetry --export scada.csv --fleet fleet.yaml
  python -m benchmarks expectation --microgrid meters/ --export scada.csv --fleet fleet.yaml
  python -m benchmarks report --scale 0.08 --seed 0 --picture docs/report.png
"""

import argparse
import importlib
import os
import secrets
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from benchmarks.options import Options
from dertrust.bundle import open_bundle
from dertrust.errors import DertrustError
from dertrust.platform.project.layout import Project

# Each is a module whose `measure(options)` works in an empty folder and yields lines of Markdown.
SECTIONS = (
    "speed",
    "field_texts",
    "accuracy",
    "interfaces",
    "scale",
    "nightly",
    "large_night",
    "telemetry",
    "expectation",
    "incidents",
    "report",
    "stages",
)


def main(argv: Sequence[str] | None = None) -> int:
    sections, options = _parse(argv)
    _leave_the_project()
    print(
        f"Model {open_bundle().version}, seed {options.seed}, scale {options.scale:g}, "
        f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f} at the start."
    )
    finished = [_print_section(name, options) for name in sections]
    return 0 if all(finished) else 1


def _parse(argv: Sequence[str] | None) -> tuple[Sequence[str], Options]:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    add("--scale", type=float, default=1.0, help="multiplies the size of generated input")
    add("--seed", type=int, default=secrets.randbelow(10**6), help="default: a new one")
    add("--documents", type=_file, help="accuracy: JSON Lines with text, kind and a truth object")
    add("--field-texts", type=_file, help="field_texts: the same, with also_ok and state")
    add("--export", type=_file, help="telemetry, expectation: a comma-separated export of your own")
    add("--fleet", type=_file, help="telemetry, expectation: the export's fleet file")
    add(
        "--microgrid",
        type=_place,
        help="telemetry, expectation: a folder of PV meters with faults.csv",
    )
    add("--tools-python", type=_place, help="expectation: a Python with the other-tools extra")
    add("--picture", type=lambda name: Path(name).resolve(), help="report: save a PNG of it")
    given = vars(parser.parse_args(argv))
    sections = given.pop("sections") or SECTIONS
    if unknown := [name for name in sections if name not in SECTIONS]:
        parser.error(f"no section {unknown[0]}; choose from {', '.join(SECTIONS)}")
    if bool(given["export"]) != bool(given["fleet"]):
        parser.error("--export and --fleet go together")
    return sections, Options(**given, project=Project.find())


def _file(name: str) -> Path:
    if not Path(name).is_file():
        raise argparse.ArgumentTypeError(f"{name}: no such file")
    return Path(name).resolve()


def _place(name: str) -> Path:
    """Links are not followed, since that would lead a Python out of its virtual environment."""
    if not Path(name).exists():
        raise argparse.ArgumentTypeError(f"{name}: no such file or folder")
    return Path(name).absolute()


def _leave_the_project() -> None:
    """Made-up units must never reach a real store, registry, Airflow or notifier."""
    for name in [*os.environ]:
        if name.startswith(("DERTRUST_", "AIRFLOW", "MLFLOW_TRACKING", "MLFLOW_REGISTRY")):
            del os.environ[name]


def _print_section(name: str, options: Options) -> bool:
    """Whether the section finished. One that fails leaves the others to run."""
    started = time.perf_counter()
    section = importlib.import_module(f"benchmarks.{name}")
    print(f"\n## {name.replace('_', ' ').capitalize()}\n\n{section.__doc__}".rstrip(), flush=True)
    with tempfile.TemporaryDirectory(prefix="dertrust-bench-") as scratch, chdir(scratch):
        try:
            for line in section.measure(options):
                print(line, flush=True)
        except DertrustError as error:
            print(f"\nFAILED: {error}", flush=True)
            return False
    print(f"\nThis section took {time.perf_counter() - started:.0f} s.", flush=True)
    return True


if __name__ == "__main__":
    sys.exit(main())
