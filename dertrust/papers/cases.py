"""The papers' four cases: solar and wind, in JSON and SCADA."""

from typing import Literal, get_args

import polars as pl

from dertrust.errors import UsageError

Case = Literal["solar-json", "wind-json", "solar-scada", "wind-scada"]
CASES: tuple[Case, ...] = get_args(Case)

CASE = pl.concat_str("der_type", "format", separator="-").alias("case")


def training_logs(logs: pl.DataFrame, case: Case, count: int) -> pl.DataFrame:
    """The first `count` logs of one case."""
    chosen = logs.filter(CASE.eq(case)).head(count)
    if len(chosen) < count:
        raise UsageError(
            f"a training asks for {count} {case} logs, and the data has {len(chosen)}; "
            "raise units.paper.train in params.yaml"
        )
    return chosen
