"""The trust study's figures: the kinds that the 2025 paper shows, and the single faults."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure

from dertrust.core.metrics import METRIC_NAMES
from dertrust.papers.trust_study import MAJORITY, OURS, SAME_DATA, SCORES, Explanation, Study

SCORE_TITLES = {"accuracy": "Accuracy", "f1": "F1 of the trustworthy class", "auc": "AUC"}


def study_figures(study: Study) -> dict[str, Figure]:
    """By file name, without its suffix."""
    return {
        "noise_curves": _noise_curves(study.noise),
        "single_faults": _single_faults(study.faults),
        "shap_summary": _shap_summary(study.explanations),
        "attention_summary": _attention_summary(study.explanations),
    }


def _noise_curves(noise: pl.DataFrame) -> Figure:
    """All models above; below, a close-up without the majority class."""
    figure = Figure(figsize=(13, 7), layout="constrained")
    whole, close = figure.subplots(2, len(SCORES), sharex=True, height_ratios=(1, 2))
    families = list(dict.fromkeys(name.removesuffix(SAME_DATA) for name in noise["model"]))
    for column, score in enumerate(SCORES):
        for model, curve in noise.group_by("model", maintain_order=True):
            name, mean, spread = str(model[0]), curve[score], curve[f"{score}_sd"]
            colour = f"C{families.index(name.removesuffix(SAME_DATA))}"
            for axes in (whole[column],) if name == MAJORITY else (whole[column], close[column]):
                axes.plot(
                    curve["sigma"],
                    mean,
                    "o--" if name.endswith(SAME_DATA) else "o-",
                    color=colour,
                    linewidth=2.8 if name == OURS else 1.3,
                    markersize=3,
                    label=name,
                )
            if name != MAJORITY:
                close[column].fill_between(
                    curve["sigma"], mean - spread, mean + spread, color=colour, alpha=0.12, lw=0
                )
        whole[column].set_title(SCORE_TITLES[score])
        close[column].set_xlabel("σ of the noise on each metric")
        close[column].grid(alpha=0.3)
    close[0].set_ylabel("close-up, ± 1 standard deviation over repeats")
    figure.legend(*whole[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _single_faults(faults: pl.DataFrame) -> Figure:
    table = faults.pivot("fault", index="model", values="caught")
    caught = table.drop("model")
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    axes.imshow(caught.to_numpy(), cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), share in np.ndenumerate(caught.to_numpy()):
        colour = "white" if share > 0.55 else "black"
        axes.text(column, row, f"{share:.1%}", ha="center", va="center", color=colour)
    axes.set_xticks(range(caught.width), caught.columns)
    axes.set_yticks(range(table.height), table["model"])
    axes.set_title("Single faults caught: one metric under its limit, the rest perfect")
    return figure


def _shap_summary(explanations: list[Explanation]) -> Figure:
    figure = Figure(figsize=(12, 4.5), layout="constrained")
    panels = figure.subplots(1, len(explanations), sharey=True)
    rng = np.random.default_rng(0)
    for axes, shown in zip(panels, explanations, strict=True):
        heights = np.arange(len(METRIC_NAMES)) + rng.uniform(-0.25, 0.25, shown.metrics.shape)
        axes.axvline(0, color="grey", linewidth=0.8)
        dots = axes.scatter(shown.shap_values, heights, c=shown.metrics, s=12, vmin=0, vmax=1)
        axes.set(title=f"{shown.model}: {shown.method}", xlabel="effect on trust")
    panels[0].set_yticks(range(len(METRIC_NAMES)), METRIC_NAMES)
    panels[0].invert_yaxis()
    figure.colorbar(dots, ax=panels, label="the metric's value")
    return figure


def _attention_summary(explanations: list[Explanation]) -> Figure:
    figure = Figure(figsize=(8, 4), layout="constrained")
    axes = figure.subplots()
    width = 0.8 / len(explanations)
    places = np.arange(len(METRIC_NAMES))
    for index, shown in enumerate(explanations):
        bars = axes.bar(
            places + index * width, shown.attention.mean(axis=0), width, label=shown.model
        )
        axes.bar_label(bars, fmt="%.2f")
    axes.set_xticks(places + width * (len(explanations) - 1) / 2, METRIC_NAMES)
    axes.set(title="Mean attention on test units", ylabel="weight")
    axes.margins(y=0.1)
    axes.legend()
    return figure
