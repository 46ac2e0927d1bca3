"""The 2026 paper's two log formats (its section 3.4): JSON, and SCADA lines in random order."""

import json
from datetime import datetime, time, timedelta
from typing import Any, Literal

import numpy as np
import polars as pl

from dertrust.core.quantities import DISTRACTORS, QUANTITIES

LogFormat = Literal["json", "scada"]
LOG_FORMATS: tuple[LogFormat, ...] = ("json", "scada")

_FIELDS = QUANTITIES | DISTRACTORS
_PRINTED = {"eprrh": "EPRRH_VU", "cexmsg": "CExMSG", "cuxmsg": "CUnMSG"}


def with_logs(units: pl.DataFrame, log_format: LogFormat, rng: np.random.Generator) -> pl.DataFrame:
    """Add each unit's log as `text`, with whichever distractors `units` holds."""
    names = [name for name in _FIELDS if name in units.columns]
    texts = [
        _json_log(unit, names) if log_format == "json" else _scada_log(unit, names, rng)
        for unit in units.iter_rows(named=True)
    ]
    return units.with_columns(format=pl.lit(log_format), text=pl.Series(texts, dtype=pl.String))


def printed_label(name: str) -> str:
    return _PRINTED.get(name, name.upper())


def _figure(unit: dict[str, Any], name: str) -> float:
    return int(unit[name]) if _FIELDS[name].dimension == "count" else float(unit[name])


def _json_log(unit: dict[str, Any], names: list[str]) -> str:
    last_day = unit["start"] + timedelta(days=unit["days"] - 1)
    return json.dumps(
        {
            "der_id": unit["der_id"],
            "der_type": unit["der_type"],
            "period": f"{unit['start']}/{last_day}",
            **{printed_label(name): _figure(unit, name) for name in names},
        }
    )


def _scada_log(unit: dict[str, Any], names: list[str], rng: np.random.Generator) -> str:
    midnight = datetime.combine(unit["start"], time())
    seconds = rng.integers(0, unit["days"] * 86_400, len(names)).tolist()
    lines = []
    for index, second in zip(rng.permutation(len(names)).tolist(), seconds, strict=True):
        name = names[index]
        suffix = "" if _FIELDS[name].dimension == "count" else f" {_FIELDS[name].unit}"
        stamp = midnight + timedelta(seconds=second)
        lines.append(
            f"{stamp} {unit['der_id']} {printed_label(name)}: {_figure(unit, name)}{suffix}"
        )
    return "\n".join(lines)
