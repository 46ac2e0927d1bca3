"""In the project's root: python -m dertrust.platform.stages NAME [ARGUMENT...]"""

import importlib
import logging
import sys

from pydantic import ValidationError
from yaml import YAMLError

from dertrust.errors import DertrustError


def main(name: str, *arguments: str) -> int:
    try:
        _run(name, arguments)
    except DertrustError as error:
        print(f"dertrust: {error}", file=sys.stderr)
        return 1
    return 0


def _run(name: str, arguments: tuple[str, ...]) -> None:
    try:
        importlib.import_module(f"dertrust.platform.stages.{name}").run(*arguments)
    except ValidationError, YAMLError, KeyError, TypeError, FileNotFoundError:
        # Checking the whole file imports every stage, so it is done only to explain a failure.
        importlib.import_module("dertrust.platform.stages.prepare").load_params()
        raise


def _show_progress() -> None:
    progress = logging.getLogger("dertrust")
    progress.setLevel(logging.INFO)
    progress.addHandler(logging.StreamHandler())
    progress.propagate = False


if __name__ == "__main__":
    _show_progress()
    sys.exit(main(*sys.argv[1:]) if sys.argv[1:] else __doc__)
