"""`dertrust.score`: the command line's rows as a pandas DataFrame."""

import os
import warnings
from collections.abc import Iterable
from typing import Any, TypeAlias

import pandas as pd
import polars as pl

from dertrust.errors import UsageError
from dertrust.files.finding import Location
from dertrust.pipeline.score import score_inputs
from dertrust.pipeline.scorer import all_rows, open_scorer
from dertrust.platform.registry.resolve import resolve_model
from dertrust.readers.text.reading import Mode

Input: TypeAlias = Location | Iterable[Location] | pd.DataFrame | pl.DataFrame

_REFUSALS_IN_WARNING = 5


class RefusedInputWarning(UserWarning):
    """Some input was not scored. The result's `attrs["refusals"]` lists all of it."""


def score(
    *inputs: Input,
    fleet: Location | None = None,
    model: Location | None = None,
    reader: Mode = "auto",
    out: Location | None = None,
) -> pd.DataFrame:
    """One row for each record: its quantities, metrics, trust, verdict and reason.

    Args:
        inputs: Files, folders or URLs, one by one or in lists; or DataFrames with a `text` column
            or with columns named for the quantities. For those, `row` is the position from 0.
        fleet: A fleet file, which says how to read telemetry.
        model: A bundle's folder or an MLflow URI. By default the champion of the project in the
            current folder, else the shipped model.
        reader: `slm` runs the model on every document, with no lookup and no cache.
        out: A store to which the rows are added, each only once.

    Refused input gives a `RefusedInputWarning`, and is listed in the result's `attrs["refusals"]`
    with its `source`, `part`, `row` and `cause`. A wrong call raises
    `dertrust.errors.UsageError`.
    """
    given = [each for item in inputs for each in _unpacked(item)]
    bundle = resolve_model(None if model is None else os.fspath(model))
    rows, refusals = all_rows(score_inputs(given, open_scorer(bundle, fleet, reader), out))
    if refusals:
        shown = "; ".join(map(str, refusals[:_REFUSALS_IN_WARNING]))
        message = f"{len(refusals):,} refused (all are in attrs['refusals']): {shown}"
        warnings.warn(message, RefusedInputWarning, stacklevel=2)
    frame = rows.to_pandas()
    frame.attrs["refusals"] = [vars(refusal) for refusal in refusals]
    return frame


def _unpacked(item: Input) -> list[Location | pl.DataFrame]:
    if isinstance(item, pd.DataFrame):
        # Columns of mixed Python objects have no Arrow type.
        as_text = dict.fromkeys(item.columns[item.dtypes == "object"], "string")
        return [pl.from_pandas(item.astype(as_text), include_index=item.index.name is not None)]
    if isinstance(item, str | os.PathLike | pl.DataFrame):
        return [item]
    paths: list[Any] = list(item) if isinstance(item, Iterable) else [item]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise UsageError(f"score takes paths or DataFrames, not this {type(item).__name__}")
    return paths
