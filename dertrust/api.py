"""`dertrust.score`: the command line's rows as a pandas DataFrame."""

import os
import re
import warnings
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd
import polars as pl

from dertrust.errors import UsageError
from dertrust.files.finding import Location
from dertrust.files.frames import INDEX, Frame
from dertrust.files.header import unique_names
from dertrust.pipeline.score import score_inputs
from dertrust.pipeline.scorer import all_rows, open_scorer
from dertrust.platform.registry.resolve import resolve_model
from dertrust.readers.text.reading import Mode

type AnyFrame = pd.DataFrame | pl.DataFrame | pl.LazyFrame
type Input = Location | AnyFrame | Iterable[Location | AnyFrame] | Mapping[str, AnyFrame]

_FRAMES = (pd.DataFrame, pl.DataFrame, pl.LazyFrame)
_REFUSALS_IN_WARNING = 5
_IANA = r"\w+/[\w/+-]+"


class RefusedInputWarning(UserWarning):
    """Some input was not scored. The result's `attrs["refusals"]` lists all of it."""


def score(
    *inputs: Input,
    fleet: Location | Mapping[str, Any] | None = None,
    model: Location | None = None,
    reader: Mode = "auto",
    out: Location | None = None,
) -> pd.DataFrame:
    """One row for each record: its quantities, metrics, trust, verdict and reason.

    Args:
        inputs: Files, folders, URLs or DataFrames, one by one or in lists. A DataFrame has a
            `text` column, columns named for the quantities, or those of a source of the fleet.
            In `{name: frame}` it is read as a file of that name. `row` is its position from 0.
        fleet: A fleet file, or a dict with the same keys, which says how to read telemetry.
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
    scorer = open_scorer(bundle, fleet, reader, any(isinstance(each, Frame) for each in given))
    rows, refusals = all_rows(score_inputs(given, scorer, out))
    if refusals:
        shown = "; ".join(map(str, refusals[:_REFUSALS_IN_WARNING]))
        message = f"{len(refusals):,} refused (all are in attrs['refusals']): {shown}"
        warnings.warn(message, RefusedInputWarning, stacklevel=2)
    frame = rows.to_pandas()
    frame.attrs["refusals"] = [vars(refusal) for refusal in refusals]
    return frame


def _unpacked(item: object) -> list[Location | Frame]:
    if isinstance(item, str | os.PathLike):
        return [item]
    if isinstance(item, _FRAMES):
        return [Frame.of(_cells(item))]
    if isinstance(item, Mapping):
        if all(isinstance(frame, _FRAMES) for frame in item.values()):
            return [Frame.of(_cells(frame), str(name)) for name, frame in item.items()]
        raise UsageError("a dict among the inputs holds DataFrames by name; a fleet goes in fleet=")
    if isinstance(item, Iterable) and not isinstance(item, bytes):
        return [each for inner in item for each in _unpacked(inner)]
    raise UsageError(f"score takes paths or DataFrames, not this {type(item).__name__}")


def _cells(frame: AnyFrame) -> pl.DataFrame:
    if not isinstance(frame, pd.DataFrame):
        return frame.lazy().collect()
    # A header of several levels is read like one of several rows.
    labels = (label if isinstance(label, tuple) else (label,) for label in frame.columns)
    stacks = [tuple(filter(None, map(str, label))) for label in labels]
    names = unique_names([" ".join(stack) for stack in stacks], stacks)
    columns = {name: frame.iloc[:, place] for place, name in enumerate(names)}
    index = {}
    for level, name in enumerate(frame.index.names):
        values = frame.index.get_level_values(level)
        # An index with no name only counts the rows, unless it holds times.
        if name is not None or _holds_times(values):
            index[INDEX if name is None else str(name)] = pd.Series(values)
    return pl.DataFrame({name: _column(values) for name, values in (index | columns).items()})


def _holds_times(index: pd.Index) -> bool:
    if index.inferred_type == "string":
        return bool(index.str.match(r"\d+[-/.]\d+[-/.]\d").any())
    return index.inferred_type in ("datetime64", "datetime", "date", "period")


def _column(values: pd.Series) -> pl.Series:
    if isinstance(values.dtype, pd.PeriodDtype):
        values = values.astype("string")
    # Polars knows only zones with an IANA name. Times in others keep their offsets as text.
    zone = getattr(values.dtype, "tz", None)
    has_odd_zone = zone is not None and str(zone) != "UTC" and not re.fullmatch(_IANA, str(zone))
    # Columns of mixed Python objects have no Arrow type.
    is_text = has_odd_zone or values.dtype == "object"
    return pl.Series(pl.from_pandas(values.astype("string") if is_text else values))
