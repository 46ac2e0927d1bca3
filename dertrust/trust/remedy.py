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

# Finds the share to mend to within 1 part in 1,000.
HALVINGS = 10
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
    records = records[failing]
    shares = shares_to_mend(records, network)
    after = mended(records, shares).select(pl.all().name.prefix("mended_"))
    plan = records.hstack(after).hstack(pl.DataFrame(shares, CAUSES, orient="row"))
    sentences = plan.select(
        sentence(phrase(f"trust would reach {network.theta} with {{}}", _changes()))
    )
    unworded = pl.repeat(None, rows.height, dtype=pl.String, eager=True).alias("remedy")
    return unworded.scatter(failing, sentences.to_series())


def shares_to_mend(records: pl.DataFrame, network: TrustNetwork) -> Floats:
    """[rows, causes]: the share of each cause to remove. All 0 where removing all is not enough."""

    def trust_after(shares: Floats) -> Floats:
        # A partial record with its only fault removed bounds no metric any more.
        return np.nan_to_num(trust_of(mended(records, shares), network), nan=network.theta)

    best = np.column_stack([trust_after(np.tile(c, (records.height, 1))) for c in _CHOICES])
    enough = best >= network.theta
    # Trust is under 1, so it only breaks ties between choices of one size.
    cost = np.where(enough, _CHOICES.sum(axis=1) - best, np.inf)
    chosen = _CHOICES[cost.argmin(axis=1)] * enough.any(axis=1, keepdims=True)

    low, high = np.zeros((records.height, 1)), np.ones((records.height, 1))
    for _ in range(HALVINGS):
        middle = (low + high) / 2
        passes = trust_after(chosen * middle)[:, None] >= network.theta + CLEARANCE
        low, high = np.where(passes, low, middle), np.where(passes, middle, high)
    shares: Floats = chosen * high
    return shares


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
