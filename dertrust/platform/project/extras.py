"""Whether the libraries beyond the plain install are there."""

import importlib.util

from dertrust.errors import UsageError

PIPELINE_LIBRARIES = ("airflow", "dvc", "great_expectations", "mlflow", "torch")


def is_installed(library: str) -> bool:
    # A project's own mlflow/ folder imports as an empty namespace, which has no origin.
    spec = importlib.util.find_spec(library)
    return bool(spec and spec.origin)


def require_pipeline(command: str) -> None:
    if missing := [library for library in PIPELINE_LIBRARIES if not is_installed(library)]:
        raise UsageError(
            f"`dertrust {command}` needs {', '.join(missing)}; "
            "install dertrust again with its extra `pipeline`, as in: pip install '.[pipeline]'"
        )
