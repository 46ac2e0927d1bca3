"""Gives each record its metrics, trust, verdict and reason."""

from functools import cache

import numpy as np
import polars as pl

from dertrust.core.doubts import IS_PART_OF_DAY
from dertrust.core.metrics import METRIC_NAMES, metric_expressions
from dertrust.core.quantities import QUANTITY_NAMES
from dertrust.core.records import (
    ATTENTION_COLUMNS,
    BOUND_COLUMNS,
    JUDGED_SCHEMA,
    RECORD_SCHEMA,
    SHAPLEY_COLUMNS,
    as_records,
)
from dertrust.core.statements import STATEMENTS, states_trouble
from dertrust.trust.bounds import bound_steps, capped_by_statements
from dertrust.trust.caveats import caveats, is_judged_by_total
from dertrust.trust.impossible import LOSSES
from dertrust.trust.network import Floats, TrustNetwork
from dertrust.trust.reasons import reason_with_statement, reasons
from dertrust.trust.shapley import REFERENCE, shapley_values

# The first that applies is the verdict.
VERDICTS = ("unscored", "untrusted", "provisional", "trusted")
ENERGY_RATIOS = ("availability", "productivity", "stability")


def judge(records: pl.DataFrame, network: TrustNetwork) -> pl.DataFrame:
    """The records, in order, with the columns of `JUDGED_SCHEMA` added or replaced."""
    records = _as_finite_records(records.drop(*JUDGED_SCHEMA, strict=False))
    rows = _judged(records, network)
    stating = records.select(states_trouble()).to_series().arg_true()
    if stating.is_empty():
        return rows
    # The reason sets what is stated beside what the figures alone would give.
    alone = _judged(records[stating].with_columns(pl.when(False).then(pl.col(STATEMENTS))), network)
    both = rows[stating].with_columns(own_verdict=alone["verdict"], own_reason=alone["reason"])
    worded = both.select(reason_with_statement()).to_series()
    return rows.with_columns(rows["reason"].scatter(stating, worded))


def _judged(records: pl.DataFrame, network: TrustNetwork) -> pl.DataFrame:
    rows = _with_bounds(records, network.alpha)
    bounds = rows.select(BOUND_COLUMNS).to_numpy(order="c")
    trust = network.trust(bounds)
    scores = pl.DataFrame(
        np.column_stack(
            [
                trust,
                np.full_like(trust, network.trust(REFERENCE)[0]),
                shapley_values(network.trust, bounds),
                network.attention(bounds),
            ]
        ),
        ["trust", "reference_trust", *SHAPLEY_COLUMNS, *ATTENTION_COLUMNS],
        orient="row",
        nan_to_null=True,
    )
    lacks_metric = pl.any_horizontal(pl.col(*METRIC_NAMES).is_null()) & ~is_judged_by_total()
    rows = rows.with_columns(
        *scores,
        fails_with_gaps=_fails_with_gaps(rows, trust, network),
        passes=pl.Series(trust >= network.theta),
        turns_on_eg=_turns_on_eg(rows, trust, network),
    )
    held_back = pl.any_horizontal("says_worse", *caveats())
    rows = rows.with_columns(**{name: each.applies for name, each in caveats().items()})
    rows = rows.with_columns(
        pl.when(pl.col("trust").is_not_null()).then(pl.col("reference_trust")),
        verdict=pl.when(pl.col("trust").is_null())
        .then(pl.lit("unscored"))
        .when((pl.col("trust") < network.theta) & ~pl.col("turns_on_eg"))
        .then(pl.lit("untrusted"))
        .when(lacks_metric | held_back)
        .then(pl.lit("provisional"))
        .otherwise(pl.lit("trusted")),
    )
    return records.hstack(rows.with_columns(reason=reasons(rows)).select(*JUDGED_SCHEMA))


def trust_of(records: pl.DataFrame, network: TrustNetwork) -> Floats:
    """Only each record's trust, NaN where it is unscored."""
    rows = _with_bounds(_as_finite_records(records), network.alpha)
    return network.trust(rows.select(BOUND_COLUMNS).to_numpy(order="c"))


def _as_finite_records(frame: pl.DataFrame) -> pl.DataFrame:
    """NaN and infinity are no figures: they count as missing."""
    quantities = pl.col(*QUANTITY_NAMES)
    return as_records(frame).with_columns(pl.when(quantities.is_finite()).then(quantities))


def _with_bounds(records: pl.DataFrame, alpha: float) -> pl.DataFrame:
    """The metrics, and what the network sees: their bounds, all null if nothing bounds any."""
    rows = records[[*RECORD_SCHEMA]]
    for step in _bounding_steps(alpha, any(records[name].count() for name in STATEMENTS)):
        rows = rows.with_columns(**step)
    return rows


@cache
def _bounding_steps(alpha: float, is_stated: bool) -> list[dict[str, pl.Expr]]:
    metrics = {name: pl.col(name).fill_nan(None) for name in METRIC_NAMES}
    for name in ENERGY_RATIOS:
        metrics[name] = pl.when(~pl.col("low_resource")).then(metrics[name])
    for name in ("productivity", "stability"):
        metrics[name] = pl.when(~IS_PART_OF_DAY).then(metrics[name])
    scored = pl.coalesce(BOUND_COLUMNS).is_not_null()
    return [
        {**metric_expressions(alpha), "low_resource": pl.col("low_resource").fill_null(False)},
        metrics,
        *bound_steps(),
        {name: pl.col(name).fill_nan(None) for name in BOUND_COLUMNS},
        capped_by_statements() if is_stated else {"says_worse": pl.lit(False)},
        {name: pl.when(scored).then(pl.col(name).fill_null(1.0)) for name in BOUND_COLUMNS},
    ]


def _fails_with_gaps(rows: pl.DataFrame, trust: Floats, network: TrustNetwork) -> pl.Series:
    """Where a passing row would fail θ if its gaps and frozen readings hid a forced outage."""
    hours, energy = (pl.col(name).fill_null(0.0) for name in ("gap_hours", "gap_kwh"))
    if not rows.select(((hours > 0) | (energy > 0)).any()).item():
        return pl.repeat(False, rows.height, eager=True)
    at_worst = rows.with_columns(
        foh=pl.col("foh") + hours, fug=pl.col("fug") + energy, eg=pl.col("eg") + energy
    )
    return pl.Series((trust >= network.theta) & (trust_of(at_worst, network) < network.theta))


def _turns_on_eg(rows: pl.DataFrame, trust: Floats, network: TrustNetwork) -> pl.Series:
    """Where a learned `eg`, at the far end of its range, would put a row on the other side of θ."""
    turns = pl.repeat(False, rows.height, eager=True)
    if not rows["eg_low"].count():
        return turns
    learned = rows["eg_low"].is_not_null().arg_true()
    fails = pl.Series(trust < network.theta).gather(learned)
    eg = pl.when(pl.lit(fails)).then("eg_low").otherwise("eg_high")
    # What a stop lost is a share of what was expected.
    scale = (eg / pl.col("eg")).fill_nan(1.0).clip(0, 1e6)
    at_far_end = rows[learned].with_columns(pl.col(*LOSSES) * scale, eg=eg)
    return turns.scatter(learned, fails != pl.Series(trust_of(at_far_end, network) < network.theta))
