"""Make a project: the DAGs, dvc.yaml, params.yaml and a local DVC remote.

Examples:
  dertrust init microgrid && cd microgrid && dertrust run
  dertrust init --upgrade microgrid
"""

import argparse
from pathlib import Path

HELP = "make a project in a folder"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if it does not exist")
    parser.add_argument(
        "--upgrade",
        action="store_true",
        help="give an existing project this release's DAGs, dvc.yaml and mlflow/model.py, "
        "keeping a backup of any that you edited",
    )


def run(args: argparse.Namespace) -> int:
    from dertrust.platform.project.extras import require_pipeline
    from dertrust.platform.project.layout import Project
    from dertrust.platform.project.scaffold import create_project, upgrade_project

    require_pipeline("init")
    if args.upgrade:
        replaced = upgrade_project(Project.at(args.folder), edited_too=True)
        print("\n".join(replaced) or "Nothing to replace.")
        return 0
    project = create_project(args.folder)
    print(
        f"Made a project in {project.root}. There:\n"
        "  dertrust run    trains, then scores workspace/drop, or a sample while that is empty\n"
        "  dertrust up     starts Airflow and MLflow, with the schedules on\n"
        "  params.yaml     holds every training setting"
    )
    return 0
