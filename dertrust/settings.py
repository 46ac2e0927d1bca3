"""Strict settings files: a mistyped key is refused with the nearest right one."""

import difflib
import re
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from dertrust.errors import UsageError


class Settings(BaseModel):
    """Base of every settings section."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data if isinstance(data, dict) else ():
            if key not in known:
                nearest = difflib.get_close_matches(str(key), known, n=1, cutoff=0)[0]
                raise ValueError(f"unknown key '{key}'; did you mean '{nearest}'?")
        return data


def load_settings[SettingsT: Settings](path: Path, model: type[SettingsT]) -> SettingsT:
    """Read a YAML file into `model`, or raise a `UsageError` that names the file and the key."""
    return checked(read_yaml(path), model, str(path))


class _Loader(yaml.SafeLoader):
    """YAML would read the name `010` as the octal number 8."""

    def number_or_name(self, node: yaml.ScalarNode) -> int | str:
        return node.value if re.fullmatch(r"0\d+", node.value) else self.construct_yaml_int(node)


_Loader.add_constructor("tag:yaml.org,2002:int", _Loader.number_or_name)


def parse_yaml(text: bytes) -> Any:
    return yaml.load(text, _Loader) or {}


def read_yaml(path: Path) -> Any:
    try:
        return parse_yaml(path.read_bytes())
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except yaml.YAMLError as error:
        raise UsageError(f"{path}: not valid YAML: {error}") from error


def checked[SettingsT: Settings](data: Any, model: type[SettingsT], origin: str) -> SettingsT:
    """`data` as `model`, or a `UsageError` that names its `origin` and the key."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        problems = "; ".join(
            f"{'.'.join(map(str, problem['loc'])) or 'top level'}: "
            f"{problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()
        )
        raise UsageError(f"{origin}: {problems}") from error
