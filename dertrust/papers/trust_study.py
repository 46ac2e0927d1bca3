"""The 2025 paper's noise study (its section 4.2), with our network beside its three models.

Each repeat draws fresh solar and wind units, splits them 70/30, and trains the baselines again. All
models are tested on the same noisy rows. The paper does not say whether its models saw noise in
training, so both are run: on the clean 70%, and on that 70% mixed with noise and fleet faults
exactly as our network's training data is.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import polars as pl
import shap
import torch
from matplotlib.figure import Figure
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score, roc_auc_score
from torch import nn

from dertrust.core.metrics import METRIC_NAMES
from dertrust.learning.trust import TRAINING_NOISE, TrustData
from dertrust.papers.recipes import StudySettings
from dertrust.papers.trust_models import (
    THETA,
    THRESHOLD,
    AttentionNetwork,
    as_tensor,
    attention_weights,
    fit,
    new_classifier,
    probabilities,
)
from dertrust.synthetic.fleet import fleet_units
from dertrust.trust.examples import Examples, paper_examples, single_faults
from dertrust.trust.network import Floats, TrustNetwork
from dertrust.trust.policy import FAULT_LIMITS
from dertrust.trust.shapley import shapley_values

SIGMAS = (0.0, 0.01, 0.02, 0.05, 0.10, 0.15)
SCORES = ("accuracy", "f1", "auc")
TRAINING_SHARE = 0.7
# Rows of each single fault, and of each noise level.
FAULT_ROWS = 500
NOISY_ROWS = 15_000
BACKGROUND_ROWS = 100

OURS = "dertrust"
ATTENTION = "2025 network"
FOREST = "random forest"
MAJORITY = "majority class"
SAME_DATA = " on our data"


SCORE_TITLES = {"accuracy": "Accuracy", "f1": "F1 of the trustworthy class", "auc": "AUC"}


@dataclass(frozen=True)
class Contender:
    name: str
    score: Callable[[Floats], Floats]
    threshold: float


@dataclass(frozen=True)
class Explanation:
    """Of one model on some test rows. Each array is [rows, 5]."""

    model: str
    method: str
    metrics: Floats
    shap_values: Floats
    attention: Floats


@dataclass(frozen=True)
class Study:
    # By model and sigma: the mean of each of SCORES over the repeats, and its `_sd`.
    noise: pl.DataFrame
    # By model and fault: the share `caught`, over all repeats.
    faults: pl.DataFrame
    explanations: list[Explanation]


def run_study(network: TrustNetwork, settings: StudySettings) -> Study:
    rng = np.random.default_rng(settings.seed)
    torch.manual_seed(settings.seed)
    noise: list[dict[str, Any]] = []
    faults: list[dict[str, Any]] = []
    for _ in range(settings.repeats):
        units = paper_examples(settings.units, rng, alpha=network.alpha)
        training, test = units.split(TRAINING_SHARE, rng)
        attention = _fitted(AttentionNetwork(), training, settings, rng)
        contenders = [
            Contender(OURS, network.trust, network.theta),
            Contender(ATTENTION, partial(probabilities, attention), THETA),
            *_other_baselines(training, network.alpha, settings, rng),
        ]
        noise += _noise_scores(contenders, test, rng)
        faults += _faults_caught(contenders, rng)

    shown = test.metrics[: settings.explained_rows]
    explanations = [
        Explanation(
            OURS,
            "exact, against a perfect unit",
            shown,
            shapley_values(network.trust, shown),
            network.attention(shown),
        ),
        Explanation(
            ATTENTION,
            "GradientExplainer, 100 background rows",
            shown,
            gradient_shap(attention, training, shown, rng),
            attention_weights(attention, shown),
        ),
    ]
    scores = pl.col(*SCORES)
    return Study(
        pl.DataFrame(noise)
        .group_by("model", "sigma", maintain_order=True)
        .agg(scores.mean(), scores.std(ddof=0).name.suffix("_sd")),
        pl.DataFrame(faults).group_by("model", "fault", maintain_order=True).mean(),
        explanations,
    )


def gradient_shap(
    model: AttentionNetwork, training: Examples, metrics: Floats, rng: np.random.Generator
) -> Floats:
    """Approximate SHAP values of the probability, by row and metric, against training rows."""
    background = as_tensor(training.sample(BACKGROUND_ROWS, rng).metrics)
    explainer = shap.GradientExplainer(nn.Sequential(model, nn.Sigmoid()), background)
    values: Floats = explainer.shap_values(as_tensor(metrics), rseed=int(rng.integers(2**31)))
    return values[..., 0]


def _other_baselines(
    clean: Examples, alpha: float, settings: StudySettings, rng: np.random.Generator
) -> Iterator[Contender]:
    def from_sklearn(name: str, model: Any, examples: Examples) -> Contender:
        model.fit(*examples)
        return Contender(name, lambda metrics: model.predict_proba(metrics)[:, 1], 0.5)

    def forest() -> Any:
        return RandomForestClassifier(random_state=int(rng.integers(2**31)))

    yield from_sklearn(FOREST, forest(), clean)
    yield from_sklearn(MAJORITY, DummyClassifier(strategy="most_frequent"), clean)
    classifier = _fitted(new_classifier(), clean, settings, rng)
    yield Contender("2026 classifier", partial(probabilities, classifier), THRESHOLD)

    fleet = Examples.of(fleet_units(settings.units, rng), alpha)
    mixed = TrustData(clean, fleet).batch(settings.units, TRAINING_NOISE, rng)
    attention = _fitted(AttentionNetwork(), mixed, settings, rng)
    yield Contender(ATTENTION + SAME_DATA, partial(probabilities, attention), THETA)
    yield from_sklearn(FOREST + SAME_DATA, forest(), mixed)


def _fitted[ModuleT: nn.Module](
    model: ModuleT, examples: Examples, settings: StudySettings, rng: np.random.Generator
) -> ModuleT:
    fit(model, examples, settings.epochs, rng)
    return model


def _noise_scores(
    contenders: list[Contender], test: Examples, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    # Each test unit comes several times with other noise, which steadies the estimate.
    repeated = test.take(np.resize(np.arange(len(test.sound)), max(NOISY_ROWS, len(test.sound))))
    for sigma in SIGMAS:
        noisy = repeated.noisy(sigma, rng)
        for contender in contenders:
            scores = contender.score(noisy.metrics)
            trusted = scores >= contender.threshold
            yield {
                "model": contender.name,
                "sigma": sigma,
                "accuracy": noisy.accuracy(trusted),
                "f1": f1_score(noisy.sound, trusted),
                "auc": roc_auc_score(noisy.sound, scores),
            }


def _faults_caught(
    contenders: list[Contender], rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    for fault in FAULT_LIMITS:
        units = single_faults(fault, FAULT_ROWS, rng)
        for contender in contenders:
            caught = units.accuracy(contender.score(units.metrics) >= contender.threshold)
            yield {"model": contender.name, "fault": fault, "caught": caught}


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
