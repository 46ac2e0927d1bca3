"""Start Airflow, with the schedules on, and MLflow. Both listen on 127.0.0.1. Ctrl-C stops them.

Examples:
  dertrust up
  dertrust up --airflow-port 8081 --mlflow-port 5001
"""

import argparse
import contextlib
import time

from dertrust.cli.messages import tell

HELP = "start Airflow and MLflow for this project"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--airflow-port", type=int, default=8080, metavar="PORT", help="8080")
    parser.add_argument("--mlflow-port", type=int, default=5000, metavar="PORT", help="5000")


def run(args: argparse.Namespace) -> int:
    from dertrust.platform.project.extras import require_pipeline
    from dertrust.platform.project.layout import Project

    project = Project.current()
    require_pipeline("up")

    from dertrust.platform.project.airflow_runs import interrupt_on_termination, own_airflow
    from dertrust.platform.project.scaffold import upgrade_project
    from dertrust.platform.project.services import started

    for line in upgrade_project(project):
        tell(line)
    interrupt_on_termination()
    print("Starting Airflow and MLflow ...", flush=True)
    with (
        contextlib.suppress(KeyboardInterrupt),
        own_airflow(project),
        started(project, args.airflow_port, args.mlflow_port) as running,
    ):
        passwords = project.airflow_home / "simple_auth_manager_passwords.json.generated"
        print(
            f"Airflow  {running.airflow_url}  (user admin; the password is in {passwords})\n"
            f"MLflow   {running.mlflow_url}\n"
            f"Drop     {project.drop}\n"
            f"Logs     {project.logs}\n"
            "The schedules are on. Ctrl-C stops everything.",
            flush=True,
        )
        while True:
            running.check()
            time.sleep(1)
    print("Stopped.")
    return 0
