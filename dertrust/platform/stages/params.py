"""One section of params.yaml, for the stage that needs it. `schema` checks the whole file."""

from pathlib import Path
from typing import Any

import yaml

from dertrust.settings import SettingsT

PARAMS_FILE = Path("params.yaml")


def section(name: str, model: type[SettingsT]) -> SettingsT:
    """The section `name`: the chosen profile's if it has one, else the one at the top level."""
    params = _read()
    return model.model_validate((params | params[params["profile"]])[name])


def profile() -> str:
    return str(_read()["profile"])


def _read() -> dict[str, Any]:
    return dict(yaml.safe_load(PARAMS_FILE.read_bytes()))
