"""The 2026 paper's kinds of figure (its Figures 4 to 12), for every extractor."""

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.typing import ColorType

from dertrust.core.metrics import METRIC_NAMES
from dertrust.papers.comparison import ALL, Result, given_metrics, prefix_of
from dertrust.papers.extractors import TEST_SETS
from dertrust.papers.recipes import CASES

# The 2026 paper's claim for every metric and format.
CLAIMED = {"mae": 0.04, "r2": 0.93}
SHOWN = {"mae": (0.0, 0.1), "r2": (-0.15, 1.05)}
SCORE_TITLES = {"mae": "MAE", "r2": "R²"}
CLASS_MARKS = {"normal": ("tab:green", "o"), "anomalous": ("tab:red", "x")}
RESOURCE_TITLES = {
    "parameters": "Parameters",
    "disk_mb": "Disk (MB)",
    "peak_memory_mb": "Peak memory of the process (MB)",
    "logs_per_second": "Logs a second",
}


def comparison_figures(results: list[Result]) -> dict[str, Figure]:
    return {
        "r2_bars": _score_bars(results, "r2"),
        "mae_bars": _score_bars(results, "mae"),
        "test_sets": _test_sets(results),
        "resources": _resources(results),
        "classifier": _classifier(results),
    }


def scatter(result: Result) -> Figure:
    """Given against true values on the paper's test set, by class."""
    answers = result.answers.filter(test_set="paper")
    given, truth = given_metrics(answers), answers[METRIC_NAMES].to_numpy()
    figure = Figure((15, 3.5))
    figure.subplots_adjust(left=0.05, right=0.99, top=0.8, bottom=0.14, wspace=0.25)
    for column, axes in enumerate(figure.subplots(1, len(METRIC_NAMES))):
        for condition, (colour, marker) in CLASS_MARKS.items():
            rows = (answers["condition"] == condition).to_numpy()
            points = truth[rows, column], given[rows, column]
            axes.scatter(*points, s=16, c=colour, marker=marker, alpha=0.7, label=condition)
        span = truth[:, column].min(), truth[:, column].max()
        axes.plot(span, span, "k--", linewidth=0.7)
        invalid = np.isnan(given[:, column]).mean()
        title = METRIC_NAMES[column] + (f" ({invalid:.0%} invalid)" if invalid else "")
        axes.set(title=title, xlabel="true")
    figure.axes[0].set_ylabel("given")
    figure.axes[0].legend()
    figure.suptitle(result.name)
    return figure


def _score_bars(results: list[Result], score: str) -> Figure:
    figure = Figure((14, 11), layout="constrained")
    colours = _colours(results)
    lowest, highest = SHOWN[score]
    for axes, case in zip(figure.subplots(len(CASES)), CASES, strict=True):
        shown = [result for result in results if result.case == case]
        width = 0.86 / max(1, len(shown))
        for index, result in enumerate(shown):
            rows = result.scores.filter(
                pl.col("class") == ALL,
                pl.col("metric") != ALL,
                test_set="paper",
                invalid="dropped",
                score=score,
            )
            values, lows, highs = rows["value", "low", "high"].to_numpy().T
            places = np.arange(len(METRIC_NAMES)) + (index + 0.5) * width - 0.43
            axes.bar(places, values, width, color=colours[result.entry.model])
            axes.vlines(places, lows, highs, color="black", linewidth=0.8)
            for place, value in zip(places, values, strict=True):
                _label_bar(axes, place, value, SHOWN[score])
        axes.axhline(CLAIMED[score], color="black", linestyle=":", linewidth=1)
        axes.set_xticks(range(len(METRIC_NAMES)), METRIC_NAMES)
        axes.set(title=case, ylabel=SCORE_TITLES[score], ylim=(lowest, highest), xlim=(-0.5, 4.5))
    logs = {result.entry.model: result.figures["logs"] for result in results}
    handles = [Patch(color=colours[model], label=f"{model}, {logs[model]} logs") for model in logs]
    figure.legend(handles=handles, loc="outside lower center", ncols=4)
    figure.suptitle(
        f"{SCORE_TITLES[score]} on the paper's test sets, without invalid answers; "
        "95% intervals; the dotted line is the paper's claim"
    )
    return figure


def _label_bar(axes: Axes, place: float, value: float, limits: tuple[float, float]) -> None:
    """Name the values that a bar cannot show: none, nought, or beyond the axis."""
    if value == 0 or not limits[0] <= value <= limits[1]:
        text = "no figure" if np.isnan(value) else f"{value:.3g}"
        axes.text(place, limits[1] / 50, text, rotation=90, ha="center", va="bottom", fontsize=8)


def _test_sets(results: list[Result]) -> Figure:
    def grid(score: str) -> np.ndarray:
        names = [prefix_of(test_set) + score for test_set in TEST_SETS]
        return np.array([[r.figures.get(name, np.nan) for name in names] for r in results])

    errors, invalid, logs = grid("mae"), grid("invalid_rate"), grid("logs")
    figure = _figure_of_rows(results, width=15)
    axes = figure.subplots()
    axes.imshow(errors.clip(1e-3), "Oranges", LogNorm(1e-3, 30), aspect="auto")
    for (row, column), error in np.ndenumerate(errors):
        share = invalid[row, column]
        text = "no figure" if np.isnan(error) else f"{error:.3f}"
        text += f" on {logs[row, column]:,.0f} logs" + (f", {share:.1%} invalid" if share else "")
        text = "not run" if np.isnan(share) else text
        axes.text(column, row, text, ha="center", va="center", fontsize=9)
    axes.set_xticks(range(len(TEST_SETS)), TEST_SETS)
    axes.set_yticks(range(len(results)), [result.name for result in results])
    figure.suptitle("MAE of the valid answers on each test set")
    return figure


def _resources(results: list[Result]) -> Figure:
    figure = _figure_of_rows(results, width=16)
    panels = figure.subplots(1, len(RESOURCE_TITLES), sharey=True)
    for axes, (name, title) in zip(panels, RESOURCE_TITLES.items(), strict=True):
        values = np.array([result.figures[name] for result in results])
        _row_bars(axes, results, values, "{:,.0f}" if name == "parameters" else "{:,.1f}")
        axes.set(title=title, xscale="symlog", xlim=(0, 300 * values.max()))
        axes.tick_params(axis="x", labelsize=8)
    return figure


def _classifier(results: list[Result]) -> Figure:
    figure = _figure_of_rows(results, width=10)
    axes = figure.subplots()
    values = np.array([result.figures["classifier_accuracy_with_invalid"] for result in results])
    _row_bars(axes, results, values, "{:.0%}")
    axes.axvline(0.5, color="red", linestyle=":")
    axes.set(xlim=(0, 1.1), xlabel="Accuracy; an invalid answer is wrong, and guessing gets half")
    figure.suptitle("The 2026 classifier, fed each extractor's metrics on the paper's test sets")
    return figure


def _figure_of_rows(results: list[Result], width: float) -> Figure:
    return Figure((width, 1.4 + 0.27 * len(results)), layout="constrained")


def _row_bars(axes: Axes, results: list[Result], values: np.ndarray, style: str) -> None:
    colours = _colours(results)
    names = [result.name for result in results]
    bars = axes.barh(names, values, color=[colours[result.entry.model] for result in results])
    axes.bar_label(bars, fmt=style, padding=2, fontsize=8)
    axes.set_ylim(len(results) - 0.5, -0.5)


def _colours(results: list[Result]) -> dict[str, ColorType]:
    """The ten strong colours first, then their pale twins."""
    models = dict.fromkeys(result.entry.model for result in results)
    return {m: colormaps["tab20"]((2 * i + i // 10) % 20) for i, m in enumerate(models)}
