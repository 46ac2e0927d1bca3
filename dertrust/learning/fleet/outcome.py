"""What a backtest found, and its figures."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import polars as pl

# The losses that are put in, as shares of output. Each lasts as long as it has to be noticed.
SIZES, WITHIN_DAYS = (0.05, 0.1, 0.15, 0.2, 0.3, 0.5), 14
# A size "would be noticed" if this share of its trials was, and there were at least so many.
MOSTLY, LEAST_TRIALS = 0.8, 3
# A day's error of `eg` is capped at this, since a larger one may come from a short fault.
LARGEST_ERROR = 0.2

q = pl.col

IS_NOTICED = q("delay").is_not_null()


class Outcome(NamedTuple):
    """Each frame has `der_id`, and all but the last have a `day`."""

    # `error`: how far a learned `eg` was from the output of a sound day, as a share of it.
    errors: pl.DataFrame
    # Those put in: `size`, and `delay` in days, null if it was not noticed in time.
    losses: pl.DataFrame
    # The incidents of output that no annotation explains. A small one `is_false`.
    unexplained: pl.DataFrame
    # The losses that operators annotated, and whether each was `found`.
    annotated: pl.DataFrame
    # `days`: from each DER's first judged record to its last.
    watched: pl.DataFrame

    @classmethod
    def joined(cls, groups: Iterable[Self]) -> Self:
        return cls(*(pl.concat(frames) for frames in zip(*groups, strict=True)))

    @property
    def der_years(self) -> float:
        return float(self.watched["days"].sum()) / 365.25

    @property
    def false_incidents(self) -> int:
        return int(self.unexplained["is_false"].sum())

    @property
    def false_rate(self) -> float:
        return self.false_incidents / self.der_years if self.der_years else 0.0

    def figures(self) -> dict[str, float]:
        """Without those that nothing was measured for."""
        figures = {
            "eg_error_median": self.errors.select(q("error").median()).item(),
            "eg_error_mean": mean_error(self.errors),
            "noticed": self.losses.select(IS_NOTICED.mean()).item(),
            "false_incidents_a_der_year": self.false_rate,
            "unexplained_incidents": self.unexplained.height,
            "annotated_losses_found": self.annotated.select(q("found").mean()).item(),
            "der_years": self.der_years,
        }
        for size, _, noticed, delay in self.by_size().iter_rows():
            figures |= {f"noticed_{100 * size:02.0f}": noticed, f"delay_{100 * size:02.0f}": delay}
        return {name: value for name, value in figures.items() if value is not None}

    def by_size(self) -> pl.DataFrame:
        return (
            self.losses.group_by("size")
            .agg(trials=pl.len(), noticed=IS_NOTICED.mean(), median_delay=q("delay").median())
            .sort("size")
        )

    def smallest_losses(self) -> pl.DataFrame:
        """For each DER that had room for enough trials: the least size from which on every size
        was mostly noticed, or null."""
        sizes = self.losses.group_by("der_id", "size").agg(trials=pl.len(), share=IS_NOTICED.mean())
        missed = q("size").filter(q("share") < MOSTLY - 1e-9).max().fill_null(0)
        return (
            sizes.filter((q("trials") >= LEAST_TRIALS).sum().over("der_id") == len(SIZES))
            .group_by("der_id")
            .agg(
                smallest_loss=q("size").filter(q("size") > missed).min(),
                largest_tried=q("size").max(),
            )
            .sort("der_id")
        )


def mean_error(errors: pl.DataFrame) -> float | None:
    mean: float | None = errors.select(q("error").clip(0, LARGEST_ERROR).mean()).item()
    return mean
