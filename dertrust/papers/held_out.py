"""The test logs that every extractor answers. A smaller set is the start of a larger one."""

import numpy as np
import polars as pl
from pydantic import Field, NonNegativeInt

from dertrust.core.metrics import METRIC_NAMES, with_metrics
from dertrust.papers.recipes import CASE, Case
from dertrust.settings import Settings
from dertrust.synthetic.logs import LOG_FORMATS, with_logs
from dertrust.synthetic.paper import scaled_to_one_day

TEST_SETS = ("paper", "large", "daily", "varied")
CLASSES = ("normal", "anomalous")


class SetSizes(Settings):
    """Logs for each case, half of them normal; `varied` belongs to no case and has no classes."""

    paper: int = Field(default=50, ge=2)
    large: NonNegativeInt
    daily: NonNegativeInt
    varied: NonNegativeInt


def held_out_logs(
    paper: pl.DataFrame, varied: pl.DataFrame, sizes: SetSizes, cases: tuple[Case, ...]
) -> pl.DataFrame:
    """Columns: `test_set`, `case`, `condition`, `text` and the true metrics."""
    units = scaled_to_one_day(paper)
    rng = np.random.default_rng(0)
    daily = pl.concat(with_logs(units.filter(format=name), name, rng) for name in LOG_FORMATS)

    def balanced(logs: pl.DataFrame, count: int) -> pl.DataFrame:
        place = pl.int_range(pl.len()).over("case", "condition")
        return logs.with_columns(CASE).filter(pl.col("case").is_in(cases), place < count // 2)

    complete = with_metrics(varied).drop_nulls(METRIC_NAMES).head(sizes.varied)
    nothing = pl.lit(None, pl.String)
    sets = {
        "paper": balanced(paper, sizes.paper),
        "large": balanced(paper, sizes.large),
        "daily": balanced(with_metrics(daily), sizes.daily),
        "varied": complete.with_columns(case=nothing, condition=nothing),
    }
    return pl.concat(
        logs.select(pl.lit(name).alias("test_set"), "case", "condition", "text", *METRIC_NAMES)
        for name, logs in sets.items()
    )
