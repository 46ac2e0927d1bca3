"""The four physical causes of low trust, and the share of the blame that each one bears."""

import polars as pl

from dertrust.core.metrics import METRIC_NAMES, ratio
from dertrust.trust.impossible import LOSSES, known_sum

CAUSES = ("forced_outage", "scheduled_work", "low_output", "unexpected_messages")


def trust_lost() -> pl.Expr:
    return -pl.sum_horizontal(f"shapley_{name}" for name in METRIC_NAMES)


def unexplained_shortfall() -> pl.Expr:
    """The kWh that were neither made nor booked as a loss."""
    return (pl.col("eg") - known_sum(LOSSES) - pl.col("gaag")).clip(lower_bound=0.0)


def blame_expressions() -> dict[str, pl.Expr]:
    """Each cause's share of the trust that a judged row lost.

    One stop lowers four metrics at once, so the Shapley values only divide the blame between
    messages and generation. Generation's part goes by the size of each kind of loss.
    """
    expected = pl.coalesce("eg", known_sum(("gaag", *LOSSES)))

    def share_of_expected(energy: pl.Expr) -> pl.Expr:
        return pl.when(~pl.col("low_resource")).then(ratio(energy, expected)).fill_null(0.0)

    hours_out = 1 - pl.col("bound_reliability")
    # Where a log gives no kWh for its forced outage, the share of working hours stands in.
    in_service = pl.coalesce("sh", pl.when(pl.col("gaag") == 0).then(0.0))
    by_hours = ratio(pl.col("foh"), pl.col("foh") + in_service).fill_null(hours_out)
    forced = (
        pl.when(pl.col("fug").is_null()).then(by_hours).otherwise(share_of_expected(pl.col("fug")))
    )
    scheduled = share_of_expected(known_sum(("pug", "mug")))
    sizes = {
        "forced_outage": pl.max_horizontal(forced, hours_out),
        "scheduled_work": scheduled,
        "low_output": (1 - pl.col("bound_productivity") - forced - scheduled).clip(lower_bound=0.0),
    }
    messages = ratio(-pl.col("shapley_reputation"), trust_lost()).fill_null(0.0)
    total = pl.sum_horizontal(sizes.values())
    return {
        **{
            name: (1 - messages) * ratio(size, total).fill_null(0.0) for name, size in sizes.items()
        },
        "unexpected_messages": messages,
    }
