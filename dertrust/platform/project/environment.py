"""The environment in which Airflow, DVC and the stages of a project run."""

import os
import sysconfig

from dertrust.platform.project.layout import Project
from dertrust.privacy import NO_USAGE_REPORTS


def task_environment(project: Project) -> dict[str, str]:
    """What a shell task adds to its own, so that `python` and `dvc` are this installation's."""
    return {
        **{name: os.environ.get(name, value) for name, value in NO_USAGE_REPORTS.items()},
        "DERTRUST_PROJECT": str(project.root),
        "PATH": os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]),
        "PYTHONUNBUFFERED": "1",
        # Import the installed package, never a folder of the project that has its name.
        "PYTHONSAFEPATH": "1",
    }


def airflow_environment(project: Project) -> dict[str, str]:
    """The whole environment of an Airflow process. A setting that is already there is kept."""
    defaults = {
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "AIRFLOW__CORE__DAGS_ARE_PAUSED_AT_CREATION": "false",
        "AIRFLOW__API__HOST": "127.0.0.1",
        "AIRFLOW__LOGGING__COLORED_CONSOLE_LOG": "false",
    }
    # These two say which project this is, so another Airflow of the user's is left alone.
    own = {
        "AIRFLOW_HOME": str(project.airflow_home),
        "AIRFLOW__CORE__DAGS_FOLDER": str(project.root / "dags"),
    }
    return defaults | dict(os.environ) | own | task_environment(project)


def training_queue(declared: str) -> str:
    """The Celery queue of a stage. DERTRUST_GPU_QUEUE=default does without a GPU worker."""
    return os.environ.get("DERTRUST_GPU_QUEUE", declared) if declared == "gpu" else declared
