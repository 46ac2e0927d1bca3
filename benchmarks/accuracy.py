"""The five metrics from logs read with `--reader slm`, then the fields of labelled documents.

Each metric shows its MAE and R², over the logs that gave it. The targets are MAE ≤ 0.001 and
R² ≥ 0.999; the 2026 paper has 0.01-0.04 and 0.93-1.00. R² is undefined where the true metric is
constant, as a dead unit's productivity is.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np
import polars as pl

from benchmarks import fields
from benchmarks.markdown_table import header, row
from benchmarks.options import Options
from dertrust.bundle import open_bundle
from dertrust.core.metrics import METRIC_NAMES, with_metrics
from dertrust.pipeline.scorer import Scorer
from dertrust.synthetic.fleet import fleet_units
from dertrust.synthetic.logs import LOG_FORMATS, with_logs
from dertrust.synthetic.paper import DER_TYPES, DerType, paper_units, scaled_to_one_day
from dertrust.trust.network import Floats

LOGS = 2000
UNITS = ("the paper's", "scaled to one day", "dead")

_CONSTANT_VARIANCE = 1e-12


def measure(options: Options) -> Iterator[str]:
    count, rng, scorer = options.scaled(LOGS), options.rng(), Scorer(open_bundle(), reader="slm")
    yield header(
        *("Units", "Case", "Logs", "Lacking a metric"),
        *(name.capitalize() for name in METRIC_NAMES),
        "MAE of guessing the mean",
    )
    for kind, der_type, log_format in product(UNITS, DER_TYPES, LOG_FORMATS):
        logs = with_logs(_units(kind, count, der_type, rng), log_format, rng)
        truth = with_metrics(logs, scorer.network.alpha).select(METRIC_NAMES).to_numpy()
        given = _metrics_read(logs, scorer)
        yield row(
            *(kind, f"{der_type}, {log_format}", f"{len(logs):,}"),
            f"{np.isnan(given).any(axis=1).sum():,}",
            *map(errors, given.T, truth.T, strict=True),
            f"{np.abs(truth - truth.mean(axis=0)).mean():.4f}",
        )
    yield from fields.measure(options)


def errors(given: Floats, truth: Floats) -> str:
    """The MAE and R² of the values that were given."""
    known = ~np.isnan(given)
    if not known.any():
        return "none given"
    error, variance = (given - truth)[known], truth[known].var()
    r2 = f"{1 - (error**2).mean() / variance:.4f}" if variance > _CONSTANT_VARIANCE else "undefined"
    return f"{np.abs(error).mean():.5f}, {r2}"


def _units(kind: str, count: int, der_type: DerType, rng: np.random.Generator) -> pl.DataFrame:
    if kind == "dead":
        dead = fleet_units(3 * count + 100, rng, healthy_share=0, faults=("dead",))
        return dead.filter(der_type=der_type).head(count)
    units = paper_units(count, der_type, rng)
    return scaled_to_one_day(units) if kind == "scaled to one day" else units


def _metrics_read(logs: pl.DataFrame, scorer: Scorer) -> Floats:
    """(logs, 5), NaN where a metric is null or a log did not give exactly one record."""
    rows = scorer.score_documents(logs.select("text")).filter(pl.col("row").is_unique())
    given = np.full((len(logs), len(METRIC_NAMES)), np.nan)
    given[rows["row"].to_numpy()] = rows.select(METRIC_NAMES).to_numpy()
    return given
