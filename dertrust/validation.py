"""Runs Great Expectations on a table, in memory, and words what failed."""

from collections.abc import Sequence
from typing import Any

import great_expectations as gx
import polars as pl
from great_expectations.data_context.types.base import ProgressBarsConfig
from great_expectations.expectations import Expectation


def failures(table: pl.DataFrame, expectations: Sequence[Expectation]) -> list[str]:
    """One line for each expectation that `table` fails: its name, its column and what was seen."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    batch = context.data_sources.pandas_default.read_dataframe(table.to_pandas())
    outcome = batch.validate(gx.ExpectationSuite("dertrust", list(expectations)))
    return [_worded(result) for result in outcome.results if not result.success]


def _worded(result: Any) -> str:
    config, seen = result.expectation_config, result.result
    column = f" on {config.kwargs['column']}" if "column" in config.kwargs else ""
    purpose = f" ({config.description})" if config.description else ""
    if "unexpected_count" in seen and "element_count" in seen:
        examples = str(seen.get("partial_unexpected_list", [])[:3])[:200]
        found = f"{seen['unexpected_count']} of {seen['element_count']} rows, such as {examples}"
    elif seen.get("observed_value") is not None:
        found = f"found {seen['observed_value']}"
    else:
        found = "not met"
    return f"{config.type}{column}{purpose}: {found}"
