"""A bundle's scores on the test data, by slice, and what a challenger's must be."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import Annotated

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import Field

from dertrust.bundle import Bundle
from dertrust.readers.text.accuracy import judged_fields
from dertrust.readers.text.reading import Reader
from dertrust.settings import Settings
from dertrust.trust.examples import SOUND_CONDITIONS
from dertrust.trust.network import TrustNetwork
from dertrust.trust.verdict import trust_of

FIGURES = ("fields_right", "fields_wrong", "verdicts_right")
# A row for each document, in the order of the slices. One with no class has no `verdicts_right`.
# Documents that were filled from one written template share their `wording`; any other has its own.
SCORE_SCHEMA = pl.Schema(
    {"slice": pl.String(), "wording": pl.String(), **dict.fromkeys(FIGURES, pl.Float64())}
)

Slices = Mapping[str, pl.DataFrame]
# By slice, then by figure.
Figures = dict[str, dict[str, float]]

_SLICED_BY = {
    "paper": pl.concat_str("der_type", "format", separator="_"),
    "fleet": pl.when(pl.col("condition").str.contains("+", literal=True))
    .then(pl.lit("combined"))
    .otherwise("condition"),
    "varied": pl.col("kind"),
}
DATA_SETS = (*_SLICED_BY, "corrections")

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


def sliced(test_splits: Mapping[str, pl.DataFrame], largest: int) -> Slices:
    """The test split of each data set, in slices of at most `largest` documents.

    The corrections stay whole, since a sample of many could leave out the newest one.
    """
    slices = {}
    for data_set, split in test_splits.items():
        if data_set in _SLICED_BY:
            for (key,), part in split.group_by(_SLICED_BY[data_set].alias("slice")):
                slices[f"{data_set}/{key}"] = part.sample(min(largest, part.height), seed=0)
        elif not split.is_empty():
            slices[data_set] = split
    return dict(sorted(slices.items()))


def measure(bundle: Bundle, slices: Slices) -> pl.DataFrame:
    """Run the reader's model on every document, with no lookup, and score what it read."""
    reader, network = Reader(bundle.reader_folder), TrustNetwork(bundle.trust_folder)
    scores = []
    for name, truth in slices.items():
        records = reader.read(truth.select("text", source=pl.lit(name)), mode="slm")
        outcome = pl.col("outcome")
        shares = (
            judged_fields(records, truth)
            .group_by("document")
            .agg(fields_right=(outcome == "right").mean(), fields_wrong=(outcome == "wrong").mean())
            .sort("document")
        )
        verdicts = _verdicts_right(records, truth, network) if "condition" in truth else None
        own = pl.format("{} {}", pl.lit(name), "document")
        wording = pl.coalesce(truth.get_column("wording", default=None), own)
        scores.append(
            shares.with_columns(
                slice=pl.lit(name), wording=wording, verdicts_right=pl.lit(verdicts)
            )
        )
    return pl.concat(part.select(SCORE_SCHEMA.names()).cast(SCORE_SCHEMA) for part in scores)


def figures_of(scores: pl.DataFrame) -> Figures:
    means = scores.group_by("slice", maintain_order=True).agg(pl.mean(*FIGURES))
    return {
        row["slice"]: {figure: row[figure] for figure in FIGURES if row[figure] is not None}
        for row in means.iter_rows(named=True)
    }


def flat(figures: Figures) -> dict[str, float]:
    return {f"{name}/{key}": value for name, row in figures.items() for key, value in row.items()}


def _verdicts_right(
    records: pl.DataFrame, truth: pl.DataFrame, network: TrustNetwork
) -> NDArray[np.bool_]:
    """A log counts if it gave one record, whose trust lies on the right side of θ."""
    records = records.filter(pl.col("document").is_unique())
    trust = np.full(truth.height, np.nan)
    trust[records["document"].to_numpy()] = trust_of(records, network)
    sound = truth["condition"].is_in(SOUND_CONDITIONS).to_numpy()
    return np.where(sound, trust >= network.theta, trust < network.theta)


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
