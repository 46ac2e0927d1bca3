"""Input and a project for the sections to work on."""

import os
import time
from pathlib import Path

import numpy as np
import polars as pl

from dertrust.platform.project.layout import Project
from dertrust.synthetic.logs import LogFormat, with_logs
from dertrust.synthetic.paper import DER_TYPES, paper_units


def paper_logs(count: int, log_format: LogFormat, rng: np.random.Generator) -> pl.DataFrame:
    """The `der_id` and `text` of logs in the 2026 paper's ranges, each from a DER of its own."""
    units = pl.concat(paper_units(count, der_type, rng) for der_type in DER_TYPES)
    units = units[rng.permutation(len(units))[:count]].with_columns(
        der_id=pl.format("{}-{}", pl.col("der_type").str.to_uppercase(), pl.int_range(count) + 1)
    )
    return with_logs(units, log_format, rng).select("der_id", "text")


def as_jsonl(logs: pl.DataFrame, name: str) -> Path:
    """Only the text, so that the DER and its period must be read from it too."""
    logs.select("text").write_ndjson(name)
    return Path(name)


def as_files(logs: pl.DataFrame, folder: Path, suffix: str) -> Path:
    """A file for each DER, dated an hour ago, since the nightly run waits for a new one."""
    folder.mkdir(parents=True)
    came = time.time() - 3600
    for der_id, text in logs.select("der_id", "text").iter_rows():
        path = folder / f"{der_id}{suffix}"
        path.write_text(text, encoding="utf-8")
        os.utime(path, (came, came))
    return folder


def project_with_champion() -> Project:
    """What `dertrust init` makes, with the shipped bundle registered."""
    # Imported late, since only two sections need MLflow and DVC.
    from dertrust.platform.project.scaffold import create_project
    from dertrust.platform.registry.promotion import ensure_champion

    project = create_project(Path("project"))
    ensure_champion(project)
    return project
