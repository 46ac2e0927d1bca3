"""What would bring an untrusted row back to θ: the fewest causes, mended just enough."""

from itertools import combinations

import numpy as np
import polars as pl

from dertrust.core.records import RECORD_SCHEMA, as_records
from dertrust.trust.causes import CAUSES, unexplained_shortfall
from dertrust.trust.impossible import is_impossible, known_sum
from dertrust.trust.network import Floats, TrustNetwork
from dertrust.trust.verdict import trust_of
from dertrust.trust.wording import amount, joined, phrase, sentence

# Each round keeps one of so many parts, which finds the share to mend to within 1 in 1,000.
PARTS, ROUNDS = 4, 5
# Judging costs nearly as much for one row as for a thousand, so trials are judged together.
TRIALS_AT_ONCE = 20_000
# Aims this far above θ, so that the figures still pass once they are rounded for the sentence.
CLEARANCE = 0.005

# [15, 4]: every choice of causes, the fewest first.
_CHOICES = np.array(
    [
        [cause in chosen for cause in CAUSES]
        for size in range(1, len(CAUSES) + 1)
        for chosen in combinations(CAUSES, size)
    ],
    dtype=np.float64,
)


def remedies(rows: pl.DataFrame, network: TrustNetwork) -> pl.Series:
    """A sentence for each row that fails θ, unless its values are impossible; else null."""
    records = as_records(rows).select(*RECORD_SCHEMA)
    possible = records.select(~is_impossible()).to_series().to_numpy()
    failing = np.flatnonzero(possible & (trust_of(records, network) < network.theta))
    unworded = pl.repeat(None, rows.height, dtype=pl.String, eager=True).alias("remedy")
    if not failing.size:
        return unworded
    records = records[failing]
    shares = shares_to_mend(records, network)
    after = mended(records, shares).select(pl.all().name.prefix("mended_"))
    plan = records.hstack(after).hstack(pl.DataFrame(shares, CAUSES, orient="row"))
    sentences = plan.select(
        sentence(phrase(f"trust would reach {network.theta} with {{}}", _changes()))
    )
    return unworded.scatter(failing, sentences.to_series())


def shares_to_mend(records: pl.DataFrame, network: TrustNetwork) -> Floats:
    """[rows, causes]: the share of each cause to remove. All 0 where removing all is not enough."""
    best = _trust_after(records, np.tile(_CHOICES, (records.height, 1, 1)), network)
    enough = best >= network.theta
    # Trust is under 1, so it only breaks ties between choices of one size.
    cost = np.where(enough, _CHOICES.sum(axis=1) - best, np.inf)
    chosen = _CHOICES[cost.argmin(axis=1)] * enough.any(axis=1, keepdims=True)

    low, width = np.zeros((records.height, 1)), 1.0
    for _ in range(ROUNDS):
        width /= PARTS
        tried = low + width * np.arange(1, PARTS)
        trust = _trust_after(records, tried[:, :, None] * chosen[:, None, :], network)
        too_little = np.where(trust < network.theta + CLEARANCE, tried, low)
        low = too_little.max(axis=1, keepdims=True)
    shares: Floats = chosen * (low + width)
    return shares


def _trust_after(records: pl.DataFrame, shares: Floats, network: TrustNetwork) -> Floats:
    """[rows, trials], for `shares` of [rows, trials, causes]."""
    row_of_trial = np.repeat(np.arange(records.height), shares.shape[1])
    trials = shares.reshape(-1, len(CAUSES))
    trust = np.empty(len(trials))
    for first in range(0, len(trials), TRIALS_AT_ONCE):
        some = slice(first, first + TRIALS_AT_ONCE)
        trust[some] = trust_of(mended(records[row_of_trial[some]], trials[some]), network)
    # A partial record with its only fault removed bounds no metric any more.
    return np.nan_to_num(trust, nan=network.theta).reshape(shares.shape[:2])


def mended(records: pl.DataFrame, shares: Floats) -> pl.DataFrame:
    """The records as they would be with that share of each cause removed."""
    q = pl.col
    outage, work, output, messages = (pl.lit(pl.Series(column)) for column in shares.T)
    regained = pl.sum_horizontal(
        outage * q("fug"), work * known_sum(("pug", "mug")), output * unexplained_shortfall()
    )
    return records.with_columns(
        foh=q("foh") * (1 - outage),
        sh=q("sh") + (q("foh") * outage).fill_null(0.0),
        fug=q("fug") * (1 - outage),
        pug=q("pug") * (1 - work),
        mug=q("mug") * (1 - work),
        gaag=q("gaag") + regained,
        cuxmsg=pl.when(messages > 0)
        .then((q("cuxmsg") * (1 - messages)).floor())
        .otherwise("cuxmsg"),
    )


def _changes() -> pl.Expr:
    def change(*names: str) -> pl.Expr:
        before, after = known_sum(names), known_sum(f"mended_{name}" for name in names)
        return pl.when(before != after).then(
            phrase("from {} to {}", amount(names[0], before), amount(names[0], after))
        )

    clauses = {
        "forced_outage": phrase(
            "forced outage cut {}", joined([change("foh"), change("fug")], " and ")
        ),
        "scheduled_work": phrase(
            "losses to planned work and maintenance cut {}", change("pug", "mug")
        ),
        "low_output": phrase("output raised {}", change("gaag")),
        "unexpected_messages": phrase("unexpected messages cut {}", change("cuxmsg")),
    }
    return joined((pl.when(pl.col(cause) > 0).then(clauses[cause]) for cause in CAUSES), ", and ")
