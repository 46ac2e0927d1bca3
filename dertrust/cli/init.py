"""Make a project: the DAGs, dvc.yaml, params.yaml and a local DVC remote.

Example:
  dertrust init microgrid && cd microgrid && dertrust run
"""

import argparse
from pathlib import Path

HELP = "make a project in a folder"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if it does not exist")


def run(args: argparse.Namespace) -> int:
    from dertrust.platform.project.extras import require_pipeline
    from dertrust.platform.project.scaffold import create_project

    require_pipeline("init")
    project = create_project(args.folder)
    print(
        f"Made a project in {project.root}. There:\n"
        "  dertrust run    trains, then scores workspace/drop, or a sample while that is empty\n"
        "  dertrust up     starts Airflow and MLflow, with the schedules on\n"
        "  params.yaml     holds every training setting"
    )
    return 0
