"""Do what the nightly DAG does, in one process and without Airflow.

examples:
  dertrust nightly                                      in a project: its drop folder and store
  dertrust nightly drop/ --out store --fleet fleet.yaml
  dertrust nightly --retry-refused                      after mending the fleet file or the model

It reads only the files that are new or changed, prints the summary and writes STORE/report.html.
The exit status is 1 if a source is absent, most files are refused or the batch fails its checks;
the good files are stored all the same.
"""

import argparse
from datetime import date
from functools import partial
from pathlib import Path

HELP = "score what is new in the drop folder, and summarise it"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("drop", nargs="?", metavar="DROP", help="a folder or s3:// URL (default: the project's)")
    add("--out", metavar="STORE", help="a folder or s3:// URL (default: the project's)")
    add(
        "--fleet",
        type=Path,
        metavar="FILE",
        help="default: the project's, else the one that the store was last given",
    )
    add("--model", metavar="REF", help="a bundle's folder or an MLflow URI (default: the champion)")
    add("--night", type=date.fromisoformat, metavar="DATE", help="the run's date (default: today)")
    add("--retry-refused", action="store_true", help="read the refused files again")


def run(args: argparse.Namespace) -> int:
    from dertrust.platform.project.extras import require_pipeline
    from dertrust.platform.project.layout import Project

    require_pipeline("nightly")
    project = Project.find()
    drop, store = args.drop or Project.current().drop, args.out or Project.current().store

    from dertrust.pipeline.nightly.plan import plan_night
    from dertrust.pipeline.nightly.run import run_night
    from dertrust.platform.registry.resolve import resolve_model

    bundle = resolve_model(args.model, project)
    fleet = args.fleet or (project.fleet if project else None)
    night = plan_night(drop, store, bundle, fleet, args.night, args.retry_refused)
    summary = run_night(night, partial(print, flush=True))
    return 1 if summary["problems"] else 0
