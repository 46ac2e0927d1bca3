"""What a challenger's scores must be: within the floors, and better than the champion's."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated

import polars as pl
from pydantic import Field

from dertrust.platform.registry.slices import FIGURES, figures_of
from dertrust.settings import Settings

Share = Annotated[float, Field(ge=0, le=1)]

LOWER_IS_BETTER = ("fields_wrong",)
# How often chance alone may pass for a loss (or a gain) on some data set, and again on some slice.
FALSE_ALARMS = 0.05


class Limits(Settings):
    """A value for each figure of a slice."""

    fields_right: Share
    fields_wrong: Share
    verdicts_right: Share | None = None


class BySet(Settings):
    paper: Limits
    fleet: Limits
    varied: Limits
    corrections: Limits | None = None

    def of(self, slice_name: str, figure: str) -> float | None:
        limits: Limits | None = getattr(self, slice_name.partition("/")[0])
        return getattr(limits, figure, None)


class GateSettings(Settings):
    floors: BySet  # the worst that any slice may be
    tolerance: BySet  # how far a slice may fall behind the champion's, even by chance


@dataclass(frozen=True)
class Comparison:
    """A line for each figure of a slice or data set on which the challenger is ahead or behind."""

    gains: list[str]
    losses: list[str]


def below_floors(scores: pl.DataFrame, floors: BySet) -> Iterator[str]:
    for name, row in figures_of(scores).items():
        for figure, value in row.items():
            floor = floors.of(name, figure)
            if floor is not None and not _gain(figure, value, floor) >= 0:
                yield f"{name}: {figure} is {value:.4f}, beyond the limit of {floor}"


def compare(
    scores: pl.DataFrame,
    champion: pl.DataFrame,
    tolerance: BySet,
    judged: Collection[str] = FIGURES,
) -> Comparison:
    """Compare two bundles' scores on the same documents. Only `judged` figures are put to a test.

    A whole data set shows a small loss that is spread thinly, and a slice one that is confined.
    """
    gains, losses = [], []
    data_sets, slices = pl.col("slice").str.split("/").list.first(), pl.col("slice")
    for groups in (data_sets, slices):
        differences = _differences(scores.with_columns(groups), champion)
        # Bonferroni's correction: the more figures are tested, the further one strays by chance.
        noise = NormalDist().inv_cdf(1 - FALSE_ALARMS / differences.height)
        for name, figure, value, held, deviations in differences.iter_rows():
            line = f"{name}: {figure} is {value:.4f}, against the champion's {held:.4f}"
            gain = _gain(figure, value, held)
            allowed = tolerance.of(name, figure) if groups is slices else None
            beyond_noise = figure in judged and deviations > noise
            if gain < 0 and (beyond_noise or (allowed is not None and -gain > allowed)):
                losses.append(line)
            elif beyond_noise:
                gains.append(line)
    return Comparison(list(dict.fromkeys(gains)), list(dict.fromkeys(losses)))


def _differences(scores: pl.DataFrame, champion: pl.DataFrame) -> pl.DataFrame:
    """By slice and figure: both means, and how many standard deviations of chance lie between.

    This is the paired sign-flip test, in its normal approximation. Between equal bundles, each
    observation's difference could as well have the other sign, so the sum of the differences has
    the sum of their squares as its variance.
    """
    ours, theirs = (
        frame.unpivot(index=("slice", "wording"), variable_name="figure")
        for frame in (scores, champion)
    )
    # A document's fields fail together, so it is one observation. So are all documents of one
    # wording, where a figure at the threshold of abstention tips over in each at once. A misread
    # figure is worse than that, and counts in every document.
    document = pl.int_range(pl.len()).cast(pl.String)
    observation = pl.when(figure="fields_right").then("wording").otherwise(document)
    difference = pl.col("value") - pl.col("held")
    deviations = difference.sum().abs() / (difference**2).sum().sqrt()
    return (
        ours.with_columns(held=theirs["value"])
        .drop_nulls()
        .group_by("slice", "figure", observation, maintain_order=True)
        .agg(pl.sum("value", "held"), pl.len())
        .group_by("slice", "figure", maintain_order=True)
        .agg(pl.sum("value", "held") / pl.sum("len"), deviations=deviations.fill_nan(0))
    )


def _gain(figure: str, value: float, other: float) -> float:
    """How much better `value` is than `other`. Rounded, so that a limit itself is within it."""
    return round(other - value if figure in LOWER_IS_BETTER else value - other, 9)
